"""A Kinova Gen3's joint velocities, through the trajectory controller of Kinova's ROS 2 driver."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from srb.contract import ActionTerm, Contract
from srb.hardware.adapter import Adapter, Output, RosName
from srb.hardware.trajectory import TRAJECTORY, encode_trajectory
from srb.settings.errors import Fault, UserError, unknown
from srb.settings.model import Number, Settings
from srb.tasks import gen3
from srb.transport.seam import Topic
from srb.transport.stop import StopMessage

BRAKING_S = 0.05
_PERIODS_IN_FORCE = 3
_GEN3_STOPS = dict(zip(gen3.JOINTS[1::2], gen3.END_STOPS[1::2], strict=True))  # The others turn without end.


class KortexJointSettings(Settings):
    topic: RosName = "/joint_trajectory_controller/joint_trajectory"
    """The controller's, of `JointTrajectory`."""
    end_stops: dict[str, tuple[Number, Number]] | None = None
    """[low, high] in rad, by the contract's joint. Else the contract's, or a seven-joint Gen3's."""


class RosKortexJointVel(Adapter):
    """Drives a Gen3's joint velocities through the trajectory controller of Kinova's driver.

    The driver passes only positions on to the arm. So each command is a short trajectory of velocities, which
    the controller integrates. It ends at rest. A command that would reach an end stop is a fault.
    """

    NAME = "ros_kortex_joint_vel"
    SETTINGS = KortexJointSettings
    NEEDS = ("ros_joint_state",)
    settings: KortexJointSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        self._state, self._period_s = others["ros_joint_state"], contract.period_s

    def drive(self, term: ActionTerm) -> Output | None:
        if term.kind != "velocity" or "/joint_" not in term.name or set(term.units) != {"rad/s"}:
            return None
        joints = [self._state.settings.joint(name) for name in term.channels]
        positions, stops = self._state.positions(term.channels), self._end_stops(term, joints)
        in_force_s = _PERIODS_IN_FORCE * self._period_s
        rest = {"velocities": [0.0] * len(joints)}

        def encode(command: Sequence[float]) -> bytes:
            for joint, at, speed, (low, high) in zip(joints, positions(), command, stops, strict=True):
                ahead = at + speed * (in_force_s + BRAKING_S)
                if (speed > 0.0 and ahead > high) or (speed < 0.0 and ahead < low):
                    raise Fault("hardware_event", f"{joint} is at {at:.2f} rad, and would hit its end stop.")
            return encode_trajectory(
                joints,
                {"velocities": command, "time_from_start": self._period_s},
                {"velocities": command, "time_from_start": in_force_s},
                {**rest, "time_from_start": in_force_s + BRAKING_S},
            )

        stop = encode_trajectory(joints, {**rest, "time_from_start": BRAKING_S})
        return Output(term, StopMessage(Topic(self.settings.topic, TRAJECTORY), stop), encode)

    def _end_stops(self, term: ActionTerm, joints: list[str]) -> Sequence[tuple[float, float]]:
        endless, given = (-math.inf, math.inf), self.settings.end_stops
        if given is not None:
            for name in given.keys() - term.channels:
                raise unknown(f"joint for hardware.{self.NAME}.end_stops named", name, term.channels)
            return [given.get(name, endless) for name in term.channels]
        if term.end_stops:
            return term.end_stops
        if sorted(joints) != list(gen3.JOINTS):
            raise UserError(
                f"The joints {', '.join(joints)} are not a seven-joint Gen3's, so their range is unknown. "
                f"Give it as hardware.{self.NAME}.end_stops.JOINT=[LOW, HIGH]."
            )
        return [_GEN3_STOPS.get(joint, endless) for joint in joints]
