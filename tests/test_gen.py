"""Writing modules, and the freshness gate."""

import ast
import json
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from srb.generate.module import python_literal
from srb.runtime.modules import load_module, modules_in, read_module
from srb.settings.errors import UserError
from srb.settings.shipped import SHIPPED
from srb.sim.registry import SHIPPED_ENVS, make_sim_env
from srb.workflows.gen import gen, gen_all
from tests.support.run import srb

GEN = ("real_agent", "gen", "--env", "waypoint_navigation")
ALL = ("real_agent", "gen", "--env", "ALL")
MODULE = Path("srb_real/waypoint_navigation.py")
RUNS = "open('ran', 'w')\n"


def states(**options):
    return {module.path.stem: module.state for module in gen_all(**options)}


def test_gen_writes_the_shipped_module_and_a_bare_check_agrees():
    assert srb(*GEN, "--hardware", "ros_cmd_vel", "ros_tf", "ros_mw", "env.robot=leo_rover").returncode == 0
    assert MODULE.read_bytes() == (SHIPPED / MODULE).read_bytes()
    checked = srb(*GEN, "--check")
    assert (checked.returncode, checked.stdout) == (0, f"[gen --check] up to date: {MODULE}\n")


def test_every_task_ships_a_fresh_module_that_states_its_whole_contract():
    shutil.copytree(SHIPPED / "srb_real", "srb_real")
    assert states(check=True) == dict.fromkeys(SHIPPED_ENVS, "up to date")
    for task, path in modules_in(Path()).items():
        assert read_module(path).contract == make_sim_env(task, {}).contract


def test_overrides_and_hardware_are_kept_and_the_projects_module_wins():
    gen("waypoint_navigation", ["env.agent_rate=2e-2"], ["dummy"])
    gen("srb/waypoint_navigation", ["env.episode_length_s=5"])
    assert not gen("waypoint_navigation", check=True).diff
    module = load_module("srb_real/waypoint_navigation")
    assert (module.contract.period_s, module.episode_length_s, module.hardware) == (0.02, 5.0, ("dummy",))


def test_drift_gives_a_diff_and_words_and_leaves_the_file():
    gen("waypoint_navigation")
    before = MODULE.read_text()
    done = srb(*GEN, "--check", "env.agent_rate=0.02")
    assert (done.returncode, MODULE.read_text()) == (1, before)
    assert "-ACTION_RATE = 0.04\n+ACTION_RATE = 0.02" in done.stderr
    assert "period 0.04 → 0.02 s: trained policies no longer fit" in done.stderr


@pytest.mark.parametrize(
    ("now", "then", "words"),
    [
        ("[0.4, ", "[0.5, ", "action robot/cmd_vel scale [0.5, 0.7853981633974483] → [0.4, "),
        ("state/tf_pos2d", "state/tf_pos", "input state/tf_pos_robot_to_target is gone: trained"),
        ("[0, 5]", "[1, 5]", "a hand-held device moves the robot differently"),
        ("# What `gen`", "# All that `gen`", "only the text differs"),
        ("OBSERVATIONS = [", "OBSERVATIONS = [7,", "input [7, "),
    ],
)
def test_each_kind_of_drift_is_explained(now, then, words):
    gen("waypoint_navigation")
    MODULE.write_text(MODULE.read_text().replace(now, then))
    assert words in "\n".join(gen("waypoint_navigation", check=True).changes)


def test_a_missing_or_damaged_module_fails_the_check_and_is_never_run():
    assert srb(*GEN, "--check").returncode == 1
    assert not MODULE.parent.exists()
    MODULE.parent.mkdir()
    for text in (RUNS, f"{RUNS}OVERRIDES = ()\nHARDWARE = ('{MODULE}',)\n", "def (:\n", "\0"):
        MODULE.write_text(text)
        assert gen("waypoint_navigation", check=True).state == "out of date"
        with pytest.raises(UserError, match="Write it again"):
            load_module("waypoint_navigation")
    assert not Path("ran").exists()
    assert "--hardware again" in srb(*GEN).stderr


def test_a_checkout_with_crlf_has_not_drifted():
    gen("waypoint_navigation")
    MODULE.write_bytes(MODULE.read_bytes().replace(b"\n", b"\r\n"))
    assert not gen("waypoint_navigation", check=True).diff


def test_checking_all_looks_at_the_project_alone_and_fails_on_an_orphan():
    empty = srb(*ALL, "--check")
    assert (empty.returncode, "no module" in empty.stderr) == (1, True)
    gen("waypoint_navigation")
    Path("srb_real/_helpers.py").write_text(RUNS)
    assert srb(*ALL, "--check").returncode == 0
    shutil.copy(MODULE, "srb_real/copy.py")
    done = srb(*ALL, "--check", "--json")
    assert [module["state"] for module in json.loads(done.stdout)["modules"]] == ["orphan", "up to date"]
    assert done.returncode == 1
    assert not Path("ran").exists()


def test_all_writes_our_tasks_and_goes_on_past_a_failure():
    Path("declarations").mkdir()
    Path("declarations/Absent-v0.yaml").write_text("env: no_such_package:Absent-v0\n")
    done = srb(*ALL)
    assert (done.returncode, "no_such_package" in done.stderr) == (1, True)
    assert states(check=True) == dict.fromkeys(SHIPPED_ENVS, "up to date")


def test_what_no_adapter_serves_is_named_and_the_module_is_still_written():
    done = srb(*GEN, "--hardware", "ros_cmd_vel")
    assert (done.returncode, done.stderr.count("Add ros_tf")) == (0, 2)
    assert "state/tf_rot2dtrigyaw_robot_to_target" in done.stderr
    assert srb("real_agent", "zero", "-e", "waypoint_navigation", "-y").returncode == 2
    assert any("raph.drive_velocity" in line for line in gen("terrain_landscaping_crater").unserved)


def test_a_profile_and_a_users_adapter_count_as_serving_and_leave_the_text_alone():
    Path("sight.py").write_text(
        "from srb.hardware.adapter import Adapter\n"
        "class Sight(Adapter):\n"
        "    NAME = 'sight'\n"
        "    def supply(self, leaf): return (lambda: [0, 1]) if 'yaw' in leaf.name else None\n"
    )
    tie = {"topic": "/goal", "type": "geometry_msgs/msg/Point", "fields": ["x", "y"]}
    inputs = {"state/tf_pos2d_robot_to_target": tie}
    Path("robot.yaml").write_text(json.dumps({"hardware": {"ros_topic": {"inputs": inputs}}}))
    (lacking,) = gen("waypoint_navigation", hardware=["ros_cmd_vel", "sight.py:Sight"]).unserved
    assert "state/tf_pos2d_robot_to_target" in lacking
    profiled = gen("waypoint_navigation", profile="robot.yaml")
    assert (profiled.state, profiled.unserved) == ("unchanged", [])


def test_importing_the_module_registers_it_with_no_simulator(start):
    gen("waypoint_navigation")
    code = (
        "import sys, gymnasium, srb_real.waypoint_navigation as module\n"
        "gymnasium.make('srb_real/waypoint_navigation')\n"
        "print(module.COMMAND_MAPPING['operation'], {'mujoco', 'srb.sim'} & sys.modules.keys())"
    )
    output, _ = start(sys.executable, "-c", code).communicate()
    assert output == "{'kind': 'concat', 'parts': [{'kind': 'select', 'indices': [0, 5]}]} set()\n"


texts = st.text(st.characters(), max_size=40)


@given(
    st.recursive(
        texts | st.none() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False),
        lambda item: st.tuples(item) | st.lists(item) | st.dictionaries(texts, item, max_size=3),
        max_leaves=20,
    ),
    st.integers(0, 120),
)
def test_text_never_becomes_code(value, column):
    assert ast.literal_eval(python_literal(value, column).encode().decode()) == value
