"""The verdict on a run: a function of its spec, its log and the runs before it."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import orjson

from srb.recording.tally import Tally
from srb.settings.errors import Verdict
from srb.validation import criteria
from srb.validation.criteria import Criterion
from srb.validation.drift import Metrics, drift
from srb.validation.grounds import hardware_grounds, sources_of_truth
from srb.validation.spec import Spec, changes
from srb.validation.statistics import CONFIDENCE

Summary = dict[str, Any]


def summarise(
    spec: Spec,
    tally: Tally,
    baseline: Metrics | None,
    history: Sequence[Metrics],
    ghost: Metrics | None = None,
) -> Summary:
    """`spec` and `baseline` may differ from those that the run had, which its log keeps.

    `ghost` has the simulator's metrics on the run's own starts, which are shown and never judged by.
    """
    header = tally.header
    original = Spec.model_validate(header["spec"])
    changed, measured = changes(original, spec), criteria.estimates(tally)
    if drift(original, measured, header["history"]).status == "fail":
        history = header["history"]  # Deleting earlier runs does not undo a drift.
    # Asking for fewer episodes afterwards does not complete a run.
    judged_by = spec.model_copy(update={"n_episodes": max(spec.n_episodes, original.n_episodes)})
    earlier = _verdict(original, tally, header["baseline"], history) if changed else None
    verdict = _verdict(judged_by, tally, baseline, history)
    imported = header.get("imported", {})
    baseline = baseline or (ghost if header["kind"] == "rehearsal" else None)
    compared = [
        name for name in spec.metrics_to_track if baseline and baseline.get(name) and name in measured
    ]
    return {
        "schema_version": 1,
        **verdict,
        "hardware_evidence": not tally.not_hardware,
        "hardware_claim_rests_on": hardware_grounds(tally),
        "not_hardware_because": tally.not_hardware,
        "kind": header["kind"],
        "complete": not criteria.shortfalls(tally, original.n_episodes),
        "task": header["task"],
        "algo": original.algo,
        "checkpoint": original.checkpoint,
        "metrics": _metrics(tally),
        "confidence": CONFIDENCE,
        "intervals": {name: estimate.interval for name, estimate in measured.items()},
        "sources_of_truth": sources_of_truth(tally, spec.metrics_to_track),
        "sim_metrics": baseline,
        "sim_real_ratio": {name: measured[name].value / baseline[name] for name in compared}
        if baseline
        else None,
        "same_starts_in_simulation": ghost,
        "drift_z": {name: one["z"] for name, one in verdict["criterion_c"]["breakdown"].items()} or None,
        "spec_changed_afterwards": imported.get("spec_changes", {}) | changed,
        "earlier_verdict": earlier or imported.get("verdict"),
        "imported_from": imported.get("folder"),
        "episodes": tally.episodes,
        "faults": tally.faults,
        "falls": tally.falls,
        "resumptions": tally.resumptions,
        "findings": header.get("findings", []),
        "twin_overrides": header.get("twin_overrides", {}),
        "speed_scale": header.get("speed_scale", 1.0),
        "steps_cut_down": tally.limited_steps,
        "timing": tally.timing(),
        "notes": spec.notes,
        "started_at": header["started_at"],
        "ended_at": tally.ended_at,
        "spec": spec.model_dump(mode="json"),
        "versions": header["versions"],
        "session_identity": {
            "session_id": header["session_id"],
            "task": header["task"],
            "algorithm": original.algo,
            "code_sha": header["code_sha"],
            "config_digest": digest(header["spec"]),
            "artifact_digest": header.get("policy_sha256"),
            **({"recovery_digest": header["recovery"]["policy_sha256"]} if "recovery" in header else {}),
            "contract_digest": digest(header["contract"]) if "contract" in header else None,
        },
    }


def digest(data: Any) -> str:
    return hashlib.sha256(orjson.dumps(data, option=orjson.OPT_SORT_KEYS)).hexdigest()


def _verdict(
    spec: Spec, tally: Tally, baseline: Metrics | None, history: Sequence[Metrics]
) -> dict[str, Any]:
    kind = tally.header["kind"]
    if kind == "dry_run":
        a = b = c = Criterion("skipped", "a dry run has no episodes")
    else:
        a, b = criteria.thresholds(spec, tally, baseline), criteria.crashes(spec, tally)
        if tally.not_hardware or criteria.shortfalls(tally, spec.n_episodes):
            c = Criterion(
                "skipped", "only complete runs on hardware are held against earlier ones", optional=True
            )
        else:
            c = drift(spec, criteria.estimates(tally), history)
    reasons = (
        (Verdict.INVALID, tally.not_hardware and kind != "rehearsal"),
        (Verdict.CRASHES, b.status == "fail"),
        (Verdict.THRESHOLDS, a.status == "fail"),
        (Verdict.DRIFT, c.status == "fail"),
    )
    code = next((code for code, applies in reasons if applies), Verdict.PASS)
    return {
        "pass_overall": code == Verdict.PASS and not tally.not_hardware,
        "exit_code": int(code),
        **{f"criterion_{letter}": asdict(one) for letter, one in zip("abc", (a, b, c), strict=True)},
    }


def _metrics(tally: Tally) -> dict[str, float]:
    metrics = tally.metrics() | {"crash_count": criteria.crash_count(tally)}
    if tally.header["kind"] == "dry_run":
        return metrics
    aborts = Counter(fault["reason"] for fault in tally.faults if fault["reason"] in criteria.ABORTS)
    ends = Counter(episode["term_reason"] for episode in tally.episodes)
    return metrics | {
        "session_abort_count": aborts.total() - aborts["external_abort"],
        **{f"{reason}_count": aborts[reason] for reason in criteria.ABORTS},
        **{f"{reason}_count": ends[reason] for reason in ("time_limit_truncation", "task_terminated")},
    }


def episode_scalars(summary: Summary) -> Iterator[dict[str, float]]:
    """Under the names that SRB gives them in TensorBoard."""
    for episode in summary["episodes"]:
        values = {"success": episode["success"], **episode["ep_metrics"]}
        yield {f"episode/{name}": float(value) for name, value in values.items() if value is not None}
