"""`identify`, on formulas and on twins whose values it is not told."""

import json
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest

from benchmarks.recordings import lagging_channel, write_twin_run
from srb.hardware.profile import load_profile
from srb.identification.analysis import analyse, read_recording
from srb.identification.excitation import plan_excitation
from srb.identification.lag_fit import fit_lag
from srb.runtime.modules import load_module
from srb.runtime.setup import Setup
from srb.settings.errors import UserError
from srb.sim.randomisation import load_randomisation
from srb.sim.waypoint_env import WaypointEnv
from srb.tasks.waypoint import waypoint_contract
from srb.workflows.identify import identify
from tests.support.legged import legged_contract
from tests.support.run import PATIENT, events, records, srb

ROVER = waypoint_contract(0.04)
RUN = Path("run")


def fits_of(place=RUN, **choices):
    return {fit.name: fit for fit in analyse(read_recording(place, **choices)).fits}


def values_of(fit, *keys):
    return [fit.estimates[key].value for key in keys]


def rewrite_log(change):
    lines = change(records(RUN))
    (RUN / "episodes.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.mark.parametrize("reading", ["speed", "travel"])
def test_the_intervals_cover_the_truth_though_the_noise_has_a_memory(reading):
    truth, covered = (0.8, 0.15, 0.2), []
    for seed in range(10):
        found = fit_lag(lagging_channel(np.random.default_rng(seed), truth, reading, noise=0.005)).estimates
        spans = [found[key] for key in ("gain", "delay_s", "time_constant_s")]
        covered += [span.low <= true <= span.high for span, true in zip(spans, truth, strict=True)]
        assert spans[0].width < 0.25
    assert np.mean(covered) >= 0.85


@pytest.mark.parametrize(
    ("wave", "gain", "known", "words"),
    [
        (np.zeros_like, 0.8, set(), "no motion was commanded"),
        (lambda times: np.full_like(times, 0.2), 0.8, {"gain"}, "too steady"),
        (lambda times: 0.2 * np.sin(0.5 * times), 0.8, {"gain", "response_time_s"}, "only their sum"),
        (lambda times: 0.002 * np.sin(times), 0.8, set(), "noise"),
        (None, 0.0, set(), "did not follow"),
    ],
)
def test_what_the_motion_does_not_show_gets_no_number(wave, gain, known, words):
    fit = fit_lag(lagging_channel(np.random.default_rng(1), (gain, 0.3, 0.3), wave=wave, memory_s=0.02))
    assert (set(fit.estimates), words in fit.undetermined[0]) == (known, True)


def test_a_motion_that_repeats_leaves_the_delay_open():
    channel = lagging_channel(np.random.default_rng(1), (0.8, 0.1, 0.0), wave=lambda t: np.sin(2 * np.pi * t))
    channel.stretches[0].seen[:60] = np.nan  # Its start from rest would give the delay away.
    assert "delay_s" not in fit_lag(channel).estimates


@pytest.mark.parametrize(("seed", "delay_s", "slip"), [(0, 0.0, 0.0), (1, 0.13, 0.1), (2, 0.3, 0.25)])
def test_a_twins_gain_is_within_5_percent_and_its_delay_within_10_ms(seed, delay_s, slip):
    write_twin_run(RUN, ROVER, seed=seed, delay_s=delay_s, slip=slip, noise_m=0.001, noise_rad=0.001)
    linear, angular = (values_of(fit, "gain", "delay_s") for fit in fits_of().values())
    assert [linear[0], angular[0]] == pytest.approx([1 - slip] * 2, rel=0.05)
    assert [linear[1], angular[1]] == pytest.approx([delay_s] * 2, abs=0.01)


def test_a_wheel_at_its_top_speed_does_not_pass_for_a_lower_gain():
    actions = np.random.default_rng(0).uniform(-1.3, 1.3, (25, 2)).clip(-1, 1).repeat(30, axis=0)
    write_twin_run(RUN, ROVER, actions, slip=0.2)
    analysis = analyse(read_recording(RUN))
    assert analysis.wheel_limit.top_speed_m_s == pytest.approx(0.4, rel=0.05)
    assert values_of(analysis.fits[0], "gain") == pytest.approx([0.8], rel=0.05)


def test_a_pose_that_jumps_and_a_pause_mislead_nothing():
    write_twin_run(RUN, ROVER, delay_s=0.1)
    before = values_of(fits_of()["linear"], "gain", "response_time_s")

    def spoil(lines):
        for line in lines[300:]:
            line["poses"]["robot"][0] += 3.0
        for line in lines[501:]:
            line["sent_at"] += 7.0  # `t` leaves a pause out.
        return [*lines[:500], {"event": "paused"}, {"event": "resumed"}, *lines[500:]]

    rewrite_log(spoil)
    assert values_of(fits_of()["linear"], "gain", "response_time_s") == pytest.approx(before, abs=0.005)


def test_the_policys_own_time_is_not_the_robots_delay():
    write_twin_run(RUN, ROVER, duration_s=15.0, delay_s=0.1)
    (before,) = values_of(fits_of()["linear"], "response_time_s")
    # The same readings, from commands that went out 15 ms later.
    rewrite_log(lambda lines: [*lines[:2], *(one | {"sent_at": one["sent_at"] + 0.015} for one in lines[2:])])
    assert values_of(fits_of()["linear"], "response_time_s") == pytest.approx([before - 0.015], abs=0.002)


def test_a_twin_with_the_profile_gives_the_recording_again_and_the_ranges_train():
    hidden = {"delay_s": 0.1, "gain": {"linear": 1.2, "angular": 0.7}, "time_constant_s": {"linear": 0.2}}
    write_twin_run(RUN, ROVER, randomisation=hidden)
    result = identify(RUN)
    write_twin_run(Path("again"), ROVER, randomisation=result["twin_profile"])
    again = fits_of(Path("again"))
    for channel in result["channels"]:
        found = values_of(again[channel["name"]], "gain", "response_time_s")
        assert found == [
            pytest.approx(channel["gain"], rel=0.01),
            pytest.approx(channel["response_time_s"], abs=0.004),
        ]
    env = WaypointEnv(randomisation=result["randomisation"])
    env.reset(seed=0)
    assert env.response.drawn["delay_s"][0] == pytest.approx([0.1, 0.1], abs=0.04)
    assert Path(result["plot"]).read_bytes().startswith(b"\x89PNG")
    assert json.loads(Path(result["run_dir"], "identified.json").read_text()) == result


def test_a_hung_robots_joints_are_found_and_go_into_the_profile():
    terms = {
        "friction_n_m": ("joint_friction_n_m", (0.1, 0.4)),
        "damping_n_m_s": ("joint_damping_n_m_s", (0.05, 0.3)),
        "armature_kg_m2": ("armature_kg_m2", (0.005, 0.03)),
        "delay_s": ("delay_s", 0.033),
    }
    contract = legged_contract()
    world = write_twin_run(
        RUN, contract, duration_s=12.0, hung=True, randomisation=dict(terms.values())
    ).world
    result = identify(RUN)
    twin = load_randomisation(result["twin_profile"]).for_robot("go2")
    ranges = load_randomisation(result["randomisation"]).for_robot("go2")
    assert ranges.delay_s == pytest.approx((0.033, 0.033), abs=0.01)
    assert (ranges.com_m, ranges.bus_jitter_s) == (load_randomisation("walker").com_m, None)
    assert len(result["channels"]) == 12
    for channel in result["channels"]:
        assert channel["gain"] == pytest.approx(1.0, abs=0.01)
        for key, (term, _) in terms.items():
            truth = world.randomised.drawn[term][0, world.robot.joints.index(channel["name"])]
            low, high = channel["intervals"][key]
            assert low <= truth <= high
            assert getattr(twin, term)[channel["name"]] == pytest.approx(truth, rel=0.1)


def test_joints_that_carry_a_standing_robot_get_no_numbers():
    write_twin_run(RUN, legged_contract(), duration_s=12.0)
    fits = fits_of().values()
    assert [(fit.estimates, "load from the floor" in fit.undetermined[0]) for fit in fits] == [
        ({}, True)
    ] * 12


def test_a_trot_shows_the_delay_and_nothing_else():
    contract = legged_contract(term={"stiffness": (40.0,) * 12, "damping": (1.0,) * 12})
    lifts = np.maximum(np.outer(np.sin(np.arange(300) / 4), (1.6, -1.6, -1.6, 1.6)), 0.0)
    write_twin_run(RUN, contract, np.hstack([0 * lifts, lifts, -2 * lifts]), delay_s=0.04)
    found = [{key: one.value for key, one in fit.estimates.items()} for fit in fits_of().values()]
    assert found == [{}] * 4 + [{"delay_s": pytest.approx(0.04, abs=0.01)}] * 8  # The hips stood still.


def test_the_bases_test_motion_is_slow_and_returns_to_its_start():
    commands = plan_excitation(Setup("rover", ROVER, ())).actions * ROVER.actions[0].scale
    travel = np.cumsum(commands, axis=0) * ROVER.period_s
    assert (np.abs(commands).max(axis=0) <= (0.16, 0.5)).all()
    assert 0.1 < np.abs(travel[:, 0]).max() < 0.2
    assert travel[-1] == pytest.approx([0, 0], abs=1e-9)


def test_the_joints_test_motion_is_small_and_follows_the_speed_scale():
    contract = legged_contract("g1")
    shifts = plan_excitation(Setup("g1", contract, (), speed_scale=0.5)).actions * 0.25
    assert 0.03 < np.abs(shifts).max() < 0.052
    assert (np.count_nonzero(shifts, axis=1).max(), shifts[[0, -1]].any()) == (6, False)


@pytest.mark.parametrize(
    ("task", "limits", "options", "words"),
    [
        ("reach", {}, {}, "moves a base or a legged robot"),
        ("formation_following", {}, {"command": "arm"}, "there is no command 'arm'"),
        ("waypoint_navigation", {"linear": {"min": 0}}, {}, "only one way"),
        ("waypoint_navigation", {}, {"duration_s": 0.0}, "from 12 to 600 s"),
    ],
)
def test_a_test_motion_that_would_not_do_is_refused(task, limits, options, words):
    setup = Setup(task, load_module(task).contract, (), load_profile({"safety": {"limits": limits}}))
    with pytest.raises(UserError, match=words):
        plan_excitation(setup, **options)


def test_a_run_that_sent_nothing_and_a_folder_of_anything_else_are_refused():
    write_twin_run(RUN, ROVER, np.zeros((5, 2)))
    assert "too short" in fits_of()["linear"].undetermined[0]
    rewrite_log(lambda lines: [lines[0] | {"armed": False}, *lines[1:]])
    for place, words in ((RUN, "sent no command"), (Path(), "is no run"), (Path("absent"), "There is no")):
        with pytest.raises(UserError, match=words):
            read_recording(place)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("run", "--env=waypoint_navigation"), "--env is only for --excite"),
        (("--excite", "--env=waypoint_navigation"), "--yes"),
    ],
)
def test_nothing_moves_unless_it_was_asked_for_and_confirmed(words, message):
    done = srb("real_agent", "identify", *words)
    assert (done.returncode, message in done.stderr, Path("logs").exists()) == (2, True, False)


@pytest.mark.usefixtures("twin")
def test_the_test_motion_goes_through_the_gate_to_a_twin():
    limit = "safety.limits.linear.max_rate=0.5"
    options = ("--env=waypoint_navigation", "--duration=12", "--speed-scale=0.5", "--yes", "--json")
    done = srb("real_agent", "identify", "--excite", *options, limit, *PATIENT)
    assert (done.stderr.count("Module:"), "Episode 1" in done.stderr) == (1, False)
    result = json.loads(done.stdout)
    sent = np.array([record["sent"][0] for record in records("logs") if "sent" in record])
    assert 0.04 < np.abs(sent).max() <= 0.08
    assert np.abs(np.diff(sent)).max() <= 0.5 * 0.04 + 1e-9
    assert [channel["name"] for channel in result["channels"]] == ["linear", "angular"]
    assert (result["recording"], len(events("logs", "run_end"))) == (result["run_dir"], 1)


def test_a_legged_test_motion_asks_whether_the_robot_hangs_even_with_yes():
    done = srb("real_agent", "identify", "--excite", "--env=locomotion", "--yes")
    assert done.returncode == 2
    assert "hardware.unitree.feet_in_the_air=true" in done.stderr


def test_a_slow_base_stays_near_its_start_however_long_the_motion():
    profile = load_profile({"safety": {"limits": {"linear": {"max_rate": 0.2}}}})
    wanted = plan_excitation(Setup("rover", ROVER, (), profile), duration_s=600).actions[:, 0] * 0.4
    most = 0.2 * ROVER.period_s
    sent = accumulate(wanted, lambda last, speed: last + np.clip(speed - last, -most, most))
    assert np.abs(np.cumsum(list(sent))).max() * ROVER.period_s < 0.2
