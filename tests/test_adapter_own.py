import json
import re

import pytest

from srb.hardware.profile import load_profile
from srb.hardware.registry import make_adapters
from srb.settings.errors import UserError
from srb.workflows.options import RobotOptions
from srb.workflows.plan import SpecChoice, make_plan
from tests.support import ros
from tests.support.peer import ROOT
from tests.support.run import PATIENT, events, srb

MANUALS = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "adapters.md").read_text(), re.DOTALL)[1]
START = "from srb.hardware.adapter import Adapter\n"
TWO = f"{START}class A(Adapter):\n    NAME = 'a'\nclass B(A):\n    NAME = 'b'\n"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "robot").mkdir()
    (folder / "beacon.py").write_text(MANUALS)
    return folder


def test_the_manuals_adapter_runs_from_its_file(tmp_path, folder, rover):
    rover.publish("/seen", ros.goal(ros.flat(0.5, 0.25)))
    words = (
        "--hardware",
        "robot/beacon.py",
        "ros_cmd_vel",
        "hardware.beacon.topic=/seen",
        "--transport",
        "cyclone",
    )
    words += ("hardware.beacon.max_age_s=20", "--duration", "0.2", "--yes", "--json", *PATIENT)
    done = srb("real_agent", "zero", "--env", "waypoint_navigation", *words)
    assert (done.returncode, type(json.loads(done.stdout))) == (0, dict)
    assert events(tmp_path, "episode_start")[0]["obs"] == [0.5, 0.25, 0.0, 1.0]


def test_a_profile_adds_a_file_beside_it(folder):
    (folder / "p.yaml").write_text("adapters: [beacon.py:Beacon]\nhardware: {beacon: {topic: /seen}}")
    profile = load_profile(folder / "p.yaml")
    for chosen in (["ros_cmd_vel"], ["ros_cmd_vel", "robot/beacon.py"]):
        drive, beacon = make_adapters(chosen, profile.hardware, profile.adapters)
        assert (drive.NAME, beacon.settings.topic) == ("ros_cmd_vel", "/seen")
    with pytest.raises(UserError, match="Did you mean 'topic'"):
        load_profile(folder / "p.yaml", {"hardware": {"beacon": {"topics": "/x"}}})


def test_a_spec_names_a_file_beside_it(folder):
    spec = "task: waypoint_navigation\ncheckpoint: waypoint_navigation\nmetrics_to_track: []\n"
    (folder / "s.yaml").write_text(f"{spec}hardware: [beacon.py, ros_cmd_vel]")
    plan = make_plan(
        SpecChoice(folder / "s.yaml"), RobotOptions(), {"hardware": {"beacon": {}}, "safety": {}}
    )
    assert [adapter.NAME for adapter in make_adapters(plan.spec.hardware, {})] == ["beacon", "ros_cmd_vel"]


def test_an_installed_package_offers_one_by_entry_point(folder, monkeypatch):
    (info := folder / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[srb_real.adapters]\nbeacon = beacon:Beacon\nlamp = beacon:Beacon\n"
    )
    monkeypatch.syspath_prepend(folder)
    (beacon,) = make_adapters(["beacon"], load_profile({"hardware": {"beacon": {"topic": "/seen"}}}).hardware)
    assert beacon.settings.topic == "/seen"
    for name, words in (("bacon", "Did you mean 'beacon'"), ("lamp", "the same name")):
        with pytest.raises(UserError, match=words):
            make_adapters([name], {})


@pytest.mark.parametrize(
    ("code", "name", "words"),
    [
        ("", "absent.py", "no adapter file"),
        (START, "own.py", "defines no adapter"),
        ("def (", "own.py", "SyntaxError"),
        ("\nimport absent_driver", "own.py", "line 2, failed to load: ModuleNotFoundError"),
        (TWO, "own.py", r"as in own\.py:A"),
        (TWO, "own.py:C", "Available: A, B"),
        (f"{START}class A(Adapter): pass", "own.py", "needs a name"),
        (f"{START}class A(Adapter): NAME = 'ros_tf'", "own.py", "shipped adapter"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, code, name, words):
    (tmp_path / "own.py").write_text(code)
    with pytest.raises(UserError, match=words):
        make_adapters([name], {})
