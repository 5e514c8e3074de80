"""`srb real_agent gen`."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

from srb.generate.module import recorded_words, render_module
from srb.hardware.registry import make_adapters
from srb.hardware.rig import Rig
from srb.runtime.modules import FOLDER
from srb.settings.errors import UserError
from srb.settings.files import write_text
from srb.settings.overrides import parse_overrides
from srb.sim.registry import make_sim_env


@dataclass(frozen=True)
class Generated:
    path: Path
    existed: bool
    diff: str
    """From the file as it was to the generated one; empty if they are the same."""


def gen(
    env_id: str, overrides: Sequence[str] = (), hardware: Sequence[str] = (), *, check: bool = False
) -> Generated:
    """Write `./srb_real/<id>.py`; with `check`, only compare. What is not given is kept from the file."""
    path = Path(FOLDER, f"{make_sim_env(env_id, {}).task}.py")
    existed = path.is_file()
    kept_overrides, kept_hardware = (
        recorded_words(path, name) if existed else () for name in ("OVERRIDES", "HARDWARE")
    )
    if kept_hardware is None and not (hardware or check):
        # Falling back on the defaults could turn a dummy into a real robot.
        raise UserError(
            f"{path} is damaged, so its settings are lost. Give its overrides and --hardware again."
        )
    by_key = {word.partition("=")[0]: word for word in (*(kept_overrides or ()), *overrides)}
    words = [by_key[key] for key in sorted(by_key)]
    env = make_sim_env(env_id, parse_overrides(words, ("env",))["env"])
    names = hardware or kept_hardware or env.default_hardware
    Rig(env.contract, make_adapters(names, {}))  # Refuses hardware that leaves a leaf or a term unserved.
    text = render_module(env, words, names)
    # Universal newlines: a checkout that Git gave CRLF has not drifted.
    before = path.read_text("utf-8-sig", errors="replace") if existed else ""
    diff = "".join(
        unified_diff(before.splitlines(True), text.splitlines(True), str(path), f"{path} (generated)")
    )
    if diff and not check:
        write_text(path, text)
    return Generated(path, existed, diff)
