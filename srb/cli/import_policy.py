"""`srb real_agent import`, and what it understood in words."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any

from typer import Argument, Option

from srb.cli import options as o
from srb.cli.output import Result, report

_HISTORY = {
    "term": "term by term",
    "frame": "frame by frame",
    "first": "filled with the first sample",
    "zero": "filled with zeros",
    None: "?",
}


def import_policy(
    path: Annotated[Path, Argument(metavar="PATH", help="A policy's folder, or the file that describes it.")],
    name: Annotated[
        str, Option("--name", metavar="NAME", help="What to call the module, artifact and spec.")
    ],
    overrides: Annotated[
        list[str] | None,
        o.settings_argument("What the files lack or get wrong, such as joints=isaac."),
    ] = None,
    robot: Annotated[
        str | None, Option("--robot", metavar="go2|g1", help="The robot that it is for.")
    ] = None,
    policy: Annotated[
        Path | None, Option(metavar="FILE", help="The ONNX or TorchScript file, if it lies elsewhere.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the files of that name.")] = False,
    json: o.Json = False,
) -> None:
    """Write a module, an artifact and a spec for a legged policy."""
    from srb.workflows.import_policy import import_policy

    report(
        lambda: import_policy(path, name, robot, overrides or (), policy=policy, force=force),
        lambda result: "\n".join(_describe(result)),
        json,
    )


def _describe(result: Result) -> Iterator[str]:
    contract = result["contract"]
    yield f"Read {result['format']}: {', '.join(result['sources'])}"
    if result["overrides"]:
        yield f"Overrides: {' '.join(result['overrides'])}"
    yield f"Network: {result['network'] or 'none'}"
    yield f"Robot: {result['robot'] or '?'}. Period: {_number(contract['period_s'])} s."
    if leaves := contract["observations"]:
        yield from _observation(result["terms"], leaves, contract)
    if result["joints"]:
        yield from _action(result["joints"], contract)
    yield ""
    yield from (f"{state.capitalize()} {path}" for path, state in result["files"].items())
    yield from (f"Note: {note}" for note in result["notes"])
    for term, what in result["unmeasurable"].items():
        yield (
            f"Unmeasurable: the robot cannot measure {what} ({term}). Nothing stands in for it, so a run "
            "needs an outside source."
        )
    if gaps := result["gaps"]:
        yield "\nIt does not run yet, since the files do not say:\n" + indent("\n".join(gaps), "  ")
        yield f"Import again with these as key=value words, or fill this in as {result['declaration']}:"
        yield "\n" + result["form"].rstrip()
    if not result["network"]:
        yield "\nThere is no network with the description, and so no artifact. Give one with --policy FILE."
    elif not (gaps or result["unmeasurable"]):
        yield f"Next: srb real_agent rehearse --spec {result['spec']}"


def _observation(names: Sequence[str], leaves: Sequence[Result], contract: Result) -> Iterator[str]:
    rows = [("term", "is", "size", "scale", "clip", "ages", "")]
    for name, leaf in zip(names, leaves, strict=True):
        details = [f"{key} {_number(value)}" for key, value in leaf.get("params", {}).items()]
        details += ["less an offset"] * ("offset" in leaf)
        labels = leaf.get("labels")
        if labels and labels != contract["actions"][0]["channels"]:
            details.append(" ".join(labels))
        size, clips = leaf["shape"] and leaf["shape"][0], leaf.get("clip", ())
        scale, ages = _distinct(leaf.get("scale", [1])), " ".join(map(str, leaf.get("history", [0])))
        rows.append((name, leaf["name"], _number(size), scale, _spans(clips), ages, ", ".join(details)))
    yield "\nThe policy sees, in this order:\n" + _table(rows)
    if any("history" in leaf for leaf in leaves):
        layout, fill = contract.get("history_layout", "term"), contract.get("history_fill", "first")
        yield f"History: {_HISTORY[layout]}, {_HISTORY[fill]}. An age of 0 is the newest sample."


def _action(joints: Sequence[Result], contract: Result) -> Iterator[str]:
    (term,) = contract["actions"]
    columns = [term.get(key) or [None] * len(joints) for key in ("offset", "scale", "stiffness", "damping")]
    rows: list[tuple[str, ...]] = [("action", "joint", "motor", "offset", "scale", "kp", "kd")]
    for index, (joint, *numbers) in enumerate(zip(joints, *columns, strict=True)):
        rows.append((str(index), joint["name"], *map(_number, (joint["motor"], *numbers))))
    yield "\nEach joint's target is offset + scale * action:\n" + _table(rows)
    if term.get("clip"):
        yield f"The action's clip: {_spans(term['clip'])}."
    if "blend" in term:
        yield f"Each command is {term['blend']:g} of the new action, and the rest of the one before."
    if held := contract["facts"].get("held_joints"):
        yield "Held: " + ", ".join(f"{joint} at {_number(one['position'])}" for joint, one in held.items())


def _number(value: Any) -> str:
    return "?" if value is None else f"{value:.4g}"


def _distinct(values: Sequence[float]) -> str:
    return " ".join(map(_number, values)) if len(values) <= 4 else f"{min(values):.4g} to {max(values):.4g}"


def _spans(spans: Sequence[Sequence[float]]) -> str:
    if not spans:
        return "none"
    widest = f"{_number(min(span[0] for span in spans))} to {_number(max(span[1] for span in spans))}"
    return widest if all(span == spans[0] for span in spans) else f"within {widest}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
