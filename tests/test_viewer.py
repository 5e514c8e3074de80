"""`replay-twin` with no --save. The viewer's window is the one part that is left out."""

import subprocess
from pathlib import Path

import pytest

from srb.settings.errors import UserError
from srb.workflows.replay import replay_twin
from srb.workflows.simulate import evaluate
from tests.support.runs import W, entities, run


def test_a_replay_opens_in_a_local_viewer_with_both_sides(on_target, monkeypatch):
    _, folder = run(max_episode_seconds=0.2)
    simulated = evaluate("eval", W, ["env.episode_length_s=0.2"], model=W, episodes=1)
    baseline, shown, really_run = Path(simulated["run_dir"], "baseline.rrd"), [], subprocess.run

    def viewer(command, **options):
        if "--bind" not in command:
            return really_run(command, **options)
        shown.append((command[-2], entities(command[-1])))
        return subprocess.CompletedProcess(command, 0)

    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(UserError, match="no display"):
        replay_twin(folder, baseline)
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setattr(subprocess, "run", viewer)
    replay_twin(folder, baseline)
    ((address, parts),) = shown
    assert (address, parts >= {"/real/robot", "/sim/robot"}) == ("127.0.0.1", True)
