"""Every command and option, from the command line's own help."""

from collections.abc import Iterator
from inspect import cleandoc
from typing import Any

import typer

from scripts.reference.tables import NOTICE, table
from srb.cli.main import app

INTRODUCTION = """\
`srb --version` gives the version, and `-h` after any command gives its part of this page.

- A bare `KEY=VALUE` word overrides a setting, and its value is YAML. `hardware.*` keys are in
  [Adapters](adapters.md), and `safety.*` keys in [File formats](files.md#the-profile).
- Results go to standard output, and progress and errors to standard error. With `--json`, standard output
  holds one object and nothing else.
- Unless a command says otherwise, it exits with 0, with 1 after a fault or a failed check, and with 2 on bad
  input or a robot that is not ready. `compare` and `replay-twin` exit with 4 on bad input.
  Signal n gives 128 + n.
- `srb --install-completion` sets up Tab in bash, zsh or fish, from the next shell on. It completes commands,
  options, and the names of envs, specs, profiles, models and adapters.
  In zsh, a shell's first Tab only loads it."""


def shown_commands(command: Any, name: str) -> Iterator[tuple[str, Any]]:
    yield name, command
    for word, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from shown_commands(child, f"{name} {word}")


def pages() -> dict[str, str]:
    everything = shown_commands(typer.main.get_command(app), "srb")
    commands = {name: command for name, command in everything if not hasattr(command, "commands")}
    index = table(
        ("Command", "Does"),
        (
            (f"[`{name}`](#{name.replace(' ', '-')})", one.get_short_help_str(200))
            for name, one in commands.items()
        ),
    )
    parts = ["# Commands", NOTICE, INTRODUCTION, index]
    described: dict[str, str] = {}
    for name, command in commands.items():
        options = table(
            ("Option", "Default", "Meaning"), (_row(one) for one in command.params if not one.hidden)
        )
        first = described.setdefault(options, name)
        same = f"Its options are those of [`{first}`](#{first.replace(' ', '-')})."
        parts += [f"## `{name}`", cleandoc(command.help), options if first == name else same, command.epilog]
    return {"docs/reference/commands.md": "\n\n".join(filter(None, parts)) + "\n"}


def _row(option: Any) -> tuple[str, str, str]:
    if option.param_type_name == "argument":
        names = f"`{option.metavar or option.name.upper()}`"
    else:
        first, *others = *option.opts, *option.secondary_opts
        names = ", ".join(f"`{name}`" for name in (f"{first} {option.metavar or ''}".strip(), *others))
    default = "" if option.default is None or option.default is False else f"`{option.default}`"
    return names, "required" if option.required else "on" if option.default is True else default, option.help
