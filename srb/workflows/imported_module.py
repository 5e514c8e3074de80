"""An imported policy's module, which `import` and `gen` both make from the record."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from srb.importing.artifact import misfits
from srb.importing.files import Files
from srb.importing.finding import read_draft
from srb.importing.record import Record, read_record
from srb.importing.settle import Settled
from srb.runtime.modules import CONSTANTS, IMPORTED_FROM, MODULE_FORMAT
from srb.settings.files import sha256_of
from srb.settings.overrides import latest_words

EPISODE_LENGTH_S = 20.0


def artifact_path(task: str) -> Path:
    return Path("models", task)


def imported_constants(record: Record, settled: Settled) -> dict[str, Any]:
    return {
        "MODULE_FORMAT": MODULE_FORMAT,
        "ENV_ID": None,
        IMPORTED_FROM: record.format,
        "OVERRIDES": (),
        "HARDWARE": record.hardware,
        "SIM_ROBOT": settled.draft.robot,
        "GAPS": settled.gaps.lines,
        "EPISODE_LENGTH_S": EPISODE_LENGTH_S,
        **{name: settled.stated[field] for field, name in CONSTANTS.items() if field in settled.stated},
    }


def in_project(files: Files) -> dict[str, str]:
    """Empty unless the description itself is in the project."""
    root, paths = Path.cwd().resolve(), {path.resolve(): digest for path, digest in files.hashes.items()}
    if not files.main.resolve().is_relative_to(root):
        return {}
    return {path.relative_to(root).as_posix(): paths[path] for path in paths if path.is_relative_to(root)}


@dataclass(frozen=True)
class Regenerated:
    record: Record
    settled: Settled
    has_changed: bool
    """Whether the record now says something else than its file does."""
    stale_artifact: list[str]


def regenerate(task: str, overrides: Sequence[str], hardware: Sequence[str]) -> Regenerated:
    """A source that is not in this checkout counts as unchanged."""
    before = read_record(task)
    changes: dict[str, Any] = {"overrides": latest_words([*before.overrides, *overrides])}
    changes["hardware"] = tuple(dict.fromkeys(hardware)) or before.hardware
    sources = {Path(name): digest for name, digest in before.sources.items()}
    main = next(iter(sources), None)
    is_edited = any(path.is_file() and sha256_of(path) != digest for path, digest in sources.items())
    if main and main.is_file() and is_edited:
        files = Files(main, known_metadata=before.network.metadata if before.network else {})
        title, said = read_draft(files)
        if (said, files.asks) != (before.said, before.asks):
            changes |= {"format": title, "said": said, "asks": files.asks, "sources": in_project(files)}
    record = before.model_copy(update=changes)
    settled = record.settle(task)
    stale = misfits(artifact_path(task), settled.contract) if settled.contract else []
    return Regenerated(record, settled, record != before, stale)
