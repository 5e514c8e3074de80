"""A sweep's result in words, for the terminal and its page."""

from collections.abc import Mapping, Sequence
from typing import Any

from srb.recording.tally import SUCCESS
from srb.reports.wording import count, figure, span

Figures = Mapping[str, Any]


def headline(result: Figures) -> str:
    terms = result["terms"]
    if not result["baseline"]["holds"]:
        where = "on the identified robot" if result["identified"] else "with nothing changed"
        return f"The policy fails {where}."
    if breaking := [term["name"] for term in terms if not all(level["holds"] for level in term["levels"])]:
        return f"The policy breaks on {len(breaking)} of {count(len(terms), 'term')}, most on {breaking[0]}."
    if result["ranges"] and not result["ranges"]["holds"]:
        return "The policy holds on each term alone, and fails on all of them at once."
    return "The policy holds at every level that was tried."


def overview(result: Figures) -> list[str]:
    lines = [
        f"{'As identified' if result['identified'] else 'Nothing changed'}: {outcome(result['baseline'])}."
    ]
    if ranges := result["ranges"]:
        lines.append(f"All of {ranges['name']} at once: {outcome(ranges)}.")
    episodes = f"{count(result['episodes'], 'episode')} of {result['episode_length_s']:g} s"
    return [
        *lines,
        f"A level holds if {result['min_success']:.0%} of {episodes} succeed. In brackets, 95% intervals.",
    ]


def outcome(point: Figures) -> str:
    return f"{estimate(SUCCESS, point[SUCCESS])} succeed" + f", {count(point['falls'], 'fall')}" * bool(
        point["falls"]
    )


def estimate(name: str, found: Figures | None) -> str:
    if not found:
        return ""
    return figure(name, found["value"]) + f" ({span(name, found['interval'])})" * bool(found["interval"])


def term_table(result: Figures) -> list[list[str]]:
    """Headings, then the terms by how much they matter."""
    rows = []
    for term in result["terms"]:
        row = {"Term": term["name"], "Success over its levels": estimate(SUCCESS, term[SUCCESS])}
        row["Holds"] = _between(term["holds"]) if term["holds"] else "nowhere"
        row["Breaks at"] = _levels(term["breaks"]) if term["holds"] else "every level"
        if result["velocity"]:
            row["Falls at"] = _levels(term["falls"]) if term["falls"] else "every level"
        if result["identified"]:
            assumed = " (assumed)" * bool(term["own"] and term["own_is_nominal"])
            row |= {"Robot": _between(term["own"] or ()) + assumed, "Margin": _margin(term)}
        rows.append(row)
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _between(ends: Sequence[float]) -> str:
    return " to ".join(f"{end:.4g}" for end in dict.fromkeys(ends))


def _levels(levels: Sequence[float | None]) -> str:
    return " and ".join(f"{level:.4g}" for level in levels if level is not None)


def _margin(term: Figures) -> str:
    if not term["margin"]:
        return "" if term["holds"] else "none"
    sides = list(zip(term["margin"], term["holds"], term["breaks"], ("down", "up"), strict=True))
    for (margin, *_), excess in zip(sides, ("too low", "too high"), strict=True):
        if margin < 0:
            return f"none: {-margin:.3g} {excess}"
    return ", ".join(
        f"{'over ' * (breaks is None)}{margin:.3g} {way}"
        for margin, holds, breaks, way in sides
        if breaks is not None or (margin and holds)  # Holding all the way down to nothing is no news.
    )
