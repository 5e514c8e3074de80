"""`srb agent robustness`: its levels, its findings and its episodes. test_robustness_cluster.py has Dask."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from srb.checkpoints.loader import load_model
from srb.reports.robustness_wording import headline, term_table
from srb.robustness import cluster
from srb.robustness.findings import Judge, ranked
from srb.robustness.parcel import pack, unpack
from srb.robustness.plan import plan_lines
from srb.robustness.runner import Runner
from srb.settings.errors import UserError
from srb.sim.randomisation import PRESETS, Randomisation, load_randomisation
from srb.tasks.waypoint import waypoint_contract
from srb.workflows.import_policy import import_policy
from srb.workflows.robustness import robustness
from tests.support.imported import sample, write_network
from tests.support.sweeps import ROVER, in_this_process

JUDGE = Judge(0.8, "error")


@pytest.fixture(autouse=True)
def _no_dask(monkeypatch):
    monkeypatch.setattr(cluster, "workers", in_this_process)


def swept(succeeds, asked=("delay_s",), robot=None, refinements=2, episodes=10):
    """The ranked terms of a made-up policy, and the jobs that it was given."""
    jobs, background = [], Randomisation().changed(robot or {})

    def run(new, on_done):
        jobs.extend(new)
        return [
            [
                {"success": succeeds(job["randomisation"], seed), "fell": False, "metrics": {"error": seed}}
                for seed in job["seeds"]
            ]
            for job in new
        ]

    runner = Runner(SimpleNamespace(run=run), range(episodes))
    lines = plan_lines("leo_rover", asked, 3, background, None)
    curves = runner.sweep(lines, [background], JUDGE, refinements)
    baseline = runner.episodes(background)
    return ranked([JUDGE.term(*one, baseline, bool(robot)) for one in zip(lines, curves, strict=True)]), jobs


def delay(terms):
    return terms["delay_s"] or 0.0


@given(st.floats(0.0, 1.49), st.integers(0, 5))
def test_the_break_is_between_two_levels_and_each_refinement_halves_the_gap(limit, refinements):
    (term,), _ = swept(lambda terms, _: delay(terms) <= limit, refinements=refinements)
    holds, breaks = term["holds"][1], term["breaks"][1]
    assert holds <= limit < breaks
    assert breaks - holds == pytest.approx(0.5 / 2**refinements, abs=0.011)


def test_every_level_runs_once_with_the_same_seeds():
    _, jobs = swept(lambda terms, _: delay(terms) < 0.7, ("delay_s", "gain"), episodes=23)
    seeds = {}
    for job in jobs:
        seeds.setdefault(json.dumps(job["randomisation"]), []).extend(job["seeds"])
    assert list(seeds.values()) == [list(range(23))] * (1 + 3 + 2 + 6 + 6)


def test_the_term_that_costs_most_comes_first_and_a_seed_counts_once():
    terms, _ = swept(
        lambda terms, _: delay(terms) < 1.2 and not terms["slip"], ("bus_jitter_s", "delay_s", "slip")
    )
    assert [term["name"] for term in terms] == ["slip", "delay_s", "bus_jitter_s"]
    assert [term["success_rate"]["value"] for term in terms] == pytest.approx([0, 2 / 3, 1])
    assert terms[2]["success_rate"]["interval"] == pytest.approx([0.025**0.1, 1])
    assert terms[2]["metric_change"] == {"value": 0, "interval": [0, 0]}  # The seeds' own differences cancel.


def test_a_level_that_holds_by_luck_past_a_break_does_not_count():
    (term,), _ = swept(lambda terms, _: delay(terms) != 1.0, refinements=0)
    assert (term["holds"], term["breaks"]) == ([0, 0.5], [None, 1.0])


@pytest.mark.parametrize(("failures", "holds"), [(2, True), (3, False)])
def test_a_level_holds_from_the_least_success_on(failures, holds):
    (term,), _ = swept(lambda _, seed: seed >= failures)
    assert {(level["holds"], level["conclusive"]) for level in term["levels"]} == {(holds, False)}


@pytest.mark.parametrize(
    ("works", "words"),
    [
        ((0.0, 0.6), "0.3 up"),
        ((0.0, 9.0), "over 0.5 up"),
        ((0.2, 0.6), "0.1 down, 0.3 up"),
        ((0.0, 0.1), "none: 0.2 too high"),
    ],
)
def test_the_margin_is_from_the_robot_to_the_last_level_that_holds(works, words):
    asked = ["delay_s=0,0.1,0.2,0.4,0.6,0.8"]
    terms, _ = swept(lambda terms, _: works[0] <= delay(terms) <= works[1], asked, {"delay_s": 0.3}, 0)
    assert term_table({"terms": terms, "velocity": None, "identified": "it"})[1][-2:] == ["0.3", words]


def test_a_term_that_was_not_identified_is_swept_on_the_identified_robot():
    def succeeds(terms, _):
        return delay(terms) + (terms["slip"] or 0) < 0.55

    terms, _ = swept(succeeds, ["slip=0.2,0.4"], {"delay_s": 0.3}, 0)
    row = term_table({"terms": terms, "velocity": None, "identified": "it"})[1]
    assert row[-2:] == ["0 (assumed)", "0.2 up"]


def test_a_sweep_reaches_past_a_robot_that_is_beyond_its_usual_end():
    (line,) = plan_lines("leo_rover", ["delay_s"], 3, Randomisation(delay_s=(1.8, 2.0)), None)
    assert {1.8, 2.0} < set(line.first_levels)
    assert (line.levels[0], line.levels[-1]) == (0, 4)


@pytest.mark.parametrize("preset", sorted(PRESETS.keys() - {"none"}))
def test_levels_keep_within_the_ranges_and_reach_both_ends(preset):
    ranges = load_randomisation(preset).for_robot("g1")
    lines = plan_lines("g1", (), 3, Randomisation(), ranges)
    assert len(lines) > 5
    for line in lines:
        name, _, part = line.sweep.key.partition(".")
        (low, high), tried = ranges.spans(name, [part])[0], line.first_levels
        assert low <= min(line.levels) <= max(line.levels) <= high
        assert high in tried
        assert low in tried or line.sweep.at(high) == {name: (low, high)}


def test_an_identified_rover_has_less_margin_on_slip_than_an_ideal_one():
    Path("found").mkdir()
    Randomisation(gain={"linear": 0.4}).save(Path("found/twin.yaml"))
    options = {"terms": ["slip=0.2,0.9"], "episodes": 2, "refinements": 0, **ROVER}
    ideal, found = (
        robustness(overrides=["env.episode_length_s=10"], identified=path, **options)
        for path in (None, Path("found"))
    )
    errors = [[level["metric"]["value"] for level in one["terms"][0]["levels"]] for one in (ideal, found)]
    assert errors[0] == sorted(errors[0])
    assert all(slow > quick for quick, slow in zip(*errors, strict=True))
    assert (ideal["terms"][0]["breaks"], ideal["terms"][0]["margin"]) == ([None, 0.9], None)
    assert headline(ideal) == "The policy breaks on 1 of 1 term, most on slip."
    assert json.loads(Path(found["run_dir"], "robustness.json").read_text()) == found


def test_an_imported_walker_falls_with_delay_and_its_ranges_are_tried_as_a_whole():
    import_policy(sample("go2-rl-lab"), robot="go2", name="walk")
    Randomisation(delay_s=(0.14, 0.16), gyro_noise_rad_s=0.05).save(Path("ranges.yaml"))
    options = {"model": "models/walk", "ranges": "ranges.yaml", "episodes": 2, "levels": 1, "refinements": 0}
    first, again = (robustness("walk", ["env.episode_length_s=3"], **options) for _ in range(2))
    late, noisy = first["terms"]
    assert (first["baseline"]["holds"], first["ranges"]["falls"]) == (True, 2)
    assert (late["name"], late["falls"], noisy["breaks"]) == ("delay_s", [None, 0.14], [None, None])
    low, high = first["baseline"]["metric"]["interval"]
    assert low < high  # The seeds differ.
    assert again["terms"] == first["terms"]


def test_a_walker_that_only_stands_fails_without_falling():
    options = {"model": "zero", "terms": ["payload_kg=1"], "episodes": 1}
    result = robustness("locomotion", ["env.episode_length_s=2.2"], **options)
    assert (headline(result), result["baseline"]["falls"]) == ("The policy fails with nothing changed.", 0)
    assert result["baseline"]["metric"]["value"] == pytest.approx(1, abs=0.1)


def test_weights_in_a_file_beside_the_network_travel_too():
    apart = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    path, contract = write_network("net/policy.onnx", 4, 2, **apart), waypoint_contract(0.04)
    model = load_model(path, "waypoint_navigation", contract)
    parcel = pack(model, "waypoint_navigation", contract)
    Path("net").rename("gone")
    (source,) = unpack(parcel, "waypoint_navigation", contract, 1)
    assert source.act([1, 2, 3, 4]) == model.source.act([1, 2, 3, 4])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"terms": ["delay"]}, "Did you mean 'delay_s'"),
        ({"terms": ["payload_kg"]}, "leo_rover has no term 'payload_kg'"),
        ({"terms": ["gain.up"]}, "no part 'up'"),
        ({"terms": ["slip=0.1;0.2"]}, "numbers with commas"),
        ({"terms": ["slip=nan"]}, "numbers with commas"),
        ({"terms": ["slip=1.5"]}, "cannot be physical"),
        ({"terms": ["bus_latency_s"]}, "Give its levels"),
        ({"ranges": "rugh"}, "Did you mean 'rough'"),
        ({"ranges": "none"}, "no term to sweep"),
        ({"identified": Path("nowhere")}, "There is no nowhere"),
        ({"identified": Path(".")}, "has no twin.yaml"),
        ({"min_success": 80}, "a share above 0"),
        ({"scheduler": "tcp://127.0.0.1:1", "processes": 2}, "Give one of them"),
        ({"scheduler": " "}, "--scheduler is empty"),
        ({"env_id": "reach"}, "no randomisation to sweep"),
        ({"env_id": "locomotion"}, "does not fit"),
        ({"env_id": "locomotion", "overrides": ["env.episode_length_s=1"]}, "greater than 2"),
        ({"model": None}, "Give --model"),
    ],
)
def test_bad_input_is_refused_before_any_work(options, words):
    with pytest.raises(UserError, match=words):
        robustness(**ROVER | options)
    assert not Path("logs").exists()
