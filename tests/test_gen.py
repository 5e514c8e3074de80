import ast
import sys
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from srb.generate.module import python_literal
from srb.runtime.modules import load_module
from srb.settings.shipped import SHIPPED
from srb.workflows.gen import gen
from tests.support.run import srb

GEN = ("real_agent", "gen", "--env", "waypoint_navigation")
MODULE = Path("srb_real/waypoint_navigation.py")


def test_gen_writes_the_shipped_module_and_a_bare_check_agrees():
    assert srb(*GEN, "--hardware", "ros_cmd_vel", "ros_tf", "ros_mw", "env.robot=leo_rover").returncode == 0
    assert MODULE.read_bytes() == (SHIPPED / MODULE).read_bytes()
    checked = srb(*GEN, "--check")
    assert (checked.returncode, checked.stdout) == (0, f"[gen --check] up to date: {MODULE}\n")


def test_overrides_and_hardware_are_kept_and_the_projects_module_wins():
    gen("waypoint_navigation", ["env.agent_rate=2e-2"], ["dummy"])
    gen("srb/waypoint_navigation", ["env.episode_length_s=5"])
    assert not gen("waypoint_navigation", check=True).diff
    module = load_module("srb_real/waypoint_navigation")
    assert (module.contract.period_s, module.episode_length_s, module.hardware) == (0.02, 5.0, ("dummy",))


def test_drift_gives_a_diff_and_leaves_the_file():
    gen("waypoint_navigation")
    edited = MODULE.read_text().replace("ACTION_RATE = 0.04", "ACTION_RATE = 0.05")
    MODULE.write_text(edited)
    done = srb(*GEN, "--check")
    assert (done.returncode, MODULE.read_text()) == (1, edited)
    assert "-ACTION_RATE = 0.05" in done.stderr
    assert "+ACTION_RATE = 0.04" in done.stderr


def test_a_missing_or_damaged_module_fails_the_check_and_is_never_run():
    assert srb(*GEN, "--check").returncode == 1
    assert not MODULE.parent.exists()
    MODULE.parent.mkdir()
    for text in ("open('ran', 'w')\n", "def (:\n", "\0"):
        MODULE.write_text(text)
        assert gen("waypoint_navigation", check=True).diff
    assert not Path("ran").exists()
    assert "--hardware again" in srb(*GEN).stderr


def test_a_checkout_with_crlf_has_not_drifted():
    gen("waypoint_navigation")
    MODULE.write_bytes(MODULE.read_bytes().replace(b"\n", b"\r\n"))
    assert not gen("waypoint_navigation", check=True).diff


def test_importing_the_module_registers_it_with_no_simulator(start):
    gen("waypoint_navigation")
    code = (
        "import sys, gymnasium, srb_real.waypoint_navigation as module\n"
        "gymnasium.make('srb_real/waypoint_navigation')\n"
        "print(module.COMMAND_MAPPING['operation'], {'mujoco', 'srb.sim'} & sys.modules.keys())"
    )
    output, _ = start(sys.executable, "-c", code).communicate()
    assert output == "{'kind': 'concat', 'parts': [{'kind': 'select', 'indices': [0, 5]}]} set()\n"


@given(
    st.recursive(
        st.text() | st.floats(allow_nan=False, allow_infinity=False),
        lambda item: st.tuples(item) | st.lists(item),
    )
)
def test_text_never_becomes_code(value):
    assert ast.literal_eval(python_literal(value)) == value
