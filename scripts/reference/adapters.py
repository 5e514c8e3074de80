"""Every shipped adapter and its settings, from their docstrings."""

from inspect import cleandoc, getmodule

from scripts.reference.tables import NOTICE, settings_table, table
from srb.hardware.adapter import Adapter
from srb.hardware.registry import adapter_class, adapter_names

INTRODUCTION = """\
Settings go under `hardware.<adapter>` in a [profile](files.md#the-profile), or on the command line, as in
`hardware.ros_cmd_vel.topic=/cmd_vel`. [Adapters](../adapters.md) says how they are chosen and behave."""


def pages() -> dict[str, str]:
    adapters = {name: adapter_class(name) for name in adapter_names()}
    index = ((f"[`{name}`](#{name})", _about(one).partition("\n\n")[0]) for name, one in adapters.items())
    parts = ["# Adapters and their settings", NOTICE, INTRODUCTION, table(("Adapter", "Does"), index)]
    for name, adapter in adapters.items():
        parts += [f"## `{name}`", _about(adapter)]
        if adapter.NEEDS:
            parts.append(f"It brings along {' and '.join(f'[`{one}`](#{one})' for one in adapter.NEEDS)}.")
        parts.append(
            settings_table(adapter.SETTINGS) if adapter.SETTINGS.model_fields else "It has no settings."
        )
    return {"docs/reference/adapters.md": "\n\n".join(parts) + "\n"}


def _about(adapter: type[Adapter]) -> str:
    return cleandoc(adapter.__doc__ or getmodule(adapter).__doc__)
