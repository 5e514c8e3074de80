"""Scripted controllers: baselines, or for tasks with no trained policy. They see what a policy would."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import ClassVar

from srb.contract import Contract
from srb.contract.inputs import NO_ARRAYS, Arrays
from srb.settings.errors import unknown
from srb.tasks.own import own_part

_SCRIPTS = {
    "formation_following": "formation:KeepSlots",
    "reach": "reach:Reach",
    "recovery": "get_up:GetUp",
    "excavation": "excavation:Dig",
    **{f"terrain_landscaping{kind}": "landscaping:PushPile" for kind in ("", "_crater", "_mound")},
}


class Script:
    REQUIRED: ClassVar[tuple[str, ...]] = ("act",)

    def __init__(self, contract: Contract) -> None:
        self.contract = contract

    def reset(self) -> None:
        """At the start of every episode."""

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        raise NotImplementedError


def script_of(task: str) -> type[Script]:
    kind: type[Script] | None = (
        resolve_name(f"{__name__}.{_SCRIPTS[task]}") if task in _SCRIPTS else own_part(task, Script)
    )
    if not kind:
        raise unknown("scripted controller for the task", task, _SCRIPTS)
    return kind
