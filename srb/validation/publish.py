"""Writes the files that are derived from a run's spec and log."""

import logging
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from srb.recording.run_log import LOG_NAME
from srb.recording.tally import tally_run
from srb.settings.errors import UserError
from srb.settings.files import write_json, write_text
from srb.settings.shipped import render
from srb.validation.spec import SPEC_NAME, load_spec
from srb.validation.summary import Summary, badge, headline, summarise

log = logging.getLogger(__name__)

REPORT_NAME = "report.md"
ROLLOUT_NAME = "rollout.rrd"
BASELINE_NAME = "baseline.rrd"


def publish(folder: Path) -> Summary:
    """Returns the summary, plus `session_dir`."""
    tally = tally_run(folder)
    if "rehearsal" not in tally.header:
        raise UserError(f"{folder / LOG_NAME} is not from `validate` or `rehearse`, so it has no verdict.")
    spec = load_spec(folder / SPEC_NAME)
    summary = summarise(spec, tally)
    write_json(folder / "summary.json", summary)
    write_json(folder / "badge.json", badge(summary))
    filters = {"text": _as_text, "number": _number}
    write_text(folder / REPORT_NAME, render("report.md.j2", filters, headline=headline(summary), **summary))
    if spec.rerun.record_to_rrd:
        save_recording(folder, folder / ROLLOUT_NAME, "real")
    return summary | {"session_dir": str(folder)}


def save_recording(folder: Path, path: Path, side: str) -> None:
    if not find_spec("rerun"):
        log.warning("No %s: that needs the 'view' extra. `rebuild-summary` can make it elsewhere.", path.name)
        return
    from srb.recording.rerun_file import write_recording

    write_recording(folder, path, side)


def _as_text(value: Any) -> str:
    """So that Markdown shows it as typed, on one line. An underscore inside a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(value).split()))


def _number(value: float | None) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.4g}"
