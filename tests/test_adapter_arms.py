import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from srb.settings.errors import Fault, UserError
from srb.tasks.gen3 import JOINTS
from srb.transport.bus import Bus
from srb.transport.memory import MemoryBus
from tests.support import ros
from tests.support.adapter_cases import CASES
from tests.support.bench import Bench
from tests.support.run import until

STATUS = "/servo_node/status"
UNITLESS = {"command_in_type": "unitless", "linear_scale": 0.5, "rotational_scale": 2.0}


def bench_of(name, bus=None, **settings):
    bench = Bench(CASES[name].contract, [name], bus, **{name: settings})
    if not bus:
        bench.tick(CASES[name].sends)
    return bench


def seconds(point):
    return point.time_from_start.sec + point.time_from_start.nanosec * 1e-9


def status(release, code):
    return (
        ros.make("std_msgs/Int8", code)
        if release == "humble"
        else ros.make("moveit_msgs/ServoStatus", code, "")
    )


class JazzyServo(MemoryBus):
    """rclpy's wheels have no moveit_msgs, so this service cannot be served on the wire."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def ask(self, node, parameters, timeout_s):
        return ["speed_units", 0.4, 0.8]

    def call(self, name, type_name, timeout_s, **request):
        self.calls.append((name, type_name, request))
        return SimpleNamespace(success=True)


def test_servo_on_humble_is_asked_for_its_units_and_started(peers):
    peer = peers("rclpy")
    units = {"command_in_type": "unitless", "scale.linear": 0.5, "scale.rotational": 2.0}
    services = ["start_servo", "unpause_servo"]
    peer.pose_as("servo_node", {f"moveit_servo.{name}": value for name, value in units.items()}, services)
    with closing(Bus("test")) as bus:
        bench = bench_of("moveit_servo", bus, release="humble")
        until(lambda: bus.ask("/servo_node", ["moveit_servo.scale.linear"], 1.0) == [0.5])
        bench.rig.adapters[-1].activate(bus)
        sent = bench.command(0.25, 0, 0, 0, 0, -0.5)
        assert (sent.header.frame_id, sent.twist.linear.x, sent.twist.angular.z) == ("base_link", 0.5, -0.25)
        assert peer.calls() == services


def test_servo_on_jazzy_is_switched_to_twists_and_unpaused():
    bench = bench_of("moveit_servo", bus := JazzyServo())
    bench.rig.adapters[-1].activate(bus)
    assert bus.calls == [
        ("/servo_node/switch_command_type", "moveit_msgs/srv/ServoCommandType", {"command_type": 1}),
        ("/servo_node/pause_servo", "std_srvs/srv/SetBool", {"data": False}),
    ]
    assert bench.command(0.25, 0, 0, 0, 0, 0).twist.linear.x == 0.25


@pytest.mark.parametrize(
    ("bus", "settings", "words"),
    [
        (MemoryBus, {}, "did not tell the units"),
        (MemoryBus, UNITLESS, "switch_command_type did not answer"),
        (MemoryBus, UNITLESS | {"linear_scale": 0.1}, "takes at most 0.1"),
        (MemoryBus, {"command_in_type": "speed_units", "linear_scale": 0.1}, "takes at most 0.1"),
        (JazzyServo, UNITLESS, "command_in_type is speed_units"),
    ],
)
def test_servo_never_guesses(bus, settings, words):
    bench = bench_of("moveit_servo", bus(), **settings)
    with pytest.raises(UserError, match=words):
        bench.rig.adapters[-1].activate(bench.bus)


@pytest.mark.parametrize(("release", "halts"), [("humble", {-1, 2, 4, 5}), ("jazzy", {-1, 2, 5, 6})])
@pytest.mark.parametrize("code", range(-1, 7))
def test_a_halt_of_servo_refuses_arming_or_is_a_fault_even_if_it_is_brief(release, halts, code):
    bench = bench_of("moveit_servo", release=release, start=False, **UNITLESS)
    bench.tick({STATUS: status(release, code)})
    assert bool(bench.findings()) == (code in halts)
    bench.rig.adapters[-1].activate(bench.bus)
    bench.send(STATUS, status(release, code))
    if code in halts:
        with pytest.raises(Fault, match="MoveIt Servo has"):
            bench.tick({STATUS: status(release, 0)})
    else:
        bench.tick()


def test_servos_status_is_read_with_no_moveit_installed(peers):
    peers().publish(STATUS, status("jazzy", 5), definitions=ros.SERVO_STATUS)
    with closing(Bus("test")) as bus:
        servo = bench_of("moveit_servo", bus).rig.adapters[-1]
        assert "collision" in until(lambda: servo.poll(time.monotonic()) or servo.findings())[0].problem


def test_a_joint_velocity_is_a_short_trajectory_that_ends_at_rest():
    sent = bench_of("ros_kortex_joint_vel").command(0.5, *[0.0] * 6)
    assert (sent.joint_names, sent.header.stamp.sec) == (list(JOINTS), 0)
    assert [point.velocities[0] for point in sent.points] == [0.5, 0.5, 0.0]
    assert [seconds(point) for point in sent.points] == pytest.approx([0.02, 0.06, 0.11])


def test_a_joint_may_leave_its_end_stop_but_not_run_into_it():
    bench = bench_of("ros_kortex_joint_vel")
    bench.tick(
        {"/joint_states": ros.joints(**dict.fromkeys(JOINTS, 0.0) | {"joint_1": 3.14, "joint_2": 2.22})}
    )
    assert bench.command(0.5, -0.5, *[0.0] * 5).points[0].velocities[1] == -0.5
    with pytest.raises(Fault, match="joint_2"):
        bench.command(0.0, 0.5, *[0.0] * 5)


@pytest.mark.parametrize(("action", "goal", "time_s"), [(1.0, 0.0, 0.25), (0.0, 0.8, 0.75)])
def test_the_gripper_opens_above_zero_and_keeps_one_speed(action, goal, time_s):
    (point,) = bench_of("moveit_gripper", **CASES["moveit_gripper"].settings).command(action).points
    assert (point.positions[0], seconds(point)) == pytest.approx((goal, time_s))


def test_fingers_that_are_part_way_get_no_command_to_stay_there():
    rig = bench_of("moveit_gripper", **CASES["moveit_gripper"].settings).rig
    rig.rest_where_it_is()
    (fingers,) = rig.outputs
    assert -1 < fingers.rest[0] < 1
    assert (fingers.encode(fingers.rest), bool(fingers.encode([1.0]))) == (b"", True)


@pytest.mark.parametrize("settings", [{}, {"gripper_joint_names": ["finger"]}])
def test_a_gripper_that_is_not_described_is_refused(settings):
    with pytest.raises(UserError, match="gripper_joint_names"):
        bench_of("moveit_gripper", **settings)
