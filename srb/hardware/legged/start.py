"""What the `unitree` adapter does for a task that starts upright. `FallenStart` is the other kind."""

from collections.abc import Sequence

from srb.contract import Leaf
from srb.hardware.adapter import LeafReader
from srb.hardware.legged.modes import POLICY, RAMP, RECOVERY, Mode, is_lying
from srb.tasks.legged_robots import LeggedRobot
from srb.transport.unitree import LowState

RECENT_STATES = 25


class UprightStart:
    MODES: tuple[Mode, ...] = (RAMP, POLICY, RECOVERY)
    """Those whose limits must hold before arming."""
    STATES_PER_STEP = 1
    """The most that a step reads."""

    def __init__(self, robot: LeggedRobot) -> None:
        self._robot = robot

    def measurement(self, leaf: Leaf, states: Sequence[LowState]) -> LeafReader | None:
        """`states` are the recent ones, which the caller keeps up to date."""
        return None

    def is_down(self, state: LowState) -> bool:
        """Whether its motors may go limp."""
        assert self._robot.lying_pose
        return is_lying(state.positions, self._robot.lying_pose, self._robot.standing_pose)
