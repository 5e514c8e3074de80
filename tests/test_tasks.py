"""The tasks beyond waypoint navigation: in simulation, and against their twins."""

import json
import math
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import srb.envs  # noqa: F401
from srb.contract.geometry import rotation_matrix
from srb.real_env import register
from srb.runtime.modules import load_module
from srb.settings.errors import Fault, UserError
from srb.sim.registry import SHIPPED_ENVS, make_sim_env
from srb.tasks import gen3
from srb.tasks.formation import SLOTS
from srb.workflows.simulate import evaluate
from tests.support import ros
from tests.support.run import PATIENT, until
from tests.support.run import srb as run_srb

LANDSCAPING = [task for task in SHIPPED_ENVS if task.startswith("terrain")]
# The metric, the episode's length, and the share of the zero action's error that may be left.
GOALS = {
    "reach": ("tracking_error", 2, 0.5),
    "formation_following": ("final_tracking_error", 6, 0.5),
    "excavation": ("final_dig_error_m", 4, 0.5),
    **dict.fromkeys(LANDSCAPING, ("final_grading_mae_m", 9, 0.75)),
}
MORE_PATIENT = {
    "reach": ["hardware.ros_joint_state.max_sample_age_s=20"],
    "excavation": [
        "hardware.ros_joint_state.max_sample_age_s=20",
        "hardware.ros_depth_heightmap.max_depth_age_s=20",
    ],
    "terrain_landscaping": ["hardware.twin_grading_map.max_map_age_s=20"],
}


def simulated(task, model):
    metric, length_s, _ = GOALS[task]
    result = evaluate("eval", task, [f"env.episode_length_s={length_s}"], model=model, episodes=1, seed=0)
    return result["metrics"][metric]


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize("task", GOALS)
def test_it_passes_gymnasiums_checks_and_its_script_beats_doing_nothing(task):
    check_env(gymnasium.make(f"srb/{task}").unwrapped, skip_render_check=True)
    assert simulated(task, "scripted") < GOALS[task][2] * simulated(task, "zero")


@pytest.mark.parametrize("task", ["reach", "formation_following", "excavation", "terrain_landscaping"])
def test_its_script_beats_doing_nothing_in_a_rehearsal(task):
    metric, length_s, share = GOALS[task]
    spec = {"task": task, "checkpoint": "scripted", "n_episodes": 1, "max_episode_seconds": length_s}
    Path("spec.yaml").write_text(json.dumps(spec | {"thresholds": {"success_rate_min": 0}}))
    done = run_srb(
        "real_agent", "rehearse", "--spec", "spec.yaml", "--json", *PATIENT, *MORE_PATIENT.get(task, ())
    )
    summary = json.loads(done.stdout)
    assert (done.returncode, metric in summary["same_starts_in_simulation"]) == (0, True)
    assert summary["metrics"][metric] < share * simulated(task, "zero")


@pytest.mark.parametrize(
    ("task", "shapes"),
    [
        ("formation_following", {"vector": (20,)}),
        (
            "excavation",
            {
                "vector": (51,),
                "proprio_dyn__heightmap": (16, 16),
                "proprio_dyn__heightmap_valid_mask": (16, 16),
            },
        ),
        (
            "terrain_landscaping",
            {"vector": (7,)}
            | {
                f"proprio_dyn__heightmap_{which}_{view}": shape
                for which in ("current", "target")
                for view, shape in (("global", (16, 16)), ("local", (24, 16)))
            },
        ),
    ],
)
def test_the_layouts_are_srbs_on_both_sides(task, shapes):
    space = make_sim_env(task, {}).observation_space
    assert {name: box.shape for name, box in space.items()} == shapes
    assert load_module(task).contract == make_sim_env(task, {}).contract


@pytest.mark.parametrize("task", LANDSCAPING)
@pytest.mark.parametrize("hardware", [(), ("dummy",), ("ros_cmd_vel", "ros_grading_map")])
def test_landscaping_fails_closed_and_names_every_missing_tag(task, hardware):
    tags = r"raph.drive_velocity, raph.shovel_prismatic_velocity, \S+_heightmap_batch, \S+_task_evaluator"
    with pytest.raises(UserError, match=tags):
        gymnasium.make(f"srb_real/{task}", hardware=hardware)


def test_a_fault_on_one_rover_stops_all_three(peers):
    topics, links = (
        ("/srb/cmd_vel", "/srb/robot_1/cmd_vel", "/srb/robot_2/cmd_vel"),
        [*SLOTS, "formation_center"],
    )
    others, last = peers(), peers()
    for topic in topics:
        others.subscribe(topic, ros.TWIST)
    others.publish("/tf", ros.tf(*(("world", name, ros.flat(0, 0)) for name in links if name != "robot_2")))
    last.publish("/tf", ros.tf(("world", "robot_2", ros.flat(1, 1))))

    def speeds():
        return [others.received(topic)[-1].linear.x for topic in topics]

    patient = [*PATIENT, "hardware.ros_tf.max_transform_age_s=3", "safety.limits.robot_1/linear.max=0.1"]
    with register(load_module("formation_following"))(
        arm=True, transport="cyclone", overrides=patient
    ) as env:
        assert env.reset()[0]["vector"][2:8] == pytest.approx([1.5, 0, -0.75, 1.3, -1.75, -2.3])
        until(lambda: env.step([1, 0] * 3) and speeds()[0] > 0.2 and speeds()[1] == 0.1)
        last.silence("/tf")
        with pytest.raises(Fault, match="world→robot_2"):
            until(lambda: not env.step([1, 0] * 3))
        until(lambda: speeds() == [0, 0, 0])


def test_the_arms_geometry_is_kinovas():
    upright = gen3.frames([0.0] * 7)[-1]
    assert upright[:3] == pytest.approx((0.0, -0.0249, 1.1873), abs=2e-4)
    assert rotation_matrix(gen3.frames(gen3.TOOL_DOWN)[-1])[8] == pytest.approx(-1, abs=1e-4)


@pytest.mark.parametrize("axis", range(6))
def test_a_twist_moves_the_scoop_along_the_bases_axes(axis):
    env = make_sim_env("excavation", {})
    env.reset(seed=0)
    before = env.poses["end_effector"]
    for _ in range(40):
        env.step(0.4 * np.eye(6)[axis])
    turn = (
        np.reshape(rotation_matrix(env.poses["end_effector"]), (3, 3))
        @ np.reshape(rotation_matrix(before), (3, 3)).T
    )
    moved = np.array(
        [*np.subtract(env.poses["end_effector"][:3], before[:3]) / 0.1, *turn[[2, 0, 1], [1, 2, 0]] / 0.2]
    )
    assert moved == pytest.approx(0.58 * np.eye(6)[axis], abs=0.06)


def test_the_scoop_carries_soil_and_spills_it_when_tipped():
    env = make_sim_env("excavation", {"episode_length_s": 60})
    env.reset(seed=0)
    before_m3 = env.world.soil.volume_m3
    for action, seconds in (([0, 0, -1, 0, 0, 0], 1.3), ([1, 0, 0, 0, 0, 0], 0.8), ([0, 0, 1, 0, 0, 0], 1.0)):
        for _ in range(math.ceil(seconds / 0.02)):
            env.step(action)
    assert env.world.soil.volume_m3 + env.world.carried_m3 == pytest.approx(before_m3)
    assert env.world.carried_m3 > 5e-4
    for _ in range(130):
        env.step([0, 0, 0, 0, -1, 0])
    assert (env.world.carried_m3, env.world.soil.volume_m3) == (0, pytest.approx(before_m3))
