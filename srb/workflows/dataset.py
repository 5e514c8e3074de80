"""`srb dataset inspect`, `pack`, `view` and `export`."""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from srb.datasets import store
from srb.datasets.reader import Dataset, open_dataset
from srb.datasets.summary import summarise
from srb.recording.run_log import LOG_NAME, claim_log
from srb.recording.viewer import check_destination, show
from srb.settings.errors import UserError, require, unknown

FORMATS = ("minari", "lerobot", "motions")


def inspect(place: Path) -> dict[str, Any]:
    with open_dataset(place) as dataset:
        return summarise(dataset)


def pack(place: Path, *, skip_damaged: bool = False) -> dict[str, Any]:
    """Make one file of what a killed run left."""
    with open_dataset(place) as dataset:
        path = dataset.path.resolve()
    if ((run := path.parent.parent) / LOG_NAME).exists():
        claim_log(run).close()
    store.pack(path, skip_damaged=skip_damaged)
    return inspect(path)


def view(place: Path, *, episodes: Sequence[int] = (), save: Path | None = None) -> dict[str, Any]:
    """Open it in Rerun's viewer, or with `save` write that file. `episodes` count from zero."""
    require("rerun", "view", "Viewing a dataset")
    check_destination(save)
    with open_dataset(place) as dataset, TemporaryDirectory(prefix="srb-dataset-") as scratch:
        from srb.datasets.rerun_view import draw

        _require_episodes(dataset)
        if absent := [number for number in episodes if not 0 <= number < len(dataset)]:
            raise UserError(f"There is no episode {absent[0]}. Give one from 0 to {len(dataset) - 1}.")
        drawn = save or Path(scratch, "dataset.rrd")
        draw(dataset, drawn, episodes or range(len(dataset)))
        if not save:
            show(drawn, Path(scratch))
        return {"dataset": str(dataset.path), "saved": save and str(save)}


def export(place: Path, form: str, to: Path, name: str | None = None) -> dict[str, Any]:
    """`to` appears only once it is complete."""
    if form not in FORMATS:
        raise unknown("format", form, FORMATS)
    if form == "lerobot" and sys.version_info < (3, 12):
        raise UserError(
            "LeRobot needs Python 3.12. Export from such an environment, with the 'lerobot' extra."
        )
    if form != "motions":
        require(form, form, "This export")
    if to.exists():
        raise UserError(f"{to} exists already. Give --to a new folder.")
    with open_dataset(place) as dataset:
        _require_episodes(dataset)
        task, ending = re.sub(r"\W", "_", dataset.description.task), "-v0" if form == "minari" else ""
        name = name or f"srb/{task}{ending}"
        if not re.fullmatch(r"\w[\w-]+/\w[\w-]*" + (ending and r"-v\d+"), name):
            raise UserError(f"--name {name} does not suit {form}. Give one such as our_lab/{task}{ending}.")
        to.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{to.name}.", dir=to.parent) as scratch:
            made = Path(scratch, "dataset").absolute()
            episodes = len(dataset)
            if form == "motions":
                from srb.datasets import motions

                episodes = motions.export(dataset, made, name)
            else:
                import_module(f"srb.datasets.{form}_export").export(dataset, made, name)
            made.rename(to)
        return {"format": form, "name": name, "folder": str(to.absolute()), "episodes": episodes}


def _require_episodes(dataset: Dataset) -> None:
    if not len(dataset):
        raise UserError(f"{dataset.path} has no episodes. Add some with `srb real_agent collect --resume`.")
