"""Envs that are not ours: inspecting them, and declaring what they do not say."""

import json
import shutil
import sys
import venv
from importlib.metadata import distribution
from pathlib import Path

import gymnasium
import pytest
import yaml

from srb.real_env import register
from srb.runtime.modules import load_module, read_constants
from srb.settings.errors import UserError
from srb.tasks import scorer_of
from srb.tasks.scorer import Scorer
from srb.workflows.gen import gen, gen_all
from tests.support import isaac_lab_double, users_envs
from tests.support.run import PATIENT, srb

CAR = "MountainCarContinuous-v0"
ROVER = "lab:lab/Rover-v0"
PUSH = {"name": "car/push", "kind": "effort", "channels": ["push"], "units": ["N"], "scale": [3]}
LEAVES = [{"name": "state/x", "shape": [1], "unit": "m"}, {"name": "state/v", "shape": [1], "unit": "m/s"}]
FILLED = {"period_s": 0.02, "observations": LEAVES, "actions": [PUSH]}


@pytest.fixture(autouse=True)
def _users_package(_alone):
    shutil.copy(users_envs.__file__, "lab.py")


@pytest.fixture
def other_python(tmp_path, monkeypatch):
    """The site-packages and the interpreter of an environment with Gymnasium, and another `srb`."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create("simulator", symlinks=True)
    (packages,) = Path("simulator").glob("lib/*/site-packages")
    for name in ("gymnasium", "numpy", "cloudpickle", "typing_extensions", "farama_notifications"):
        installed = distribution(name)
        for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            (packages / top).symlink_to(installed.locate_file(top))
    (packages / "srb.py").write_text("raise SystemExit('This is Space Robotics Bench.')")
    return packages, "simulator/bin/python"


def declare(task, declaration):
    Path("declarations").mkdir(exist_ok=True)
    Path(f"declarations/{task}.yaml").write_text(yaml.safe_dump(declaration))


def assert_same_spaces(task, simulated):
    with register(load_module(task))(hardware=["dummy"], arm=True, overrides=PATIENT) as real:
        assert (real.observation_space, real.action_space) == (
            simulated.observation_space,
            simulated.action_space,
        )
        real.reset()
        observation = real.step(simulated.action_space.sample())[0]
        flat, size = gymnasium.spaces.flatten, gymnasium.spaces.flatdim(simulated.observation_space)
        ours, theirs = (flat(env.observation_space, observation) for env in (real, simulated))
        assert (ours.shape, ours.tolist()) == ((size,), theirs.tolist())


def test_a_module_with_gaps_is_written_and_runs_once_they_are_declared():
    done = srb("real_agent", "gen", "--env", CAR, "--hardware", "dummy")
    assert (done.returncode, "period_s: null" in done.stderr) == (0, True)
    refused = srb("real_agent", "zero", "--env", CAR, "-y")
    assert refused.returncode == 2
    assert all(
        part in refused.stderr for part in ("period_s", "actions[0].scale", f"declarations/{CAR}.yaml")
    )
    untouched = gen(CAR)
    declare(CAR, yaml.safe_load(untouched.form))
    assert gen(CAR).gaps == untouched.gaps
    declare(CAR, FILLED)
    assert not gen(CAR).gaps
    module = load_module(CAR)
    assert (module.episode_length_s, module.contract.command_mapping) == (19.98, None)
    assert [(leaf.low, leaf.high) for leaf in module.contract.observations] == [(-1.2, 0.6), (-0.07, 0.07)]
    assert scorer_of(module.task, module.contract) is Scorer
    assert_same_spaces(CAR, gymnasium.make(CAR))


def test_registering_survives_gaps_and_damage_and_making_refuses(start):
    gen(CAR)
    Path("srb_real/broken.py").write_text("def (:")
    code = (
        "import gymnasium, srb.envs, srb.settings.errors as errors\n"
        f"for name in ('{CAR}', 'broken'):\n"
        "    try: gymnasium.make('srb_real/' + name)\n"
        "    except errors.UserError as error: print(error)\n"
    )
    output, _ = start(sys.executable, "-c", code).communicate()
    assert "period_s" in output
    assert "broken.py is not valid Python" in output


def test_a_mujoco_env_says_its_period_joints_and_torques():
    assert not gen("Hopper-v5", ["env.frame_skip=10"]).gaps
    contract = load_module("Hopper-v5").contract
    (term,) = contract.actions
    assert (contract.period_s, term.kind, term.scale) == (0.02, "effort", (200.0,) * 3)
    assert term.channels == ("thigh_joint", "leg_joint", "foot_joint")
    assert_same_spaces("Hopper-v5", gymnasium.make("Hopper-v5"))


def test_an_env_can_declare_itself_and_keeps_its_nested_spaces_and_images():
    module = gen(ROVER, hardware=["ros_cmd_vel"])
    assert (module.path.name, module.gaps) == ("lab_Rover-v0.py", [])
    assert [line.split("handles ")[1].split(".")[0] for line in module.unserved] == [
        f"the input {name}" for name in ("ranges", "camera", "arm/tip", "arm/hits")
    ]
    assert_same_spaces(ROVER, users_envs.Rover())


def test_a_file_in_place_of_a_module_is_shown_its_name():
    with pytest.raises(UserError, match=r"as a module: lab\.envs:Boat-v1"):
        gen("lab/envs.py:Boat-v1")


def test_a_fresh_checkout_finds_the_env_and_sees_it_drift():
    gen(ROVER)
    assert [module.state for module in gen_all(check=True)] == ["up to date"]
    Path("lab.py").write_text(Path("lab.py").read_text().replace("beams=3", "beams=30"))
    (module,) = gen_all(check=True)
    assert module.changes == ["input ranges shape [3] → [30]: trained policies no longer fit"]
    shutil.rmtree("declarations")
    assert [module.state for module in gen_all(check=True)] == ["orphan"]


def test_a_file_renames_splits_and_leaves_out_and_its_mapping_is_stated():
    parts = [{"key": "ranges", "name": f"scan/{side}", "shape": [n]} for side, n in (("a", 1), ("b", 2))]
    terms = [{"name": name, "size": 1} for name in ("forward", "turn")]
    mapping = {
        "operation": {"kind": "slice_first", "count": 2},
        "destinations": [{"name": term["name"], "start": n, "stop": n + 1} for n, term in enumerate(terms)],
    }
    declared = {"observations": parts, "actions": terms, "command_mapping": mapping, "period_s": 0.1}
    declare("mine", {"env": ROVER, "exclude": ["camera"], **declared})
    assert "The env's period is 0.05 s" in gen("mine").notes[0]
    contract = load_module("mine").contract
    assert [leaf.name for leaf in contract.observations] == ["scan/a", "scan/b", "arm/tip", "arm/hits"]
    assert (contract.observations[1].unit, contract.observations[1].high) == ("m", 30)
    assert [(term.units, term.clip) for term in contract.actions] == [
        (("m/s",), ((0, 0.4),)),
        (("rad/s",), ((-2, 2),)),
    ]
    assert contract.command_mapping.apply([1, 2, 3, 4, 5, 6]) == [1, 2]


def test_odd_characters_stay_text(start):
    path = gen("lab:lab/Öd.d-v1").path
    assert start(sys.executable, path).wait() == 0
    assert (path.name, load_module(path.stem).contract.observations[0].name) == (
        "lab__d.d-v1.py",
        users_envs.ODD,
    )
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"perod_s": 1}, "Did you mean 'period_s'"),
        ({"period_s": "0.02"}, "'period_s': Input should be a valid number"),
        ({"observations": LEAVES[:1]}, "has 2 values in the env, but 1 here"),
        ({"observations": [{"name": "a"}, {"name": "b"}]}, "give each its `shape`"),
        ({"observations": [LEAVES[0]] * 2}, "named twice"),
        ({"observations": [{"name": "a", "shape": [2, 1]}]}, "An image or a map is one leaf"),
        ({"observations": [{"name": "a", "key": "state"}]}, "no key 'state'"),
        ({"actions": [PUSH | {"clip": [[0, 1]]}]}, "comes from the env's space"),
        ({"actions": [PUSH | {"scale": [1, 2]}]}, "for each of its channels"),
        (
            {
                "command_mapping": {
                    "operation": {"kind": "event_sign"},
                    "destinations": [{"name": "car/pull", "start": 0, "stop": 1}],
                }
            },
            "in this order: car/push 0:1",
        ),
    ],
)
def test_a_bad_declaration_is_explained_and_nothing_is_written(change, message):
    declare(CAR, FILLED | change)
    with pytest.raises(UserError, match=f"^declarations/{CAR}.yaml: .*{message}"):
        gen(CAR)
    assert not Path("srb_real").exists()


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("CartPole-v1", {}, r"its action is Discrete\(2\)"),
        ("Pendulum", {}, "Did you mean 'Pendulum-v1'"),
        ("lab:Counter-v0", {}, "its mode is Discrete"),
        ("lab:lab/Rovr-v0", {}, "Did you mean 'lab/Rover-v0'"),
        ("lab:Crash-v0", {}, "exited with 7"),
        ("lab:reach", {}, "under another name"),
        (ROVER, {"overrides": ["env.wheels=6"]}, "wheels"),
        (ROVER, {"sim_python": "nowhere/python"}, "Give --sim-python"),
    ],
)
def test_an_env_that_cannot_serve_is_explained(env, options, message):
    with pytest.raises(UserError, match=message):
        gen(env, **options)
    assert not [*Path().glob("srb_real/*"), *Path().glob("declarations/*")]


def test_a_runtime_verb_generates_a_missing_module_and_asks_for_a_rerun():
    words = ("real_agent", "zero", "-e", "Hopper-v5", "env.frame_skip=20", "--hw", "dummy", "-y", *PATIENT)
    first = srb(*words)
    assert (first.returncode, "rerun" in first.stdout, Path("logs").exists()) == (0, True, False)
    second = json.loads(srb(*words, "--duration", 0.2, "--json").stdout)
    assert (second["exit_code"], Path(second["run_dir"]).is_dir()) == (0, True)
    unknown = srb("real_agent", "zero", "-e", "Hoper-v5", "-y")
    assert (unknown.returncode, "Did you mean 'Hopper-v5'" in unknown.stderr) == (2, True)


def test_another_interpreter_gives_the_same_module_and_is_remembered(other_python):
    packages, python = other_python
    here = gen(ROVER).path.read_text()
    shutil.rmtree("declarations")
    shutil.move("lab.py", packages)
    assert gen(ROVER, sim_python=python).path.read_text() == here
    assert [module.state for module in gen_all(check=True)] == ["up to date"]


def test_isaac_labs_managers_are_read(other_python):
    packages, python = other_python
    (packages / "isaaclab").mkdir()
    shutil.copy(isaac_lab_double.__file__, packages / "isaaclab/app.py")
    module = gen("Isaac-Arm-v0", ["env.decimation=2"], sim_python=python)
    stated = read_constants(module.path)
    legs, wheel = stated["ACTIONS"]
    assert (stated["ACTION_RATE"], stated["EPISODE_LENGTH_S"]) == (0.01, 20)
    assert [(leaf["name"], leaf["key"], leaf["shape"]) for leaf in stated["OBSERVATIONS"]] == [
        ("policy/joint_pos", "policy", [2]),
        ("policy/joint_vel", "policy", [6]),
        ("cameras/depth", "cameras/depth", [4, 4, 1]),
    ]
    assert (legs["kind"], legs["channels"], legs["offset"]) == ("position", ["hip", "knee"], [0.1, -0.2])
    assert legs["clip"] == [[-2.2, 1.8], [-1.6, 2.4]]
    assert (wheel["name"], wheel["scale"], wheel["clip"]) == ("base/wheel", [0.3], None)
    assert stated["FACTS"] == {"isaac_lab": {"policy/joint_vel": {"scale": 0.25, "history_length": 3}}}
    assert "policy/joint_vel must apply" in module.notes[0]
