"""The verdict on a run: a function of its spec and its log."""

from dataclasses import asdict
from typing import Any

from srb.recording.tally import Tally
from srb.settings.errors import Verdict
from srb.validation import criteria
from srb.validation.spec import Spec, read_baseline

Summary = dict[str, Any]


def summarise(spec: Spec, tally: Tally) -> Summary:
    header = tally.header
    # The log keeps the baseline that the run used, so a rebuild reads a file only if that changed.
    same_source = spec.sim_baseline.metrics_json == header["baseline_source"]
    baseline = header["sim_metrics"] if same_source else read_baseline(spec)
    a = criteria.thresholds(spec, tally, baseline if spec.sim_baseline.metrics_json else None)
    b = criteria.crashes(spec, tally)
    c = criteria.Criterion("skipped", "runs are not compared with earlier ones", optional=True)
    hardware = not tally.not_hardware
    code = (
        Verdict.CRASHES if b.status == "fail" else Verdict.THRESHOLDS if a.status == "fail" else Verdict.PASS
    )
    if not hardware and not header["rehearsal"]:
        code = Verdict.INVALID
    metrics = tally.metrics() | {"crash_count": criteria.crash_count(tally)}
    compared = [name for name in spec.metrics_to_track if baseline and baseline.get(name) and name in metrics]
    return {
        "schema_version": 1,
        "pass_overall": hardware and code == Verdict.PASS,
        "hardware_evidence": hardware,
        "not_hardware_because": tally.not_hardware,
        "rehearsal": header["rehearsal"],
        "exit_code": int(code),
        "task": header["task"],
        "algo": header["algo"],
        "checkpoint": header["checkpoint"],
        "criterion_a": asdict(a),
        "criterion_b": asdict(b),
        "criterion_c": asdict(c),
        "metrics": metrics,
        "sim_metrics": baseline,
        "sim_real_ratio": {name: metrics[name] / baseline[name] for name in compared} if baseline else None,
        "drift_z": None,
        "episodes": tally.episodes,
        "faults": tally.faults,
        "findings": header["findings"],
        "speed_scale": header["speed_scale"],
        "timing": tally.timing(),
        "notes": spec.notes,
        "session_identity": {"session_id": header["session_id"], "artifact_digest": header["policy_sha256"]},
    }


def badge(summary: Summary) -> dict[str, Any]:
    """In the format of a shields.io endpoint."""
    failed = [letter for letter in "abc" if summary[f"criterion_{letter}"]["status"] == "fail"]
    if not summary["hardware_evidence"]:
        message = "non-hardware evidence"
    else:
        message = f"fail (criterion {failed[0]})" if failed else "pass"
    colour = "green" if summary["pass_overall"] else "red"
    return {"schemaVersion": 1, "label": "real-eval", "message": message, "color": colour}


def headline(summary: Summary) -> str:
    code = summary["exit_code"]
    if summary["rehearsal"]:
        return f"REHEARSAL {'MET' if code == Verdict.PASS else 'MISSED'} THE CRITERIA (exit {code})"
    return f"{'PASS' if summary['pass_overall'] else 'FAIL'} (exit {code})"
