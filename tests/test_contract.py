import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from srb.contract import Contract, geometry, spaces
from srb.contract.shaping import Shaper
from srb.tasks.waypoint import waypoint_contract

CONTRACT = waypoint_contract(0.04)
angles = st.tuples(*[st.floats(-3.1, 3.1)] * 3)
poses = st.builds(
    lambda place, turn: (*place, *Rotation.from_euler("xyz", turn).as_quat()),
    st.tuples(*[st.floats(-50, 50)] * 3),
    angles,
)


def matrix(pose):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_quat(pose[3:]).as_matrix(), pose[:3]
    return result


@given(poses, poses)
def test_poses_compose_and_invert_as_matrices_do(a, b):
    np.testing.assert_allclose(matrix(geometry.compose(a, b)), matrix(a) @ matrix(b), atol=1e-9)
    np.testing.assert_allclose(
        matrix(geometry.relative(a, b)), np.linalg.inv(matrix(a)) @ matrix(b), atol=1e-9
    )


@given(angles)
def test_roll_pitch_yaw_turn_about_fixed_axes(turn):
    expected = Rotation.from_euler("xyz", turn).as_matrix()
    np.testing.assert_allclose(matrix(geometry.from_roll_pitch_yaw(*turn))[:3, :3], expected, atol=1e-9)


def test_pose_features_have_srbs_layouts():
    pose = (1.0, 2.0, 3.0, *Rotation.from_euler("xyz", (0.3, -0.4, 2.0)).as_quat())
    r = matrix(pose)[:3, :3]
    expected = {
        "pos": (1, 2, 3),
        "pos2d": (1, 2),
        "quat": pose[3:],
        "rotmat": r.ravel(),
        **{f"rotmatcol{axis}": r[:, index] for index, axis in enumerate("xyz")},
        "rot6d": r[:, :2].ravel(),
        "rot2dtrigyaw": (math.sin(2.0), math.cos(2.0)),
    }
    assert expected.keys() == geometry.POSE_FEATURES.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(geometry.POSE_FEATURES[name](pose), values, atol=1e-12)


def test_the_filter_is_a_rate_limit_and_then_a_critically_damped_spring():
    shaper, target, state = Shaper(CONTRACT.actions[0], 0.04), 0.0, [0.0, 0.0]
    for _ in range(20):
        target = min(target + 2.0 * 0.04, 0.4)

        def spring(_, y, target=target):
            return [y[1], -2 * y[1] / 0.1 - (y[0] - target) / 0.1**2]

        state = solve_ivp(spring, (0, 0.04), state, rtol=1e-10, atol=1e-12).y[:, -1]
        assert shaper.shape([1.0, 0.0]) == pytest.approx([state[0], 0.0], abs=1e-8)


@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(-1, 1)), max_size=60))
def test_filtered_commands_never_pass_the_scale(actions):
    shaper = Shaper(CONTRACT.actions[0], 0.04)
    for action in actions:
        assert np.all(np.abs(shaper.shape(action)) <= np.array(CONTRACT.actions[0].scale) + 1e-12)


@pytest.mark.parametrize("action", [[0.5, -1], [[0.5, -1]], {"robot/cmd_vel": np.float32([0.5, -1])}])
def test_an_action_may_be_flat_batched_or_by_term(action):
    assert spaces.flat_action(CONTRACT, action, 2) == [0.5, -1.0]


def test_differences_show_both_sides():
    assert CONTRACT.differences(CONTRACT) == []
    assert CONTRACT.differences(waypoint_contract(0.02)) == [
        "period_s is 0.04 for the policy and 0.02 for the env"
    ]


def test_a_mapping_must_follow_the_action_order():
    data = CONTRACT.model_dump()
    data["command_mapping"]["destinations"][0]["name"] = "robot/other"
    with pytest.raises(ValidationError, match="COMMAND_MAPPING"):
        Contract.model_validate(data)
