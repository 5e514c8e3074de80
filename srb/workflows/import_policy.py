"""`srb real_agent import`."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from srb.checkpoints.family import Network
from srb.generate.declaration import declaration_text
from srb.generate.module import read_generated, render_module
from srb.importing.agreement import disagreements
from srb.importing.artifact import holds, write_artifact
from srb.importing.files import Files
from srb.importing.finding import find_files, read_draft
from srb.importing.formats import mjlab
from srb.importing.network import ForeignOnnx, load_network, onnx_metadata
from srb.importing.record import NetworkFacts, Record, is_imported, read_record, record_path
from srb.importing.settle import Settled
from srb.policies.artifact import MANIFEST
from srb.recording.folders import versions
from srb.runtime.modules import FOLDER, IMPORTED_FROM, declaration_path, read_constants, task_name
from srb.settings.errors import Exit, UserError
from srb.settings.files import dump_yaml, expanded, read_yaml, sha256_of, write_text
from srb.settings.overrides import latest_words
from srb.sim.registry import SHIPPED_ENVS
from srb.tasks import legged, velocity
from srb.workflows.imported_module import artifact_path, imported_constants, in_project

SPEED_M_S = 0.5


@dataclass(frozen=True)
class _Output:
    path: Path
    state: str
    """wrote, replaced, unchanged or kept."""
    write: Callable[[], None]
    needs_force: bool = False


def import_policy(
    path: Path,
    name: str,
    robot: str | None = None,
    overrides: Sequence[str] = (),
    *,
    policy: Path | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Writes the module, its record, the spec and, once there are no gaps, the artifact."""
    _require_free(name)
    files = find_files(expanded(path), policy and expanded(policy))
    title, said = read_draft(files)
    weights = files.network(said.get("policy"))
    network = load_network(weights) if weights else None
    module = Path(FOLDER, f"{name}.py")
    earlier = _unfinished(name, module)
    carries_on = earlier is not None and earlier.format == title
    if earlier and earlier.said == said:
        robot, overrides = robot or earlier.robot, [*earlier.overrides, *overrides]
    record = Record(
        format=title,
        sources=in_project(files),
        robot=robot and robot.lower(),
        overrides=latest_words(overrides),
        network=_facts(weights, network) if weights and network else None,
        asks=files.asks,
        said=said,
    )
    settled, notes = record.settle(name), files.notes
    if facts := record.network:
        notes += disagreements(facts.name, facts.metadata, settled, record.answers(name))
    outputs = [
        _text_file(module, render_module(imported_constants(record, settled)), carries_on),
        _text_file(record_path(name), record.text, is_imported(name)),
        _spec_file(name, settled, carries_on),
    ]
    if weights and network and settled.contract:
        outputs.insert(0, _artifact(name, weights, network, record, settled, files))
    _write(outputs, [*files.hashes, *filter(None, [weights])], force)
    return {
        "exit_code": int(Exit.OK),
        "name": name,
        "format": title,
        "sources": [str(_shortened(source)) for source in files.hashes],
        "network": weights and str(_shortened(weights)),
        "robot": settled.draft.robot,
        "overrides": list(record.overrides),
        "terms": list(settled.draft.observations or ()),
        "contract": settled.stated,
        "joints": _permutation(settled),
        "unmeasurable": settled.unmeasurable,
        "gaps": settled.gaps.lines,
        "form": declaration_text(settled.gaps.form),
        "declaration": str(declaration_path(name)),
        "notes": notes,
        "files": {str(output.path): output.state for output in outputs},
        "spec": str(_spec_path(name)),
    }


def _shortened(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _require_free(name: str) -> None:
    if task_name(name) != name or not re.match(r"[A-Za-z0-9]", name):
        raise UserError(f"--name '{name}' cannot name a file. Use letters, digits and _, such as walk.")
    if name in (*SHIPPED_ENVS, velocity.NAME, "ALL"):
        raise UserError(f"--name {name} is taken by srb-real itself. Give another.")


def _unfinished(name: str, module: Path) -> Record | None:
    """The record of an earlier import that ended with gaps."""
    with suppress(UserError):
        stated = read_constants(module)
        if is_imported(name) and stated.get("GAPS") and IMPORTED_FROM in stated:
            return read_record(name)
    return None


def _facts(path: Path, network: Network) -> NetworkFacts:
    metadata = onnx_metadata(path) if isinstance(network, ForeignOnnx) else {}
    kept = mjlab.Metadata.model_fields if mjlab.recognises(metadata) else ()
    return NetworkFacts(
        name=path.name,
        inputs={name: shape[0] for name, shape in network.inputs.items()} if network.inputs else None,
        actions=network.action_size,
        metadata={key: metadata[key] for key in kept if key in metadata},
    )


def _permutation(settled: Settled) -> list[dict[str, Any]]:
    """In the order of the actions."""
    driven = [joint for term in settled.stated["actions"] or () for joint in term["channels"]]
    motors = {joint: motor for motor, joint in enumerate(settled.robot.joints if settled.robot else ())}
    return [{"name": joint, "motor": motors.get(joint)} for joint in driven]


def _text_file(path: Path, text: str, is_ours: bool) -> _Output:
    state = "wrote" if not path.exists() else "unchanged" if read_generated(path) == text else "replaced"
    return _Output(path, state, partial(write_text, path, text), state == "replaced" and not is_ours)


def _spec_path(name: str) -> Path:
    return Path("specs", f"{name}.yaml")


def _spec_file(name: str, settled: Settled, carries_on: bool) -> _Output:
    """One that the user has made their own is kept."""
    path, leaves = _spec_path(name), settled.stated["observations"]
    speed: float | None = None
    if not leaves or any(leaf["name"] == legged.COMMAND for leaf in leaves):
        low, high = (settled.draft.command_ranges or [(SPEED_M_S, SPEED_M_S)])[0]
        speed = min(max(SPEED_M_S, low), high)
    text = _spec_text(name, speed)
    is_ours = carries_on and path.is_file() and read_generated(path) == _spec_text(name, SPEED_M_S)
    output = _text_file(path, text, is_ours)
    with suppress(UserError):
        if output.needs_force and isinstance(spec := read_yaml(path), dict) and spec.get("task") == name:
            return _Output(path, "kept", output.write)
    return output


def _spec_text(name: str, speed_m_s: float | None) -> str:
    command = "" if speed_m_s is None else f"velocity: [{speed_m_s:g}, 0, 0] # Forward, leftward, turn.\n"
    return (
        dump_yaml({"task": name, "checkpoint": artifact_path(name).as_posix()})
        + f"n_episodes: 4\nmax_episode_seconds: 6\n{command}thresholds:\n  success_rate_min: 1.0\n"
    )


def _artifact(
    name: str, weights: Path, network: Network, record: Record, settled: Settled, files: Files
) -> _Output:
    folder, contract, digest = artifact_path(name), settled.contract, sha256_of(weights)
    assert contract
    is_taken = folder.is_file() or (folder.is_dir() and any(folder.iterdir()))
    if is_taken and not (folder / MANIFEST).is_file():
        raise UserError(f"{folder} exists, and is not an artifact. Move it away, or give another --name.")
    provenance = {
        "framework": record.format,
        "checkpoint": weights.name,
        "checkpoint_sha256": digest,
        "descriptions": {path.name: its_digest for path, its_digest in files.hashes.items()},
        "overrides": list(record.overrides),
        "versions": versions(*(() if isinstance(network, ForeignOnnx) else ("torch", "onnx"))),
    }
    state = (
        "wrote" if not is_taken else "unchanged" if holds(folder, network, contract, digest) else "replaced"
    )
    write = partial(write_artifact, folder, network, name, contract, provenance)
    return _Output(folder, state, write, state == "replaced")


def _write(outputs: Sequence[_Output], sources: Sequence[Path], force: bool) -> None:
    changed = [output for output in outputs if output.state in ("wrote", "replaced")]
    for output in changed:
        if any(source.resolve().is_relative_to(output.path.resolve()) for source in sources):
            raise UserError(
                f"Writing {output.path} would destroy what is being imported. Give another --name."
            )
    if taken := [str(output.path) for output in changed if output.needs_force and not force]:
        raise UserError(
            f"This import would change {', '.join(taken)}, so nothing was written. "
            "Give another --name, or --force to replace them."
        )
    for output in changed:
        output.write()
