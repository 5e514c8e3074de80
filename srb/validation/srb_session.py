"""Turns a session that SRB 0.1.0 wrote into a run folder of ours. SRB's own files are only read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import orjson

from srb.recording.run_log import FORMAT_VERSION, LOG_NAME, Record, read_records
from srb.settings.errors import UserError
from srb.settings.files import expanded, read_json, read_yaml, replacing, sha256_of
from srb.tasks.scorer import WALL_SECONDS
from srb.validation.baseline import read_baseline
from srb.validation.criteria import ABORTS, CRASHES
from srb.validation.history import HISTORY_NAME, RunList
from srb.validation.spec import SPEC_NAME, save_spec, saved_spec

CONVERTED = "rebuilt"
_POINTER, _MANIFEST, _STAGING = "current.json", ".srb-publication.json", ".staging"
_USUAL_PERIOD_S = 0.04


def _is_srb_session(folder: Path) -> bool:
    if any((folder / name).exists() for name in (_POINTER, _MANIFEST, _STAGING)):
        return True
    if not ((folder / SPEC_NAME).is_file() and (folder / LOG_NAME).is_file()):
        return False
    first, spec = next(read_records(folder / LOG_NAME), {}), read_yaml(folder / SPEC_NAME)
    return first.get("event") != "run_start" and isinstance(spec, dict) and "format_version" not in spec


def as_ours(folder: Path, target: Path | None = None) -> Path:
    """A run's folder as it is; or a new folder for a session, a generation or a flat copy of one."""
    if not _is_srb_session(folder := expanded(folder).resolve()):
        return folder
    session = folder.parents[1] if folder.parent.name == "generations" else folder
    session = folder.parent if folder.name == _STAGING else session
    target = target or session / CONVERTED
    try:
        source = _files_of(folder)
        header = _header(source, session)
        with replacing(target / LOG_NAME) as partial, partial.open("wb") as file:
            file.writelines(orjson.dumps(record) + b"\n" for record in _records(source, header))
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{folder} is not a session as SRB 0.1.0 writes one ({error!r}).") from None
    save_spec(saved_spec(source), target)
    return target


def _files_of(folder: Path) -> Path:
    if not (folder / _POINTER).exists():
        return folder / _STAGING if (folder / _STAGING).is_dir() else folder
    pointer = read_json(folder / _POINTER)
    generation = folder / "generations" / Path(pointer["generation_id"]).name
    _require_hash(generation / _MANIFEST, pointer["manifest_sha256"])
    return generation


def _require_hash(path: Path, published: str) -> None:
    if sha256_of(path) != published:
        raise UserError(f"{path} has changed since SRB published it. Restore it from a copy.")


def _header(source: Path, session: Path) -> Record:
    spec, spec_changes = saved_spec(source), {}
    for name, member in (
        read_json(source / _MANIFEST)["members"].items() if (source / _MANIFEST).exists() else ()
    ):
        if name == SPEC_NAME and (now := sha256_of(source / name)) != member["sha256"]:
            spec_changes = {"its SHA-256": {"was": member["sha256"], "now": now}}
        elif name in (LOG_NAME, "summary.json"):
            _require_hash(source / name, member["sha256"])
    summary: dict[str, Any] = read_json(source / "summary.json") if (source / "summary.json").exists() else {}
    identity = summary.get("session_identity") or {}
    dry = bool(summary) and all(summary[f"criterion_{letter}"]["status"] == "skipped" for letter in "abc")
    not_hardware = [f"the {name} adapter" for name in spec.hardware if "dummy" in name.lower()]
    if not summary.get("hardware_evidence", spec.hardware):
        not_hardware.append("a setup that SRB's files do not show to be hardware")
    session_id = identity.get("session_id") or str(uuid5(NAMESPACE_URL, session.name))
    stamp = session.name.rpartition("_")[2] if session.name.endswith("Z") else ""
    history = RunList.read(session.parent.parent / HISTORY_NAME).earlier(
        spec.task, spec.algo, session_id, stamp
    )
    verdict = {
        key: value for key, value in summary.items() if key.startswith(("pass_", "exit_", "criterion_"))
    }
    return {
        "event": "run_start",
        "format_version": FORMAT_VERSION,
        "kind": "dry_run" if dry else "validation",
        "imported": {"folder": str(source), "verdict": verdict or None, "spec_changes": spec_changes},
        "session_id": session_id,
        "started_at": stamp,
        "task": spec.task,
        "spec": spec.model_dump(mode="json"),
        "baseline": None if dry else (not spec_changes and summary.get("sim_metrics")) or read_baseline(spec),
        "history": history[-spec.drift_window :],
        "not_hardware": not_hardware,
        "code_sha": identity.get("code_sha"),
        "policy_sha256": identity.get("artifact_digest"),
        "versions": {"srb": "0.1.0"},
    }


def _mean_period_s(source: Path) -> float:
    """SRB's steps have no times, and its episodes only a length."""
    seconds = timed_steps = steps = 0
    for record in read_records(source / LOG_NAME):
        steps += "event" not in record
        if record.get("event") == "episode_end":
            if length_s := record["ep_metrics"].get(WALL_SECONDS):
                seconds, timed_steps = seconds + length_s, timed_steps + steps
            steps = 0
    return seconds / timed_steps if timed_steps else _USUAL_PERIOD_S


def _records(source: Path, header: Record) -> Iterator[Record]:
    period_s, episode, t, message = _mean_period_s(source), None, 0.0, ""
    yield header
    for record in read_records(source / LOG_NAME):
        event = record.get("event")
        if event in (None, "episode_end") and record["ep"] != episode:
            episode, t = record["ep"], 0.0
            yield {"event": "episode_start", "ep": episode}
        if event is None:
            t = (record["step"] + 1) * period_s
            yield {key: record[key] for key in ("ep", "step", "act", "rew")} | {"t": t}
        elif event == "episode_end":
            if (reason := record["term_reason"]) in (*CRASHES, *ABORTS):
                yield {
                    "event": "fault",
                    "ep": episode,
                    "t": t,
                    "reason": reason,
                    "message": message or reason,
                }
            record["ep_metrics"].pop("success", None)
            yield record
            message = ""
        elif event in (*CRASHES, *ABORTS):
            message = str(record["payload"].get("message", ""))
    if source.name != _STAGING:
        yield {"event": "run_end", "ended_at": header["started_at"]}
