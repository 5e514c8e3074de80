"""`srb real_agent replay-twin`."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from srb.settings.errors import UserError, require
from srb.validation.publish import BASELINE_NAME, ROLLOUT_NAME


def replay_twin(session: Path, baseline: Path | None = None, save: Path | None = None) -> None:
    """Show a run and its simulated baseline together until the viewer is closed, or `save` that to a file."""
    require("rerun", "view", "A replay")
    sources = {"real": session / ROLLOUT_NAME, "sim": baseline or session / BASELINE_NAME}
    if not sources["real"].is_file():
        raise UserError(
            f"{sources['real']} is missing. Give a run's folder; `rebuild-summary` remakes the file."
        )
    if not sources["sim"].is_file():
        raise UserError(
            f"{sources['sim']} is missing. Give --baseline the baseline.rrd that `srb agent eval` writes."
        )
    if save and save.is_dir():
        raise UserError(f"--save {save} is a folder. Name a file, such as replay.rrd.")
    if save and save.resolve() in {source.resolve() for source in sources.values()}:
        raise UserError(
            f"--save would overwrite {save}, which is one of the two recordings. Name a new file."
        )
    if not (save or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise UserError(
            "There is no display for the viewer. Add --save FILE.rrd, and open that with `rerun`."
        )
    from srb.recording.rerun_file import merge_recordings

    with TemporaryDirectory(prefix="srb-replay-") as scratch:
        merged = save or Path(scratch, "replay.rrd")
        merge_recordings(sources, merged, f"{session.resolve().name}-replay")
        if not save:
            _view(merged, Path(scratch))


def _view(recording: Path, scratch: Path) -> None:
    # The viewer sends usage statistics unless its configuration says not to, so it gets one of its own.
    rerun, environment = [sys.executable, "-m", "rerun"], os.environ | {"XDG_CONFIG_HOME": str(scratch)}
    for words in (["analytics", "disable"], ["--bind", "127.0.0.1", str(recording)]):
        done = subprocess.run([*rerun, *words], env=environment, capture_output=True, text=True)
        if done.returncode:
            raise UserError(f"The Rerun viewer failed; --save FILE.rrd needs none. It said:\n{done.stderr}")
