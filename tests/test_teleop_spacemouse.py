"""The SpaceMouse through the real pyspacemouse, over a stand-in for the C library hidapi."""

import ctypes
import os
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from tests.support.run import PATIENT, SRB, events, srb, until

TELEOP = ("real_agent", "teleop", "--env", "waypoint_navigation", "--teleop_device", "spacemouse", "--yes")
OPTIONS = ("--transport", "cyclone", "env.episode_length_s=600", *PATIENT)
PUSH, TWIST, BUTTONS = 1, 2, 3
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


@pytest.fixture
def node(tmp_path, monkeypatch):
    source = Path(__file__).with_name("support") / "hidapi.cpp"
    library = tmp_path / "libhidapi-hidraw.so.0"
    subprocess.run(
        ["c++", "-shared", "-fPIC", f"-Wl,-soname,{library.name}", "-o", library, source], check=True
    )
    library.with_suffix("").symlink_to(library)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("SPACEMOUSE_NODE", str(tmp_path / "hidraw0"))
    return tmp_path / "hidraw0"


def test_it_drives_resets_and_gives_zero_once_unplugged(node, rover, start):
    def report(kind, *values):
        cable.write(struct.pack("<B3h", kind, *values))

    def pushed_to(command):
        report(PUSH, 0, -70, 0)
        report(TWIST, 0, 0, 35)
        return rover.commands()[-1:] == [pytest.approx(command, abs=1e-3)]

    os.mkfifo(node)
    with open(node, "r+b", buffering=0) as cable:
        report(PUSH, 0, 350, 0)  # From before the run, so it must not reverse the robot.
        loop = start(SRB, *TELEOP, *OPTIONS)
        until(lambda: len(rover.commands()) > 10)
        assert not any(map(any, rover.commands()))
        until(lambda: pushed_to((0.16, -0.1974)))
        report(BUTTONS, 1, 0, 0)
        until(lambda: len(events("logs", "episode_start")) == 2)
        until(lambda: pushed_to((0.16, -0.1974)))
    rover.wait_until_stopped()
    loop.send_signal(signal.SIGINT)
    _, said = loop.communicate()
    assert "the left button resets" in said
    assert "SpaceMouse is unplugged" in said


def test_absent_is_told_apart_from_forbidden_and_from_broken(node):
    def refusal():
        # Root may open anything, unless it gives that up.
        done = srb(
            *TELEOP, *OPTIONS, preexec_fn=lambda: ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE)
        )
        assert done.returncode == 2
        return done.stderr

    assert "No SpaceMouse is connected" in refusal()
    node.touch(0o400)
    assert 'KERNEL=="hidraw*", ATTRS{idVendor}=="046d", ATTRS{idProduct}=="c626"' in refusal()
    node.unlink()
    node.mkdir()
    assert "does not open" in refusal()
