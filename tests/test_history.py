"""A storage root: its history, and the drift that is judged by it."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from srb.workflows.verdict import rebuild_summary
from tests.support.run import srb
from tests.support.runs import ROOT, badge, history, run, written_run

TRACKED = {"metrics_to_track": ["success_rate", "tracking_error"], "rerun": {"record_to_rrd": False}}


def scored(successes, **fields):
    folder = written_run([True] * successes + [False] * (10 - successes), **TRACKED | fields)
    return rebuild_summary(folder), folder


def test_a_fall_in_success_is_drift_and_later_runs_change_no_earlier_verdict():
    earlier = [scored(9) for _ in range(5)]
    assert [summary["criterion_c"]["status"] for summary, _ in earlier] == ["skipped"] * 2 + ["pass"] * 3
    summary, folder = scored(3, thresholds={"success_rate_min": 0.2})
    assert (summary["exit_code"], badge(folder)) == (3, ("fail (criterion c)", "red"))
    assert summary["drift_z"]["success_rate"] < -3
    assert srb("real_agent", "rebuild-summary", folder).returncode == 3
    assert all(rebuild_summary(folder) == summary for summary, folder in earlier)
    assert [row["exit_code"] for row in history()] == [0] * 5 + [3]
    assert scored(3)[0]["exit_code"] == 1  # Thresholds rank above drift.


def test_only_complete_hardware_runs_of_the_same_algo_count():
    for _ in range(2):
        scored(9, algo="other")
        scored(9, header={"kind": "rehearsal", "not_hardware": ["the twin"]})
        scored(9, n_episodes=11)
    assert scored(9)[0]["criterion_c"]["status"] == "skipped"
    assert [row["algo"] for row in history()] == ["other", "other", "ppo"]


def test_a_run_takes_its_history_with_it(on_target):
    for _ in range(5):
        scored(0, algo="sb3_ppo")
    summary, folder = run(n_episodes=3, metrics_to_track=["success_rate"])
    (ROOT / "_index.jsonl").write_text("")
    assert rebuild_summary(folder)["exit_code"] == 3
    moved = Path(shutil.move(folder, "moved"))
    assert summary["exit_code"] == rebuild_summary(moved)["exit_code"] == 3
    assert not list(Path("..").glob("_*.jsonl"))


def test_runs_that_end_together_share_a_root_even_after_a_torn_line():
    scored(9)
    with (ROOT / "_index.jsonl").open("a") as index:
        index.write('{"timestamp": "20')
    folders = [written_run([True], **TRACKED) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(rebuild_summary, folders))
    lines, page = (ROOT / "_index.jsonl").read_text().splitlines(), (ROOT / "index.html").read_text()
    assert len(lines) == 10
    assert all(f"{folder.name}/report.html" in page for folder in folders)
