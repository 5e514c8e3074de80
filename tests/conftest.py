import os
import shutil
import subprocess
from contextlib import suppress

import psutil
import pytest
from hypothesis import settings

from benchmarks.harness import with_tf2_msgs
from srb.hardware.profile import Profile
from srb.real_env import register
from srb.runtime.modules import load_module
from srb.sim.twin_process import child_twin
from srb.sim.wire import TwinSettings
from srb.transport.isolation import isolated
from tests.support import ros
from tests.support.rover import Rover
from tests.support.run import PATIENT, command_line

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _alone(tmp_path, monkeypatch):
    """Each test has an empty project, and loopback with a ROS domain of its own."""
    monkeypatch.chdir(tmp_path)
    with isolated():
        yield


@pytest.fixture
def tf2_env():
    """An environment in which rclpy has a compiled tf2_msgs."""
    if not shutil.which("c++") and not os.environ.get("CI"):
        pytest.skip("building tf2_msgs needs a C++ compiler")
    return with_tf2_msgs(dict(os.environ))


@pytest.fixture
def peers():
    """Makes peer processes."""
    made = []

    def make(kind="cyclone", env=None):
        made.append(Rover(kind, env))
        return made[-1]

    yield make
    for peer in made:
        peer.close()


@pytest.fixture
def rover(peers):
    return peers().bring_up()


@pytest.fixture
def on_target(rover):
    """The rover, 5 cm from a target that it never gets nearer to."""
    rover.publish(
        "/tf", ros.tf(("world", "robot", ros.flat(1.0, 2.0)), ("world", "target", ros.flat(1.05, 2.0)))
    )
    return rover


@pytest.fixture
def start():
    """Starts a command in a process group of its own, and ends what is left of it after the test."""
    started = []

    def popen(*words, **options):
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(
            psutil.Popen(command_line(words), text=True, start_new_session=True, **defaults | options)
        )
        return started[-1]

    yield popen
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


@pytest.fixture
def real_env():
    """Makes the shipped hardware env, on Cyclone DDS unless told otherwise."""
    made = []

    def make(*overrides, **options):
        defaults = {"arm": True, "transport": "cyclone", "overrides": (*PATIENT, *overrides)}
        made.append(register(load_module("waypoint_navigation"))(**defaults | options))
        return made[-1]

    yield make
    for env in made:
        env.close()


@pytest.fixture
def twin():
    """The waypoint twin, on this test's domain."""
    with child_twin("waypoint_navigation", TwinSettings(), Profile(), "auto"):
        yield
