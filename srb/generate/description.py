"""All that a module will state of an env, and the gaps in that."""

from dataclasses import dataclass, field
from typing import Any

from srb.contract import Contract
from srb.generate.declaration import Draft
from srb.generate.overlay import extent, size_of
from srb.settings.errors import UserError
from srb.settings.model import parse

_NEEDED = {
    "observations": {"name": "what these values are, as one leaf or several", "unit": "such as m, or ''"},
    "actions": {
        "name": "such as robot/cmd_vel, for one term or several",
        "kind": "velocity, position, effort or switch",
        "channels": "a name for each value, such as its joint's",
        "units": "one for each channel",
        "scale": "what an action of 1 commands on each channel",
        "clip": "[lowest, highest] for each channel, since the env's action is unbounded",
    },
}


@dataclass(frozen=True)
class Description:
    env_id: str | None
    """None where there is no simulator."""
    robot: str | None
    default_hardware: tuple[str, ...]
    episode_length_s: float | None
    contract: Contract
    """With stand-ins in the gaps, so that the rest can be checked. They never reach a module."""
    stated: Draft
    """The contract as data, with None in the gaps."""
    gaps: list[str] = field(default_factory=list)
    form: Draft = field(default_factory=dict)
    """A declaration with None in each gap, and nothing that the env says itself."""


def state(contract: Contract) -> Draft:
    stated = contract.model_dump(mode="json", exclude_defaults=True)
    mapping = contract.command_mapping
    return stated | {"command_mapping": mapping and mapping.model_dump(mode="json")}


def describe_draft(draft: Draft, env_id: str | None, source: str) -> Description:
    for section in _NEEDED:
        if not draft.get(section) or not all(map(size_of, draft[section])):
            raise UserError(f"{source}: give `{section}`, each leaf with its shape and each term its size.")
    contract = _with_stand_ins(draft, source)
    stated, gaps = state(contract), []
    form: Draft = {}
    length_s = draft.get("episode_length_s")
    if "period_s" not in draft:
        gaps.append("period_s: the time between two steps, in seconds")
        stated["period_s"] = form["period_s"] = None
    elif not length_s and "episode_steps" in draft:
        length_s = round(draft["episode_steps"] * draft["period_s"], 9)
    if not length_s and "episode_steps" not in draft:
        gaps.append("episode_length_s: how long an episode lasts, in seconds")
        form["episode_length_s"] = None
    for section, needed in _NEEDED.items():
        entries = []
        for index, (part, its_statement) in enumerate(zip(draft[section], stated[section], strict=True)):
            missing = dict.fromkeys(name for name in needed if name not in part)
            gaps += [f"{section}[{part.get('name', index)}].{name}: {needed[name]}" for name in missing]
            its_statement |= missing | (extent(part) if "channels" in missing else {})
            own = {key: part[key] for key in ("name", "key") if key in part} | extent(part)
            entries.append({"name": None} | own | missing)
        if any(None in entry.values() for entry in entries):
            form[section] = entries
    hardware = tuple(draft.get("hardware", ()))
    return Description(env_id, draft.get("robot"), hardware, length_s, contract, stated, gaps, form)


def _with_stand_ins(draft: Draft, source: str) -> Contract:
    data: dict[str, Any] = {"period_s": 1.0} | {
        key: draft[key] for key in draft.keys() & Contract.model_fields
    }
    data["observations"] = [
        {"name": f"observations[{index}]", "unit": ""} | leaf
        for index, leaf in enumerate(draft["observations"])
    ]
    data["actions"] = [_term(term, index, source) for index, term in enumerate(draft["actions"])]
    contract = parse(Contract, data, source)
    for term in contract.actions:
        if len(set(term.channels)) < len(term.channels):
            raise UserError(f"{source}: {term.name} names a channel twice. Give each a name of its own.")
    return contract


def _term(given: Draft, index: int, source: str) -> Draft:
    size, name = size_of(given), given.get("name", f"actions[{index}]")
    channels = [str(channel) for channel in range(size)]
    term = {"name": name, "kind": "effort", "channels": channels, "units": [""] * size, "scale": [1.0] * size}
    term |= {key: value for key, value in given.items() if key not in ("size", "ends")}
    if len(term["channels"]) != size:
        raise UserError(f"{source}: {name} has {size} values, but {len(term['channels'])} channels.")
    for key, usual in (("clip", [-1.0, 1.0]), ("offset", 0.0)):
        if term.get(key) == [usual] * size:
            del term[key]
    return term
