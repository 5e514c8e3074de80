"""The command line itself: help, version, completion and printing."""

import json
import os
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from scripts.reference.commands import shown_commands
from srb import __version__
from srb.cli.main import app
from srb.cli.options import TWIN_KEYS
from srb.hardware.profile import load_profile
from srb.sim.wire import TwinSettings
from tests.support.run import EVAL, srb
from tests.support.runs import written_run


def test_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"srb-real {__version__}\n"


@pytest.mark.parametrize("group", ["agent", "real_agent"])
def test_only_eval_offers_a_model(group):
    helps = [CliRunner().invoke(app, [group, verb, "-h"]).output for verb in ("zero", "rand", "eval")]
    assert [("--model" in text, "--algo" in text) for text in helps] == [(False, False)] * 2 + [(True, True)]


def test_a_projects_yml_profile_comes_before_a_shipped_one():
    Path("profiles").mkdir()
    Path("profiles/leo_rover.yml").write_text("safety: {robot_timeout_s: 0.125}")
    assert load_profile("leo_rover").safety.robot_timeout_s == 0.125


def test_every_option_has_help_and_no_summary_is_cut_off():
    for name, command in shown_commands(typer.main.get_command(app), "srb"):
        assert command.help, name
        assert all(one.help for one in command.params if not one.hidden), name
        assert (
            "...\n" not in CliRunner().invoke(app, [*name.split()[1:], "-h"]).output.partition("Commands:")[2]
        )


def test_help_names_every_setting_of_the_twin():
    assert [name for name in TwinSettings.model_fields if f"twin.{name}" not in TWIN_KEYS] == []


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("srb real_agent reh", ["rehearse"]),
        ("srb real_agent eval --env way", ["waypoint_navigation"]),
        ("srb real_agent eval --model mod", ["models/mine"]),
        ("srb real_agent eval --model way", ["waypoint_navigation"]),
        ("srb real_agent doctor --profile tur", ["turtlebot3"]),
        ("srb real_agent gen --hardware ros_cm", ["ros_cmd_vel"]),
        ("srb real_agent validate --spec mi", ["mine"]),
    ],
)
def test_tab_completes_commands_and_names(line, offered):
    Path("models/mine").mkdir(parents=True)
    Path("specs").mkdir()
    Path("specs/mine.yaml").touch()
    asked = {"_SRB_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert CliRunner().invoke(app, prog_name="srb", env=asked).output.split() == offered


def test_a_key_with_two_values_is_refused():
    done = CliRunner().invoke(app, ["real_agent", "twin", "twin.slip=0.1", "twin.slip=0.2"])
    assert (done.exit_code, "'twin.slip' is given twice" in done.output) == (2, True)


def test_srbs_cfg_is_refused_with_the_way_out():
    done = srb("real_agent", "zero", "--env", "waypoint_navigation", "--cfg", "DEFAULT")
    assert (done.returncode, "--profile and KEY=VALUE" in done.stderr) == (2, True)


def test_srbs_variable_still_bounds_a_run():
    words = ("--hardware", "dummy", "--yes", "--json", "env.episode_length_s=0.1")
    done = srb(*EVAL, *words, env=os.environ | {"SRB_EVAL_EPISODES": "2"}, timeout=100)
    assert json.loads(done.stdout)["metrics"]["n_episodes"] == 2


def test_a_result_prints_where_the_locale_lacks_its_letters():
    run = written_run([True]).rename("café")
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "A: caf\\xe9" in srb("real_agent", "compare", run, run, env=env).stdout
    assert json.loads(srb("real_agent", "compare", run, run, "--json", env=env).stdout)["a"] == "café"
