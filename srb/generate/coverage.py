"""What a choice of adapters leaves unserved. A run refuses on the first of these; `gen` names them all."""

from collections.abc import Callable, Sequence
from functools import cache
from operator import methodcaller
from pathlib import Path

from srb.contract import Contract
from srb.hardware.adapter import Adapter
from srb.hardware.profile import load_profile
from srb.hardware.registry import adapter_class, make_adapters
from srb.hardware.wiring import introduce, is_last_action, missing_capabilities, sole
from srb.settings.errors import UserError


def unserved(contract: Contract, hardware: Sequence[str], profile: str | Path | None) -> list[str]:
    """An unknown adapter, or two with one claim, is an error: no later choice of profile puts that right."""
    for name in hardware:
        adapter_class(name)
    robot = load_profile(profile, chosen=hardware)
    try:
        adapters = make_adapters(hardware, robot.hardware, robot.adapters)
        introduce(contract, adapters)
    except UserError as error:
        return [str(error) if profile else f"{error} Give --profile to see what these adapters serve."]
    wanted: dict[str, Callable[[Adapter], object]] = {
        f"the input {leaf.name}": methodcaller("supply", leaf)
        for leaf in (*contract.observations, *contract.measurements)
        if not is_last_action(contract, leaf)
    }
    wanted |= {f"the action {term.name}": methodcaller("drive", term) for term in contract.actions}
    problems = [
        f"No adapter claims the capability {tag}." for tag in missing_capabilities(contract, adapters)
    ]
    for what, ask in wanted.items():
        offer, claims = cache(ask), 0
        try:
            claims = sum(1 for adapter in adapters if offer(adapter))
            sole(contract, adapters, what, offer)
        except UserError as error:
            if claims > 1:
                raise
            problems.append(str(error))
    return problems
