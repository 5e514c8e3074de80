"""Opens and closes a gripper, through the trajectory controller that MoveIt has for its group."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import eq
from statistics import fmean
from typing import Any

from pydantic import model_validator

from srb.contract import ActionTerm, Contract, Leaf
from srb.hardware.adapter import Adapter, LeafReader, Output, RosName, Signals
from srb.hardware.trajectory import TRAJECTORY, encode_trajectory
from srb.settings.errors import UserError
from srb.settings.model import Number, Positive, Settings
from srb.transport.bus import Bus
from srb.transport.seam import Topic
from srb.transport.stop import StopMessage

_SHORTEST_MOVE_S = 0.05


class GripperSettings(Settings):
    topic: RosName = "/gripper_controller/joint_trajectory"
    """The controller's, of `JointTrajectory`."""
    gripper_joint_names: tuple[str, ...] = ()
    """The controller's joints. Required."""
    open_gripper_joint_positions: tuple[Number, ...] = ()
    """One for each joint, in rad or m. Required."""
    closed_gripper_joint_positions: tuple[Number, ...] = ()
    """Likewise, and each different from the open one."""
    travel_s: Positive = 1.0
    """From open to closed."""

    @model_validator(mode="after")
    def _has_two_ends(self) -> "GripperSettings":
        opened, closed = self.open_gripper_joint_positions, self.closed_gripper_joint_positions
        if {len(opened), len(closed)} != {len(self.gripper_joint_names)} or any(map(eq, opened, closed)):
            raise ValueError("give each of gripper_joint_names an open position and a different closed one")
        return self


@dataclass(kw_only=True)
class _Fingers(Output):
    stay: Callable[[], bytes]

    def stop_now(self) -> StopMessage:
        """Neither of the switch's commands would do: both move fingers that are part-way."""
        assert self.stop
        return replace(self.stop, data=self.stay())


class MoveitGripper(Adapter):
    """Opens and closes a gripper through a joint trajectory controller.

    It drives a switch: open above zero, else closed. A stop leaves the last command in force, so that nothing
    is dropped. It gives `*/joint_pos_end_effector_normalized`, from -1 when closed to 1.
    """

    NAME = "moveit_gripper"
    SETTINGS = GripperSettings
    NEEDS = ("ros_joint_state",)
    settings: GripperSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        state, names = others["ros_joint_state"], self.settings.gripper_joint_names
        self._joints, self._positions = [*map(state.settings.joint, names)], state.positions(names)
        self._found: list[float] = []

    def supply(self, leaf: Leaf) -> LeafReader | None:
        ours = leaf.name.endswith("/joint_pos_end_effector_normalized") and leaf.shape == (1,)
        return self._opening if ours else None

    def drive(self, term: ActionTerm) -> Output | None:
        if term.kind != "switch" or len(term.channels) != 1:
            return None
        stop = StopMessage(Topic(self.settings.topic, TRAJECTORY))
        return _Fingers(
            term, stop, self._encode, measure=self._find, stay=lambda: self._move(self._positions(), 0.0)
        )

    def connect(self, bus: Bus, signals: Signals) -> None:
        if not self._joints:
            raise UserError(
                f"{self.NAME} does not know the gripper. Under hardware.{self.NAME}, give "
                "gripper_joint_names, open_gripper_joint_positions and closed_gripper_joint_positions."
            )

    def _opening(self) -> list[float]:
        """From -1, closed, to 1."""
        given = self.settings
        joints = zip(
            self._positions(),
            given.closed_gripper_joint_positions,
            given.open_gripper_joint_positions,
            strict=True,
        )
        return [2 * fmean((at - closed) / (opened - closed) for at, closed, opened in joints) - 1]

    def _find(self) -> list[float]:
        self._found = self._opening()
        return self._found

    def _encode(self, command: Sequence[float]) -> bytes:
        if list(command) == self._found and abs(command[0]) != 1.0:
            return b""  # Nobody has asked for anything: fingers that are part-way stay so, with their grip.
        given, opens = self.settings, command[0] > 0.0
        # Each command replaces the one before, so it takes only the time for the way that is left.
        left = abs((1.0 if opens else -1.0) - self._opening()[0]) / 2
        goal = given.open_gripper_joint_positions if opens else given.closed_gripper_joint_positions
        return self._move(goal, left * given.travel_s)

    def _move(self, goal: Sequence[float], seconds: float) -> bytes:
        point = {"positions": goal, "time_from_start": max(seconds, _SHORTEST_MOVE_S)}
        return encode_trajectory(self._joints, point)
