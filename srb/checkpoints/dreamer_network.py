"""A checkpoint of sheeprl's DreamerV3 as a network."""

from collections.abc import Mapping
from pathlib import Path

import torch

from srb.checkpoints.dreamer_agent import Agent
from srb.checkpoints.dreamer_files import action_size_of, read_dreamer_config, read_state, vector_shapes_of
from srb.checkpoints.dreamer_onnx import export_agent, noise_shapes
from srb.checkpoints.family import Checkpoint, Network, NotExportable
from srb.checkpoints.feed import Shapes
from srb.contract.inputs import Array, Arrays


class DreamerNetwork(Network):
    """sheeprl records neither a camera's size nor the env's action ranges, so they are the contract's."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._path, contract = checkpoint.path, checkpoint.contract
        config_path, config = read_dreamer_config(checkpoint)
        self.state = state = read_state(self._path)
        self.action_size = action_size_of(self._path, config, state)
        ranges = [(-1.0, 1.0)] * self.action_size
        if contract and contract.action_size == self.action_size:
            ranges = contract.action_ranges
        offered = contract.input_shapes if contract else {}
        self.agent = agent = Agent(
            config, state, vector_shapes_of(self._path, config, state, offered), ranges
        )
        self.inputs = self._inputs_among(offered)
        self.action_ranges = ranges if agent.rescales else None
        self.action_repeat = agent.config.env.action_repeat
        self.facts = {
            "config": str(config_path),
            "normaliser": f"vectors times {agent.scale:g}" if agent.scale != 1 else None,
            "memory": "RSSM",
            "samples": True,
        }
        torch.manual_seed(0)  # It samples, and a run should repeat.

    def _inputs_among(self, offered: Shapes) -> Shapes:
        """As in sheeprl, an env may have further keys, and an only key may have any name."""
        agent = self.agent
        pictures = {name: shape for name, shape in offered.items() if len(shape) in (2, 3)}
        if agent.vectors.items() <= offered.items() and pictures.keys() >= set(agent.images):
            return offered
        if not agent.vectors and len(agent.images) == len(pictures) == len(offered) == 1:
            return dict(zip(agent.images, pictures.values(), strict=True))
        return {**agent.vectors, **dict.fromkeys(agent.images, agent.screen)}

    def reset(self) -> None:
        self.agent.player.init_states()

    def act(self, inputs: Arrays) -> Array:
        return self.agent.act(inputs)

    def act_with_noise(self, inputs: Arrays) -> tuple[Array, Arrays]:
        # The draws that the player is about to make, in its order: the state's, then the action's.
        shapes = noise_shapes(self.agent)
        with torch.random.fork_rng(devices=()):
            exponential = torch.empty(shapes["noise_exponential"]).exponential_()
            normal = torch.empty(shapes["noise_normal"]).normal_()
        return self.act(inputs), {"noise_exponential": exponential.numpy(), "noise_normal": normal.numpy()}

    def export(self, path: Path, inputs: Mapping[str, tuple[int, ...]]) -> None:
        for name in self.agent.images:
            if inputs[name] != self.agent.screen:
                raise NotExportable(
                    f"{self._path} has OpenCV convert {name} from {inputs[name]} to {self.agent.screen}, "
                    "which ONNX would round differently. Run the checkpoint itself, with --model."
                )
        export_agent(self.agent, path, inputs)
