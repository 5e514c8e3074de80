"""Validation runs: made against a peer, or written straight to a log."""

import json
from itertools import count
from pathlib import Path

import rerun.chunk

from srb.contract.geometry import planar
from srb.tasks.waypoint import WaypointScorer, waypoint_contract
from srb.validation.spec import Spec, save_spec
from srb.workflows.options import RobotOptions
from srb.workflows.plan import SpecChoice
from srb.workflows.validate import validate
from tests.support.run import PATIENT

W = "waypoint_navigation"
ROOT = Path("logs/real_validation")
DERIVED = {
    "summary.json",
    "report.md",
    "report.html",
    "badge.json",
    "badge.svg",
    "rollout.rrd",
    "tensorboard",
}
_numbers = count(1)


def write_spec(**fields):
    spec = {"task": W, "checkpoint": W, "n_episodes": 1, "max_episode_seconds": 1.2} | fields
    Path("spec.yaml").write_text(json.dumps(spec))
    return "spec.yaml"


def run(*overrides, outlets=None, **fields):
    options = RobotOptions((*PATIENT, *overrides), transport="cyclone", yes=True)
    summary = validate(SpecChoice(write_spec(**fields)), options, outlets)
    return summary, Path(summary["session_dir"])


def badge(folder):
    found = json.loads((folder / "badge.json").read_text())
    return found["message"], found["color"]


def entities(path):
    return {chunk.entity_path for chunk in rerun.chunk.RrdReader(path).stream() if not chunk.is_static}


def history(root=ROOT):
    path = root / "_index.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def written_run(successes, errors=None, *, steps=5, header=(), events=(), **fields):
    """The folder of a run on hardware, with only its spec and its log. `events` go into its last episode."""
    number = next(_numbers)
    stamp = f"2020-01-01T{number // 3600:02}-{number // 60 % 60:02}-{number % 60:02}Z"
    given = {"task": W, "checkpoint": W, "algo": "ppo", "n_episodes": len(successes), "success_from": "task"}
    spec = Spec(**given | {"storage_root": str(ROOT.resolve())} | fields)
    records = [
        {
            "event": "run_start",
            "format_version": 1,
            "kind": "validation",
            "session_id": f"run-{number}",
            "started_at": stamp,
            "task": W,
            "contract": waypoint_contract(0.04).model_dump(mode="json"),
            "spec": spec.model_dump(mode="json"),
            "hardware": ["ros_cmd_vel", "ros_tf"],
            "domain": 7,
            "inputs": [{"name": "world→robot", "topic": "/tf", "rate_hz": 100.0}],
            "command_topics": ["/cmd_vel"],
            "metric_sources": WaypointScorer.METRICS,
            "success_rule": WaypointScorer.SUCCESS_RULE,
            **{key: [] for key in ("findings", "history")},
            **dict.fromkeys(("baseline", "code_sha")),
            "versions": {},
        }
        | dict(header)
    ]
    for ep, (success, error) in enumerate(zip(successes, errors or [0.1] * len(successes), strict=True)):
        poses = [{"robot": planar(1 + n / 100, 2, 0), "target": planar(2, 2, 0)} for n in range(steps + 1)]
        records.append({"event": "episode_start", "ep": ep, "poses": poses[0]})
        records += [
            {"ep": ep, "step": n, "sent_at": n * 0.04, "t": (n + 1) * 0.04, "rew": 1.0, "poses": poses[n + 1]}
            | {"act": [1.0, 0.0], "wanted": [0.4, 0.0], "sent": [0.25, 0.0]}
            for n in range(steps)
        ]
        records += [{"ep": ep, "t": 0.1} | event for event in events if ep == len(successes) - 1]
        result = {"success": success, "term_reason": "time_limit_truncation"}
        records.append({"event": "episode_end", "ep": ep, **result, "ep_metrics": {"tracking_error": error}})
    records.append({"event": "run_end", "ended_at": stamp})
    folder = (ROOT / W / f"{number:08}T000000").resolve()
    save_spec(spec, folder)
    (folder / "episodes.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder
