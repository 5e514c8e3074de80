"""Runs the inspector, always in a process of its own: an env may print, hang or crash as it is made."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from srb.settings.errors import UserError

TIME_LIMIT_S = 300


def inspect_env(env_id: str, settings: Mapping[str, Any], python: str | None) -> dict[str, Any]:
    """What was `found`, what the env `declared`, and `notes` for the user."""
    failure = f"Cannot generate from '{env_id}'{f' in {python}' if python else ''}"
    with TemporaryDirectory() as folder:
        request, answer, output = (Path(folder, name) for name in ("request", "answer", "output"))
        request.write_text(json.dumps({"id": env_id, "settings": settings}, default=str))
        answer.touch()
        script = Path(__file__).with_name("inspector.py")
        try:
            with output.open("wb") as log:
                done = subprocess.run(
                    [os.path.expanduser(python or sys.executable), str(script), str(request), str(answer)],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    timeout=TIME_LIMIT_S,
                )
        except OSError as error:
            raise UserError(f"{failure}: {error.strerror}. Give --sim-python a Python's path.") from None
        except subprocess.TimeoutExpired:
            raise UserError(f"{failure}: no answer in {TIME_LIMIT_S} s. Check that it starts.") from None
        if not (text := answer.read_text()):
            last = "".join(f"\n  {line}" for line in output.read_text(errors="replace").splitlines()[-5:])
            raise UserError(
                f"{failure}: the interpreter exited with {done.returncode} before it had made the env. "
                f"Check that gymnasium.make works there.{last}"
            )
    result: dict[str, Any] = json.loads(text)
    if "error" in result:
        raise UserError(f"{failure}: {result['error']}")
    return result
