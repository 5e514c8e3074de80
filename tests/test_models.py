"""The loader, artifacts and `srb model`, whatever the framework."""

import json
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3 import A2C

from srb.checkpoints import speed
from srb.checkpoints.loader import load_model
from srb.policies.sources import ZeroSource, repeating
from srb.settings import errors
from srb.settings.errors import UserError
from srb.settings.files import sha256_of
from srb.settings.shipped import SHIPPED
from srb.workflows.drive import RunOptions, drive
from srb.workflows.model import export_model, inspect_model
from srb.workflows.options import RobotOptions
from tests.support.checkpoints import CONTRACT, TASK, ToyEnv, our_actions
from tests.support.run import srb, write_onnx


@pytest.fixture
def checkpoint():
    A2C("MlpPolicy", ToyEnv(), seed=0).learn(10).save("model.zip")
    return "model.zip"


def test_an_artifact_runs_with_no_framework_and_no_pickle(checkpoint):
    done = srb("model", "export", checkpoint, "--env", TASK, "--json")
    artifact = Path(json.loads(done.stdout)["artifact"])
    assert {path.name for path in artifact.iterdir()} == {"artifact.json", "examples.npz", "policy.onnx"}
    assert b"site-packages" not in (artifact / "policy.onnx").read_bytes()
    program = f"""
import pickle, sys
sys.modules.update(torch=None, stable_baselines3=None, mujoco=None)
from srb.checkpoints.loader import load_model
from srb.tasks.waypoint import waypoint_contract
pickle.load = pickle.loads = None
print(load_model({str(artifact)!r}, "", waypoint_contract(0.04)).source.act([0.1, 0.2, 0.3, 0.4]))
"""
    theirs, _ = A2C.load(checkpoint).predict(np.array([0.1, 0.2, 0.3, 0.4]), deterministic=True)
    assert json.loads(subprocess.check_output([sys.executable, "-c", program])) == pytest.approx(
        theirs, abs=1e-6
    )
    with pytest.raises(UserError, match="is there already"):
        export_model(checkpoint, env_id=TASK)
    explained = srb("model", "inspect", artifact).stdout
    assert all(words in explained for words in ("sb3_a2c", "Stable-Baselines3", sha256_of(Path(checkpoint))))


def test_other_weights_are_caught_by_the_examples_even_with_the_hash_mended():
    shutil.copytree(SHIPPED / "models" / TASK, "mine")
    manifest = json.loads(Path("mine/artifact.json").read_text())
    manifest["policy_sha256"] = sha256_of(write_onnx(Path("mine/policy.onnx")))
    Path("mine/artifact.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match="from those recorded at its export"):
        our_actions("mine")
    assert "recorded at its export" in inspect_model("mine")["problem"]


def test_inspect_explains_a_checkpoint_and_says_what_it_does_not_fit(checkpoint):
    facts = inspect_model(checkpoint, env_id=TASK)
    assert (facts["algo"], facts["inputs"], facts["action_size"]) == ("sb3_a2c", {"obs": (4,)}, 2)
    assert (facts["fits"], facts["normaliser"], facts["problem"]) == (TASK, None, None)
    done = srb("model", "inspect", checkpoint, "--env", "reach")
    assert done.returncode == 1
    assert "The policy takes obs (4)" in done.stdout


def test_a_conflicting_algo_is_refused(checkpoint):
    for model, actual in ((checkpoint, "sb3_a2c"), (TASK, "sb3_ppo")):
        with pytest.raises(UserError, match=f"is of {actual}, not of sbx_ppo"):
            our_actions(model, "sbx_ppo")


def test_a_missing_framework_names_its_extra(checkpoint, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    with pytest.raises(UserError, match="needs stable_baselines3, which the 'train' extra installs"):
        our_actions(checkpoint)


@pytest.mark.parametrize("share", [0.0, 0.01, 0.5, 0.99])
def test_a_download_that_was_cut_short(checkpoint, share):
    whole = Path(checkpoint).read_bytes()
    Path(checkpoint).write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(UserError, match="damaged or incomplete"):
        our_actions(checkpoint)


def test_the_speed_check_goes_by_the_period():
    speed.require_quick(ZeroSource(2), CONTRACT, "it", count(step=0.031).__next__)
    with pytest.raises(UserError, match=r"it takes 33\.0 ms for an action, in a period of 40 ms"):
        speed.require_quick(ZeroSource(2), CONTRACT, "it", count(step=0.033).__next__)


def test_a_slow_policy_is_refused_before_the_robot_is_looked_for(monkeypatch):
    monkeypatch.setattr(speed.require_quick, "__defaults__", (count().__next__,))
    with pytest.raises(UserError, match="would not get its commands in time"):
        drive("eval", TASK, RobotOptions(yes=True), RunOptions(), TASK)
    assert not Path("logs").exists()


def test_a_held_action_is_worked_out_again_after_a_reset():
    policy = load_model(TASK, TASK, CONTRACT).source
    held, seen = repeating(policy, 3), [[0.01 * step, 0.01, 0.0, 1.0] for step in range(5)]
    assert [held.act(one) for one in seen] == [policy.act(seen[step]) for step in (0, 0, 0, 3, 3)]
    held.reset()
    assert held.act(seen[1]) == policy.act(seen[1])
