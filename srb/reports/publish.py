"""Writes the files that are derived from a run's spec and log. The verdict comes first, the extras last."""

from collections import deque
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

from srb.recording.run_log import Record, read_log
from srb.recording.tally import Tally
from srb.recording.tracks import episode_tracks, in_blocks
from srb.reports import wording
from srb.reports.badge import badge, badge_svg
from srb.reports.extras import BASELINE_NAME, GHOST_NAME, ROLLOUT_NAME, optional, save_recording
from srb.reports.index_page import interval_metrics, write_index
from srb.reports.run_charts import run_charts
from srb.reports.sketch import Sketch
from srb.settings.files import dump_yaml, locked, replacing, write_json, write_text
from srb.settings.shipped import render
from srb.validation.baseline import located, read_baseline
from srb.validation.history import HISTORY_NAME, OTHERS_NAME, RunList
from srb.validation.spec import SPEC_NAME, Spec, save_spec, saved_spec
from srb.validation.summary import Summary, episode_scalars, summarise

REPORT_NAME = "report.html"


def publish(folder: Path, tally: Tally, ghost: Tally | None) -> Summary:
    """Returns the summary, plus `session_dir`. `ghost` is that of `kept_ghost`."""
    with locked(folder):
        if not ((folder / SPEC_NAME).exists() and (folder / SPEC_NAME).stat().st_size):
            save_spec(Spec.model_validate(tally.header["spec"]), folder)
        spec = saved_spec(folder)
        summary = _write_verdict(folder, spec, tally, ghost)
        sketch = Sketch(tally)
        items = sketch.watching(in_blocks(read_log(folder)))
        if spec.rerun.record_to_rrd and tally.attempts:
            save_recording(folder / ROLLOUT_NAME, "real", tally.header, items)
        deque(items, maxlen=0)
        simulated = list(in_blocks(read_log(folder / GHOST_NAME))) if ghost else []  # A ghost is short.
        charts = run_charts(summary, tally, sketch, episode_tracks(simulated))
        page = _render("report.html.j2", summary, has_ghost=bool(ghost), charts=charts, rests=tally.rests)
        write_text(folder / REPORT_NAME, page)
        if spec.rerun.record_to_rrd and ghost:
            save_recording(folder / BASELINE_NAME, "sim", ghost.header, simulated)
        if tally.header.get("tensorboard") and tally.episodes:
            with optional("tensorboard/ was not written"):
                write_tensorboard(folder / "tensorboard", summary)
    return summary | {"session_dir": str(folder)}


def _write_verdict(folder: Path, spec: Spec, tally: Tally, ghost: Tally | None) -> Summary:
    header, root = tally.header, _root_of(folder, tally.header)
    baseline = header["baseline"]  # So that a rebuild needs the source only if that changed.
    if spec.sim_baseline.model_dump() != header["spec"]["sim_baseline"] and header["kind"] != "dry_run":
        baseline = read_baseline(spec.model_copy(update={"sim_baseline": located(spec.sim_baseline, folder)}))
    comparable = (
        ghost and ghost.header["whole"] and not tally.faults and len(ghost.episodes) == len(tally.episodes)
    )
    when = tally.ended_at or header["started_at"]
    with locked(root) if root else nullcontext():
        history = RunList.read(root / HISTORY_NAME) if root and (root / HISTORY_NAME).exists() else None
        identity = (header["task"], header["spec"]["algo"], header["session_id"], when)
        earlier = history.earlier(*identity) if history else header["history"]
        summary = summarise(spec, tally, baseline, earlier, ghost.metrics() if ghost and comparable else None)
        write_json(folder / "summary.json", summary)
        write_json(folder / "badge.json", badge(summary))
        write_text(folder / "badge.svg", badge_svg(badge(summary)))
        write_text(folder / "report.md", _render("report.md.j2", summary))
        if root:
            _list_run(root, folder, summary, when, history or RunList(root / HISTORY_NAME, []))
    return summary


def write_tensorboard(folder: Path, summary: Summary) -> None:
    from srb.recording.tensorboard import ScalarFile

    with replacing(folder / "events.out.tfevents.0.srb") as partial, closing(ScalarFile(partial)) as file:
        for step, scalars in enumerate(episode_scalars(summary)):
            file.write(step, scalars)


def _root_of(folder: Path, header: Record) -> Path | None:
    """None for a run that was taken out of its storage root."""
    root = folder.parent.parent
    known = str(root) == header["spec"]["storage_root"] or any(
        (root / name).exists() for name in (HISTORY_NAME, OTHERS_NAME)
    )
    return root if known and folder.parent.name == header["task"] else None


def _list_run(root: Path, folder: Path, summary: Summary, when: str, history: RunList) -> None:
    others, identity = RunList.read(root / OTHERS_NAME), summary["session_identity"]
    row = {
        "git_sha": identity["code_sha"],
        "timestamp": when,
        "algo": summary["algo"],
        "session_dir": str(folder),
        "metrics": summary["metrics"] | interval_metrics(summary["intervals"]),
        "exit_code": (summary["earlier_verdict"] or summary)["exit_code"],
        **{
            key: value for key, value in identity.items() if key not in ("contract_digest", "recovery_digest")
        },
    }
    if summary["hardware_evidence"] and summary["complete"]:
        history.enter(row)
    elif summary["kind"] == "validation":
        others.enter(row | {"what": "incomplete" if summary["hardware_evidence"] else "not hardware"})
    else:
        others.enter(row | {"what": summary["kind"].replace("_", " ")})
    write_index(root, history.rows, others.rows)


def _render(template: str, summary: Summary, **more: Any) -> str:
    filters = {
        "text": wording.as_markdown,
        "moment": wording.moment,
        "count": wording.count,
        "fall": wording.fall_in_words,
        "yaml": dump_yaml,
    }
    columns = list(dict.fromkeys(name for episode in summary["episodes"] for name in episode["ep_metrics"]))
    words = {
        "headline": wording.headline(summary),
        "reason": wording.reason(summary),
        "caveats": wording.caveats(summary),
        "criteria": {title: summary[key] for key, title in wording.CRITERIA.items()},
        "metric_rows": wording.metric_rows(summary),
        "command": wording.command(summary),
        "columns": columns,
        "figure": wording.figure,
    }
    return render(template, filters, **summary, **words, **more)
