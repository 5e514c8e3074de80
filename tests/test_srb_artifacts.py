"""SRB's model artifacts. tests/with_srb has SRB itself write them."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from srb.checkpoints.family import Checkpoint
from srb.checkpoints.locate import locate
from srb.checkpoints.srb_artifact import MEMBERS, PUBLICATION, read_srb_artifact
from srb.settings.errors import UserError
from tests.support.checkpoints import TASK, assert_same, our_actions
from tests.support.srb_runs import FINAL_MODEL, train_sb3_into

ROOT = Path("artifact")
MANIFEST, WEIGHTS = ROOT / "meta/model_manifest.json", ROOT / "checkpoints/model.zip"
STATISTICS = "normalization/vecnormalize.pkl"
PLAIN = {"rl_zoo_normalization": {"kind": "none"}}
NORMALISED = {"rl_zoo_normalization": {"kind": "vecnormalize", "path": STATISTICS}}


def put(path, content=b"weights"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write_hashed(path, key, document):
    digest = hashlib.sha256(json.dumps(document, sort_keys=True, separators=(",", ":")).encode())
    put(path, json.dumps(document | {key: digest.hexdigest()}).encode())


def write_list(name, paths_key):
    paths = {str(path.relative_to(ROOT)): path for path in ROOT.rglob("*")}
    files = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    members = {name: {"sha256": hashlib.sha256(content).hexdigest()} for name, content in files.items()}
    listed = sorted(paths if paths_key == "paths" else paths.keys() - files.keys())
    write_hashed(ROOT / name, "identity_sha256", {paths_key: listed, "members": members})


def package(version=3, algo="sb3_ppo", **fields):
    """What is in `ROOT` already."""
    if not WEIGHTS.exists():
        put(WEIGHTS)
    manifest = {"identity": {"task": TASK, "algo": algo}, "checkpoint_path": "checkpoints/model.zip"}
    manifest |= {"metadata": PLAIN} | ({"schema_version": version} if version > 1 else {})
    write_hashed(MANIFEST, "artifact_hash", manifest | fields)
    if version == 3:
        write_list(MEMBERS, "paths")
        write_list(PUBLICATION, "directories")


def assert_refused(reason, given=ROOT):
    with pytest.raises(UserError, match=reason):
        locate(given)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("given", [ROOT, MANIFEST, MANIFEST.parent, WEIGHTS, WEIGHTS.parent])
def test_it_is_found_from_its_folder_its_manifest_or_its_checkpoint(version, given):
    package(version)
    assert locate(given) == Checkpoint(WEIGHTS, "sb3_ppo", None, "none", TASK, artifact=ROOT)


def test_an_old_manifest_may_lie_at_the_top_and_have_no_hash():
    manifest = {"identity": {"task": f"srb_{TASK}", "algo": "skrl_ppo"}, "checkpoint_path": "agent.pt"}
    put(ROOT / MANIFEST.name, json.dumps(manifest).encode())
    weights = put(ROOT / "agent.pt")
    assert read_srb_artifact(ROOT) == Checkpoint(weights, "skrl_ppo", task=TASK, artifact=ROOT)


@pytest.mark.parametrize(
    "name", ["artifact/checkpoints/other.zip", "artifact/model.zip", "artifact/run/a.pt"]
)
def test_a_file_that_only_lies_near_is_not_taken_for_it(name):
    package()
    assert read_srb_artifact(put(Path(name))) is None


def test_it_acts_with_its_own_statistics_and_no_others():
    theirs = train_sb3_into(run := Path("run"), normalize=True)
    put(WEIGHTS, (run / FINAL_MODEL).read_bytes())
    put(ROOT / STATISTICS, (run / "vecnormalize.pkl").read_bytes())
    put(WEIGHTS.with_name("vecnormalize.pkl"), b"another model's")
    shutil.copy(run / "config.yml", ROOT)
    package(metadata=NORMALISED | {"framework_config_path": "config.yml"})
    assert_same(our_actions(ROOT), theirs)


def test_another_algo_than_the_manifests_is_refused():
    package()
    with pytest.raises(UserError, match="of sb3_ppo, not of sb3_sac"):
        locate(WEIGHTS, "sb3_sac")


@pytest.mark.parametrize(("declared", "found"), [("params/a.yaml", "params/a.yaml"), (None, "config.yaml")])
def test_the_declared_config_comes_before_the_usual_one(declared, found):
    put(ROOT / "config.yaml")
    put(ROOT / "params/a.yaml")
    package(algo="rsl_rl_ppo", metadata={"framework_config_path": declared})
    assert read_srb_artifact(ROOT).config == ROOT / found


def test_a_checkpoint_may_be_a_directory():
    saved = put(ROOT / "checkpoints/latest/agent.pkl").parent
    package(algo="dreamer", checkpoint_path="checkpoints/latest", checkpoint_kind="directory", metadata={})
    assert read_srb_artifact(ROOT).path == read_srb_artifact(saved).path == saved


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda: put(WEIGHTS, b"Weights"), "changed: checkpoints/model.zip"),
        (lambda: put(ROOT / "config.yaml"), "added: config.yaml"),
        (lambda: (ROOT / "more").mkdir(), "added: more"),
        (lambda: (ROOT / "README.md").unlink(), "missing: README.md"),
        (lambda: (ROOT / MEMBERS).unlink(), "lacks the file meta/artifact_members.json"),
        (lambda: (ROOT / PUBLICATION).unlink(), "lacks the file .srb-directory"),
        (lambda: put(ROOT / MEMBERS, b"[]"), "identity_sha256 is wrong"),
        (lambda: write_hashed(ROOT / MEMBERS, "identity_sha256", {}), "not a list of members"),
        (lambda: put(MANIFEST, MANIFEST.read_bytes().replace(b"ppo", b"a2c")), "artifact_hash is wrong"),
        (lambda: put(MANIFEST, b"{"), "not valid JSON"),
        (lambda: put(MANIFEST, b"[]"), "keys and values"),
        (lambda: package(2), "changed: meta/model_manifest.json"),
    ],
)
@pytest.mark.parametrize("given", [ROOT, WEIGHTS])
def test_any_change_is_refused(damage, reason, given):
    put(ROOT / "README.md")
    package()
    damage()
    assert_refused(reason, given)


@pytest.mark.parametrize(
    "name", ["../outside.zip", "checkpoints/../../outside.zip", "{cwd}/outside.zip", "."]
)
def test_a_path_that_leaves_the_folder_is_refused(name):
    put(Path("outside.zip"))
    name = name.format(cwd=Path.cwd())
    package(1, checkpoint_path=name)
    assert_refused("not inside the artifact")
    package(1, metadata=PLAIN | {"framework_config_path": name})
    assert_refused("not inside the artifact")


@pytest.mark.parametrize("version", [1, 3])
@pytest.mark.parametrize("link", [WEIGHTS, WEIGHTS.parent, MANIFEST])
def test_a_symlink_is_refused(version, link):
    package(version)
    link.symlink_to(link.rename("outside").resolve())
    assert_refused("is a symlink")


def test_a_pipe_is_refused_before_it_is_read():
    package()
    os.mkfifo(ROOT / "pipe")
    assert_refused("special file")


@pytest.mark.parametrize(
    ("version", "fields", "reason"),
    [
        (4, {}, "schema_version"),
        (1, {"identity": {"task": TASK, "algo": None}}, "identity.algo"),
        (1, {"checkpoint_path": "checkpoints"}, "lacks the file checkpoints"),
        (2, {"checkpoint_kind": "directory"}, "lacks the directory"),
        (3, {"metadata": PLAIN | {"framework_config_path": "config.yml"}}, "lacks the file config.yml"),
        (3, {"metadata": NORMALISED}, "lacks the file normalization"),
        (2, {"metadata": NORMALISED}, "in version 3"),
        (3, {"metadata": {}}, "rl_zoo_normalization is null"),
        (3, {"metadata": {"rl_zoo_normalization": {"kind": "vecnormalize", "path": "../a"}}}, "must be"),
    ],
)
def test_a_manifest_that_cannot_be_followed_is_refused(version, fields, reason):
    package(version, **fields)
    assert_refused(reason)


def test_reading_one_imports_no_framework():
    package()
    code = (
        "import pathlib, sys; from srb.checkpoints.locate import locate; locate(pathlib.Path('artifact')); "
        "print(*{'torch', 'jax', 'stable_baselines3', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
