import pytest
from hypothesis import given
from hypothesis import strategies as st

from srb.hardware.freshness import Freshness
from srb.runtime.pacer import Pacer


def watched(offset_s):
    freshness = Freshness("imu", "/imu")
    for tick in range(100):
        assert freshness.see(1e9 + tick / 100 + offset_s, 50 + tick / 100)
    return freshness


@given(st.floats(-1e6, 1e6))
def test_a_constant_clock_offset_does_not_age_an_input(offset_s):
    assert watched(offset_s).sampled_at == pytest.approx(50.99, abs=1e-5)


@pytest.mark.parametrize("stamp", [1e9 + 0.99, 1e9, 0.0])
def test_a_repeated_or_older_stamp_is_no_new_sample(stamp):
    freshness = watched(0.0)
    assert not freshness.see(stamp, 52.0)
    assert freshness.explain(52.0) == "imu on /imu is 1.01 s old: its stamps do not advance"


def test_data_that_queued_on_the_way_is_old_when_it_arrives():
    freshness = watched(0.77)
    freshness.see(1e9 + 1.77, 53.0)
    assert freshness.sampled_at == pytest.approx(51.0, abs=0.001)


def test_a_slow_clock_never_adds_up_to_an_age():
    freshness = Freshness("imu", "/imu")
    for second in range(1, 10_000):
        freshness.see(second * (1 - 2e-4), second)
    assert freshness.sampled_at == pytest.approx(9999)


def test_a_queue_that_grows_slowly_does_age():
    freshness = Freshness("imu", "/imu")
    for second in range(1, 101):
        freshness.see(second * 0.991, second)
    assert 100 - freshness.sampled_at > 0.8


def test_with_no_stamps_arrival_counts():
    freshness = Freshness("imu", "/imu")
    assert freshness.see(0.0, 1.0)
    assert freshness.see(0.0, 2.0)
    assert freshness.sampled_at == 2.0


def test_the_pacer_keeps_its_grid_and_skips_what_it_missed():
    time = [100.0]
    pacer = Pacer(0.25, lambda: time[0], lambda seconds: time.__setitem__(0, time[0] + seconds))
    pacer.start()
    seen = []
    for work_s in (0.125, 0.0625, 0.875, 0.0, 0.0):
        time[0] += work_s
        seen.append((pacer.wait(), pacer.tick))
    assert seen == [(100.25, 1), (100.5, 2), (101.375, 5), (101.5, 6), (101.75, 7)]


def test_being_held_up_between_the_clock_and_the_take_is_no_offset():
    freshness = Freshness("pose", "/tf")
    freshness.see(100.0, 0.0)
    freshness.see(100.5, 0.2)  # The clock was read at 0.2, and the sample taken at 0.5.
    freshness.seen_later(0.2, 0.5)
    freshness.see(100.6, 0.6)
    assert freshness.sampled_at == pytest.approx(0.6)
