import json
import math

import numpy as np
import pytest

from srb.contract.geometry import relative, yaw_of
from srb.settings.errors import UserError
from srb.tasks.waypoint import waypoint_contract
from tests.support import ros
from tests.support.bench import Bench, contract_of
from tests.support.run import PATIENT, events, srb

START = ros.flat(5, 6, math.pi / 2)
STANDING = {"/tf": ros.tf(("world", "robot", START), ("world", "target", ros.flat(0, 0)))}


def rover(**settings):
    bench = Bench(waypoint_contract(0.04), ["ros_cmd_vel", "ros_tf"], ros_target=settings)
    bench.tick(STANDING)
    return bench


def path(bench, seconds):
    """Of the target, as the robot sees it."""
    poses = [bench.tick(STANDING, 0.05) or bench.rig.poses()["target"] for _ in range(round(seconds / 0.05))]
    return np.array([(*seen[:2], yaw_of(seen)) for seen in (relative(START, pose) for pose in poses)])


def test_the_target_wanders_from_the_robot_all_over_its_area_and_never_out():
    bench = rover(area={"x": [-0.2, 0.6], "y": [-0.3, 0.1]})
    assert path(bench, 1) == pytest.approx(0.0)
    bench.rig.begin_episode()
    places = path(bench, 120)[:, :2]
    assert places[0] == pytest.approx((0, 0))
    assert np.r_[places.min(0), places.max(0)] == pytest.approx((-0.2, -0.3, 0.6, 0.1), abs=0.01)
    assert (places.min(0) >= (-0.2, -0.3)).all()
    assert (places.max(0) <= (0.6, 0.1)).all()


def test_points_are_travelled_gently_in_order_and_a_pause_stops_the_target():
    bench = rover(points=[[0.3, 0], [0.3, 0.3, 0.5]])
    bench.rig.begin_episode()
    first = path(bench, 1)
    bench.rig.signals.paused = True
    assert (path(bench, 1) == first[-1]).all()
    bench.rig.signals.paused = False
    poses = np.r_[first, path(bench, 12)]
    assert np.hypot(*np.diff(poses[:, :2], axis=0).T).max() == pytest.approx(0.15 * 0.05)
    assert np.hypot(poses[:, 0] - 0.3, poses[:, 1]).min() < 1e-9
    assert poses[-1] == pytest.approx((0.3, 0.3, 0.5))


def test_a_robot_outside_an_area_in_the_world_is_not_armed():
    (finding,) = rover(origin="world", area={"x": [-1, 1], "y": [-1, 1]}).findings()
    assert (finding.level, finding.check) == ("error", "outside_area")


def test_each_episode_is_paused_until_it_has_a_goal_in_the_worlds_frame(caplog):
    bench = rover(topic="/goal_pose")
    for _ in range(2):
        bench.rig.signals.paused = True  # As /srb/pause does, which a goal must not undo.
        bench.tick({"/goal_pose": ros.goal(ros.flat(1, 1), "map")})
        assert bench.rig.signals.waiting
        bench.tick({"/goal_pose": ros.goal(ros.flat(5, 6.3, math.pi / 2))})
        assert (bench.rig.signals.waiting, bench.rig.signals.paused) == (False, True)
        bench.rig.signals.paused = False
        bench.rig.begin_episode()
        assert path(bench, 3)[-1] == pytest.approx((0.3, 0, 0))
        bench.rig.end_episode()
    assert "goals must be in world" in caplog.text


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"points": []}, "at least one point"),
        ({"points": [[1]]}, "points"),
        ({"points": [[1, 1]], "topic": "/goal"}, "only one of"),
        ({"area": {"x": [1, 2], "y": [-1, 1]}}, "must contain"),
        ({"area": {"x": [1, -1], "y": [-1, 1]}}, "lowest, highest"),
    ],
)
def test_a_doubtful_target_is_refused(settings, words):
    with pytest.raises(UserError, match=words):
        rover(**settings)


def test_odometry_with_no_transform_is_enough():
    hardware = ["ros_cmd_vel", "ros_tf", "ros_odometry"]
    frames = {"frames": {"world": "odom", "robot": "base"}}
    settings = {"ros_tf": frames, "ros_odometry": {"as_transform": True}, "ros_target": {"points": [[0, 0]]}}
    bench = Bench(waypoint_contract(0.04), hardware, **settings)
    bench.tick({"/odom": ros.odometry(ros.flat(3, 4))})
    bench.rig.begin_episode()
    bench.tick({"/odom": ros.odometry(ros.flat(3.5, 4))})
    assert (bench.rig.observation(), bench.findings()) == (pytest.approx([-0.5, 0, 0, 1]), [])


@pytest.mark.parametrize(
    ("profile", "target"), [("turtlebot3", "points=[[0.2,0]]"), ("diff_drive", "topic=/goal_pose")]
)
def test_the_shipped_policy_rehearses_with_a_stock_robots_profile(tmp_path, profile, target):
    spec = (
        "task: waypoint_navigation\ncheckpoint: waypoint_navigation\nn_episodes: 1\nmax_episode_seconds: 1\n"
    )
    (tmp_path / "s.yaml").write_text(
        f"{spec}hardware: []\nmetrics_to_track: []\nthresholds: {{success_rate_min: 0}}"
    )
    words = ("--profile", profile, f"hardware.ros_target.{target}", *PATIENT)
    done = srb("real_agent", "rehearse", "--spec", "s.yaml", "--json", *words)
    assert (done.returncode, json.loads(done.stdout)["metrics"]["n_episodes"]) == (0, 1)
    assert (events(tmp_path, "episode_start")[0]["obs"][:2] == pytest.approx([0, 0])) == ("points" in target)


def patch(path):
    settings = {"target_map_path": path, "target_map_center_world_xy": [1, 0], "patch_lateral_offset_m": 0.1}
    contract = contract_of({"proprio_dyn/target_patch_local": (3, 2)})
    return Bench(contract, ["ros_target_patch", "ros_cmd_vel"], ros_target_patch=settings)


def test_the_patch_is_the_map_ahead_of_the_robot_above_its_base():
    x, y = (np.indices((40, 40)) + 0.5) * 0.1 - 2
    np.save("map.npy", 0.1 * (x + 1) + 0.3 * y)
    bench = patch("map.npy")
    bench.tick({"/tf": ros.tf(("world", "base_link", (0.5, 0.2, 0.05, *START[3:])))})
    ahead, left = np.array([[0.425], [0.475], [0.525]]), np.array([0.075, 0.125])
    (heights,) = bench.rig.arrays().values()
    assert heights == pytest.approx(0.1 * (0.5 - left) + 0.3 * (0.2 + ahead) - 0.05)


@pytest.mark.parametrize(
    ("path", "words"),
    [(None, "has no map"), ("none.npy", "Cannot read"), ("text.npy", "numpy.save"), ("long.npy", "square")],
)
def test_a_bad_map_is_refused(tmp_path, path, words):
    (tmp_path / "text.npy").write_text("1 2\n3 4\n")
    np.save("long.npy", np.ones((2, 3)))
    with pytest.raises(UserError, match=words):
        patch(path)
