"""Scripted controllers: baselines, or for tasks with no trained policy. They see what a policy would."""

from pkgutil import resolve_name
from typing import Any

from srb.settings.errors import unknown

_SCRIPTS = {
    "formation_following": "formation:KeepSlots",
    "reach": "reach:Reach",
    "recovery": "get_up:GetUp",
    "excavation": "excavation:Dig",
    **{f"terrain_landscaping{kind}": "landscaping:PushPile" for kind in ("", "_crater", "_mound")},
}


def script_of(task: str) -> Any:
    """A class of source, which is made from the contract."""
    if task not in _SCRIPTS:
        raise unknown("scripted controller for the task", task, _SCRIPTS)
    return resolve_name(f"{__name__}.{_SCRIPTS[task]}")
