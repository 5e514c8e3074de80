"""The `recovery` task in simulation: its rule of success, its terrains, its starts and its shipped policy."""

import math

import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srb.settings.errors import UserError
from srb.sim.obstacles import Ground, Tile, across_the_range
from srb.sim.recovery_env import RecoveryEnv
from srb.tasks import legged, recovery
from srb.tasks.velocity import DOWN
from srb.workflows.simulate import evaluate
from tests.support.legged import LOW_LEVEL_LEAVES

CONTRACT = recovery.recovery_contract("go2", 0.02)
QUIET = {"tilt_deg": 24, "height": 0.23, "feet": 3, "touches": 0, "turn": 0.49}


def scored(stances, strain=(10.0, 5.0, 0.0, 0.5)):
    scorer = recovery.RecoveryScorer(CONTRACT)
    for step, stance in enumerate(stances, 1):
        tilt_deg, *support = stance.values()
        down = [math.sin(math.radians(tilt_deg)), 0, -math.cos(math.radians(tilt_deg))]
        arrays = {DOWN.name: down, recovery.SUPPORT.name: support, recovery.STRAIN.name: strain}
        scorer.step(step * 0.02, (), [0.0] * 12, arrays)
    return scorer


@pytest.mark.parametrize(
    "flaw", [{"tilt_deg": 26}, {"height": 0.21}, {"feet": 2}, {"touches": 1}, {"turn": 0.5}]
)
def test_one_flawed_moment_breaks_the_second_of_stance(flaw):
    assert scored([QUIET] * 51).succeeded()
    assert not scored([QUIET] * 25 + [QUIET | flaw] + [QUIET] * 50).succeeded()


@given(st.integers(0, 320), st.integers(0, 80))
def test_a_stance_counts_if_it_begins_within_six_seconds_and_lasts_one(lying, standing):
    scorer = scored([QUIET | {"tilt_deg": 180}] * lying + [QUIET] * standing)
    assert scorer.succeeded() == (lying < 300 and standing > 50)
    if scorer.succeeded():
        assert scorer.metrics()["recovery_s"] == pytest.approx(0.02 * (lying + 1))
        assert scorer.metrics()["work_j"] == pytest.approx(10 * 0.02 * (lying + 51))


def test_the_policy_sees_only_what_the_low_level_state_holds():
    assert {leaf.name for leaf in CONTRACT.observations} <= {*LOW_LEVEL_LEAVES, legged.PREVIOUS_ACTION}


def surface(tile, x, y):
    """By MuJoCo's rays, and by the ground's own map."""
    ground, spec = Ground([tile], 3), mujoco.MjSpec()
    ground.add_to(spec)
    data = mujoco.MjData(model := spec.compile())
    mujoco.mj_forward(model, data)
    places = np.column_stack(np.broadcast_arrays(x, y))
    rays = [mujoco.mj_ray(model, data, [*at, 9], [0, 0, -1], None, True, -1, None) for at in places]
    return 9 - np.array(rays), ground.heights(np.array([0]), places[None])[0], model


@pytest.mark.parametrize("terrain", recovery.TERRAINS)
def test_the_map_of_heights_is_of_the_surface_that_collides(terrain):
    x, y = np.random.default_rng(0).integers(-56, 57, (2, 300)) * 0.025
    true, mapped, _ = surface(Tile(terrain, 1.0), x + 1e-6, y + 1e-6)
    # A point on a stair's very edge may fall to either side.
    assert np.quantile(np.abs(true - mapped), 0.85) < 0.006


def test_the_terrains_have_their_stated_sizes():
    along = np.arange(-1.2, 1.2, 0.01) + 0.005
    for tile, rise, slope_deg, bumps in ((0.0, 0.08, 10, 0.02), (1.0, 0.15, 20, 0.05)):
        steps = np.diff(surface(Tile("stairs", tile), along, 0)[0])
        assert steps[steps > 1e-6] == pytest.approx(rise)
        assert set(np.diff(np.flatnonzero(steps > 1e-6))) == {30}
        heights = surface(Tile("slope", tile), along, 0)[0]
        assert np.degrees(np.arctan(np.diff(heights) / 0.01)) == pytest.approx(slope_deg)
        assert 0.6 * bumps < np.ptp(surface(Tile("rough", tile), along, 0.15)[0]) <= bumps
    pipes = surface(Tile("pipes"), 0, 0)[2]
    radii = pipes.geom_size[1:, 0]
    assert np.all((radii >= 0.05) & (radii <= 0.1))
    assert np.diff(pipes.geom_pos[1:, 0]) == pytest.approx(radii[1:] + radii[:-1])
    plates = surface(Tile("plates"), 0, 0)[2]
    tilts_deg = np.degrees(2 * np.arccos(plates.geom_quat[1:, 0]))
    assert np.all((tilts_deg >= 5) & (tilts_deg <= 15))
    assert np.ptp(plates.geom_pos[1:, 2]) > 0.08
    assert [tile.severity for tile in across_the_range("stairs", 3)] == [0, 0.5, 1]


def dropped(seeds, **settings):
    env = RecoveryEnv(threads=1, **settings)
    env.drop(robots := env.robots(len(seeds)), seeds)
    return robots


def test_a_moving_support_sways_by_ten_centimetres_every_two_seconds():
    robots, pulls = dropped([4], terrain="moving"), []
    for _ in range(100):
        robots.step(robots.angles - robots.robot.standing_pose)
        pulls.append(robots.physics.get_model(0).opt.gravity - robots.model.opt.gravity)
    assert np.linalg.norm(pulls, axis=1).max() / math.pi**2 == pytest.approx(0.1, rel=0.01)
    assert np.array(pulls[:50]) == pytest.approx(-np.array(pulls[50:]), abs=1e-9)


def test_a_slope_is_soft_and_has_a_friction_of_its_own():
    robots = dropped(list(range(12)), terrain="slope")
    for row in range(len(robots)):
        data = robots.physics.get_data(row)
        mujoco.mj_forward(robots.physics.get_model(row), data)
        assert np.all((data.contact.friction[:, 0] >= 0.5) & (data.contact.friction[:, 0] <= 0.8))
        assert data.contact.solref[:, 0] == pytest.approx(0.05)


def test_starts_have_fallen_every_way_lie_on_their_terrain_and_depend_on_the_seed_alone():
    robots = dropped(list(range(40)), terrain="stairs")
    upright, (height_m, _, touches, _) = -robots.down[:, 2], robots.support.T
    assert not recovery.is_up(upright, height_m, touches).any()
    assert np.histogram(upright, [-1, -0.7, 0.7, 1])[0].min() >= 4
    assert np.abs(robots.poses[:, :2] - robots.ground.centres[robots.tiles, :2]).max() < 1
    assert dropped([17], terrain="stairs").poses[0] == pytest.approx(robots.poses[17])
    assert dropped(list(range(8)), start="back").down[:, 2].min() > 0.7


def test_the_feet_of_a_standing_robot_bear_its_weight_and_its_work_is_at_least_its_rise():
    robots = dropped([0], randomisation="none")
    start = robots.physics.qpos.copy()
    start[0, 2:] = 0.14, 1, 0, 0, 0, *robots.robot.lying_pose
    robots.begin(np.array([0]), [0], robots.tiles, start)
    work_j, folded = 0.0, np.subtract([robots.robot.lying_pose], robots.robot.standing_pose)
    for share in np.linspace(1.3, -0.5, 150).clip(0, 1):
        robots.step(share * folded)
        work_j += robots.strain[0, 0] * 0.02
    assert robots.contacts.loads.sum() == pytest.approx(1, abs=0.02)
    assert recovery.is_quiet_stance(-robots.down[0, 2], *robots.support[0])
    assert 0.7 < work_j / (robots.contacts.weight_n * (robots.poses[0, 2] - 0.12)) < 2.5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"terrain": "stair"}, "stairs"),
        ({"robot": "g1"}, "quadrupeds"),
        ({"randomisation": "rough"}, "env.terrain"),
    ],
)
def test_settings_that_do_not_fit_a_fall_are_refused(settings, cause):
    with pytest.raises(UserError, match=cause):
        RecoveryEnv(**settings)


@pytest.mark.parametrize("robot", ["go2", "go1"])
def test_with_no_model_the_shipped_one_gets_up_on_stairs_where_zero_does_not(robot):
    words = [f"env.robot={robot}", "env.terrain=stairs", "env.start=back"]
    assert evaluate("eval", "recovery", words, episodes=4, seed=1)["metrics"]["success_rate"] >= 0.75
    assert evaluate("zero", "recovery", words, episodes=2, seed=1)["metrics"]["success_rate"] == 0


@pytest.mark.parametrize(("speed_share", "overspeed_s"), [(1.0, 0.0), (1.01, 51 * 0.02)])
def test_the_strain_on_the_hardware_counts_up_to_the_end_of_the_stance(speed_share, overspeed_s):
    metrics = scored([QUIET] * 80, strain=(10.0, 21.0, 300.0, speed_share)).metrics()
    strain = [metrics[name] for name in ("peak_torque_n_m", "impact_n", "overspeed_s")]
    assert strain == pytest.approx([21.0, 300.0, overspeed_s])
