"""Opening a recording in Rerun's viewer."""

import os
import subprocess
import sys
from pathlib import Path

from srb.settings.errors import UserError


def check_destination(save: Path | None) -> None:
    if save and (save.is_dir() or save.suffix.lower() != ".rrd"):
        raise UserError(f"--save {save} is not the name of an .rrd file. Give one, such as replay.rrd.")
    if not (save or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise UserError(
            "There is no display for the viewer. Add --save FILE.rrd, and open that with `rerun`."
        )


def show(recording: Path, scratch: Path) -> None:
    # The viewer sends usage statistics unless its configuration says not to, so it gets one of its own.
    rerun, environment = [sys.executable, "-m", "rerun"], os.environ | {"XDG_CONFIG_HOME": str(scratch)}
    for words in (["analytics", "disable"], ["--bind", "127.0.0.1", str(recording)]):
        done = subprocess.run([*rerun, *words], env=environment, capture_output=True, text=True)
        if done.returncode:
            raise UserError(f"The Rerun viewer failed; --save FILE.rrd needs none. It said:\n{done.stderr}")
