"""The adapters, by name."""

import pkgutil
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from srb.hardware import adapters
from srb.hardware.adapter import Adapter
from srb.settings.errors import UserError, unknown
from srb.settings.model import parse


def adapter_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(adapters.__path__)]


def adapter_class(name: str) -> type[Adapter]:
    if name not in adapter_names():
        raise unknown("adapter", name, adapter_names())
    members = vars(import_module(f"{adapters.__name__}.{name}")).values()
    return next(one for one in members if isinstance(one, type) and vars(one).get("NAME") == name)


def adapter_settings(name: str, configured: Mapping[str, Any], source: str = "Settings") -> Any:
    return parse(adapter_class(name).SETTINGS, configured.get(name, {}), source, f"hardware.{name}")


def make_adapters(hardware: Sequence[str | Adapter], configured: Mapping[str, Any]) -> list[Adapter]:
    """Each comes after those that it needs, whether they were chosen or not."""
    chosen = {item if isinstance(item, str) else item.NAME: item for item in hardware}
    for name in hardware:
        if hardware.count(name) > 1:
            raise UserError(f"The adapter '{name}' is named twice. Name each once.")
    made: dict[str | Adapter, Adapter] = {}

    def add(item: str | Adapter) -> None:
        if item not in made:
            adapter = (
                adapter_class(item)(adapter_settings(item, configured)) if isinstance(item, str) else item
            )
            for needed in adapter.NEEDS:
                add(chosen.get(needed, needed))
            made[item] = adapter

    for item in hardware:
        add(item)
    return list(made.values())
