"""Reads what the cycle recorded: a run's log, or a collected dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from srb.contract import ActionTerm, Contract
from srb.contract.inputs import Array
from srb.datasets.reader import columns, open_dataset
from srb.hardware.legged.settings import UnitreeSettings, make_plan, motors_of
from srb.identification.motion import BASE_CHANNELS, base_channels
from srb.identification.recording import Channel, Legs, Recording, Stretch, choose
from srb.recording.run_log import Record, read_log
from srb.settings.errors import UserError
from srb.tasks.legged import JOINT_POSITIONS, JOINT_TARGETS, LeggedFacts, legged_facts
from srb.tasks.legged_robots import legged_robot

_ON_TIME_S = 0.002
_HELD_PERIODS = 2.5
"""A dataset does not say when the robot was held, but a longer gap between commands may hide a hold."""
_MOTORS, _ODOMETRY = "motors", "odometry"


@dataclass(frozen=True)
class _Steps:
    """Of one stretch. A response has a row for each of `seen_at`."""

    sent_at: Array
    sent: Array
    seen_at: Array
    responses: dict[str, Array]

    def stretch(self, sent: Array, seen: Array) -> Stretch:
        return Stretch(self.sent_at, sent, self.seen_at, seen)


def read_run(place: Path, command: str | None, response: str | None) -> Recording:
    records = read_log(place)
    header = next(records)
    if not header.get("armed") or "contract" not in header:
        raise UserError(f"The run in {place} sent no command to a robot. Give one that did, or use --excite.")
    contract = Contract.model_validate(header["contract"])
    parts = [(_logged(part, contract), _lateness(part)) for part in _between_events(records)]
    lateness = [late for _, of_part in parts for late in of_part if late < contract.period_s]
    # With --sync, the time past the deadline goes on waiting for the sample, and not on the policy.
    thinking_s = 0.0 if header.get("sync") or not lateness else float(np.median(lateness))
    steps = [replace(part, seen_at=part.seen_at - thinking_s) for part, _ in parts]
    return _recording("run", place, contract, steps, command, response)


def read_dataset(place: Path, command: str | None, response: str | None) -> Recording:
    with open_dataset(place) as dataset:
        contract, steps = dataset.description.contract, []
        for demo in dataset:
            sent_at, sent, seen_at = (
                demo[key][:] for key in ("times/sent", "commands/sent", "times/observed")
            )
            raw = {name: column[1:] for name, column in columns(demo["raw"])} if "raw" in demo else {}
            responses = _collected(raw)
            breaks = np.flatnonzero(np.diff(sent_at) > _HELD_PERIODS * contract.period_s) + 1
            for rows in np.split(np.arange(len(sent_at)), breaks):
                seen = rows[:-1]  # The last may be from after a hold.
                of_these = {name: values[seen] for name, values in responses.items()}
                steps.append(_Steps(sent_at[rows], sent[rows], seen_at[1:][seen], of_these))
    recording = _recording("dataset", place, contract, steps, command, response)
    if dataset.description.controller == "observe":
        recording.notes.append(
            f"Observed commands are dated at the next step, so the true delay is up to "
            f"{contract.period_s * 1e3:.0f} ms longer."
        )
    return recording


def _between_events(records: Iterator[Record]) -> Iterator[list[Record]]:
    """Every event stops the robot, or tells of a stop."""
    steps: list[Record] = []
    resumed = False
    for record in chain(records, [{"event": "end"}]):
        if "event" in record:
            if len(steps) > 2:
                yield steps
            steps, resumed = [], record["event"] != "episode_start"
        elif resumed:  # The step in which a hold began is logged after it.
            resumed = False
        elif "t" in record:
            steps.append(record)


def _lateness(steps: Sequence[Record]) -> Array:
    """From each step's deadline to the next command."""
    return np.array([after["sent_at"] - step["t"] for step, after in pairwise(steps)])


def _logged(steps: Sequence[Record], contract: Contract) -> _Steps:
    """A log has the grid of deadlines, and when each command went out: just after the reading before it."""
    sent_at, lateness = np.array([step["sent_at"] for step in steps]), _lateness(steps)
    off = np.abs(lateness - np.median(lateness))
    # Where the loop was held up, nothing says whether that was before the reading or after it.
    prompt = np.flatnonzero(off <= max(_ON_TIME_S, 3 * float(np.median(off))))
    rows = [steps[index] for index in prompt.tolist()]
    responses = {
        f"poses/{frame}": np.array([row["poses"][frame] for row in rows], float)
        for frame in rows[0].get("poses", ())
        if all(frame in row["poses"] for row in rows)
    }
    if "joints" in rows[0]:
        responses[_MOTORS] = np.array([row["joints"] for row in rows], float)
    for leaf in contract.observations:
        if leaf.name == JOINT_POSITIONS and not (leaf.history or leaf.scale or leaf.clip):
            seen = np.array([row["obs"][contract.observation_slices[leaf.name]] for row in rows], float)
            responses |= {f"joints/{name}": seen[:, at] for at, name in enumerate(leaf.labels)}
    sent = np.array([step["sent"] for step in steps], float)
    return _Steps(sent_at, sent, sent_at[prompt + 1], responses)


def _collected(raw: dict[str, Array]) -> dict[str, Array]:
    responses = {name: values for name, values in raw.items() if name.startswith("poses/")}
    responses |= {name: values[:, 0] for name, values in raw.items() if name.startswith("joints/")}
    if "odometry/linear" in raw:
        responses[_ODOMETRY] = np.column_stack([raw["odometry/linear"][:, 0], raw["odometry/angular"][:, 2]])
    if "positions" in raw:
        turn = raw["quaternion"][:, [1, 2, 3, 0]]
        responses[_MOTORS] = raw["positions"]
        responses["poses/robot"] = raw.get("odometry/pose", np.hstack([np.zeros((len(turn), 3)), turn]))
    return responses


def _recording(
    kind: str, place: Path, contract: Contract, steps: list[_Steps], command: str | None, response: str | None
) -> Recording:
    if not (steps := [part for part in steps if len(part.seen_at) > 1]):
        raise UserError(f"{place} has too few steps to identify anything. Record more, or use --excite.")
    measured = set.intersection(*(set(part.responses) for part in steps))
    terms = {term.name: term for term in contract.actions if _responses(term, measured)}
    if not terms:
        raise UserError(
            f"{place} has no measurement that answers {' or '.join(contract.action_slices)}. "
            "A base needs its pose or odometry among the inputs, and a joint its position."
        )
    term = terms[choose("--command", "command", command, terms)]
    usual, *others = _responses(term, measured)
    source = choose("--response", "response", response, [usual], others)
    sent = [part.sent[:, contract.action_slices[term.name]] for part in steps]
    if not all(np.isfinite(values).all() for values in sent):
        raise UserError(f"{place} does not have the commands of {term.name}. Record them with --excite.")
    pairs = list(zip(steps, sent, strict=True))
    if source == _MOTORS and (facts := legged_facts(contract)):
        return Recording(kind, term.name, legs=_legs(facts, term, pairs))
    if term.channels == tuple(BASE_CHANNELS):
        notes: list[str] = []
        stretches = [part.stretch(values, part.responses[source]) for part, values in pairs]
        return Recording(kind, term.name, base_channels(stretches, source, notes), notes=notes)
    joints = [
        Channel(
            *(name, unit, "position" if term.kind == "position" else "travel"),
            [part.stretch(values[:, index], part.responses[f"joints/{name}"]) for part, values in pairs],
            source,
        )
        for index, (name, unit) in enumerate(zip(term.channels, term.units, strict=True))
    ]
    return Recording(kind, term.name, joints=joints)


def _responses(term: ActionTerm, measured: set[str]) -> list[str]:
    """The first is the one that the policy acts on."""
    if term.name == JOINT_TARGETS:
        return [_MOTORS] if {_MOTORS, "poses/robot"} <= measured else []
    if term.kind == "velocity" and term.channels == tuple(BASE_CHANNELS):
        return [name for name in (f"poses/{term.name.rpartition('/')[0]}", _ODOMETRY) if name in measured]
    has_joints = {f"joints/{name}" for name in term.channels} <= measured
    return ["joints"] if has_joints and term.kind in ("position", "velocity") else []


def _legs(facts: LeggedFacts, term: ActionTerm, pairs: Sequence[tuple[_Steps, Array]]) -> Legs:
    robot = legged_robot(facts.robot)
    plan, motors = make_plan(robot, facts, term, UnitreeSettings()).walking, motors_of(robot, term.channels)
    stretches = []
    for part, sent in pairs:
        targets = np.tile(plan.positions, (len(sent), 1))  # The other joints are held there.
        targets[:, motors] = sent
        seen = np.hstack([part.responses[_MOTORS], part.responses["poses/robot"]])
        stretches.append(part.stretch(np.clip(targets, robot.lower, robot.upper), seen))
    stiffness, damping = np.array([plan.stiffness, plan.damping])
    return Legs(robot.name, list(term.channels), stiffness, damping, stretches, _MOTORS)
