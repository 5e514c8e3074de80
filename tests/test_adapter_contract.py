"""What holds for every adapter."""

import re
from contextlib import ExitStack, closing

import numpy as np
import pytest

from srb.hardware.profile import load_profile
from srb.hardware.registry import adapter_names, make_adapters
from srb.runtime.robot import Robot
from srb.runtime.session import session
from srb.runtime.setup import Setup
from srb.settings.errors import Fault
from srb.transport.bus import Bus
from srb.transport.seam import Topic
from tests.support import ros
from tests.support.adapter_cases import CASES
from tests.support.bench import Bench, contract_of
from tests.support.peer import ROOT
from tests.support.run import until

PATIENCE_S = 20
ON_THE_WIRE = sorted(set(adapter_names()) - {"dummy", "unitree"})  # The guard writes for the latter.


@pytest.fixture(autouse=True)
def _target_map(_alone):
    np.save("ones.npy", np.ones((4, 4)))


def patient_profile(name, case):
    hardware = {
        adapter.NAME: {key: PATIENCE_S for key in adapter.SETTINGS.model_fields if key.endswith("_age_s")}
        for adapter in make_adapters([name], {})
    }
    hardware[name] |= case.settings
    safety = dict.fromkeys(("guard_silence_s", "hold_age_s", "connect_timeout_s"), PATIENCE_S)
    return load_profile({"hardware": hardware, "safety": safety})


def sees_the_robot(case, rig):
    values, arrays, slices = rig.observation(), rig.arrays(), case.contract.observation_slices
    seen = {name: arrays[name] if name in arrays else values[slices[name]] for name in case.sees}
    return all(np.allclose(seen[name], value, atol=1e-5) for name, value in case.sees.items())


class Trial:
    """One adapter in the real cycle, armed and guarded, with its robot in a peer process."""

    def __init__(self, case, peer, cycle):
        self.case, self.peer, self.cycle, self.rig = case, peer, cycle, cycle.robot.rig
        self.term = case.contract.actions[0]

    def levels(self):
        return [self.case.level(message) for message in self.peer.received(self.case.commands[0])]

    def step(self):
        self.cycle.step([1.0] * len(self.term.channels))

    def move(self):
        """Returns the episode's first command."""
        self.cycle.begin()
        assert sees_the_robot(self.case, self.rig)
        self.step()
        self.cycle.ledger.score()
        first = self.cycle.ledger.last["sent"]
        until(lambda: self.step() or self.levels()[-1] > self.case.rest)
        return first

    def assert_stopped(self):
        self.cycle.ledger.score()
        if self.term.kind in ("position", "switch"):  # The last command stays in force.
            last = ros.deserialize(
                self.rig.outputs[0].encode(self.cycle.ledger.last["sent"]), self.case.commands[1]
            )
            until(lambda: self.levels()[-1] == self.case.level(last))
        else:
            until(lambda: self.levels()[-1] == self.case.rest)

    def spoil(self, topic, message):
        """Returns once the adapter has had its turn at this message."""
        probe = self.cycle.robot.bus.reader(Topic(topic, message.__msgtype__, reliable=False))
        self.peer.publish(topic, message)
        ending = ros.serialize(message).rpartition(ros.NOW_BYTES)[2]
        until(lambda: any(ending in data for data in probe.take()))
        self.cycle.rest_until(iter((False, False, True)).__next__)
        probe.close()


@pytest.mark.parametrize("name", ON_THE_WIRE)
def test_it_stops_resets_survives_bad_messages_and_notices_silence(name, peers):
    case, peer = CASES[name], peers()
    peer.subscribe(*case.commands)
    for topic, message in case.sends.items():
        peer.publish(topic, message)
    robot = Robot(
        Setup("contract", case.contract, case.hardware(name), patient_profile(name, case), "cyclone")
    )
    with ExitStack() as run:
        cycle = run.enter_context(session(robot, arm=True))
        trial = Trial(case, peer, cycle)
        assert until(trial.levels) == pytest.approx([case.rest] * len(trial.levels())), "arming moves nothing"
        until(lambda: cycle.begin() or sees_the_robot(case, robot.rig))

        first = trial.move()
        cycle.end("reset")
        trial.assert_stopped()

        for topic, message in case.sends.items():
            trial.spoil(topic, case.unusable.get(topic, message))
            assert sees_the_robot(case, robot.rig)
            peer.publish(topic, message)

        assert trial.move() == first, "a reset forgets the episode before"

        assert {one.fault_age_s for one in robot.rig.inputs} == ({PATIENCE_S} if case.ages else set())
        if case.ages:
            peer.silence(silent := next(iter(case.sends)))
            for one in robot.rig.inputs:
                if one.topic == silent:
                    one.hold_age_s, one.fault_age_s = 0.05, 0.1
            with pytest.raises(Fault, match=silent) as fault:
                until(trial.step)
            assert fault.value.reason == "sensor_stale"
            trial.assert_stopped()
            with pytest.raises(Fault):  # It has latched.
                run.close()


def test_a_message_that_is_cut_short_on_the_wire_is_passed_over(peers):
    """Cyclone DDS drops such a message itself, but Fast DDS hands it on."""
    case, peer = CASES["ros_imu"], peers("rclpy")
    ((topic, message),) = case.sends.items()
    peer.publish(topic, message, rate_hz=None)
    with closing(Bus("test")) as bus:
        bench = Bench(case.contract, case.hardware("ros_imu"), bus)
        until(
            lambda: peer.send_bytes(topic, ros.serialize(message)[:40]) or bench.tick() or bench.complaints()
        )
        assert bench.complaints() == "its messages are malformed"


def test_dummy_opens_nothing_and_is_no_evidence():
    contract = contract_of({"state/any": 3, "pixels": (4, 4, 3)})
    robot = Robot(Setup("contract", contract, ["dummy"]))
    with session(robot, arm=True) as cycle:
        cycle.begin()
        cycle.step([1.0, 1.0])
    assert (len(cycle.observation), cycle.arrays["pixels"].shape) == (3, (4, 4, 3))
    assert (robot.bus.carriers, robot.not_hardware()) == ({}, ["the dummy adapter"])


def test_the_manual_names_each_and_describes_every_setting():
    assert set(adapter_names()) <= set(re.findall(r"\w+", (ROOT / "docs/adapters.md").read_text()))
    assert not re.findall(r".*\|  \|\n", (ROOT / "docs/reference/adapters.md").read_text())
