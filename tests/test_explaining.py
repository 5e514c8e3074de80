"""What a verdict, a comparison and a refusal say about the cause."""

import pytest

from srb.cli.descriptions import describe_comparison, describe_run, describe_summary
from srb.generate.drift import explain_drift
from srb.recording.tally import Tally, tally_run
from srb.reports.wording import caveats
from srb.runtime.modules import load_module, module_paths
from srb.tasks import scorer_of
from srb.tasks.waypoint import waypoint_contract
from srb.validation import criteria
from srb.validation.spec import Thresholds, saved_spec
from srb.validation.summary import summarise
from srb.workflows.compare import compare
from tests.support.runs import written_run


def summary_of(folder, ghost=None):
    return summarise(saved_spec(folder), tally_run(folder), None, [], ghost) | {"session_dir": folder}


def interval(name, *values):
    episodes = [{"success": True, "ep_metrics": {name: value}} for value in values]
    return criteria.estimates(Tally(episodes=episodes))[name].interval


@pytest.mark.parametrize("task", sorted(module_paths()))
def test_each_shipped_metric_has_its_direction_and_no_negative_interval(task):
    for name in scorer_of(task, load_module(task).contract).METRICS:
        is_wanted = name in ("speed_m_s", "final_fraction_within_tolerance")
        assert criteria.lower_is_better(name, Thresholds()) != is_wanted, name
        assert interval(name, 0.1, 0.9)[0] == 0


def test_an_interval_is_cut_only_where_the_quantity_ends():
    assert interval("final_fraction_within_tolerance", 0.1, 0.9) == (0, 1)
    assert interval("reward", 0.1, 0.9)[0] < 0
    assert interval("signed_error", -0.1, 0.9)[0] < 0


def test_the_verdict_names_the_twins_faults_the_holds_and_the_stop():
    events = [
        *[{"event": "holding", "cause": "late"}] * 2,
        {"event": "fault", "reason": "sensor_stale", "message": "/tf is 0.6 s old."},
    ]
    folder = written_run([False], header={"twin_overrides": {"twin.slip": 0.5}}, events=events)
    shown = describe_summary(summary_of(folder))
    assert "The twin had twin.slip=0.5." in shown
    assert "Late input held the robot still 2 times." in shown
    assert "The gate cut the command down in 100% of the steps" in shown
    assert "Stopped (sensor_stale): /tf is 0.6 s old." in shown


@pytest.mark.parametrize(
    ("success", "simulated", "suspects"),
    [
        (False, 1.0, ["the robot and its inputs."]),
        (False, 0.0, ["the policy and the spec."]),
        (True, 1.0, []),
    ],
)
def test_the_ghost_says_where_to_look_after_a_missed_success_rate(success, simulated, suspects):
    found = caveats(summary_of(written_run([success]), {"success_rate": simulated}))
    assert [line.partition("look first at ")[2] for line in found if "look first" in line] == suspects


def test_a_comparison_says_what_differs_and_how_many_episodes_it_takes():
    def run(episodes, digest, topic):
        profile = {"hardware": {"ros_cmd_vel": {"topic": topic, "stamped": True}}}
        return written_run([True] * episodes, header={"policy_sha256": digest, "profile": profile})

    shown = describe_comparison(compare(run(7, "aa", "/a"), run(6, "bb", "/b")))
    assert "The policy's hash is aa in A, and bb in B." in shown
    assert "hardware.ros_cmd_vel.topic is /a in A, and /b in B." in shown
    assert "at least 7 episodes" in shown
    assert compare(run(7, "aa", "/a"), run(7, "aa", "/a"))["caveats"] == []


def test_a_shadow_run_shows_no_score():
    result = {"shadow": True, "metrics": {"success_rate": 0.0}, "run_dir": "here"}
    assert describe_run(result) == "Shadow run: nothing was sent.\nRun:     here"


def test_a_policy_with_other_leaves_is_told_by_their_names():
    whole = waypoint_contract(0.04)
    first, second = (leaf.name for leaf in whole.observations)
    assert whole.differences(whole.model_copy(update={"observations": whole.observations[:1]})) == [
        f"observations is {[first, second]} for the policy and {[first]} for the env"
    ]


def test_filling_a_modules_gaps_is_not_said_to_break_its_policies():
    before = {"MODULE_FORMAT": 1, "GAPS": ["period_s"], "ACTION_RATE": None}
    after = before | {"GAPS": [], "ACTION_RATE": 0.02}
    assert explain_drift(before, after) == ["gaps 1 → 0", "period none → 0.02 s"]
