import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from srb.safety.gate import Bound, Channel, Gate, not_finite
from srb.settings.errors import Fault

SPEED = Channel("linear", low=-1.0, high=2.0, max_step=0.5)
ABOVE = 1e-9


def armed(rest, *channels, bounds=()):
    gate = Gate(channels or [SPEED], bounds)
    gate.arm(rest)
    return gate


def test_it_starts_disarmed_and_a_stop_does_not_arm_it():
    gate = Gate([SPEED])
    gate.stopped_at([0.0])
    assert (gate.armed, gate.fault, gate.biting) == (False, None, [])
    assert gate.admit([0.1]) is None


@pytest.mark.parametrize(
    ("last", "wanted", "sent", "biting"),
    [
        (2.0, 2.0, 2.0, []),
        (2.0, 2.0 + ABOVE, 2.0, ["linear range"]),
        (-1.0, -1.0, -1.0, []),
        (-1.0, -1.0 - ABOVE, -1.0, ["linear range"]),
        (1.0, 1.5, 1.5, []),
        (1.0, 1.5 + ABOVE, 1.5, ["linear rate"]),
        (1.0, 0.5, 0.5, []),
        (1.0, 0.5 - ABOVE, 0.5, ["linear rate"]),
        (0.0, 9.0, 0.5, ["linear range", "linear rate"]),
        (4.0, 1.0, 3.5, ["linear rate"]),  # A joint found outside its range comes back gently.
    ],
)
def test_both_sides_of_every_limit(last, wanted, sent, biting):
    gate = armed([last])
    assert gate.admit([wanted]) == [sent]
    assert gate.biting == biting


def test_speed_builds_up_step_by_step_and_again_after_a_stop():
    gate = armed([0.0])
    assert [gate.admit([2.0]) for _ in range(3)] == [[0.5], [1.0], [1.5]]
    gate.stopped_at([0.0])
    assert gate.admit([2.0]) == [0.5]


def test_each_channel_has_its_own_scale_and_limits():
    gate = armed([0.0, 0.0], Channel("a", -9, 9, 9, scale=0.25), Channel("b", -1, 1, 9))
    assert gate.admit([2.0, 2.0]) == [0.5, 1.0]


@pytest.mark.parametrize("wanted", [[], [0.0, 0.0]])
def test_a_command_of_the_wrong_length_never_passes(wanted):
    with pytest.raises(ValueError, match="zip"):
        armed([0.0]).admit(wanted)


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("arm", [False, True])
def test_a_value_that_is_not_finite_latches(value, arm):
    gate = armed([0.0]) if arm else Gate([SPEED])
    for wanted in (value, 0.0):
        with pytest.raises(Fault) as raised:
            gate.admit([wanted])
        assert (raised.value.reason, str(raised.value)) == (
            "policy_nan",
            f"The command [{value}] is not finite.",
        )


@pytest.mark.parametrize("value", [-5.0, 70.0])
def test_a_measurement_on_its_bound_passes(value):
    gate = armed([0.0], bounds=[Bound("temperature", lambda: [20.0, value], -5.0, 70.0)])
    gate.check_bounds()
    assert gate.admit([0.1]) == [0.1]


@pytest.mark.parametrize("value", [-5.5, 70.5, math.nan])
def test_a_measurement_past_its_bound_latches(value):
    gate = armed([0.0], bounds=[Bound("temperature", lambda: [20.0, value], -5.0, 70.0)])
    with pytest.raises(Fault) as raised:
        gate.check_bounds()
    assert gate.fault is raised.value
    assert gate.fault.reason == "hardware_event"
    assert str(gate.fault) == f"temperature is {value}, outside its limits of -5 to 70."


class RandomEvents(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.reading = 0.0
        self.gate = Gate([SPEED], [Bound("current", lambda: [self.reading], -1.0, 1.0)])
        self.armed, self.cause, self.last = False, None, 0.0

    @rule()
    def arm(self):
        self.gate.arm([0.0])
        self.armed, self.last = True, 0.0

    @rule()
    def stop(self):
        self.gate.stopped_at([0.0])
        self.last = 0.0

    @rule(reason=st.sampled_from(["operator_abort", "sensor_stale"]))
    def fault(self, reason):
        self.cause = self.cause or reason
        assert self.gate.latch(Fault(reason, "")).reason == self.cause

    @rule(reading=st.floats(-1.2, 1.2))
    def measure(self, reading):
        self.reading = reading
        if abs(reading) <= 1.0:
            return self.gate.check_bounds()
        self.cause = self.cause or "hardware_event"
        with pytest.raises(Fault):
            self.gate.check_bounds()

    @rule(wanted=st.floats(-3, 3) | st.floats())
    def command(self, wanted):
        if not math.isfinite(wanted):
            self.cause = self.cause or "policy_nan"
        if self.cause:
            with pytest.raises(Fault):
                self.gate.admit([wanted])
        elif not self.armed:
            assert self.gate.admit([wanted]) is None
        else:
            (sent,) = self.gate.admit([wanted])
            assert SPEED.low <= sent <= SPEED.high
            assert abs(sent - self.last) <= SPEED.max_step + 1e-12
            self.last = sent

    @invariant()
    def the_first_cause_stays(self):
        assert (self.gate.fault and self.gate.fault.reason) == self.cause
        assert self.gate.armed == self.armed


TestDisarmedOrLatchedItNeverLetsMotionThrough = RandomEvents.TestCase


@given(st.floats(-1.0, 2.0))
def test_a_command_inside_the_limits_is_reached_exactly(wanted):
    gate = armed([0.0])
    assert [gate.admit([wanted]) for _ in range(5)][-1] == [wanted]


def test_an_action_that_is_not_finite_is_named_in_its_fault():
    fault = not_finite([0.5, math.inf])
    assert (fault.reason, str(fault)) == ("policy_nan", "The action [0.5, inf] is not finite.")
