"""What is written for the twin and for training, and how a legged robot's fits become that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from srb.identification.estimates import Estimate, Fit
from srb.sim.randomisation import PRESETS, TERMS, Randomisation
from srb.sim.randomisation_terms import OTHERS

_JOINT_TERMS = {
    "friction_n_m": "joint_friction_n_m",
    "damping_n_m_s": "joint_damping_n_m_s",
    "armature_kg_m2": "armature_kg_m2",
}
_PART_OF = {"bus_latency_s": "delay_s", "bus_jitter_s": "delay_s", "joint_damping_scale": "joint_"}
"""What a measured term has in it already."""
_SPARE, _SPARE_DELAY_S = 0.2, 0.005


@dataclass(frozen=True)
class Profile:
    twin: Randomisation | None = None
    """One value for each term."""
    ranges: Randomisation | None = None
    notes: list[str] = field(default_factory=list)
    replayed: list[Fit] = field(default_factory=list)
    """The fits of the twin with this profile, on the recording's commands."""


def within(term: str, value: float) -> float:
    low, high = TERMS[term].physical
    return round(float(min(max(value, low), high)), 4)


def widened(term: str, value: float, doubt: Estimate | None, spare: float) -> tuple[float, float]:
    """Around `value`, as far as `doubt` reaches around its own, and `spare` further."""
    below, above = (doubt.value - doubt.low, doubt.high - doubt.value) if doubt else (0.0, 0.0)
    return within(term, value - below - spare), within(term, value + above + spare)


def legs_profile(fits: Sequence[Fit]) -> Profile | None:
    """The twin's joints have these same terms, so the values carry over as they are.

    For training, what was not measured keeps the range that the `locomotion` task gives it.
    """
    twin: dict[str, Any] = {}
    ranges: dict[str, Any] = {}
    for key, term in _JOINT_TERMS.items():
        for fit in fits:
            if found := fit.estimates.get(key):
                twin[f"{term}.{fit.name}"] = within(term, found.value)
                ranges[f"{term}.{fit.name}"] = widened(term, found.value, found, _SPARE * found.value)
    notes = []
    if delays := {fit.name: found for fit in fits if (found := fit.estimates.get("delay_s"))}:
        each = {name: within("delay_s", found.value) for name, found in delays.items()}
        twin["delay_s"] = each | {OTHERS: within("delay_s", median(each.values()))}
        spans = [widened("delay_s", found.value, found, _SPARE_DELAY_S) for found in delays.values()]
        ranges["delay_s"] = (min(low for low, _ in spans), max(high for _, high in spans))
        if len(delays) < len(fits):
            notes.append(
                "In the profile, joints whose delay is not determined have the median of the others'."
            )
    if not twin:
        return None
    rest = {term: span for term, span in PRESETS["walker"].items() if term not in ranges}
    for found_too, term in _PART_OF.items():
        if any(key.startswith(term) for key in twin):
            rest.pop(found_too, None)
    return Profile(Randomisation().changed(twin), Randomisation().changed(rest | ranges), notes)
