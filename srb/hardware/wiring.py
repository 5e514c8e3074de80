"""Which adapter serves which part of a contract. It needs no robot."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from srb.contract import Contract, Leaf
from srb.hardware.adapter import Adapter
from srb.hardware.registry import adapter_names, make_adapters
from srb.settings.errors import UserError

T = TypeVar("T")
LAST_ACTION, LAST_RAW_ACTION = "/prev_action", "/prev_raw_action"
"""How the names end of the leaves that the rig supplies itself: after the clip, and before it."""
_IN_THE_BODY = {
    f"proprio/{name}"
    for name in (
        "base_velocity",
        "base_lin_vel",
        "base_ang_vel",
        "imu_ang_vel",
        "imu_lin_acc",
        "projected_gravity",
    )
}
_FIXED_FRAMES = ("world", "map", "odom")


def is_last_action(contract: Contract, leaf: Leaf) -> bool:
    return leaf.name.endswith((LAST_ACTION, LAST_RAW_ACTION)) and leaf.shape == (contract.action_size,)


def introduce(contract: Contract, adapters: Sequence[Adapter]) -> None:
    for leaf in contract.observations:
        if leaf.name in _IN_THE_BODY and leaf.frame in _FIXED_FRAMES:
            raise UserError(
                f"A leaf named {leaf.name} is in the body frame, but this one is in {leaf.frame}. "
                "Give it another name, and a source with ros_topic or an adapter of your own."
            )
    by_name = {adapter.NAME: adapter for adapter in adapters}
    for adapter in adapters:
        adapter.join(contract, by_name)


def missing_capabilities(contract: Contract, adapters: Sequence[Adapter]) -> list[str]:
    return [tag for tag in contract.requirements if not any(tag in adapter.CLAIMS for adapter in adapters)]


def sole(
    contract: Contract, adapters: Sequence[Adapter], what: str, offer: Callable[[Adapter], T | None]
) -> T:
    """The offer of the one adapter that makes one."""
    offers = [(adapter.NAME, offered) for adapter in adapters if (offered := offer(adapter))]
    if len(offers) == 1:
        return offers[0][1]
    if offers:
        names = " and ".join(name for name, _ in offers)
        raise UserError(f"{names} both claim {what}. Keep one of them in the hardware list.")
    able = _able(contract, offer)
    chosen = ", ".join(adapter.NAME for adapter in adapters) or "there are none"
    remedy = (
        f"Add {' or '.join(able)} to the hardware list"
        if able
        else "Map it with ros_topic, or write an adapter"
    )
    raise UserError(f"None of the adapters ({chosen}) handles {what}. {remedy}.")


def _able(contract: Contract, offer: Callable[[Adapter], object]) -> list[str]:
    able = []
    for name in adapter_names():
        with suppress(UserError):  # It cannot do without settings.
            adapters = make_adapters([name], {})
            introduce(contract, adapters)
            if adapters[-1].IS_HARDWARE and offer(adapters[-1]):
                able.append(name)
    return able
