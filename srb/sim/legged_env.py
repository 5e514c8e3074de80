"""An imported legged policy's env: its twin and its adapters in one process, with no guard."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from srb.contract import Contract, spaces
from srb.contract.geometry import IDENTITY
from srb.contract.shaping import clip_action
from srb.hardware.adapters.velocity_command import CommandSettings, VelocityCommand
from srb.hardware.profile import Profile
from srb.hardware.registry import make_adapters
from srb.hardware.rig import Rig
from srb.settings.errors import UserError
from srb.sim.env import SimEnv, SimSettings, Step
from srb.sim.randomisation import Randomisation
from srb.sim.twin import Twin, twin_defaults, twin_of
from srb.sim.wire import GROUND_TRUTH_TOPIC, TwinSettings
from srb.sim.worlds.legged import LeggedWorld
from srb.tasks.legged import JOINT_TARGETS, legged_facts, starts_fallen
from srb.transport import unitree
from srb.transport.memory import MemoryBus

_HARDWARE = ("body_velocity", "unitree", "velocity_command")
_SETTLING_S = 0.5


class LeggedEnv(SimEnv):
    """It starts standing, or as the `joints` and `pose` among the options of `reset` have it.

    Their `commands` give the velocity for each observation. The last stays in force.
    """

    SETTINGS = SimSettings

    def __init__(
        self,
        task: str,
        contract: Contract,
        episode_length_s: float,
        randomisation: Randomisation | None = None,
    ) -> None:
        facts, self._given = legged_facts(contract), contract
        if not facts or [term.name for term in contract.actions] != [JOINT_TARGETS]:
            raise UserError(f"{task} drives more than a legged robot's joints, so it cannot be simulated.")
        self.task = task  # type: ignore[misc]
        super().__init__(robot=facts.robot, agent_rate=contract.period_s, episode_length_s=episode_length_s)
        bus, self._ticks = MemoryBus(), max(1, round(contract.period_s / unitree.PERIOD_S))
        faults = TwinSettings(
            randomisation=(randomisation or Randomisation()).for_robot(facts.robot), **twin_defaults(contract)
        )
        self._twin = Twin(bus, faults, Profile(), twin_of(task, contract), contract.period_s / self._ticks)
        assert isinstance(self._twin.world, LeggedWorld)
        self.world = self._twin.world
        self.world.factory.is_running = False
        adapters = make_adapters(
            _HARDWARE, {"body_velocity": {"topic": GROUND_TRUTH_TOPIC, "for_policy": True}}
        )
        self._steering = next(adapter for adapter in adapters if isinstance(adapter, VelocityCommand))
        self._rig = Rig(contract, adapters, lambda: self._twin.wire.time_s)
        self._rig.connect(bus)
        self._codec = unitree.wire(facts.robot)
        self._writer = bus.writer(self._codec.command_topic)
        held = {name: joint.position for name, joint in facts.held_joints.items()}
        self._start_pose = [(held | facts.start_pose)[name] for name in self.world.robot.joints]

    def make_contract(self, period_s: float) -> Contract:
        return self._given

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[spaces.Observation, dict[str, Any]]:
        super().reset(seed=seed)
        rig, robot, options, self._steps = self._rig, self.world.robot, options or {}, 0
        self._commands: Sequence[Sequence[float]] = options.get("commands") or [(0.0, 0.0, 0.0)]
        rig.end_episode()
        start = options.get("joints", self._start_pose), options.get("pose", IDENTITY)
        self.world.set_down(*start)
        self._twin.stage(self._episode_seed(seed))
        self.world.forget_commands()
        gains = (robot.stand_stiffness, robot.stand_damping)
        hold, ticks = self._codec.encode_command(self._start_pose, *gains, unitree.G1_MACHINE), 1
        if starts_fallen(self.contract):
            hold = self._codec.encode_damping(robot.damping, unitree.G1_MACHINE)
            if "joints" in options:
                self.world.set_down(*start)  # In place of the twin's own fall.
        elif "joints" not in options:
            ticks = round(_SETTLING_S / self._twin.wire.tick_s)
        self._advance(hold, ticks)
        for adapter in rig.adapters:
            adapter.take_over(self._twin.wire.bus)
        rig.begin_episode()
        self._shaper.reset(rig.rest())
        arrays = rig.arrays()
        self._scorer = self._scorer_class(self.contract, arrays)
        return self.inputs.of(rig.observation(), arrays), {}

    def step(self, action: Any) -> Step:
        rig, (output,) = self._rig, self._rig.outputs
        assert output.relay
        rig.last_action, rig.last_raw_action = self._shape(action), np.ravel(action).tolist()
        self._advance(output.encode(clip_action(self.command, output.relay.ranges)), self._ticks)
        state, arrays = rig.observation(), rig.arrays()
        reward = self._scorer.step(self.time_s, state, rig.last_action, arrays)
        return self._result(self.inputs.of(state, arrays), reward)

    def _advance(self, command: bytes, ticks: int) -> None:
        twin, rig = self._twin, self._rig
        self._writer.write(command)
        for left in reversed(range(ticks)):
            twin.tick()
            if not left or starts_fallen(self.contract):  # That task's strain is of every state.
                twin.publish(twin.wire.time_s)
        velocity = self._commands[min(self._steps, len(self._commands) - 1)]
        self._steering.settings = CommandSettings.model_validate({"velocity": velocity})
        rig.poll(twin.wire.time_s)
        self.poses, self.joints = rig.poses(), rig.joints()
