"""sheeprl's DreamerV3 agent, with what sheeprl's env wrappers do around it."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import gymnasium
import numpy as np
import torch
from lightning import Fabric
from sheeprl.algos.dreamer_v3.agent import build_agent
from sheeprl.algos.dreamer_v3.utils import prepare_obs
from sheeprl.utils.utils import dotdict

import srb.checkpoints.torch_tools  # noqa: F401
from srb.checkpoints.feed import Shapes
from srb.contract.inputs import Array, Arrays

MODELS = ("world_model", "actor", "critic", "target_critic")
SCALE = "observation_scale"
"""Our one addition to sheeprl's checkpoint."""


class Agent:
    def __init__(
        self,
        settings: Mapping[str, Any],
        state: Mapping[str, Any],
        vectors: Shapes,
        action_ranges: Sequence[tuple[float, float]],
    ) -> None:
        """`vectors` are the shapes of the MLP keys. A model that is not in `state` starts untrained."""
        self.config = config = dotdict(settings)
        config.env.num_envs, config.algo.compile = 1, dotdict(enabled=False)
        self.scale = float(state.get(SCALE, 1.0))
        self.vectors, self.images = vectors, list(config.algo.cnn_keys.encoder)
        size, channels = config.env.screen_size, 1 if config.env.grayscale else 3
        self.screen = (size, size, channels)
        self.low, self.high = np.array(action_ranges, np.float32).T
        self.rescales = bool(config.algo.normalize_actions)
        self.fabric = Fabric(accelerator="cpu", devices=1, precision="32-true")
        torch.distributions.Distribution.set_default_validate_args(False)  # As sheeprl does, for speed.
        shapes = {**vectors, **dict.fromkeys(self.images, (channels, size, size))}
        space = {name: gymnasium.spaces.Box(-np.inf, np.inf, shape) for name, shape in shapes.items()}
        *models, self.player = build_agent(
            self.fabric, (len(self.low),), True, config, space, *(state.get(name) for name in MODELS)
        )
        self.models = dict(zip(MODELS, models, strict=True))
        self.player.init_states()

    def seen(self, inputs: Arrays) -> dict[str, Array]:
        """One observation as sheeprl's buffer holds it."""
        vectors = {name: inputs[name].astype(np.float32) * self.scale for name in self.vectors}
        return vectors | {name: self._on_screen(inputs[name]) for name in self.images}

    def _on_screen(self, image: Array) -> Array:
        if image.shape[:2] != self.screen[:2]:
            image = cv2.resize(image, self.screen[:2], interpolation=cv2.INTER_AREA)
        image = np.atleast_3d(image)
        if self.config.env.grayscale and image.shape[2] > 1:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]
        return np.broadcast_to(image, self.screen).transpose(2, 0, 1)

    @torch.no_grad()
    def act(self, inputs: Arrays) -> Array:
        """It samples, in evaluation too."""
        (sample,) = self.player.get_actions(prepare_obs(self.fabric, self.seen(inputs), cnn_keys=self.images))
        action: Array = sample.numpy().ravel()
        if self.rescales:
            action = self.low + (action.clip(-1, 1) + 1) / 2 * (self.high - self.low)
        return action

    def as_sampled(self, actions: Array) -> Array:
        """From the env's ranges back to the actor's."""
        return 2 * (actions - self.low) / (self.high - self.low) - 1 if self.rescales else actions
