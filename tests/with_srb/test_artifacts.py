"""Model artifacts that SRB 0.1.0 itself packaged. `make test-srb` installs it and runs these."""

import os
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest

from srb.checkpoints.locate import locate
from srb.settings.errors import UserError
from tests import test_rsl_rl, test_skrl
from tests.support.checkpoints import TASK, assert_same, exported, our_actions
from tests.support.srb_runs import train_sb3_into

RUN = Path("run")


def packaged(algo, version=3, run=RUN):
    script, folder = Path(__file__).with_name("write_artifact.py"), Path("artifact").resolve()
    subprocess.run([os.environ["SRB_PYTHON"], "-I", script, run, algo, str(version), folder], check=True)
    return folder


@pytest.mark.parametrize(("version", "normalize"), [(1, False), (2, False), (3, False), (3, True)])
def test_an_sb3_artifact_acts_as_its_model_did(version, normalize):
    theirs = train_sb3_into(RUN, normalize=normalize)
    folder = packaged("sb3_ppo", version)
    checkpoint = locate(folder)
    assert (checkpoint.algo, checkpoint.task, checkpoint.artifact) == ("sb3_ppo", TASK, folder)
    for given in (folder, folder / "meta/model_manifest.json", checkpoint.path):
        assert_same(our_actions(given), theirs)


def test_a_skrl_artifact_acts_by_the_config_that_srb_bundled():
    agent, _ = test_skrl.trained(test_skrl.config_of("PPO"))
    folder = packaged("skrl_ppo")
    shutil.rmtree(RUN)
    assert_same(our_actions(folder), test_skrl.means(agent).clip(-1, 1))


def test_an_rsl_rl_artifact_acts_by_the_config_that_srb_bundled():
    runner = test_rsl_rl.trained(test_rsl_rl.LSTM)
    folder = packaged("rsl_rl_ppo")
    shutil.rmtree(RUN)
    assert_same(our_actions(folder), test_rsl_rl.actions_of(runner))


def test_an_artifact_can_be_exported_and_a_changed_one_is_refused():
    theirs = train_sb3_into(RUN, normalize=True)
    folder = packaged("sb3_ppo")
    assert_same(our_actions(exported(folder)), theirs)
    with (folder / "normalization/vecnormalize.pkl").open("ab") as file:
        file.write(b"\n")
    with pytest.raises(UserError, match=r"changed: normalization/vecnormalize\.pkl"):
        our_actions(folder)


def test_a_run_folder_is_found_by_its_algo_and_acts_as_its_model_did():
    run = Path("logs", TASK, "sb3_ppo", "20260101T120000-001")
    theirs = train_sb3_into(run, normalize=True)
    packaged("sb3_ppo", run=run)  # For the run's metadata.json and run.json.
    run.with_name("20260101T130000").mkdir()
    assert_same(our_actions(None, "sb3_ppo"), theirs)
    assert_same(our_actions(run), theirs)


def test_srbs_dreamer_is_refused_by_its_family():
    saved = RUN / "ckpt/20260101T120000F000000"
    saved.mkdir(parents=True)
    (saved / "done").touch()
    (saved / "agent.pkl").write_bytes(pickle.dumps({"params": {}}))
    saved.with_name("latest").write_text(saved.name)
    (RUN / "config.yaml").write_text("jax: {platform: cpu}\n")
    folder = packaged("dreamer")
    assert locate(folder).path == folder / "checkpoints" / saved.name
    with pytest.raises(UserError, match="sheeprl"):
        our_actions(folder)
