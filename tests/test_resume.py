"""Rebuilding and resuming: whatever cuts a run short, nothing that it finished is lost."""

import json
import resource
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from srb.recording.run_log import RunLog, read_log
from srb.settings.errors import UserError
from srb.workflows.options import RobotOptions
from srb.workflows.plan import SpecChoice
from srb.workflows.validate import validate
from srb.workflows.verdict import rebuild_summary
from tests.support.run import PATIENT, SRB, events, srb, until, write_onnx
from tests.support.runs import DERIVED, ROOT, badge, entities, history, run, write_spec, written_run

VALIDATE = ("real_agent", "validate", "--yes", "--json")


def edit_spec(folder, old, new):
    text = (folder / "spec.yaml").read_text()
    assert old in text
    (folder / "spec.yaml").write_text(text.replace(old, new))


def after_first_episode(start, *words):
    loop = start(SRB, *words, *PATIENT)
    until(lambda: loop.stderr.readline().startswith("Episode 1"))
    return loop, next(ROOT.glob("*/*")).resolve()


def test_a_rebuild_remakes_every_file_from_the_log_alone_and_elsewhere(on_target):
    summary, folder = run()
    moved = Path(shutil.move(folder, "moved"))
    pages = {name: (moved / name).read_text() for name in ("report.md", "report.html", "spec.yaml")}
    for path in set(moved.iterdir()) - {moved / "episodes.jsonl"}:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (moved / ".rollout.rrd.7.partial").touch()
    assert rebuild_summary(moved) == summary | {"session_dir": str(moved.resolve())}
    kept = {"spec.yaml", "episodes.jsonl", "simulated.jsonl", "baseline.rrd"}
    assert {path.name for path in moved.iterdir()} == DERIVED | kept
    assert pages == {name: (moved / name).read_text() for name in pages}


def test_a_changed_spec_gives_a_new_verdict_beside_the_earlier_one():
    folder = written_run([True, False], thresholds={"success_rate_min": 0.9})
    assert rebuild_summary(folder)["earlier_verdict"] is None
    edit_spec(folder, "success_rate_min: 0.9", "success_rate_min: 0.4")
    for _ in range(2):
        summary = rebuild_summary(folder)
        assert (summary["exit_code"], summary["earlier_verdict"]["exit_code"]) == (0, 1)
    assert summary["spec_changed_afterwards"] == {"thresholds.success_rate_min": {"was": 0.9, "now": 0.4}}
    assert "The spec was changed after the run" in (folder / "report.md").read_text()
    assert badge(folder) == ("pass (spec changed afterwards)", "yellow")
    assert [row["exit_code"] for row in history()] == [1]


def test_asking_for_fewer_episodes_afterwards_does_not_complete_a_run():
    folder = written_run([True], n_episodes=2)
    edit_spec(folder, "n_episodes: 2", "n_episodes: 1")
    assert rebuild_summary(folder)["exit_code"] == 1


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1))
def test_a_log_cut_at_any_byte_keeps_its_finished_episodes_is_no_pass_and_can_go_on(share):
    folder = written_run([True] * 3, steps=2)
    whole = (folder / "episodes.jsonl").read_bytes()
    first = whole.index(b"\n")
    cut = whole[: first + round(share * (len(whole) - 2 - first))]
    (folder / "episodes.jsonl").write_bytes(cut)
    summary = rebuild_summary(folder)
    assert (summary["metrics"]["n_episodes"], summary["pass_overall"]) == (cut.count(b'error": 0.1}}'), False)
    before = list(read_log(folder))
    RunLog(folder, pytest.fail, {}).close()
    assert list(read_log(folder)) == [*before, {"event": "run_resume", "format_version": 1}]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("true", '"false"'),
        ('error": 0.1', 'error": "x"'),
        ('"act"', '"acts"'),
        ('"baseline"', '"b"'),
        ('"ep": 1', '"ep": 0'),
    ],
)
def test_a_log_that_was_edited_wrongly_is_refused(old, new):
    log = written_run([True, True]) / "episodes.jsonl"
    log.write_text(log.read_text().replace(old, new))
    with pytest.raises(UserError, match="damaged record"):
        rebuild_summary(log.parent)


def test_derived_files_that_a_power_cut_emptied_are_no_obstacle():
    folder = written_run([True])
    for name in ("spec.yaml", "simulated.jsonl", "summary.json"):
        (folder / name).write_text("")
    assert rebuild_summary(folder)["exit_code"] == 0


def test_a_disk_with_no_room_is_refused_before_anything_moves(rover, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1e9, free=5e5))
    with pytest.raises(UserError, match="too little for a log"):
        run()
    assert (rover.commands(), ROOT.exists()) == ([], False)


def test_damage_inside_the_log_is_refused():
    folder = written_run([True])
    lines = (folder / "episodes.jsonl").read_text().splitlines()
    (folder / "episodes.jsonl").write_text("\n".join([*lines[:2], "{broken", *lines[2:]]))
    with pytest.raises(UserError, match="line 3"):
        rebuild_summary(folder)


def test_a_killed_run_is_recovered_and_finished_with_its_own_settings(start, on_target):
    loop, folder = after_first_episode(
        start, *VALIDATE, "--spec", write_spec(n_episodes=3), "--speed-scale", 0.5
    )
    loop.suspend()
    assert "still going on" in srb(*VALIDATE, "--resume", folder).stderr
    loop.kill()
    loop.wait()
    with (folder / "episodes.jsonl").open("ab") as file:
        file.write(b'{"ep": 1, "st')
    cut = rebuild_summary(folder)
    assert (cut["exit_code"], cut["episodes"][0]["success"], history()) == (1, True, [])
    assert "the log ends before the run did" in cut["criterion_a"]["detail"]
    assert "/real/robot" in entities(folder / "rollout.rrd")

    assert "differs: --speed-scale" in srb(*VALIDATE, "--resume", "--speed-scale=1").stderr
    done = srb("real_agent", "validate", "--resume", "--yes", "--json")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["session_dir"], len(history())) == (0, str(folder), 1)
    assert [episode["ep"] for episode in summary["episodes"]] == [0, 1, 2]
    assert summary["episodes"][0] == cut["episodes"][0]
    assert events(folder, "run_resume")[0]["speed_scale"] == 0.5
    assert "The run was resumed" in (folder / "report.md").read_text()
    assert "is complete" in srb(*VALIDATE, "--resume", folder).stderr


def test_an_episode_that_the_operator_cut_off_stays_a_failure(start, on_target):
    loop, folder = after_first_episode(
        start, *VALIDATE, "--spec", write_spec(n_episodes=3, max_episode_seconds=3)
    )
    until(lambda: (folder / "episodes.jsonl").read_text().count("episode_start") == 2)
    loop.send_signal(signal.SIGINT)
    assert loop.wait() == 130
    options = RobotOptions(yes=True)
    for choice, changed, difference in (
        (SpecChoice(checkpoint=write_onnx(Path("other.onnx"))), options, "the policy"),
        (SpecChoice(episodes=2), options, "the spec's n_episodes"),
        (SpecChoice(), RobotOptions(["safety.geofence={x: [0, 9], y: [0, 9]}"], yes=True), "safety.geofence"),
        (SpecChoice(), RobotOptions(["safety.limits.linear.max=0.1"], yes=True), "safety.limits.linear.max"),
    ):
        with pytest.raises(UserError, match=difference):
            validate(choice, changed, resume=folder)
    summary = validate(SpecChoice("spec.yaml"), options, resume=folder)
    assert ([episode["success"] for episode in summary["episodes"]], summary["exit_code"]) == (
        [True, False, True],
        0,
    )

    assert badge(folder) == ("pass (resumed after a stop)", "yellow")


def test_a_rehearsal_can_be_finished_only_as_a_rehearsal(start):
    spec = write_spec(n_episodes=2, thresholds={"success_rate_min": 0})
    loop, folder = after_first_episode(start, "real_agent", "rehearse", "--spec", spec, "twin.seed=5")
    loop.kill()
    loop.wait()
    assert "Resume it with `rehearse`" in srb(*VALIDATE, "--resume", folder).stderr
    assert srb("real_agent", "rehearse", "--resume", folder).returncode == 0
    assert (events(folder, "run_resume")[0]["twin"]["seed"], history()) == (5, [])


def test_a_log_that_cannot_grow_is_recovered_and_finished(on_target):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, resource.RLIM_INFINITY))

    # Cyclone DDS, since Fast DDS keeps its shared memory in a larger file.
    words = (*VALIDATE, "--spec", write_spec(n_episodes=4), "--transport", "cyclone", *PATIENT)
    assert srb(*words, preexec_fn=small_files).returncode != 0
    on_target.wait_until_stopped()
    folder = next(ROOT.glob("*/*"))
    cut = rebuild_summary(folder)
    assert (cut["metrics"]["n_episodes"] in (1, 2, 3), cut["pass_overall"]) == (True, False)
    assert json.loads(srb(*VALIDATE, "--resume", folder).stdout)["metrics"]["n_episodes"] == 4
