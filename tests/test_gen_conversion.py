"""`gen --from`, on a module of our own making in SRB's format. tests/with_srb has SRB's real ones."""

from pathlib import Path

import pytest

from srb.runtime.modules import load_module
from srb.settings.errors import UserError
from srb.workflows.gen import gen, gen_all, gen_from
from tests.support.run import srb

SOURCE = """
open("ran", "w")

class Env(RealEnv):
    ACTION_RATE: float = 0.05
    ACTION_ORDERING = {"cart/cmd_vel": slice(0, 2)}
    ACTION_SCALE = {"cart/cmd_vel_linear": 0.3, "cart/cmd_vel_angular": 0.6}
    HARDWARE = ("ros_cmd_vel", "my_lidar")
    DEPLOYMENT_REQUIREMENTS = frozenset({Capability.CART_DRIVE_VELOCITY})
    SINGLE_OBSERVATION_SPACE = spaces.Dict([("vector", spaces.Box(-np.inf, np.inf, (3,)))])
    DETAILED_OBSERVATION_SPACE = spaces.Dict([
        ("state", spaces.Dict([
            ("z", spaces.Box(np.array([-1.0, -2.0]), np.finfo(np.float32).max, (2,))),
            ("a", spaces.Box(low=0.0, high=1.0, shape=(1,), dtype=np.float32)),
        ])),
        ("state_privileged", spaces.Dict([("mass", spaces.Box(0.0, 1.0, (1,)))])),
        ("image_front", spaces.Box(0, 255, (8, 8, 3), np.uint8)),
    ])
"""


def written(text=SOURCE, name="cart.py"):
    Path(name).write_text(text)
    return Path(name)


def test_a_converted_module_has_srbs_layout_and_is_no_orphan():
    done = srb("real_agent", "gen", "--from", written())
    assert done.returncode == 0
    assert all(part in done.stderr for part in ("my_lidar", "episode_length_s: null", "cart.drive_velocity"))
    with Path("declarations/cart.yaml").open("a") as declaration:
        declaration.write("episode_length_s: 30\n")
    gen("cart")
    module = load_module("cart")
    contract = module.contract
    assert {key: [leaf.name for leaf in leaves] for key, leaves in contract.inputs.items()} == {
        "vector": ["state/a", "state/z"],
        "image_front": ["image_front"],
    }
    assert (contract.observations[1].low, contract.observations[1].high) == ((-1, -2), None)
    assert (contract.period_s, contract.actions[0].scale, contract.command_mapping) == (
        0.05,
        (0.3, 0.6),
        None,
    )
    assert module.hardware == ("ros_cmd_vel",)
    assert [module.state for module in gen_all(check=True)] == ["up to date"]
    assert not Path("ran").exists()
    with pytest.raises(UserError, match="exists, and says something else"):
        gen_from(written())


def test_a_module_of_another_origin_is_not_replaced():
    Path("srb_real").mkdir()
    with pytest.raises(UserError, match="would replace"):
        gen_from(written(name="srb_real/cart.py"))
    assert Path("srb_real/cart.py").read_text() == SOURCE


def test_the_older_layout_gives_a_group_its_own_input():
    module = gen_from(written(SOURCE.replace('"vector"', '"state"')))
    assert module.path.read_text().count('"key": "state"') == 2


def test_a_namesake_of_our_task_with_other_leaves_gets_another_name():
    assert gen_from(written(name="waypoint_navigation.py")).path.stem == "srb_waypoint_navigation"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Env", "class Other", "has no class Env"),
        ("class Env", "klass Env", "not valid Python"),
        ("0.05", "open('ran', 'w')", "line 5: ACTION_RATE"),
        ("0.05", "-0.05", "period_s"),
        ("ACTION_ORDERING", "ORDER", "ACTION_ORDERING"),
        ("slice(0, 2)", "slice(1, 2)", "leaves a hole"),
    ],
)
def test_a_file_that_is_not_srbs_is_explained(old, new, message):
    with pytest.raises(UserError, match=message):
        gen_from(written(SOURCE.replace(old, new)))
    assert [path.name for path in Path().iterdir()] == ["cart.py"]
