"""The adapters, by name."""

import pkgutil
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from srb.hardware import adapters, own_adapters
from srb.hardware.adapter import Adapter
from srb.settings.errors import UserError, unknown
from srb.settings.model import parse


@cache
def adapter_names() -> tuple[str, ...]:
    """Of those that we ship."""
    return tuple(module.name for module in pkgutil.iter_modules(adapters.__path__))


def adapter_class(name: str) -> type[Adapter]:
    if name in adapter_names():
        members = vars(import_module(f"{adapters.__name__}.{name}")).values()
        return next(one for one in members if isinstance(one, type) and vars(one).get("NAME") == name)
    if own_adapters.is_file(name):
        adapter = own_adapters.from_file(name)
        if adapter.NAME in adapter_names():
            raise UserError(f"{name} has the NAME of the shipped adapter {adapter.NAME}. Give it another.")
        return adapter
    if name not in (installed := own_adapters.installed()):
        raise unknown("adapter", name, [*adapter_names(), *installed])
    return own_adapters.from_entry_point(installed[name])


def adapter_settings(name: str, configured: Mapping[str, Any], source: str = "Settings") -> Any:
    adapter = adapter_class(name)
    return parse(adapter.SETTINGS, configured.get(adapter.NAME, {}), source, f"hardware.{adapter.NAME}")


def name_of(item: str | Adapter) -> str:
    """The name that its settings go by."""
    if isinstance(item, str):
        return adapter_class(item).NAME if own_adapters.is_file(item) else item
    return item.NAME


def make_adapters(
    hardware: Sequence[str | Adapter], configured: Mapping[str, Any], added: Sequence[str] = ()
) -> list[Adapter]:
    """Each comes after those that it needs, whether they were chosen or not. `added` are a profile's."""
    names = [name_of(item) for item in hardware if isinstance(item, str)]
    for name in names:
        if names.count(name) > 1:
            raise UserError(f"The adapter '{name}' is named twice. Name each once.")
    chosen = {name_of(item): item for item in hardware}
    implied = [
        name
        for name in adapter_names()
        if name in configured and adapter_class(name).is_implied_by(configured[name])
    ]
    extras = [chosen.setdefault(name_of(item), item) for item in (*added, *implied)]
    made: dict[str | Adapter, Adapter] = {}

    def add(item: str | Adapter) -> None:
        if item not in made:
            adapter = (
                adapter_class(item)(adapter_settings(item, configured)) if isinstance(item, str) else item
            )
            for needed in adapter.NEEDS:
                add(chosen.get(needed, needed))
            made[item] = adapter

    for item in (*hardware, *extras):
        add(item)
    return list(made.values())
