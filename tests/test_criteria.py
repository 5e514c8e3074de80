"""The criteria, their intervals, and the error rates of drift and `compare`."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.error_rates import KINDS, alarms, verdicts
from srb.recording.tally import Tally
from srb.settings.errors import UserError
from srb.validation import criteria
from srb.validation.drift import drift
from srb.validation.spec import Spec
from srb.validation.statistics import Estimate
from srb.workflows.compare import compare
from srb.workflows.verdict import rebuild_summary
from tests.support.run import srb
from tests.support.runs import W, written_run

counts = st.integers(1, 60).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


def spec(*tracked, **thresholds):
    return Spec(task=W, checkpoint=W, n_episodes=1, metrics_to_track=tracked, thresholds=thresholds)


@pytest.mark.parametrize(
    ("name", "simulated", "bound", "worse"),
    [
        ("action_smoothness", 2.0, 3.0, +1),
        ("tracking_error", 0.7, 1.0, +1),
        ("listed", 0.7, 1.0, +1),
        ("terrain", 10.0, 7.0, -1),  # It holds "err", but not as a word.
        ("reward", -10.0, -13.0, -1),
    ],
)
def test_both_sides_of_each_bound_against_simulation(name, simulated, bound, worse):
    for value, status in ((bound, "pass"), (bound + worse * 1e-6, "fail")):
        tally = Tally(episodes=[{"success": True, "ep_metrics": {name: value}}], finished=True)
        found = criteria.thresholds(spec(name, lower_is_better_metrics=["listed"]), tally, {name: simulated})
        assert found.status == status


@pytest.mark.parametrize(("most", "status"), [(0.25, "pass"), (0.24, "fail")])
def test_both_sides_of_the_crash_rate(most, status):
    faults = [{"reason": "sensor_stale"}, {"reason": "operator_abort"}]
    tally = Tally(episodes=[{"success": False, "ep_metrics": {}}] * 4, faults=faults)
    assert criteria.crashes(spec(crash_rate_max=most), tally).status == status


def test_a_success_that_nobody_judged_is_unmeasured_and_no_pass():
    summary = rebuild_summary(written_run([None], success_from="operator"))
    assert (summary["exit_code"], summary["criterion_a"]["detail"]) == (1, "success was not measured")
    assert (summary["sources_of_truth"]["success_rate"], "success_rate" in summary["metrics"]) == (
        "unmeasured",
        False,
    )


@given(counts)
def test_a_rates_interval_is_the_exact_one(count):
    assert Estimate(count[0] / count[1], count[1]).interval == pytest.approx(
        stats.binomtest(*count).proportion_ci(), abs=1e-9
    )


def test_a_means_interval_is_students():
    values = [0.1, 0.4, 0.2, 0.25]
    assert Estimate.of_mean(values).interval == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert Estimate.of_mean(values[:1]).interval is None


@given(counts, st.floats(0.05, 0.95), st.sampled_from(["min", "max"]), st.sampled_from([None, 0.3]))
def test_the_episodes_that_would_tell_are_the_fewest_that_do(count, bound, side, deviation):
    value, n = count[0] / count[1], count[1] + 1
    needed = Estimate(value, n, deviation).episodes_to_tell(side, bound)
    if needed is None:
        assert abs(value - bound) < 0.01
    else:
        assert Estimate(value, needed, deviation).tells(side, bound)
        assert needed == n or not Estimate(value, needed - 1, deviation).tells(side, bound)


@pytest.mark.parametrize(("episodes", "says"), [(3, True), (6, False)])
def test_the_report_says_when_there_were_too_few_episodes(episodes, says):
    rebuild_summary(folder := written_run([True] * episodes))
    assert ("about 6 episodes like these would tell" in (folder / "report.md").read_text()) == says


@given(counts, counts)
def test_drift_in_a_rate_is_fishers_test(now, before):
    history = [{"n_episodes": before[1], "success_rate": before[0] / before[1]}] * 2
    found = drift(spec("success_rate"), {"success_rate": Estimate(now[0] / now[1], now[1])}, history)
    table = [[now[0], now[1] - now[0]], [2 * before[0], 2 * (before[1] - before[0])]]
    assert 2 * stats.norm.sf(abs(found.breakdown["success_rate"]["z"])) == pytest.approx(
        stats.fisher_exact(table).pvalue
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("history", [2, 5, 20])
def test_drift_seldom_raises_a_false_alarm(kind, history):
    assert alarms(1000, history, 3, KINDS[kind])[0] < 0.01


def test_drift_catches_a_fall_in_success_and_a_shift_in_a_mean():
    assert alarms(3000, 5, 2, rates=(0.9, 0.3))[0] >= 0.8
    assert alarms(200, 5, 2, shift=2.0)[0] >= 0.95


def test_drift_sees_a_blow_up_after_two_runs_and_past_a_run_that_lacks_the_metric():
    history = [{"n_episodes": 10, "gap": 0.1}, {"n_episodes": 1}, {"n_episodes": 10, "gap": 0.11}]
    assert drift(spec("gap"), {"gap": Estimate(10.5, 10, 1.0)}, history).status == "fail"
    assert (
        "grip could not be tested"
        in drift(spec("gap", "grip"), {"gap": Estimate(0.1, 10, 1.0)}, history).detail
    )


def test_narrow_wins_do_not_make_up_for_large_losses():
    steady, erratic = written_run([True] * 20), written_run([True] * 20, [0.099] * 17 + [5.0] * 3)
    assert compare(steady, erratic, "tracking_error")["verdict"] == "undecided"


def test_drift_z_max_sets_the_sensitivity_and_rounding_is_no_drift():
    history = [{"n_episodes": 10, "success_rate": 0.9, "gap": 0.05}] * 5
    now = {"success_rate": Estimate(0.5, 10), "gap": Estimate(np.nextafter(0.05, 1), 10, 0.0)}
    statuses = [drift(spec(*now, drift_z_max=most), now, history).status for most in (2.0, 3.0)]
    assert statuses == ["fail", "pass"]


@pytest.mark.parametrize("rates", [None, (0.5, 0.5), (0.9, 0.9)])
def test_compare_keeps_its_error_rate_for_someone_who_looks_after_every_episode(rates):
    better, worse, _ = verdicts(1500, rates, 100)
    assert better + worse <= 0.05


def test_compare_says_better_worse_or_undecided():
    poor, good = written_run([False] * 8, [0.3] * 8), written_run([True] * 9, [0.1] * 9)
    done = srb("real_agent", "compare", poor, good)
    assert (done.returncode, done.stdout.splitlines()[0]) == (
        0,
        "BETTER: B is better than A in success_rate.",
    )
    done = srb("real_agent", "compare", good, poor, "--metric", "tracking_error", "--json")
    assert json.loads(done.stdout)["verdict"] == "worse"
    assert compare(poor, written_run([True] * 3))["verdict"] == compare(good, good)["verdict"] == "undecided"
    with pytest.raises(UserError, match="Did you mean 'tracking_error'"):
        compare(poor, good, "tracking_eror")
    with pytest.raises(UserError, match="two runs of one task"):
        compare(poor, written_run([True], header={"task": "other"}))
