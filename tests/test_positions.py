"""A position stays in force as its own stop, so it must never be far from the joint."""

import threading

import pytest

from srb.contract import ActionTerm, Contract, Leaf
from srb.hardware.adapter import Adapter, Output
from srb.hardware.registry import make_adapters
from srb.hardware.rig import Rig
from srb.runtime.robot import Robot
from srb.runtime.session import session
from srb.runtime.setup import Setup
from srb.settings.errors import Fault, UserError
from tests.support.run import until

KNEE = ActionTerm(
    name="leg/joint_pos",
    kind="position",
    channels=("knee",),
    units=("rad",),
    scale=(1.0,),
    end_stops=((-1.0, 1.0),),
    max_speed=(1.0,),
)
CONTRACT = Contract(
    period_s=0.01, observations=(Leaf(name="a/prev_action", shape=(1,), unit=""),), actions=(KNEE,)
)


class Knee(Adapter):
    NAME = "knee"
    angle = 0.0

    def drive(self, term):
        return Output(term, None, bytes, measure=lambda: [self.angle])


def armed(knee):
    return session(Robot(Setup("leg", CONTRACT, [knee])), arm=True)


def test_a_measurement_far_beyond_the_end_stops_refuses_arming():
    knee = Knee()
    knee.angle = 30.0  # In degrees.
    with pytest.raises(UserError, match="measured position of knee is 30"), armed(knee):
        pass


def test_a_command_may_not_run_away_from_a_blocked_joint():
    def push():
        with armed(Knee()) as cycle:
            cycle.begin()
            until(lambda: cycle.step([1.0]))

    with pytest.raises(Fault, match=r"command of knee less its position is 0.4"):
        push()


def test_after_a_pause_commands_start_from_where_the_joint_is():
    with armed(knee := Knee()) as cycle:
        cycle.begin()
        signals = cycle.robot.rig.signals

        def move_by_hand():
            until(lambda: cycle.activity == "paused")
            knee.angle, signals.paused = 0.8, False

        cycle.step([0.0])
        signals.paused = True
        threading.Thread(target=move_by_hand).start()
        cycle.step([0.0])
        cycle.step([0.0])
        cycle.ledger.score()
        assert cycle.ledger.last["sent"] == pytest.approx([0.79])


def test_a_first_action_from_before_a_pause_is_not_sent():
    with armed(knee := Knee()) as cycle:
        cycle.begin()
        signals = cycle.robot.rig.signals

        def move_by_hand():
            until(lambda: cycle.activity == "paused")
            knee.angle, signals.paused = 0.8, False

        signals.paused = True
        threading.Thread(target=move_by_hand).start()
        cycle.step([-1.0])
        cycle.ledger.score()
        assert cycle.ledger.last["act"] == cycle.ledger.last["sent"] == [0.8]


def test_joints_in_degrees_are_refused():
    contract = CONTRACT.model_copy(update={"actions": (KNEE.model_copy(update={"units": ("deg",)}),)})
    with pytest.raises(UserError, match="is in deg"):
        Rig(contract, make_adapters(["ros2_control"], {}))


@pytest.mark.parametrize(
    ("topics", "cause"), [({}, "two outputs write to /srb/cmd_vel"), ({"rover1": "/a"}, "rover-1")]
)
def test_two_rovers_never_share_a_topic(topics, cause):
    drive = {
        "kind": "velocity",
        "channels": ("linear", "angular"),
        "units": ("m/s", "rad/s"),
        "scale": (1.0, 1.0),
    }
    terms = tuple(ActionTerm(name=f"rover-{number}/cmd_vel", **drive) for number in (1, 2))
    seen = (Leaf(name="a/prev_action", shape=(4,), unit=""),)
    with pytest.raises(UserError, match=cause):
        Rig(
            Contract(period_s=0.1, observations=seen, actions=terms),
            make_adapters(["ros_cmd_vel"], {"ros_cmd_vel": {"topics": topics}}),
        )
