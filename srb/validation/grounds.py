"""What a summary's claims rest on, in words."""

from collections.abc import Iterable

from srb.recording.tally import SUCCESS, Tally
from srb.tasks.scorer import WALL_SECONDS

UNMEASURED = "unmeasured"


def hardware_grounds(tally: Tally) -> list[str]:
    """Empty where there is no claim of hardware."""
    header = tally.header
    if tally.not_hardware:
        return []
    if "imported" in header:
        return ["SRB ran it, its files say nothing to the contrary, and its spec names no dummy adapter"]
    inputs = ", ".join(
        f"{_input(one)} at {one['rate_hz']:.3g} Hz" for one in header["inputs"] if one["rate_hz"]
    )
    adapters, topics = ", ".join(header["hardware"]), ", ".join(header["command_topics"])
    when = "the start or the end" if tally.finished else "the start"
    starts = (header, *tally.resumptions)
    waived = any(finding["level"] == "waived" for start in starts for finding in start["findings"])
    domains = " and ".join(dict.fromkeys(str(start["domain"]) for start in starts))
    return [
        f"The adapters {adapters} ran on ROS domain {domains}, and none is a dummy",
        f"Live inputs arrived before arming: {inputs}",
        f"Commands went to {topics}, " + ("with a check waived" if waived else "which had a subscriber"),
        f"Nothing published the twin's marker or /clock at {when} of the run",
        "A simulator that shows neither sign cannot be told from a robot",
    ]


def sources_of_truth(tally: Tally, tracked: Iterable[str]) -> dict[str, str]:
    """For every score that was measured or asked for."""
    measured = tally.values()
    return {
        name: _source(name, tally) if name in measured else UNMEASURED
        for name in (SUCCESS, *measured, *tracked)
    }


def _source(name: str, tally: Tally) -> str:
    header = tally.header
    if "imported" in header:
        return "what the env reported to SRB"
    if name == WALL_SECONDS:
        return "the simulator's clock" if tally.simulated_time else "this computer's clock"
    inputs = (
        ", ".join(map(_input, header["inputs"])) or f"made-up values from {' and '.join(tally.not_hardware)}"
    )
    if name != SUCCESS:
        return "the policy's actions" if header["metric_sources"].get(name) == "actions" else inputs
    if header["spec"]["success_from"] == "task":
        return f"the task's rule ({header['success_rule']}), on {inputs}"
    ways = sorted({episode["judged_by"] for episode in tally.episodes if "judged_by" in episode})
    unjudged = sum(episode["success"] is None for episode in tally.episodes)
    source = f"the operator, by {' and '.join(ways)}" if ways else "the faults that ended the episodes"
    return source + f"; {unjudged} left unjudged count as failures" * bool(unjudged)


def _input(one: dict[str, str]) -> str:
    return one["name"] if one["name"] == one["topic"] else f"{one['name']} on {one['topic']}"
