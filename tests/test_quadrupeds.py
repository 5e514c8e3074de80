from pathlib import Path

import mujoco
import numpy as np
import pytest

from srb.contract.geometry import IDENTITY
from srb.geometry import search, solid
from srb.geometry.fitting import load_meshes
from srb.geometry.measures import errors_mm, meshes_of
from srb.geometry.shapes import extremes, feet_among
from srb.hardware.adapters.unitree import Unitree
from srb.settings.errors import UserError
from srb.settings.files import read_yaml
from srb.sim.legged_model import FOOT_GROUP, robot_spec
from srb.sim.registry import make_sim_env
from srb.sim.twin import twin_of
from srb.tasks import legged_bodies
from srb.tasks.legged_bodies import legged_body
from srb.tasks.legged_robots import legged_robot
from srb.tasks.recovery import recovery_contract
from tests.support.urdfs import write_quadruped

SHIPPED = pytest.mark.parametrize("name", ["go2", "go1"])


@SHIPPED
def test_fitted_shapes_leave_the_mass_and_touch_nothing_in_a_usual_pose(name):
    robot, model = legged_robot(name), robot_spec(name, shapes="fitted").compile()
    data, joints = mujoco.MjData(model), model.actuator_trnid[:, 0]
    assert (model.ngeom, model.nmesh, (model.geom_group == FOOT_GROUP).sum()) == (30, 0, 4)
    assert model.body_mass.sum() == pytest.approx({"go2": 16.085, "go1": 13.1}[name], abs=0.01)
    np.testing.assert_allclose(model.jnt_range[joints].T, (robot.lower, robot.upper), atol=1e-4)
    for pose in (robot.standing_pose, robot.lying_pose):
        data.qpos[model.jnt_qposadr[joints]] = pose
        mujoco.mj_forward(model, data)
        assert data.ncon == 0


@SHIPPED
def test_fitted_shapes_are_on_every_link_and_alike_left_and_right(name):
    body = legged_body(name, "fitted")
    assert {shape.link for shape in body.shapes} == {*body.urdf.bodies}
    poses = body.poses(IDENTITY, {})
    balls = np.array(
        [[*np.add(poses[one.link][:3], at), size] for one in body.shapes for at, size in extremes(one)]
    )
    assert np.abs(balls[:, None] - balls * (1, -1, 1, 1)).max(axis=2).min(axis=1).max() < 1e-6


def test_the_go2s_fitted_trunk_is_closer_to_its_mesh_than_the_plain_one():
    truth = solid.Solid(load_meshes(legged_body("go2").urdf)["base"])
    fitted, plain = (
        errors_mm(truth, meshes_of(legged_body("go2", kind).shapes)["base"]) for kind in ("fitted", "plain")
    )
    assert all(fitted[key]["p95"] < min(13, plain[key]["p95"] / 3) for key in fitted)


def test_a_users_profile_is_all_that_the_simulator_needs(monkeypatch, caplog):
    monkeypatch.setattr(solid, "_CELLS", 40)
    monkeypatch.setattr(search, "_SWAPS", 0)
    path = write_quadruped().resolve()
    env = make_sim_env("recovery", {"robot": "mine/dog.yaml", "threads": 1})
    monkeypatch.chdir("mine")
    env.reset(seed=0)
    assert np.isfinite(env.step(np.zeros(12))[1])
    robot = legged_robot(name := env.contract.facts["robot"])
    assert (robot.joints[:4:3], robot.efforts, robot.upper[:3]) == (
        ("FR_a_joint", "FL_a_joint"),
        (18,) * 12,
        (0.8, 4, -0.8),
    )
    assert robot_spec(name).compile().body_mass.sum() == pytest.approx(11)
    assert [foot.radius for foot in feet_among(legged_body(name).shapes)] == pytest.approx(
        [0.025] * 4, abs=0.002
    )

    kept, urdf = path.parent / "shapes" / "dog.yaml", path.with_name("dog.urdf")
    urdf.write_text(urdf.read_text() + "\n")
    legged_bodies._body.cache_clear()
    legged_body(name)
    assert "has changed since" in caplog.text
    kept.write_text(kept.read_text().replace(", foot: true", "", 1))
    legged_bodies._body.cache_clear()
    with pytest.raises(UserError, match="one sphere with `foot: true` for each leg"):
        legged_body(name)


def test_a_profile_in_the_projects_folder_goes_by_its_short_name():
    path = write_quadruped("quadrupeds/dog.yaml")
    assert legged_robot(str(path)) == legged_robot("dog")
    assert legged_robot("dog").name == "dog"


def test_a_profile_is_only_for_simulation():
    contract = recovery_contract("go1", 0.02)
    with pytest.raises(UserError, match="only a profile, which is for simulation"):
        twin_of("recovery", contract)
    with pytest.raises(UserError, match="only a profile, which is for simulation"):
        Unitree().join(contract, {})
    with pytest.raises(UserError, match="no plain shapes"):
        robot_spec("go1", shapes="plain")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _: {"urdf": "cat.urdf"}, r"cat\.urdf is missing"),
        (lambda _: {"standing_pose": [0, 1]}, "give 3 numbers"),
        (lambda _: {"lying_pose": [0, 1.3, -3]}, r"-3 for 'FR_c_joint', whose range is -2\.7"),
        (lambda _: {"standing_pose": [0.1, 0.7, -1.4]}, "0.1 for 'FR_a_joint' and 0.1 for 'FL_a_joint'"),
        (lambda _: {"imu": "FR_a"}, "fixed to the trunk"),
        (lambda legs: {"legs": legs | {"FR": legs["FL"], "FL": legs["FR"]}}, "FR names the leg at FL"),
        (lambda legs: {"legs": legs | {"FR": legs["FL"]}}, "'FR_a_joint' is in no leg"),
        (lambda legs: {"legs": legs | {"RR": legs["RR"] | {"foot": "RL_toe"}}}, "Did you mean 'RR_toe'"),
        (
            lambda legs: {"legs": legs | {"RR": legs["RR"] | {"joints": ["RR_a", "b", "c"]}}},
            "no joint 'RR_a'",
        ),
        (
            lambda legs: {"legs": legs | {"RR": legs["RR"] | {"joints": legs["RR"]["joints"][::-1]}}},
            "from the trunk outward",
        ),
    ],
)
def test_a_bad_profile_is_explained(change, message):
    write_quadruped(**change(read_yaml(write_quadruped())["legs"]))
    with pytest.raises(UserError, match=message):
        legged_robot(str(Path("mine/dog.yaml")))


def test_a_joint_that_turns_the_other_way_is_refused():
    path, urdf = write_quadruped(), Path("mine/dog.urdf")
    urdf.write_text(urdf.read_text().replace('axis xyz="1 0 0"', 'axis xyz="-1 0 0"', 1))
    with pytest.raises(UserError, match=r"'FL_a_joint' must turn about the trunk's \+x"):
        legged_robot(str(path))
