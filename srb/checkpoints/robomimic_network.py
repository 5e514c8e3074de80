"""A robomimic policy as it acts in a rollout, in torch and as ONNX."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from srb.checkpoints.family import Network, NotExportable
from srb.checkpoints.robomimic_file import RobomimicModel, quietly, read_contents
from srb.checkpoints.torch_tools import Tensors, export_onnx
from srb.contract.inputs import Array, Arrays

Shapes = dict[str, tuple[int, ...]]
_ACTORS = {"bc": "policy", "cql": "actor", "iql": "actor", "td3_bc": "actor"}


class RobomimicNetwork(Network):
    def __init__(self, path: Path) -> None:
        self._path, self.contents = path, read_contents(path)
        self._model = model = RobomimicModel(path, self.contents)
        self.inputs, self.action_size = model.inputs, model.algo.ac_dim
        self._frames: deque[Tensors] = deque(maxlen=model.frames)
        rnn = _rnn(model.algo)
        self.facts = {
            "class": type(model.algo).__name__,
            "normaliser": "in the checkpoint" if model.statistics else None,
            "memory": f"{rnn.rnn_type}, cleared every {rnn.horizon} steps" if rnn else None,
            "stacked_frames": model.frames,
        }
        self.reset()

    def reset(self) -> None:
        self._model.policy.start_episode()
        self._frames.clear()

    @torch.no_grad()
    def act(self, inputs: Arrays) -> Array:
        model = self._model
        seen = model.prepared({name: torch.tensor(value) for name, value in inputs.items()})
        if model.frames > 1:
            self._frames.extend([seen] * (1 if self._frames else model.frames))
            seen = {name: torch.stack([frame[name] for frame in self._frames]) for name in seen}
        action: Array = model.offset.numpy() + model.scale.numpy() * model.policy(seen)
        return action

    def act_with_noise(self, inputs: Arrays) -> tuple[Array, Arrays]:
        with torch.random.fork_rng(devices=[]):
            action = self.act(inputs)
        # The draws that torch's distributions have just made, in their order.
        return action, {
            name: (
                torch.randn(shape) if name == "noise_normal" else torch.empty(shape).exponential_()
            ).numpy()
            for name, shape in _Graph(self._model).noise.items()
        }

    def export(self, path: Path, inputs: Mapping[str, tuple[int, ...]]) -> None:
        if (kind := self.facts["class"]) == "BC_VAE" or self._model.config.algo_name not in _ACTORS:
            raise NotExportable(
                f"{self._path} is robomimic's {kind}, which draws latents or plans as it acts, and is not "
                "exported. Run the checkpoint itself, with --model."
            )
        graph = _Graph(self._model)
        with quietly(), _keeping_registries():
            export_onnx(path, graph.step, [graph.actor], inputs, graph.state, graph.noise)


@contextmanager
def _keeping_registries() -> Iterator[None]:
    """torch's tracer subclasses each module, and robomimic then registers that in the encoder's place."""
    from robomimic.utils.obs_utils import OBS_ENCODER_CORES, OBS_RANDOMIZERS

    cores, randomizers = dict(OBS_ENCODER_CORES), dict(OBS_RANDOMIZERS)
    try:
        yield
    finally:
        OBS_ENCODER_CORES.update(cores)
        OBS_RANDOMIZERS.update(randomizers)


def _rnn(algo: Any) -> Any:
    """The config of BC-RNN's memory, which HBC and IRIS have in their actor."""
    config = getattr(algo, "actor", algo).algo_config
    return config.rnn if "rnn" in config and config.rnn.enabled else None


class _Graph:
    """One step of a policy with a single actor, with its memory and its noise made explicit."""

    def __init__(self, model: RobomimicModel) -> None:
        self._model, self._rnn = model, _rnn(model.algo)
        self.actor = actor = model.algo.nets[_ACTORS[model.config.algo_name]]
        self.noise: Shapes = {}
        if hasattr(actor, "num_modes"):
            modes = (model.frames, actor.num_modes)  # A transformer draws for every frame, and uses the last.
            self.noise = {"noise_exponential": modes, "noise_normal": (*modes, actor.ac_dim)}
        elif not getattr(actor, "low_noise_eval", True):
            self.noise = {"noise_normal": (actor.ac_dim,)}
        # The observations that are kept: a stack of frames, or the one that an open-loop RNN began with.
        self._kept = {f"kept_{number}": key for number, key in enumerate(model.inputs)}
        shapes = {name: tuple(model.algo.obs_shapes[key]) for name, key in self._kept.items()}
        self.state: Shapes = {}
        if self._rnn:
            hidden = (self._rnn.num_layers * (1 + self._rnn.kwargs.get("bidirectional", False)), 1)
            self._hidden = "hc" if self._rnn.rnn_type == "LSTM" else "h"
            self.state = {"phase": (1,)} | dict.fromkeys(self._hidden, (*hidden, self._rnn.hidden_dim))
            if self._rnn.get("open_loop"):
                self.state |= {name: (1, *shape) for name, shape in shapes.items()}
        elif model.frames > 1:
            self.state = {"phase": (1,)} | {name: (1, model.frames, *shape) for name, shape in shapes.items()}

    def step(self, tensors: Tensors) -> tuple[torch.Tensor, ...]:
        seen, state = self._model.prepared(tensors), {}
        run = self.actor.forward_train if self.noise else self.actor
        if self._rnn:
            first = tensors["phase"] == 0
            state["phase"] = torch.where(tensors["phase"] + 1 < self._rnn.horizon, tensors["phase"] + 1, 0)
            for name, key in self._kept.items():
                if name in self.state:
                    state[name] = seen[key] = torch.where(first, seen[key], tensors[name])
            before = tuple(torch.where(first, 0, tensors[name]) for name in self._hidden)
            output, after = run(
                {key: value[:, None] for key, value in seen.items()},
                rnn_init_state=before if len(before) > 1 else before[0],
                return_state=True,
            )
            state |= zip(self._hidden, after if len(before) > 1 else [after], strict=True)
        else:
            if self.state:
                state["phase"] = tensors["phase"].clamp(1, 1)
                for name, key in self._kept.items():
                    newest = seen[key][:, None]
                    older = torch.where(tensors["phase"] == 0, newest, tensors[name][:, 1:])
                    state[name] = seen[key] = torch.cat([older, newest], dim=1)
            output = run(seen)
        action = self._drawn(output, tensors) if self.noise else output
        action = action[:, -1] if self.state else action
        return self._model.offset + self._model.scale * action, *(state[name] for name in self.state)

    def _drawn(self, distribution: Any, tensors: Tensors) -> torch.Tensor:
        if self.actor.use_tanh:
            distribution = distribution.base_dist
        mixed = "noise_exponential" in self.noise
        normal = (distribution.component_distribution if mixed else distribution).base_dist
        action: torch.Tensor = normal.loc + normal.scale * tensors["noise_normal"]
        if mixed:
            mode = (distribution.mixture_distribution.probs / tensors["noise_exponential"]).argmax(-1)
            action = action.gather(-2, mode[..., None, None].expand_as(action[..., :1, :])).squeeze(-2)
        return action.tanh() if self.actor.use_tanh else action
