import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srb.contract.geometry import compose, planar
from srb.recording.rerun_reader import read_rollout
from srb.recording.tracks import Track, read_tracks
from srb.settings.errors import UserError
from srb.validation.alignment import Difference, aligned
from srb.workflows.replay import replay_twin
from srb.workflows.simulate import evaluate
from srb.workflows.verdict import rebuild_summary
from tests.support.run import PATIENT, srb, write_onnx
from tests.support.runs import W, entities, run, write_spec, written_run

places = st.builds(planar, st.floats(-50, 50), st.floats(-50, 50), st.floats(-math.pi, math.pi))


def circling(frame, period_s, swerve_at_s=math.inf):
    t = np.arange(0, 8.001, period_s)
    poses = [planar(math.sin(s) + 0.2 * max(0, s - swerve_at_s), 1 - math.cos(s), s) for s in t]
    columns = {"robot": poses, "target": [planar(3, 0, 0)] * len(t)}
    return Track(
        t, {name: np.array([compose(frame, pose) for pose in found]) for name, found in columns.items()}
    )


@given(places, places)
def test_alignment_undoes_any_start_and_any_rate(here, there):
    real = circling(here, 0.04)
    assert Difference.between(real, aligned(circling(there, 0.05), real)).parting() is None
    parting = Difference.between(real, aligned(circling(there, 0.05, swerve_at_s=5), real)).parting()
    assert (parting["t"], parting["same_target"]) == (pytest.approx(5.28), True)


def test_a_rollout_reads_back_as_it_was_logged():
    folder = written_run([True, False], [0.1, 0.3], steps=5000)
    rebuild_summary(folder)
    rollout, logged = read_rollout(folder / "rollout.rrd", ["linear", "angular"]), read_tracks(folder)
    assert rollout.metrics == pytest.approx({"success_rate": 0.5, "tracking_error": 0.2})
    assert rollout.tracks.keys() == logged.keys() == {0, 1}
    for ep, track in rollout.tracks.items():
        np.testing.assert_allclose(track.t, logged[ep].t, atol=1e-6)
        for name in ("robot", "target", "sent", "rew"):
            np.testing.assert_allclose(track.columns[name], logged[ep].columns[name], rtol=1e-6)
    assert entities(folder / "rollout.rrd") >= {"/real/act/cmd", "/real/rew"}


def test_a_slipping_twin_parts_from_the_simulation_of_its_own_starts():
    spec = write_spec(n_episodes=2, max_episode_seconds=3)
    done = srb("real_agent", "rehearse", "--spec", spec, "--json", "twin.slip=0.5", *PATIENT)
    folder = Path(json.loads(done.stdout)["session_dir"])
    real, ghost = read_tracks(folder), read_tracks(folder / "simulated.jsonl")
    for ep, track in real.items():
        np.testing.assert_allclose(
            ghost[ep].columns["robot"][0, :2], track.columns["robot"][0, :2], atol=0.005
        )
        assert Difference.between(track, ghost[ep]).target_m.max() < 1e-6
    done = srb("real_agent", "replay-twin", "--session", folder, "--save", "both.rrd")
    assert done.stdout.startswith("Real and simulated first part")
    assert "targets differ" not in done.stdout
    parts = {f"/{side}/{part}" for side in ("real", "sim") for part in ("robot", "target", "trails/robot")}
    assert entities("both.rrd") >= parts | {"/difference/position", "/difference/heading"}

    other = Path(evaluate("eval", W, ["env.episode_length_s=5"], model=W, episodes=1)["run_dir"])
    first, second = replay_twin(folder, other / "baseline.rrd", Path("other.rrd"))["episodes"]
    assert (first["parting"]["t"] > 0, first["parting"]["same_target"], second["compared"]) == (
        True,
        False,
        False,
    )


def test_a_replay_needs_the_runs_own_policy_only_if_its_ghost_is_gone(rover):
    _, folder = run(checkpoint=str(write_onnx(Path("p.onnx"))))
    Path("p.onnx").rename("moved.onnx")
    kept = replay_twin(folder, save=Path("r.rrd"))
    (folder / "simulated.jsonl").unlink()
    with pytest.raises(UserError, match="--checkpoint"):
        replay_twin(folder, save=Path("r.rrd"))
    with pytest.raises(UserError, match="not the policy that the run had"):
        replay_twin(folder, save=Path("r.rrd"), checkpoint=write_onnx(Path("other.onnx"), action=(0, 0)))
    assert replay_twin(folder, save=Path("r.rrd"), checkpoint="moved.onnx") == kept
    assert rebuild_summary(folder)["same_starts_in_simulation"] is None


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--baseline", "junk.rrd", "--save", "r.rrd"), "not a Rerun recording"),
        (("--baseline", "absent.rrd", "--save", "r.rrd"), "is missing"),
        (("--baseline", "junk.rrd", "--save", "junk.rrd"), "would overwrite"),
        (("--save", "notes.txt"), "not the name of an .rrd"),
    ],
)
def test_bad_input_is_a_4(words, cause):
    Path("junk.rrd").write_text("not a recording")
    done = srb("real_agent", "replay-twin", "--session", written_run([True]), *words)
    assert (done.returncode, cause in done.stderr, Path("r.rrd").exists()) == (4, True, False)
