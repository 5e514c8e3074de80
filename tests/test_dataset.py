"""`srb dataset`. LeRobot and robomimic read theirs in tests/with_formats."""

from pathlib import Path

import h5py
import minari
import numpy as np
import pytest
from rerun.chunk import RrdReader

from srb.datasets.episode_file import EpisodeFile
from srb.datasets.rows import Ending, Row
from srb.runtime.modules import load_module
from srb.settings.errors import UserError
from srb.workflows import dataset
from tests.support.demos import collect_pictures, read_demos
from tests.support.run import srb


def test_minari_loads_the_export_with_nothing_changed(monkeypatch):
    path = collect_pictures()
    monkeypatch.setattr("srb.datasets.minari_export._PIECE_BYTES", 20_000)  # Two rows at a time.
    assert dataset.export(path, "minari", Path("out"))["name"] == "srb/cameras-v0"
    monkeypatch.setenv("MINARI_DATASETS_PATH", "out")
    loaded = minari.load_dataset("srb/cameras-v0")
    assert loaded.total_steps == 10
    assert [one["total_steps"] for one in loaded.storage.get_episode_metadata([0, 1])] == [5, 5]
    for episode, demo in zip(loaded, read_demos(), strict=True):
        for key in ("vector", "image_front", "image_wrist"):
            np.testing.assert_equal(episode.observations[key][:-1], demo[f"obs/{key}"])
            np.testing.assert_equal(episode.observations[key][1:], demo[f"next_obs/{key}"])
        np.testing.assert_equal(episode.actions, demo["actions"])
        np.testing.assert_equal(episode.truncations, demo["dones"])
        np.testing.assert_equal(episode.infos["time"], demo["times/observed"])
        assert loaded.observation_space.contains({key: one[0] for key, one in episode.observations.items()})


def test_inspect_and_view():
    run = collect_pictures().parents[1]
    shown = srb("dataset", "inspect", run).stdout
    assert "48 × 64 × 3" in shown
    assert "Episodes: 2, with 10 steps" in shown
    dataset.view(run, episodes=[1], save=Path("one.rrd"))
    for entity in ("/actions", "/pictures/image_wrist"):
        chunks = RrdReader("one.rrd").stream().filter(content=entity)
        assert sum(chunk.num_rows for chunk in chunks if not chunk.is_static) == 5


def test_bad_input():
    path = collect_pictures(episodes=1, horizon=1)
    Path("text.hdf5").write_text("text")
    h5py.File("foreign.hdf5", "w").close()
    for call, message in (
        (lambda: dataset.inspect(Path("absent")), "is not one dataset"),
        (lambda: dataset.inspect(path.parents[2]), f"the latest: .*{path.parents[1].name}$"),
        (lambda: dataset.inspect(Path("text.hdf5")), "does not open as HDF5"),
        (lambda: dataset.pack(Path("foreign.hdf5")), "not a dataset of format 1"),
        (lambda: dataset.view(path, episodes=[1], save=Path("a.rrd")), "no episode 1"),
        (lambda: dataset.view(path, save=path), "not the name of an .rrd"),
        (lambda: dataset.export(path, "rlds", Path("out")), "Available: lerobot, minari"),
        (lambda: dataset.export(path, "minari", Path("logs")), "exists already"),
        (lambda: dataset.export(path, "minari", Path("out"), "../up"), "does not suit minari"),
    ):
        with pytest.raises(UserError, match=message):
            call()
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("times", "missed"), [((0.04, 0.11, 0.125), 0), ((0.04, 0.121, 0.161), 1), ((0.086, 0.087, 0.12), 1)]
)
def test_a_late_step_is_no_missed_one_and_an_absent_input_is_nan(times, missed):
    file = EpisodeFile(Path("demo_0.hdf5"), load_module("waypoint_navigation").contract)
    raw = ({}, {"raw/x": [1.0]}, {}, {"raw/y": [2.0]})
    steps = [{}, *({"times/sent": t} for t in (0.0, *times[:-1]))]
    rows = zip((0, *times), raw, steps, strict=True)
    file.append([Row([0.0] * 4, {}, {"times/observed": t} | x, step) for t, x, step in rows])
    file.finish(Ending(False, {}))
    with h5py.File("demo_0.hdf5") as written:
        demo = written["data/demo_0"]
        assert (demo.attrs["missed_periods"], demo.attrs["missed_rate"]) == (missed, bool(missed))
        np.testing.assert_equal(demo["raw/x"][:, 0], [np.nan, 1.0, np.nan, np.nan])
