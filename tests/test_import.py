"""`import` as a command: its files, its networks, its refusals, and `gen` afterwards."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from srb.checkpoints.loader import load_model
from srb.runtime.modules import load_module
from srb.settings.errors import UserError
from srb.validation.spec import load_spec
from srb.workflows.gen import gen, gen_all
from srb.workflows.import_policy import import_policy
from tests.support.imported import (
    GO2_MOTORS,
    ISAAC_MOTORS,
    TERMS,
    own_policy,
    save_script,
    write_graph,
    write_network,
)
from tests.support.peer import ROOT
from tests.support.run import srb

IMPORT = ("real_agent", "import", "mine", "--robot", "go2", "--name", "walk")
MODULE = Path("srb_real/walk.py")


def imported(*words, **options):
    return import_policy(Path("mine"), "walk", "go2", words, **options)


def policy():
    return load_model("models/walk", "walk", load_module("walk").contract).source


def tree():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def test_it_prints_the_permutation_and_writes_what_rehearse_needs():
    own_policy()
    done = srb(*IMPORT)
    assert done.returncode == 0
    rows = re.findall(r"^  (\d+) +(\w+_joint) +(\d+)", done.stdout, re.MULTILINE)
    assert rows == [(str(at), GO2_MOTORS[motor], str(motor)) for at, motor in enumerate(ISAAC_MOTORS)]
    assert done.stdout.endswith("srb real_agent rehearse --spec specs/walk.yaml\n")
    spec = load_spec(Path("specs/walk.yaml"))
    assert (spec.n_episodes, spec.max_episode_seconds, spec.velocity) == (4, 6, (0.5, 0, 0))
    assert (spec.task, spec.checkpoint, spec.thresholds.success_rate_min) == ("walk", "models/walk", 1)
    assert len(policy().act([0.1] * 45)) == 12
    assert set(json.loads(srb(*IMPORT, "--json").stdout)["files"].values()) == {"unchanged"}


def test_the_manuals_contract_imports():
    manual = (ROOT / "docs" / "importing.md").read_text()
    write_network("mine/policy.onnx", 45 * 5)
    Path("mine/contract.yaml").write_text(re.search(r"(# contract.yaml.*?)```", manual, re.DOTALL)[1])
    assert imported()["gaps"] == []


def test_onnx_needs_no_torch_even_with_weights_in_another_file():
    own_policy()
    write_network("mine/policy.onnx", save_as_external_data=True, location="weights.data", size_threshold=0)
    blocked = "import sys; sys.modules['torch'] = None; from srb.cli.main import main; main()"
    assert subprocess.run([sys.executable, "-c", blocked, *IMPORT]).returncode == 0
    shutil.rmtree("mine")
    weights = np.random.default_rng(0).normal(0, 0.2, (45, 12))
    np.testing.assert_allclose(policy().act([1.0] * 45), weights.sum(axis=0), atol=1e-5)


def test_changed_external_weights_are_another_policy():
    own_policy()
    write_network("mine/policy.onnx", save_as_external_data=True, location="weights.data", size_threshold=0)
    imported()
    Path("mine/weights.data").write_bytes(np.ones((45, 12), np.float32).tobytes())
    with pytest.raises(UserError, match="would change models/walk,"):
        imported()


def assert_remembers_until_reset(source):
    first, second = (source.act([0.5] * 45) for _ in range(2))
    source.reset()
    assert first != second
    assert source.act([0.5] * 45) == first


@pytest.mark.parametrize(
    ("given", "answer"),
    [
        ("h_in", "h_out"),
        ("h0", "hn"),
        ("hidden", "next_hidden"),
        ("state", "state_out"),
        ("in_s", "out_s"),
        ("h.1", "h"),
    ],
)
def test_memory_by_its_common_names(given, answer):
    own_policy()
    nodes = [("MatMul", ["obs", "w"], ["estimate"]), ("Add", ["estimate", given], [answer])]
    inputs, outputs = (
        {"obs": ["batch", 45], given: [1, 8]},
        {answer: [1, 8], "estimate": [1, 8], "actions": [1, 12]},
    )
    nodes += [("MatMul", [answer, "v"], ["actions"])]
    write_graph("mine/policy.onnx", nodes, inputs, outputs, {"w": (45, 8), "v": (8, 12)})
    imported()
    assert_remembers_until_reset(policy())


def test_an_input_with_a_row_for_each_sample_is_made_flat():
    own_policy(history=[1, 0], history_layout="frame", history_fill="zero")
    nodes = [("Flatten", ["obs"], ["flat"]), ("MatMul", ["flat", "w"], ["actions"])]
    write_graph("mine/policy.onnx", nodes, {"obs": [1, 2, 45]}, {"actions": [1, 12]}, {"w": (90, 12)})
    imported()
    expected = np.arange(90) @ np.random.default_rng(0).normal(0, 0.2, (90, 12))
    np.testing.assert_allclose(policy().act(list(range(90))), expected, atol=1e-3)


def test_a_network_with_several_inputs_is_told_their_terms():
    own_policy()
    nodes = [
        ("MatMul", ["body", "w"], ["a"]),
        ("MatMul", ["legs", "v"], ["b"]),
        ("Add", ["a", "b"], ["actions"]),
    ]
    inputs = {"legs": [1, 36], "body": [1, 9]}
    write_graph("mine/policy.onnx", nodes, inputs, {"actions": [1, 12]}, {"w": (9, 12), "v": (36, 12)})
    with pytest.raises(UserError, match="has the inputs legs, body"):
        imported()
    imported(f"inputs.body={TERMS[:3]}", f"inputs.legs={TERMS[3:]}")
    weights = np.random.default_rng(0).normal(0, 0.2, (45, 12))
    np.testing.assert_allclose(policy().act(list(range(45))), np.arange(45) @ weights, atol=1e-3)


def test_torchscript_is_converted_once_with_its_memory():
    import torch

    class Remembering(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.head = torch.nn.Linear(45, 12)
            self.register_buffer("past", torch.zeros(1, 12))

        def forward(self, seen):
            self.past[:] = 0.5 * self.past + self.head(seen)
            return self.past.clone()

    (own_policy() / "policy.onnx").unlink()
    save_script(module := Remembering(), "mine/policy.pt")
    imported()
    assert_remembers_until_reset(policy())
    np.testing.assert_allclose(
        policy().act([0.5] * 45), module(torch.full((1, 45), 0.5)).detach()[0], atol=1e-5
    )
    assert imported()["files"]["models/walk"] == "unchanged"


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        (f"joints={[*GO2_MOTORS[:11], 'RL_calf']}", "has no RL_calf. Did you mean 'RL_calf_joint'"),
        (f"joints={[*GO2_MOTORS[:11], 'FR_hip_joint']}", "has FR_hip_joint more than once"),
        (f"joints={GO2_MOTORS[:11]}", "gives 12 actions, but the description drives 11"),
        (f"observations={TERMS[1:]}", "takes 45 values, but the description gives 42: projected_gravity 3,"),
        (f"observations={[*TERMS, 'joint_pos']}", "joint_pos_rel and joint_pos are both"),
        ("observations=[feet]", "sees 'feet', which srb-real cannot compute"),
        ("stifness=3", "Did you mean 'stiffness'"),
        ("stiffness=0", "zero for every joint"),
        ("stiffness=true", "'stiffness': give a number that is not negative"),
        ("damping=[1,2]", "damping has 2 values, but is for 12"),
        ("default_pose.FL_knee=1", "'FL_knee' matches none"),
        ("action_clip=[1,-1]", "'action_clip': give none"),
        ("terms.joint_vl.scale=2", "Did you mean 'joint_vel'"),
        ("policy=other.onnx", "--policy FILE"),
        ("isaac", "Unexpected word 'isaac'"),
    ],
)
def test_bad_input_is_refused_by_name_and_writes_nothing(word, cause):
    own_policy()
    before = tree()
    with pytest.raises(UserError, match=cause):
        imported(word)
    assert tree() == before


def test_other_yaml_in_the_folder_is_passed_over_and_two_descriptions_are_refused():
    own_policy()
    Path("mine/robot.yaml").write_text("{joints: [a, b], links: 3, mass: 15}")
    assert imported()["sources"] == ["mine/contract.yaml"]
    shutil.copy("mine/contract.yaml", "mine/older.yaml")
    with pytest.raises(UserError, match="several descriptions"):
        imported()


def test_a_joint_with_a_scale_of_zero_stays_at_its_offset():
    own_policy(action_scale={"others": 0.25, "FL_calf_joint": 0})
    imported()
    (term,) = load_module("walk").contract.actions
    assert term.command_ranges[term.channels.index("FL_calf_joint")] == pytest.approx((-1.5, -1.5), abs=1e-5)


def test_paths_and_names_that_cannot_serve():
    own_policy()
    Path("empty").mkdir()
    for path, name, robot, cause in (
        ("gone", "walk", "go2", "There is no gone"),
        ("empty", "walk", "go2", "Nothing in empty describes a policy"),
        ("mine", "../walk", "go2", "cannot name a file"),
        ("mine", "reach", "go2", "is taken"),
        ("mine", "walk", "go3", "Give --robot go2 or g1"),
    ):
        with pytest.raises(UserError, match=cause):
            import_policy(Path(path), name, robot)
    Path("mine/policy.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(UserError, match="git lfs pull"):
        imported()


def test_a_python_tag_is_never_run():
    own_policy()
    edit("mine/contract.yaml", "0.02", "!!python/object/apply:os.mkdir [ran]")
    with pytest.raises(UserError, match="period_s"):
        imported()
    assert not Path("ran").exists()


def test_a_module_with_gaps_does_not_run_until_words_or_the_form_fill_them():
    own_policy(period_s=None, stiffness={".*_hip_joint": 30})
    done = srb(*IMPORT)
    assert "stiffness: each joint's gain kp, in N m/rad; it is missing for FL_thigh_joint," in done.stdout
    assert not Path("models").exists()
    with pytest.raises(UserError, match=r"(?s)cannot run.*period_s.*`srb real_agent import`"):
        load_module("walk")
    assert gen("walk", check=True).state == "up to date"
    form = yaml.safe_load(imported("period_s=0.01")["form"])
    assert form == {"stiffness": None}
    Path("declarations").mkdir()
    Path("declarations/walk.yaml").write_text("stiffness: {others: 20}")
    assert imported()["gaps"] == []
    contract = load_module("walk").contract
    assert (contract.period_s, contract.actions[0].stiffness) == (0.01, (30,) * 4 + (20,) * 8)


def test_nothing_is_replaced_without_force_and_an_edited_spec_is_kept():
    own_policy()
    imported()
    edit("specs/walk.yaml", "n_episodes: 4", "n_episodes: 9")
    before = tree()
    with pytest.raises(UserError, match=r"would change models/walk, srb_real/walk.py, so nothing"):
        imported("stiffness=30")
    assert tree() == before
    assert imported("stiffness=30", force=True)["files"]["specs/walk.yaml"] == "kept"
    assert load_spec(Path("specs/walk.yaml")).n_episodes == 9
    assert len(policy().act([0.0] * 45)) == 12


def test_even_force_spares_the_source_and_a_folder_that_is_no_artifact():
    own_policy("models/walk")
    with pytest.raises(UserError, match="is not an artifact"):
        import_policy(Path("models/walk"), "walk", "go2", force=True)
    own_policy()
    shutil.rmtree("models")
    imported()
    with pytest.raises(UserError, match="would destroy what is being imported"):
        imported("stiffness=30", policy=Path("models/walk/policy.onnx"), force=True)


def test_the_spec_keeps_to_the_speeds_that_the_policy_knows():
    own_policy(command_ranges=[[0, 0.3], [0, 0], [-1, 1]])
    imported()
    assert load_spec(Path("specs/walk.yaml")).velocity == (0.3, 0, 0)


def states():
    return {module.path.stem: module.state for module in gen_all(check=True)}


def test_gen_check_needs_neither_the_source_nor_the_weights_and_sees_an_edit():
    own_policy()
    imported("stiffness=30")
    shutil.rmtree("mine")
    shutil.rmtree("models")
    assert srb("real_agent", "gen", "--env", "ALL", "--check").returncode == 0
    text = MODULE.read_text()
    for old, new in (("30.0", "31.0"), ('"unitree"', '"dummy"'), ("IMPORTED_FROM", "FROM")):
        edit(MODULE, old, new)
        assert states() == {"walk": "out of date"}
        assert gen("walk").state == "wrote"
        assert MODULE.read_text() == text
    MODULE.unlink()
    assert states() == {"walk": "missing"}
    gen("walk")
    Path("imports/walk.yaml").unlink()
    (module,) = gen_all(check=True)
    assert module.state == "failed"
    assert "imports/walk.yaml is missing" in module.notes[0]


def test_a_changed_description_in_the_project_is_drift_until_it_is_imported_again():
    own_policy()
    imported()
    weights = Path("mine/policy.onnx").rename("elsewhere.onnx")
    edit("mine/contract.yaml", "period_s", "# A comment\nperiod_s")
    assert states() == {"walk": "up to date"}
    edit("mine/contract.yaml", "joints: isaac", "joints: motor")
    module = gen("walk", check=True)
    assert module.state == "out of date"
    assert "trained policies no longer fit" in module.changes[0]
    gen("walk")
    assert states() == {"walk": "failed"}
    with pytest.raises(UserError, match="does not fit this env"):
        policy()
    imported(policy=weights, force=True)
    assert states() == {"walk": "up to date"}


def test_a_source_outside_the_project_leaves_no_path_in_it(tmp_path, monkeypatch):
    source = own_policy(tmp_path / "elsewhere")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    import_policy(source, "walk", "go2")
    assert not any(b"elsewhere" in content for content in tree().values())
    assert gen("walk", hardware=["dummy"]).state == "wrote"
    assert (states(), load_module("walk").hardware) == ({"walk": "up to date"}, ("dummy",))
