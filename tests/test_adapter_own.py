import json
import re
from pathlib import Path

import pytest

from srb.cli.output import Finished, errors_as
from srb.hardware.profile import load_profile
from srb.hardware.registry import make_adapters
from srb.hardware.rig import Rig
from srb.runtime.modules import load_module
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
    assert list(events(tmp_path, "run_start")[0]["own_code"]) == [str(folder / "beacon.py")]


OWN = """
import numpy as np
from srb.hardware.adapter import Adapter, Output
from srb.transport.seam import Topic
from srb.transport.stop import StopMessage

class Own(Adapter):
    NAME = "own"

    def supply(self, leaf):
        return lambda: np.float32([1, 2])

    def drive(self, term):
        return Output(term, StopMessage(Topic("/out", "std_msgs/msg/Bool"), bytes(5)), bytes)
"""


def observe(text):
    Path("own.py").write_text(text)
    return Rig(load_module("waypoint_navigation").contract, make_adapters(["own.py"], {})).observation()


def test_a_leaf_may_be_a_numpy_array():
    assert observe(OWN) == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("[1, 2]", "[1, 2, 3]", "takes 2 values, but its adapter gave 3"),
        (", bytes(5)", "", "line 14, in drive: ValueError: nothing would stop this output"),
        ("bytes(5)", "{'data': False}", "a stop's data must be bytes"),
        ("return Output", "return ", "`drive` gave no Output"),
        ("(self, leaf)", "(self)", "Own.supply must take (self, leaf)"),
        ('"own"', '"own"\n    class SETTINGS: pass', "Subclass srb.settings.model.Settings"),
    ],
)
def test_a_beginners_mistake_gets_one_message(old, new, said, caplog):
    with pytest.raises(Finished), errors_as():
        observe(OWN.replace(old, new))
    assert said in caplog.text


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
        ("\nimport absent_driver", "own.py", "line 2, in <module>: ModuleNotFoundError"),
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
