"""However a command ends, the robot's last word is a stop. Judged from the robot's side, and never timed."""

import json
import math
import os
import resource
import signal
import sys
import termios
import threading
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from srb.settings.errors import Fault
from tests.support import ros
from tests.support.peer import ROOT
from tests.support.rover import COMMANDS
from tests.support.run import EVAL, PATIENT, SRB, events, srb, until, write_onnx
from tests.support.terminal import Terminal


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def no_core_dump():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.fixture
def driving(start, rover):
    def begin(*words, launcher=(SRB,), **options):
        loop = start(*launcher, *EVAL, "--yes", "--json", *words, **{"preexec_fn": no_core_dump} | options)
        rover.wait_until_moving()
        (guard,) = loop.children()
        return loop, guard

    return begin


def ended(loop, guard, rover):
    output, errors = loop.communicate()
    assert "Traceback" not in errors
    until(lambda: gone(guard))
    rover.assert_left_at_rest()
    return output and json.loads(output)


@pytest.mark.parametrize("transport", ["auto", "cyclone"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_the_guard_stops_the_robot_when_the_loop_dies(driving, rover, number, transport):
    """Field fault 19."""
    loop, guard = driving("--transport", transport)
    loop.send_signal(number)
    ended(loop, guard, rover)
    assert rover.commands()[-5:] == [(0.0, 0.0)] * 5


def test_the_guard_shares_no_fast_dds_memory_with_the_loop(driving):
    loop, guard = driving()

    def segments(process):
        return [part.path for part in process.memory_maps() if part.path.startswith("/dev/shm/fast")]

    assert segments(loop)
    assert not segments(guard)
    loop.terminate()
    assert "SHM" not in loop.communicate()[1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_the_whole_group_and_the_guard(driving, rover, number):
    """Field fault 18."""
    loop, guard = driving(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    guard.send_signal(number)
    os.killpg(loop.pid, number)
    (fault,) = ended(loop, guard, rover)["faults"]
    assert (loop.returncode, fault["message"]) == (128 + number, f"Ended by {number.name}.")


def test_arming_waits_until_the_robot_has_acknowledged_a_stop(real_env, rover):
    with closing(real_env()._robot) as robot:
        robot.connect(guarded=True)
        robot.refuse_unless_fit(robot.examine())
        rover.send_signal(signal.SIGSTOP)
        arming = threading.Thread(target=robot.arm)
        try:
            arming.start()
            arming.join(1.5)
            assert not robot.gate.armed
        finally:
            rover.send_signal(signal.SIGCONT)
            arming.join()
        assert robot.gate.armed
        assert set(until(rover.commands)) == {(0.0, 0.0)}


def test_a_frozen_loop_finds_the_latch_when_it_wakes(driving, rover):
    loop, guard = driving("safety.guard_silence_s=1")
    loop.suspend()
    rover.wait_until_stopped()
    loop.resume()
    assert "silent" in ended(loop, guard, rover)["faults"][0]["message"]
    assert loop.returncode == 1


def test_the_guard_hears_the_emergency_stop_itself_and_does_not_stay_for_a_held_button(driving, rover):
    loop, guard = driving("--transport", "cyclone", "safety.guard_silence_s=600")
    loop.suspend()
    rover.publish("/srb/estop", ros.make("std_msgs/Bool", True))
    rover.wait_until_stopped()
    loop.kill()
    until(lambda: gone(guard))
    ended(loop, guard, rover)


@pytest.mark.parametrize(("number", "cause"), [(signal.SIGKILL, "died"), (signal.SIGSTOP, "has frozen")])
def test_the_loop_stops_without_its_guard(driving, rover, number, cause):
    loop, guard = driving("safety.guard_silence_s=1")
    guard.send_signal(number)
    assert ended(loop, guard, rover)["faults"][0]["message"] == f"The guard process {cause}."


@pytest.mark.parametrize(
    ("fault", "cause"), [("exception", "the policy broke"), ("nan", "not finite"), ("hang", "silent")]
)
def test_a_policy_that_goes_wrong(driving, rover, fault, cause):
    launcher = (sys.executable, "-m", "benchmarks.victim", fault, "0")
    loop, guard = driving(
        "safety.guard_silence_s=1", launcher=launcher, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    loop.send_signal(signal.SIGUSR1)
    assert cause in ended(loop, guard, rover)["faults"][0]["message"]


def test_a_log_that_cannot_be_written(driving, rover):
    loop, guard = driving("--transport", "cyclone")
    loop.rlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    result = ended(loop, guard, rover)
    assert [fault["reason"] for fault in result["faults"]] == ["disk_full"]
    assert result["exit_code"] == 1


def test_a_disk_that_fills_up_stops_the_run_while_the_log_can_still_say_so(real_env, rover, monkeypatch):
    env = real_env(logdir="logs")
    env.reset()
    until(lambda: (env.step([1, 1]), rover.moving())[1])
    monkeypatch.setattr(os, "fstatvfs", lambda _: SimpleNamespace(f_blocks=9, f_bavail=9, f_frsize=4096))
    with pytest.raises(Fault, match="is full"):
        until(lambda: not env.step([1, 1]))
    env.close()
    rover.assert_left_at_rest()
    assert events("logs", "fault")[0]["reason"] == "disk_full"


def test_a_program_that_ends_without_closing_its_env(start, rover):
    code = (
        "import sys, gymnasium, srb.envs\n"
        "env = gymnasium.make('srb_real/waypoint_navigation', arm=True, overrides=sys.argv[1:])\n"
        "env.reset()\n"
        "for _ in range(40): env.step([1, 0])"
    )
    program = start(sys.executable, "-c", code, *PATIENT)
    assert "Traceback" not in program.communicate()[1]
    assert program.returncode == 0
    rover.assert_left_at_rest()


def test_a_normal_end_reports_its_timing(rover):
    """Field fault 20."""
    done = srb(
        "real_agent", "rand", "-e", "waypoint_navigation", *PATIENT, "--yes", "--json", "--duration", 2
    )
    timing = json.loads(done.stdout)["timing"]
    assert done.returncode == 0
    assert timing["steps"] + timing["missed_periods"] == pytest.approx(50, abs=25)
    assert timing["period_p50_ms"] <= timing["period_p99_ms"] <= timing["period_max_ms"]
    rover.assert_left_at_rest()


def test_zero_sends_only_zeros_on_rclpy_alone(peers, tf2_env):
    rover = peers("rclpy", tf2_env).bring_up()
    words = (
        "real_agent",
        "zero",
        "-e",
        "waypoint_navigation",
        *PATIENT,
        "--transport",
        "rclpy",
        "--sync",
        "-y",
    )
    assert srb(*words, "--episodes", 2, "env.episode_length_s=0.4", env=tf2_env).returncode == 0
    assert set(until(rover.commands)) == {(0.0, 0.0)}
    assert len(events("logs", "episode_end")) == 2
    assert set(events("logs", "run_start")[0]["carriers"].values()) == {"rclpy"}


def test_a_policy_that_starts_with_nan_never_moves(rover):
    done = srb(*EVAL, "--model", write_onnx(Path("nan.onnx"), action=(math.nan, 0)), "--yes")
    assert done.returncode == 1
    assert not any(map(any, rover.commands()))


def test_without_a_terminal_or_yes_it_refuses(rover):
    done = srb(*EVAL)
    assert (done.returncode, rover.commands()) == (2, [])
    assert "--yes" in done.stderr


def test_a_shadow_run_shows_commands_and_has_no_publisher(start, rover):
    """Field fault 10."""
    loop = start(SRB, *EVAL, "--shadow")
    until(lambda: "would send +0." in loop.stderr.readline())
    assert (rover.publishers(COMMANDS), rover.commands(), loop.children()) == (0, [], [])


def test_the_operator_confirms_watches_and_stops_with_a_key(start, rover):
    terminal = Terminal(start, *EVAL, "safety.limits.linear.max=0.01")
    terminal.expect("Arm? [y/N]")
    assert (rover.publishers(COMMANDS), rover.commands()) == (0, [])
    terminal.type("y\n")
    for shown in ("RUNNING", " Hz", "limit: linear range", "world→robot "):
        terminal.expect(shown)
    rover.wait_until_moving()
    terminal.type(" ")
    terminal.expect("Emergency stop from the keyboard")
    assert terminal.loop.wait() == 1
    rover.assert_left_at_rest()
    assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO


def test_anything_but_yes_leaves_it_unarmed(start, rover):
    terminal = Terminal(start, *EVAL)
    terminal.expect("Arm? [y/N]")
    terminal.type("\n")
    assert terminal.loop.wait() == 2
    assert rover.commands() == []
    assert not Path("logs").exists()
