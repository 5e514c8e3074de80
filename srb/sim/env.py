"""What every simulated env of ours is, and the kind that is a twin and its adapters in one process."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

import gymnasium
from pydantic import Field

from srb.contract import Contract, spaces
from srb.contract.geometry import Pose
from srb.contract.inputs import Inputs
from srb.contract.shaping import ActionShaper
from srb.hardware.profile import Profile
from srb.hardware.registry import make_adapters
from srb.hardware.rig import Rig
from srb.settings.errors import UserError
from srb.settings.model import Positive, Settings, parse
from srb.sim.randomisation import Randomisation
from srb.sim.twin import TICK_S, Twin
from srb.sim.wire import TwinSettings
from srb.tasks import scorer_of
from srb.tasks.own import own_tasks
from srb.tasks.scorer import Scorer
from srb.transport.memory import MemoryBus

Period = Annotated[float, Field(strict=True, ge=0.0005, le=1)]
Step = tuple[spaces.Observation, float, bool, bool, dict[str, Any]]
Ended = Callable[[float, dict[str, Any]], None]
"""Is told an episode's return and its outcome."""
_NO_INPUT = ("missing_input", "broken_tf")


class SimSettings(Settings):
    robot: str
    agent_rate: Period
    """The period, in seconds."""
    episode_length_s: Positive


class BaseSettings(SimSettings):
    """Of an env whose robot drives on wheels."""

    randomisation: Randomisation = Field(default_factory=Randomisation)


class SimEnv(gymnasium.Env[spaces.Observation, Any]):
    """Its physics is built at the first reset, so that `gen` needs none."""

    REQUIRED: ClassVar[tuple[str, ...]] = ("SETTINGS", "default_hardware", "make_contract")
    task: ClassVar[str]
    SETTINGS: ClassVar[type[SimSettings]]
    default_hardware: ClassVar[tuple[str, ...]]
    twin_hardware: ClassVar[tuple[str, ...]] = ()
    """The adapters for its twin, where those for a robot would not do."""
    undisturbed: ClassVar[dict[str, Any]] = {}
    """The settings that turn all randomisation of sensing and acting off."""
    takes_tracks: ClassVar[bool] = False
    """Whether `reset(options={"track": ...})` sets the scene of a recorded episode."""
    default_algo: ClassVar[str] = "sb3_ppo"
    batch: Callable[[int, Ended], Any] | None = None
    """Makes that many robots that step as one, for a learner that takes them."""
    poses: dict[str, Pose]
    joints: Sequence[float] = ()
    """A legged robot's angles, in the order of its motors."""
    _scorer: Scorer

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        """`render_mode` is for the trainers that always give one. Nothing is rendered."""
        self.settings: Any = parse(self.SETTINGS, settings, f"srb/{self.task}", "env")
        if isinstance(given := self.settings, BaseSettings):
            fitting = given.randomisation.for_robot(given.robot, "env.randomisation")
            self.settings = given.model_copy(update={"randomisation": fitting})
        self.contract = self.make_contract(self.settings.agent_rate)
        if self.task in own_tasks():  # So that a robot's computer that lacks the file says so.
            self.contract = self.contract.model_copy(update={"scored_as": self.task})
        self.observation_space = spaces.observation_space(self.contract)
        self.action_space = spaces.action_space(self.contract)
        self.inputs, self._shaper = Inputs(self.contract), ActionShaper(self.contract)
        self.command: Sequence[float] = ()
        self._steps, self._action_size = 0, self.contract.action_size

    def make_contract(self, period_s: float) -> Contract:
        raise NotImplementedError

    @property
    def shipped_model(self) -> Path | None:
        """What `srb agent eval` runs when it is given no model."""
        return None

    @property
    def time_s(self) -> float:
        return self._steps * self.contract.period_s

    @property
    def shown(self) -> dict[str, Any]:
        """For the replay."""
        return {"poses": self.poses, "joints": self.joints} if self.joints else {"poses": self.poses}

    @cached_property
    def _scorer_class(self) -> type[Scorer]:
        return scorer_of(self.task, self.contract)  # Once, since it looks at the project's files.

    def _episode_seed(self, given: int | None) -> int:
        return int(self.np_random.integers(2**31)) if given is None else given

    def _shape(self, action: Any) -> list[float]:
        """Returns the clipped action, and leaves its command in `command`."""
        values = spaces.flat_action(self.contract, action, self._action_size)
        if not math.isfinite(sum(values)):
            raise ValueError(f"The action {values} is not finite.")
        clipped, self.command = self._shaper.shape(values)
        self._steps += 1
        return clipped

    def _result(self, observation: spaces.Observation, reward: float) -> Step:
        # At every step, since a wrapper or the caller may end the episode at any of them.
        info = {"success": bool(self._scorer.succeeded()), "episode_metrics": self._scorer.metrics()}
        return observation, reward, False, self.time_s >= self.settings.episode_length_s - 1e-9, info


class WiredEnv(SimEnv):
    """The robot's own adapters compute its observations, so the two cannot disagree."""

    _clock_s = 1.0

    @cached_property
    def _wired(self) -> tuple[Twin, Rig]:
        bus, period_s = MemoryBus(), self.contract.period_s
        self._ticks = math.ceil(period_s / TICK_S - 1e-9)
        shared = {name: value for name, value in self.settings if name in ("missions", "randomisation")}
        settings = TwinSettings(command_timeout_s=0.0, **shared)
        twin = Twin(bus, settings, Profile(), self.task, period_s / self._ticks)
        hardware = [name for name in self.twin_hardware or self.default_hardware if name != "ros_mw"]
        rig = Rig(self.contract, make_adapters(hardware, {}), lambda: self._clock_s)
        rig.connect(bus)
        for adapter in rig.adapters:
            adapter.settle()
        rig.open_outputs(bus)
        return twin, rig

    @property
    def world(self) -> Any:
        return self._wired[0].world

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[spaces.Observation, dict[str, Any]]:
        super().reset(seed=seed)
        twin, rig = self._wired
        rig.end_episode()
        twin.stage(self._episode_seed(seed))
        self._sense()
        self._require_inputs()
        rig.rest_where_it_is()
        rig.begin_episode()
        self._shaper.reset(rig.rest())
        self._steps, arrays, self.poses = 0, rig.arrays(), rig.poses()
        self._scorer = self._scorer_class(self.contract, arrays)
        return self.inputs.of(rig.observation(), arrays), {}

    def step(self, action: Any) -> Step:
        twin, rig = self._wired
        clipped = rig.last_action = self._shape(action)
        rig.write(self.command, self._clock_s)
        for _ in range(self._ticks):
            twin.tick()
        self._sense()
        state, arrays, self.poses = rig.observation(), rig.arrays(), rig.poses()
        return self._result(
            self.inputs.of(state, arrays), self._scorer.step(self.time_s, state, clipped, arrays)
        )

    def _require_inputs(self) -> None:
        """Or an input that never came would read as zeros, which a scorer may take for success."""
        rig = self._wired[1]
        found = [finding for adapter in rig.adapters for finding in adapter.findings()]
        problems = [f"{one.topic}: {one.problem}" for one in found if one.check in _NO_INPUT]
        problems += [one.explain(self._clock_s) for one in rig.inputs if one.sampled_at == -math.inf]
        if problems:
            raise UserError(
                f"The World of {self.task} does not publish all that its adapters read: {problems[0]}. "
                "Add that to its `publish`."
            )

    def _sense(self) -> None:
        twin, rig = self._wired
        self._clock_s += self.contract.period_s
        twin.publish(self._clock_s)
        rig.poll(self._clock_s)
