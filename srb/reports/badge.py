"""The badge: as a shields.io endpoint, and drawn."""

from typing import Any

from srb.reports.wording import speed_was_unmeasured
from srb.settings.shipped import render
from srb.validation.summary import Summary

_FILLS = {"green": "#2e7d32", "yellow": "#946800", "red": "#c62828"}
_LETTER_PX, _PADDING_PX = 6.4, 12


def badge(summary: Summary) -> dict[str, Any]:
    failed = [letter for letter in "abc" if summary[f"criterion_{letter}"]["status"] == "fail"]
    earlier = summary["earlier_verdict"]
    if not summary["hardware_evidence"]:
        message, colour = "non-hardware evidence", "red"
    elif failed:
        message, colour = f"fail (criterion {failed[0]})", "red"
    elif summary["spec_changed_afterwards"] and earlier and not earlier["pass_overall"]:
        message, colour = "pass (spec changed afterwards)", "yellow"
    elif any(fault.get("resumed") for fault in summary["faults"]):
        message, colour = "pass (resumed after a stop)", "yellow"
    elif speed_was_unmeasured(summary):
        message, colour = "pass (speed unmeasured)", "yellow"
    elif summary["speed_scale"] < 1:
        message, colour = f"pass (at {summary['speed_scale']:.0%} speed)", "yellow"
    else:
        message, colour = "pass", "green"
    return {"schemaVersion": 1, "label": "real-eval", "message": message, "color": colour}


def badge_svg(endpoint: dict[str, Any]) -> str:
    left, right = (round(_LETTER_PX * len(endpoint[key])) + _PADDING_PX for key in ("label", "message"))
    fill = _FILLS[endpoint["color"]]
    return render("badge.svg.j2", {}, left=left, right=right, padding=_PADDING_PX, fill=fill, **endpoint)
