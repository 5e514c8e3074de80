"""Sessions that SRB 0.1.0 itself wrote. `make test-srb` installs it and runs these."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from srb.settings.errors import UserError
from srb.workflows.compare import compare
from srb.workflows.verdict import rebuild_summary
from tests.support.run import srb
from tests.support.runs import ROOT, W, entities, history, write_spec, written_run

SPEC = {
    "algo": "ppo",
    "checkpoint": "p.zip",
    "hardware": ["ros_cmd_vel", "ros_tf"],
    "metrics_to_track": ["success_rate", "tracking_error"],
    "n_episodes": 4,
    "sim_baseline": {"metrics_json": "sim.json"},
}


def session(mode="whole", **fields):
    Path("p.zip").touch()
    Path("sim.json").write_text('{"tracking_error": 0.1}')
    before, script = set(ROOT.glob("*/*Z")), Path(__file__).with_name("write_session.py")
    subprocess.run([os.environ["SRB_PYTHON"], "-I", script, write_spec(**SPEC | fields), mode], check=False)
    (made,) = set(ROOT.glob("*/*Z")) - before
    return made.resolve()


def contents(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and "rebuilt" not in path.parts
    }


@pytest.mark.parametrize(("mode", "code"), [("whole", 0), ("crash", 2), ("dry", 4)])
def test_we_reach_srbs_verdict_and_leave_its_files_alone(mode, code):
    folder = session(mode)
    (generation,) = folder.glob("generations/*")
    theirs, before = json.loads((generation / "summary.json").read_text()), contents(ROOT)
    Path("sim.json").unlink()
    for given in (folder, generation):
        done = srb("real_agent", "rebuild-summary", given, "--json")
        ours = json.loads(done.stdout)
        assert done.returncode == theirs["exit_code"] == ours["earlier_verdict"]["exit_code"] == code
        assert ours["metrics"] == pytest.approx(
            {k: v for k, v in theirs["metrics"].items() if k != "success"}
        )
        assert (ours["session_dir"], ours["hardware_evidence"]) == (
            str(folder / "rebuilt"),
            theirs["hardware_evidence"],
        )
    assert contents(ROOT) == before


def test_a_session_that_was_killed_keeps_its_episodes():
    summary = rebuild_summary(folder := session("kill"))
    assert (summary["exit_code"], summary["metrics"]["n_episodes"]) == (1, 2)
    assert "/real/rew" in entities(folder / "rebuilt/rollout.rrd")


def test_srbs_green_badge_for_dummy_hardware_does_not_carry_over():
    summary = rebuild_summary(session(hardware=["dummy"]))
    assert (summary["earlier_verdict"]["exit_code"], summary["exit_code"]) == (0, 4)


def test_a_flat_copy_is_read_and_a_changed_log_is_refused():
    (generation,) = session().glob("generations/*")
    Path("flat").mkdir()
    for name in ("spec.yaml", "episodes.jsonl"):
        shutil.copy(generation / name, "flat")
    assert rebuild_summary(Path("flat"))["exit_code"] == 0
    spec = generation / "spec.yaml"
    spec.write_text(spec.read_text().replace("success_rate_min: 0.5", "success_rate_min: 0.9"))
    summary = rebuild_summary(generation)
    assert (summary["exit_code"], bool(summary["spec_changed_afterwards"])) == (1, True)
    with (generation / "episodes.jsonl").open("a") as log:
        log.write("{}\n")
    with pytest.raises(UserError, match="has changed since SRB published it"):
        rebuild_summary(generation)


def test_srbs_history_counts_for_drift_and_its_sessions_can_be_compared():
    first, _ = session(), session()
    ours = written_run([True] * 4, [0.9, 0.91, 0.9, 0.91], metrics_to_track=["tracking_error"])
    log = ours / "episodes.jsonl"
    log.write_text(log.read_text().replace("2020-", "2999-"))
    assert rebuild_summary(ours)["exit_code"] == 3
    assert history()[0].keys() == history()[2].keys()
    assert f"{W}/{first.name}/generations/" in (ROOT / "index.html").read_text()
    assert compare(first, ours)["metrics"]["tracking_error"]["losses"] == 4
