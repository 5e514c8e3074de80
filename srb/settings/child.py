"""Starting one of our own helper processes."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path


def child_command(module: str) -> list[str]:
    # Not `-m`, which would import whatever the user's working directory holds.
    root = str(Path(__file__).resolve().parents[2])
    code = f"import sys; sys.path[0] = {root!r}; from {module} import main; main()"
    return [sys.executable, "-c", code]


def start_child(
    module: str, environment: Mapping[str, str] | None = None, descriptors: Sequence[int] = ()
) -> "subprocess.Popen[bytes]":
    """Run `module.main()` with pipes on its input and output, out of reach of the terminal's Ctrl-C."""
    pipe = subprocess.PIPE
    return subprocess.Popen(
        child_command(module),
        stdin=pipe,
        stdout=pipe,
        bufsize=0,
        env=environment,
        pass_fds=descriptors,
        start_new_session=True,
    )
