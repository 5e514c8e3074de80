"""`validate` and `rehearse`, from the spec to the verdict."""

import json
import re
from pathlib import Path

import pytest

from srb.settings.errors import UserError
from srb.validation.spec import load_spec
from srb.workflows.plan import SpecChoice
from srb.workflows.validate import Outlets, validate
from srb.workflows.verdict import rebuild_summary
from tests.support import ros
from tests.support.run import PATIENT, SRB, srb, until, write_onnx
from tests.support.runs import DERIVED, ROOT, W, badge, history, run, write_spec


def test_the_shipped_rehearsal_passes_is_never_green_and_leaves_a_real_robot_alone(rover):
    done = srb("real_agent", "rehearse", "--spec", W, "--json", *PATIENT)
    summary = json.loads(done.stdout)
    folder = Path(summary.pop("session_dir"))
    assert (done.returncode, summary["hardware_evidence"], summary["pass_overall"]) == (0, False, False)
    assert summary["metrics"]["n_episodes"] == 3
    assert summary["sim_real_ratio"]["tracking_error"] == pytest.approx(1, rel=0.5)
    kept = {"spec.yaml", "episodes.jsonl", "simulated.jsonl", "baseline.rrd"}
    assert {path.name for path in folder.iterdir()} == DERIVED | kept
    assert json.loads((folder / "summary.json").read_text()) == summary
    assert badge(folder) == ("non-hardware evidence", "red")
    assert (rover.commands(), history(), summary["hardware_claim_rests_on"]) == ([], [], [])


def test_a_bad_policy_fails_its_rehearsal_under_a_profile():
    spec = write_spec(checkpoint=str(write_onnx(Path("away.onnx"))))
    done = srb(
        "real_agent", "rehearse", "--spec", spec, "--profile", "leo_rover", "twin.delay_s=0.1", *PATIENT
    )
    assert done.returncode == 1
    assert "the success rate of 0% is below 50%" in done.stdout


def test_a_dry_run_needs_no_env_or_policy_and_never_passes():
    spec = write_spec(task="excavation", checkpoint="REQUIRED_AT_RUNTIME", thresholds={"success_rate_min": 0})
    done = srb("real_agent", "validate", "--spec", spec, "--dry-run", "--json", "--post-status")
    summary = json.loads(done.stdout)
    folder = Path(summary["session_dir"])
    assert (done.returncode, summary["exit_code"]) == (4, 4)
    assert (summary["pass_overall"], summary["hardware_evidence"]) == (False, False)
    assert summary["metrics"] == {"n_episodes": 0, "crash_count": 0}
    assert {summary[f"criterion_{letter}"]["status"] for letter in "abc"} == {"skipped"}
    assert rebuild_summary(folder) == summary
    assert (badge(folder), history()) == (("non-hardware evidence", "red"), [])


def test_a_pass_is_green_and_says_what_it_rests_on(on_target):
    summary, folder = run(notes="<script>|*x* ${5}", metrics_to_track=["grip"])
    assert (summary["exit_code"], summary["pass_overall"], badge(folder)) == (0, True, ("pass", "green"))
    report = (folder / "report.md").read_text()
    assert "**Result:** PASS (exit 0)" in report
    assert r"\<script\>\|\*x\* \${5}" in report
    assert "world→robot on /tf at" in summary["hardware_claim_rests_on"][1]
    # The episode was cut at max_episode_seconds, and is scored all the same.
    assert summary["metrics"]["tracking_error"] == pytest.approx(0.05)
    sources = summary["sources_of_truth"]
    assert sources["success_rate"].startswith("the task's rule (within 0.15 m")
    assert (sources["action_smoothness"], sources["grip"]) == ("the policy's actions", "unmeasured")
    assert summary["intervals"]["success_rate"] == pytest.approx((0.025, 1))
    digests = [value for key, value in summary["session_identity"].items() if key.endswith("digest")]
    assert [bool(re.fullmatch("[0-9a-f]{64}", digest)) for digest in digests] == [True] * 3
    assert (summary["spec"]["algo"], summary["spec"]["hardware"][0]) == ("sb3_ppo", "ros_cmd_vel")
    assert summary["versions"].keys() >= {"srb-real", "python", "onnxruntime"}
    assert summary["timing"]["period_p50_ms"] > 0
    assert [row["session_dir"] for row in history()] == [str(folder)]


def test_a_crash_gives_exit_2(rover):
    summary, folder = run(checkpoint=str(write_onnx(Path("nan.onnx"), action=(float("nan"), 0))))
    assert (summary["exit_code"], summary["episodes"][0]["term_reason"]) == (2, "policy_nan")
    assert "is not finite" in (folder / "report.md").read_text()


def test_dummy_hardware_is_no_evidence():
    summary, folder = run(
        hardware=["dummy"], thresholds={"success_rate_min": 0}, outlets=Outlets(tensorboard=False)
    )
    assert (summary["exit_code"], summary["criterion_a"]["status"]) == (4, "pass")
    assert (badge(folder), history()) == (("non-hardware evidence", "red"), [])
    assert "made-up values" in summary["sources_of_truth"]["tracking_error"]
    assert not (folder / "tensorboard").exists()


def test_a_simulated_clock_is_no_evidence(on_target):
    on_target.publish("/clock", ros.make("rosgraph_msgs/Clock", ros.header().stamp))
    summary, _ = run()
    assert (summary["exit_code"], summary["not_hardware_because"]) == (4, ["a simulated clock"])
    assert summary["timing"].keys() == {"steps", "missed_periods", "holds", "simulated_time"}
    assert summary["sources_of_truth"]["wall_seconds"] == "the simulator's clock"


def test_the_twin_is_no_evidence(start, monkeypatch):
    twin = start(SRB, "real_agent", "twin")
    twin.stdout.readline()
    for assignment in twin.stdout.readline().split()[1:]:
        monkeypatch.setenv(*assignment.split("="))
    summary, _ = run(thresholds={"success_rate_min": 0})
    assert (summary["exit_code"], summary["not_hardware_because"], history()) == (4, ["the twin"], [])


def test_an_abort_file_stops_the_robot(start, rover):
    spec = write_spec(max_episode_seconds=60)
    loop = start(SRB, "real_agent", "validate", "--spec", spec, "--yes", "--json", *PATIENT)
    rover.wait_until_moving()
    (until(lambda: next(ROOT.glob("*/*"), None)) / ".abort").touch()
    summary = json.loads(loop.communicate()[0])
    assert (loop.returncode, summary["metrics"]["external_abort_count"]) == (1, 1)
    rover.assert_left_at_rest()


def test_srb_abort_refuses_the_run(monkeypatch):
    monkeypatch.setenv("SRB_ABORT", "1")
    with pytest.raises(UserError, match="SRB_ABORT"):
        run()


@pytest.mark.parametrize(
    ("fields", "key"),
    [
        ({"thresholds": {"sucess_rate_min": 1}}, "thresholds.sucess_rate_min"),
        ({"n_episodes": 0}, "n_episodes"),
        ({"task": "<b>"}, "task"),
        ({"rerun": {"web_port": 70000}}, "rerun.web_port"),
        ({"storage_root": "${nowhere}"}, "storage_root"),
    ],
)
@pytest.mark.parametrize("flag", ["--dry-run", "--yes"])
def test_an_invalid_spec_is_a_4_that_names_the_key_and_makes_no_folder(fields, key, flag):
    done = srb("real_agent", "validate", "--spec", write_spec(**fields), flag)
    assert (done.returncode, done.stdout) == (4, "")
    assert f"'{key}'" in done.stderr
    assert [path.name for path in Path().iterdir()] == ["spec.yaml"]


def test_a_spec_is_interpolated(monkeypatch):
    monkeypatch.setenv("MODELS", "/models")
    path = Path(
        write_spec(checkpoint="${oc.env:MODELS}/${task}", drift_window="${n_episodes}", notes="${task}")
    )
    spec = load_spec(path, n_episodes=7)
    assert (spec.checkpoint, spec.drift_window, spec.notes) == (f"/models/{W}", 7, "${task}")


@pytest.mark.parametrize(
    ("bare", "given", "algo"),
    [
        (False, "REQUIRED_AT_RUNTIME", "sb3_ppo"),
        (True, "REQUIRED_AT_RUNTIME", "onnx"),
        (True, "skrl", "skrl"),
    ],
)
def test_the_checkpoint_can_supply_the_algo(bare, given, algo):
    checkpoint = str(write_onnx(Path("p.onnx"))) if bare else W
    assert (
        run(checkpoint=checkpoint, algo=given, hardware=["dummy"], max_episode_seconds=0.1)[0]["algo"] == algo
    )


def test_an_algo_that_conflicts_with_the_artifact_is_refused():
    with pytest.raises(UserError, match=r"is of sb3_ppo, not of dreamer"):
        validate(SpecChoice(write_spec(algo="dreamer")))
