import json
import shutil
from pathlib import Path

import pytest
import rerun.chunk

from srb.recording.tally import Tally
from srb.settings.errors import UserError
from srb.validation import criteria
from srb.validation.spec import Spec
from srb.workflows.options import RobotOptions
from srb.workflows.validate import SpecChoice, rebuild_summary, validate
from tests.support import ros
from tests.support.run import PATIENT, SRB, records, srb, until, write_onnx

W = "waypoint_navigation"
FILES = {"spec.yaml", "episodes.jsonl", "summary.json", "report.md", "badge.json", "rollout.rrd"}


def write_spec(**fields):
    spec = {"task": W, "checkpoint": W, "n_episodes": 1, "max_episode_seconds": 1.2} | fields
    Path("spec.yaml").write_text(json.dumps(spec))
    return "spec.yaml"


def run(*overrides, **fields):
    options = RobotOptions((*PATIENT, *overrides), transport="cyclone", yes=True)
    summary = validate(SpecChoice(write_spec(**fields)), options)
    return summary, Path(summary["session_dir"])


def badge(folder):
    found = json.loads((folder / "badge.json").read_text())
    return found["message"], found["color"]


def entities(path):
    return {chunk.entity_path for chunk in rerun.chunk.RrdReader(path).stream() if not chunk.is_static}


@pytest.fixture
def on_target(rover):
    rover.publish("/tf", ros.tf(("robot", "target", ros.flat(0.05, 0.0))))


def test_the_shipped_rehearsal_passes_is_never_green_and_leaves_a_real_robot_alone(rover):
    done = srb("real_agent", "rehearse", "--spec", W, "--json", *PATIENT)
    summary = json.loads(done.stdout)
    folder = Path(summary.pop("session_dir"))
    assert (done.returncode, summary["hardware_evidence"], summary["pass_overall"]) == (0, False, False)
    assert summary["metrics"]["n_episodes"] == 3
    assert summary["metrics"]["tracking_error"] == pytest.approx(
        summary["sim_metrics"]["tracking_error"], rel=0.5
    )
    assert {path.name for path in folder.iterdir()} == FILES | {"baseline.rrd"}
    assert json.loads((folder / "summary.json").read_text()) == summary
    assert badge(folder) == ("non-hardware evidence", "red")
    assert rover.commands() == []

    assert srb("real_agent", "replay-twin", "--session", folder, "--save", "both.rrd").returncode == 0
    assert entities("both.rrd") >= {
        f"/{side}/{part}" for side in ("real", "sim") for part in ("robot", "target")
    }
    Path("junk.rrd").write_text("not a recording")
    assert (
        srb(
            "real_agent", "replay-twin", "--session", folder, "--baseline", "junk.rrd", "--save", "x"
        ).returncode
        == 4
    )


def test_a_bad_policy_fails_its_rehearsal_under_a_profile():
    spec = write_spec(checkpoint=str(write_onnx(Path("away.onnx"))))
    done = srb(
        "real_agent", "rehearse", "--spec", spec, "--profile", "leo_rover", "twin.delay_s=0.1", *PATIENT
    )
    assert done.returncode == 1
    assert "the success rate of 0% is below 50%" in done.stdout


@pytest.mark.usefixtures("on_target")
def test_a_pass_is_green_and_a_rebuild_remakes_it_or_rescores_it():
    summary, folder = run(notes="<script>|*x*")
    assert (summary["exit_code"], summary["pass_overall"], badge(folder)) == (0, True, ("pass", "green"))
    report = (folder / "report.md").read_text()
    assert "**Result:** PASS (exit 0)" in report
    assert r"\<script\>\|\*x\*" in report
    moved = Path(shutil.move(folder, "moved"))
    for name in FILES - {"spec.yaml", "episodes.jsonl"}:
        (moved / name).unlink()
    assert srb("real_agent", "rebuild-summary", moved).returncode == 0
    assert {path.name for path in moved.iterdir()} == FILES
    assert (moved / "report.md").read_text() == report
    (moved / "spec.yaml").write_text(
        (moved / "spec.yaml").read_text().replace("n_episodes: 1", "n_episodes: 2")
    )
    assert rebuild_summary(moved)["exit_code"] == 1
    assert badge(moved) == ("fail (criterion a)", "red")


@pytest.mark.usefixtures("on_target")
def test_a_baseline_is_judged_and_outlives_its_file():
    Path("sim.json").write_text('{"tracking_error": 0.03}', encoding="utf-8-sig")
    summary, folder = run(metrics_to_track=["tracking_error"], sim_baseline={"metrics_json": "sim.json"})
    assert summary["criterion_a"]["detail"] == "tracking_error of 0.05 is above 0.0429"
    Path("sim.json").unlink()
    assert rebuild_summary(folder) == summary


def test_a_crash_gives_exit_2(rover):
    summary, folder = run(checkpoint=str(write_onnx(Path("nan.onnx"), action=(float("nan"), 0))))
    assert (summary["exit_code"], summary["episodes"][0]["term_reason"]) == (2, "policy_nan")
    assert "is not finite" in (folder / "report.md").read_text()


def test_dummy_hardware_is_no_evidence():
    summary, folder = run(hardware=["dummy"], thresholds={"success_rate_min": 0})
    assert (summary["exit_code"], summary["criterion_a"]["status"]) == (4, "pass")
    assert badge(folder) == ("non-hardware evidence", "red")


@pytest.mark.usefixtures("on_target")
def test_the_log_is_appended_as_it_goes_and_a_killed_run_is_no_pass(start):
    loop = start(SRB, "real_agent", "validate", "--spec", write_spec(n_episodes=50), "--yes", *PATIENT)
    (log,) = until(lambda: list(Path().glob("logs/**/episodes.jsonl")))
    until(lambda: b"episode_end" in log.read_bytes())
    loop.kill()
    loop.wait()
    with log.open("ab") as file:
        file.write(b'{"ep": 1, "st')
    summary = rebuild_summary(log.parent)
    assert (summary["exit_code"], summary["episodes"][0]["success"]) == (1, True)
    assert "the log ends before the run did" in summary["criterion_a"]["detail"]


def test_damage_inside_the_log_is_refused():
    _, folder = run(hardware=["dummy"], max_episode_seconds=0.2)
    lines = [json.dumps(record) for record in records(folder)]
    (folder / "episodes.jsonl").write_text("\n".join([*lines[:2], "{broken", *lines[2:]]))
    with pytest.raises(UserError, match="line 3"):
        rebuild_summary(folder)


def test_an_algo_that_conflicts_with_the_artifact_is_refused():
    with pytest.raises(UserError, match=r"says algo: dreamer, but .* is sb3_ppo"):
        run(algo="dreamer")


@pytest.mark.parametrize(
    ("name", "simulated", "bound", "worse"),
    [
        ("action_smoothness", 2.0, 3.0, +1),
        ("tracking_error", 0.7, 1.0, +1),
        ("listed", 0.7, 1.0, +1),
        ("terrain", 10.0, 7.0, -1),  # It holds "err", but not as a word.
        ("reward", -10.0, -13.0, -1),
    ],
)
def test_both_sides_of_each_bound_against_simulation(name, simulated, bound, worse):
    spec = Spec(
        task=W,
        checkpoint=W,
        n_episodes=1,
        metrics_to_track=(name,),
        thresholds={"lower_is_better_metrics": ["listed"]},
    )
    for value, status in ((bound, "pass"), (bound + worse * 1e-6, "fail")):
        tally = Tally(episodes=[{"success": True, "ep_metrics": {name: value}}], finished=True)
        assert criteria.thresholds(spec, tally, {name: simulated}).status == status


@pytest.mark.parametrize(("most", "status"), [(0.25, "pass"), (0.24, "fail")])
def test_both_sides_of_the_crash_rate(most, status):
    tally = Tally(episodes=[{}] * 4, faults=[{"reason": "sensor_stale"}, {"reason": "operator_abort"}])
    assert (
        criteria.crashes(Spec(task=W, checkpoint=W, thresholds={"crash_rate_max": most}), tally).status
        == status
    )
