"""The description of a randomisation, its draws, and what it does to a base."""

import math
import subprocess
import sys

import numpy as np
import pytest

from srb.contract.pipeline import Pipeline
from srb.hardware.profile import Profile
from srb.settings.errors import UserError
from srb.settings.model import parse
from srb.settings.overrides import parse_overrides
from srb.sim.command_bus import CommandBus
from srb.sim.randomisation import PRESETS, TERMS, Randomisation, load_randomisation
from srb.sim.randomisation_draws import Draws
from srb.sim.randomisation_sweeps import sweepable
from srb.sim.registry import make_sim_env
from srb.sim.twin import Twin, settled
from srb.sim.waypoint_env import WaypointEnv
from srb.sim.wire import TwinSettings
from srb.transport.memory import MemoryBus
from srb.transport.messages import encode_twist


def typed(*words):
    given = parse_overrides([f"twin.randomisation{word}" for word in words], ("twin",))["twin"]
    return parse(TwinSettings, given, "Overrides", "twin").randomisation


def drawn(robot, seeds, share=1.0, **terms):
    draws = Draws(Randomisation(**terms), robot, len(seeds))
    draws.redraw(np.arange(len(seeds)), seeds, share)
    return draws


def test_the_description_needs_no_mujoco():
    code = "import sys, srb.sim.randomisation, srb.sim.wire; sys.exit('mujoco' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("order", [1, -1])
def test_terms_are_laid_over_a_preset_in_either_order(order):
    described = typed(*["=rough", ".com_m.x=0.1", ".foot_friction=null", ".delay_s=[0,0.1]"][::order])
    assert described.spans("com_m", "xyz") == [(0.1, 0.1), (-0.05, 0.05), (-0.05, 0.05)]
    assert (described.foot_friction, described.delay_s, described.push_interval_s) == (None, (0, 0.1), (1, 3))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_description_survives_a_file_and_a_record(preset, tmp_path):
    described = typed(f"={preset}", ".com_m=null", ".armature_kg_m2.FR_hip_joint=0.02").for_robot("go2")
    described.save(path := tmp_path / "ranges.yaml")
    from_file = typed(f"={path}")
    path.unlink()
    assert from_file.given == described.given
    for one in (from_file, described):
        assert Randomisation(**one.model_dump(mode="json")) == one


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([".foot_friction=[-0.1,1]"], r"foot_friction': -0.1 cannot be physical"),
        ([".delay_s=[0.2,0.1]"], r"delay_s': give the lower end first"),
        ([".gain.linear=0"], r"gain': for linear, 0 cannot be physical"),
        ([".slip=.nan"], "slip': give a number"),
        ([".slip=true"], "slip': give a number"),
        ([".slip=[0,0.1,0.2]"], "slip': give a number"),
        ([".slip.linear=0.1"], "it has no parts"),
        ([".com_m.w=0.1"], "no part 'w'"),
        ([".com_m=0.1", ".com_m.x=0"], "com_m.others"),
        ([".payload=1"], "Did you mean 'payload_kg'"),
        (["=rouhg"], "neither a file nor a preset. Did you mean 'rough'"),
    ],
)
def test_bad_terms_are_refused_by_name(words, message):
    with pytest.raises(UserError, match=message):
        typed(*words)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slip: 0.1", "format_version: 1"),
        ("{format_version: 2}", "is 2, and this srb reads 1"),
        ("{format_version: 1, slip: 2}", "ranges.yaml: 'slip': 2 cannot be physical"),
        ("{format_version: 1, preset: ranges.yaml}", "no preset 'ranges.yaml'"),
    ],
)
def test_bad_files_are_refused(text, message, tmp_path):
    (path := tmp_path / "ranges.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_randomisation(path)


@pytest.mark.parametrize(
    ("task", "words", "message"),
    [
        (
            "waypoint_navigation",
            [".payload_kg=1"],
            "twin.randomisation.payload_kg is no term of the leo_rover",
        ),
        ("waypoint_navigation", ["=sprint", ".payload_kg=1"], "payload_kg is no term"),
        ("waypoint_navigation", ["=rough"], "has no term of the preset 'rough'"),
        ("reach", [".delay_s=0.1"], "delay_s is no term of the kinova"),
        ("legged/go2", [".slip=0.1"], "slip is no term of the go2"),
        ("legged/go2", [".delay_s.left_knee_joint=0.1"], "the go2 has no 'left_knee_joint'"),
        ("legged/go2", [".push_interval_s=1"], "does nothing alone"),
    ],
)
def test_what_a_robot_lacks_is_refused(task, words, message):
    with pytest.raises(UserError, match=message):
        settled(task, TwinSettings(randomisation=typed(*words)))


def test_a_rover_takes_its_share_of_a_preset():
    assert WaypointEnv(randomisation="sprint").settings.randomisation.given == {
        "bus_latency_s": 0.002,
        "bus_jitter_s": 0.013,
    }


@pytest.mark.parametrize("robot", ["go2", "g1", "leo_rover"])
def test_every_sweep_is_physical_from_end_to_end(robot):
    for sweep in sweepable(robot):
        assert sweep.low <= sweep.nominal <= sweep.high
        for value in (sweep.low, sweep.high):
            assert Randomisation().changed(sweep.at(value)).for_robot(robot).given.keys() <= TERMS.keys()


def test_a_draw_depends_on_its_own_seed_and_range_alone():
    many = drawn("go2", range(200), preset="full")
    one = drawn("go2", [7], com_m=(-0.1, 0.1), payload_kg=2)
    assert (one["com_m"][0] == many["com_m"][7]).all()
    assert one["payload_kg"] == 2
    assert np.percentile(many["com_m"], [0, 50, 100]) == pytest.approx([-0.1, 0, 0.1], abs=0.01)
    assert abs(np.corrcoef(many["com_m"].T)[0, 1]) < 0.2
    assert (np.ptp(many["delay_s"], axis=1) == 0).all()


def test_a_share_pulls_towards_the_nominal_figure():
    assert drawn("leo_rover", [0], 0.25, gain=3.0)["gain"] == pytest.approx(1.5)


def test_commands_are_2_to_15_ms_late_and_each_by_its_own_time():
    bus, rng, late_s = CommandBus(drawn("go2", [0], preset="sprint"), 0.005), np.random.default_rng(0), []
    for step in range(1, 300):
        bus.send(np.full((1, 1, 12), step), rng)
        late_s.append(0.005 * (step - bus.take(4)[:, 0, 0, 0]).sum())
    assert np.percentile(late_s, [0, 100]) == pytest.approx([0.002, 0.015], abs=3e-4)
    assert len(np.unique(np.round(late_s, 4))) > 100


def test_jitter_never_brings_an_old_command_back():
    bus, rng, seen = CommandBus(drawn("go2", [0], bus_jitter_s=0.1), 0.005), np.random.default_rng(0), []
    for step in range(200):
        bus.send(np.full((1, 1, 12), step), rng)
        seen += bus.take(4)[:, 0, 0, 0].tolist()
    assert np.diff(seen).min() > -1e-9


def twin_speeds(command, seconds=2.0, seed=0, **terms):
    """Forward and turning, after each tick."""
    bus = MemoryBus()
    twin = Twin(bus, TwinSettings(seed=seed, command_timeout_s=0.0, randomisation=terms), Profile())
    topic = twin.wire.settings_of("ros_cmd_vel").command_topic()
    bus.writer(topic).write(encode_twist(command))
    speeds, velocity = [], twin.world.scene.rover.data.qvel
    for _ in range(round(seconds / twin.wire.tick_s)):
        twin.tick()
        speeds.append((math.hypot(*velocity[:2]), velocity[5]))
    return np.array(speeds)


@pytest.mark.parametrize(
    ("terms", "shares"),
    [
        ({"gain": {"linear": 1.5}}, (1.5, 1)),
        ({"gain": {"angular": 0.5}}, (1, 0.5)),
        ({"slip": 0.3}, (0.7, 0.7)),
    ],
)
def test_gain_and_slip_scale_a_rovers_speed(terms, shares):
    for channel, command in enumerate([(0.2, 0.0), (0.0, 0.7)]):
        ratio = twin_speeds(command, **terms)[-1, channel] / twin_speeds(command)[-1, channel]
        assert ratio == pytest.approx(shares[channel], abs=0.07)


@pytest.mark.parametrize("term", ["delay_s", "bus_latency_s", "time_constant_s"])
def test_delay_and_lag_cost_a_rover_their_time(term):
    # So slowly that the motors never reach their limit.
    lost_m = (twin_speeds((0.01, 0)) - twin_speeds((0.01, 0), **{term: 0.255}))[:, 0].sum() * 0.01
    assert lost_m / 0.01 == pytest.approx(0.255, abs=0.015)


def test_a_lag_starts_at_once_and_a_delay_does_not():
    assert twin_speeds((0.2, 0), 0.2, delay_s=0.2)[-1, 0] < 0.001
    assert twin_speeds((0.2, 0), 0.5, time_constant_s=0.5)[-1, 0] == pytest.approx(0.2 * 0.63, abs=0.01)


RANGES = {"gain": (0.7, 1.3), "delay_s": (0.05, 0.3), "time_constant_s": (0.0, 0.2), "slip": (0.0, 0.3)}


def test_a_rovers_env_and_twin_agree_for_one_seed():
    env, bus = WaypointEnv(randomisation=RANGES), MemoryBus()
    twin = Twin(bus, TwinSettings(seed=5, randomisation=RANGES), Profile())
    write = bus.writer(twin.wire.settings_of("ros_cmd_vel").command_topic()).write
    env.reset(seed=5)
    start = env.scene.rover.pose
    for step in range(50):
        env.step([1.0, math.sin(step / 8)])
        write(encode_twist(env.command))
        for _ in range(4):
            twin.tick()
    assert math.dist(start[:2], env.scene.rover.pose[:2]) > 0.1
    assert twin.world.scene.rover.pose == pytest.approx(env.scene.rover.pose, abs=1e-6)


def test_a_randomisation_leaves_the_scenes_alone_and_differs_by_episode():
    plain, varied, slips = WaypointEnv(), WaypointEnv(randomisation={"slip": (0, 0.5)}), set()
    for seed in (3, None, None):
        assert (plain.reset(seed=seed)[0]["vector"] == varied.reset(seed=seed)[0]["vector"]).all()
        slips.add(varied.response.slip)
    assert len(slips) == 3


@pytest.mark.parametrize("task", ["formation_following", "terrain_landscaping_crater"])
def test_the_other_rovers_take_the_same_terms(task):
    moved_m = []
    for slip in (0.0, 1.0):
        env = make_sim_env(task, {"randomisation": {"slip": slip}})
        env.reset(seed=0)
        name, start = next(pair for pair in env.poses.items() if pair[0].startswith("robot"))
        for _ in range(20):
            env.step(np.full(env.contract.action_size, 0.8))
        moved_m.append(math.dist(start[:2], env.poses[name][:2]))
    assert moved_m[0] > 0.05 > 50 * moved_m[1]


def test_the_rover_sees_its_last_four_actions_as_the_robots_pipeline_gives_them():
    env = WaypointEnv(action_history=4)
    pipeline, actions = Pipeline(env.contract), [[step / 8, -step / 8] for step in range(6)]
    seen = [env.reset(seed=0)[0], *(env.step(action)[0] for action in actions[1:])]
    for observation, action in zip(seen, actions, strict=True):
        vector = observation["vector"].tolist()
        assert vector == pipeline.push(vector[:4] + action)
    assert vector[4:] == np.ravel(actions[2:]).tolist()
    assert not env.reset()[0]["vector"][4:].any()
