"""SRB's model artifacts, versions 1 to 3: a folder with a manifest, a checkpoint and what that needs."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from srb.checkpoints.family import Checkpoint
from srb.settings.errors import UserError
from srb.settings.files import read_json, sha256_of
from srb.settings.model import parse

MANIFEST = "model_manifest.json"
MEMBERS = "meta/artifact_members.json"
PUBLICATION = ".srb-directory-publication.json"
_STATISTICS = "normalization/vecnormalize.pkl"
_CONFIGS = ("config.yaml", "config.yml", ".hydra/config.yaml", "checkpoints/config.yaml", "meta/config.yaml")
_AGAIN = "Copy the whole folder again, or package the run again with SRB."


class _Part(BaseModel):
    """The keys that we use, among others."""

    model_config = ConfigDict(strict=True, defer_build=True)


class _Identity(_Part):
    task: str
    algo: str


class _Metadata(_Part):
    framework_config_path: str | None = None
    rl_zoo_normalization: dict[str, str] | None = None


class _Manifest(_Part):
    schema_version: Literal[1, 2, 3] | None = None
    identity: _Identity
    checkpoint_path: str
    checkpoint_kind: Literal["file", "directory"] = "file"
    metadata: _Metadata | None = None


def read_srb_artifact(path: Path) -> Checkpoint | None:
    """None if `path` is not one of SRB's artifacts, its manifest or its checkpoint."""
    if not (file := _find_manifest(path)):
        return None
    root = file.parents[1] if file.parent.name == "meta" else file.parent
    tree, document = _tree(root), read_json(file)
    manifest = parse(_Manifest, document, str(file))
    if document.get("artifact_hash") is not None:
        _require_own_hash(file, document, "artifact_hash")
    if manifest.schema_version == 3 or PUBLICATION in tree:
        _check_contents(root, tree, with_member_list=manifest.schema_version == 3)
    metadata = manifest.metadata or _Metadata()
    config = metadata.framework_config_path or next((name for name in _CONFIGS if name in tree), None)
    return Checkpoint(
        _member(root, manifest.checkpoint_path, manifest.checkpoint_kind),
        manifest.identity.algo.lower(),
        config=_member(root, config) if config else None,
        statistics=_statistics(root, manifest, metadata.rl_zoo_normalization),
        task=manifest.identity.task.removeprefix("srb_"),  # What SRB makes of the id srb/TASK.
        artifact=root,
    )


def _find_manifest(path: Path) -> Path | None:
    own = [path] if path.name == MANIFEST else [path / "meta" / MANIFEST, path / MANIFEST]
    if found := next(filter(Path.is_file, own), None):
        return found
    for root in path.parents[:2]:
        if (file := root / "meta" / MANIFEST).is_file():
            named = parse(_Manifest, read_json(file), str(file)).checkpoint_path
            if (root / named).is_relative_to(path):
                return file
    return None


def _tree(root: Path) -> dict[str, Path]:
    tree = {path.relative_to(root).as_posix(): path for path in root.rglob("*")}
    for path in tree.values():
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            raise UserError(
                f"{path} is a symlink or a special file, which an SRB artifact cannot have. "
                f"Put the file itself there, or use a copy from `cp -rL {root} NEW`."
            )
    return tree


def _member(root: Path, name: str, kind: str = "file") -> Path:
    relative = Path(name)
    if relative.is_absolute() or ".." in relative.parts or not relative.parts:
        raise UserError(f"The manifest of {root} names '{name}', which is not inside the artifact. {_AGAIN}")
    path = root / relative
    if not (path.is_dir() if kind == "directory" else path.is_file()):
        raise UserError(f"The SRB artifact {root} lacks the {kind} {name}. {_AGAIN}")
    return path


def _statistics(
    root: Path, manifest: _Manifest, declared: Mapping[str, str] | None
) -> Path | Literal["none"] | None:
    if declared is None and not manifest.identity.algo.lower().startswith(("sb3_", "sbx_")):
        return None
    if declared == {"kind": "none"}:
        return "none"
    if declared == {"kind": "vecnormalize", "path": _STATISTICS} and manifest.schema_version == 3:
        return _member(root, _STATISTICS)
    raise UserError(
        f"{root} does not say how its observations were normalised: metadata.rl_zoo_normalization is "
        f"{json.dumps(declared)}, and must be of the kind 'none' or, in version 3, 'vecnormalize' with "
        f"{_STATISTICS}. Give --model the run folder instead, or package the run again with SRB."
    )


def _require_own_hash(file: Path, document: Any, key: str) -> None:
    """The document's `key` is the hash of the rest of it."""
    rest = dict(document) if isinstance(document, dict) else {}
    stated = rest.pop(key, None)
    if stated != hashlib.sha256(json.dumps(rest, sort_keys=True, separators=(",", ":")).encode()).hexdigest():
        raise UserError(f"{file} has changed since SRB wrote it: its {key} is wrong. {_AGAIN}")


def _check_contents(root: Path, tree: Mapping[str, Path], *, with_member_list: bool) -> None:
    """Each list covers all but itself and the publication record."""
    actual = {name: sha256_of(path) if path.is_file() else None for name, path in tree.items()}
    lists = {MEMBERS: "paths"} if with_member_list else {}
    for name, paths_key in (lists | {PUBLICATION: "directories"}).items():
        listed = _listed(_member(root, name), paths_key)
        present = {path: digest for path, digest in actual.items() if path not in (name, PUBLICATION)}
        differences = {
            "missing": listed.keys() - present.keys(),
            "added": present.keys() - listed.keys(),
            "changed": {path for path in listed.keys() & present.keys() if listed[path] != present[path]},
        }
        if found := [f"{how}: {', '.join(sorted(paths))}" for how, paths in differences.items() if paths]:
            raise UserError(f"{root} is not as its {name} lists it; {'; '.join(found):.400}. {_AGAIN}")


def _listed(file: Path, paths_key: str) -> dict[str, str | None]:
    """The hash of each file, and None for each directory."""
    document = read_json(file)
    _require_own_hash(file, document, "identity_sha256")
    try:
        hashes = {name: member["sha256"] for name, member in document["members"].items()}
        return dict.fromkeys(map(str, document[paths_key])) | hashes
    except (KeyError, TypeError, AttributeError):
        raise UserError(f"{file} is not a list of members as SRB 0.1.0 writes one. {_AGAIN}") from None
