"""Reads a Unitree robot's low-level commands and states from a ROS 2 bag."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from rosbags.highlevel import AnyReader

from srb.contract.inputs import Array
from srb.hardware.legged.states import TICK_S, TICKS
from srb.identification.bag_clock import advancing, sampled_at
from srb.identification.recording import Legs, Recording, Stretch, choose
from srb.settings.errors import UserError
from srb.tasks.legged_robots import LEGGED_ROBOTS
from srb.transport.unitree import LowCommand, Wire, WrongChecksum, wire

_SPACING_S = 0.01
"""States are thinned to this, since a spline through closer ones would follow their noise."""

_Gains = tuple[tuple[float, ...], tuple[float, ...]]


def read_low_level(bag: AnyReader, command: str | None, response: str | None) -> Recording | None:
    """None if it has no such commands, or `command` names another topic."""
    for robot in LEGGED_ROBOTS:
        codec = wire(robot)
        commands, states = (
            {one.topic for one in bag.connections if one.msgtype == topic.type and one.msgcount}
            for topic in (codec.command_topic, codec.state_topic)
        )
        if commands and states and command in (None, *commands):
            command = choose("--command", "command", command, commands)
            # Beside its own, the robot has a slower copy.
            response = choose(
                "--response", "response", response, states & {codec.state_topic.name} or states, states
            )
            return Recording("bag", command, legs=_legs(bag, robot, command, response))
    return None


def _legs(bag: AnyReader, robot: str, command: str, response: str) -> Legs:
    """With the gains under which the targets moved most often."""
    runs: dict[_Gains, list[Array]] = {}
    for gains, group in groupby(_commands(bag, wire(robot), command), lambda pair: _gains(pair[1])):
        if gains:
            runs.setdefault(gains, []).append(np.array([(at, *one.positions) for at, one in group]))
    if not runs:
        raise UserError(f"{command} never drives the joints by position alone. Record with --excite.")
    gains = max(
        runs,
        key=lambda key: sum(np.count_nonzero(np.diff(run[:, 1:], axis=0).any(axis=1)) for run in runs[key]),
    )
    seen_at, seen = _states(bag, wire(robot), response)
    stretches = [
        Stretch(run[:, 0], run[:, 1:], seen_at[inside], seen[inside])
        for run in runs[gains]
        if (inside := (seen_at > run[0, 0]) & (seen_at < run[-1, 0])).sum() > 1
    ]
    driven = [
        name for name, stiffness in zip(LEGGED_ROBOTS[robot].joints, gains[0], strict=True) if stiffness
    ]
    return Legs(robot, driven, np.array(gains[0]), np.array(gains[1]), stretches, response)


def _messages(bag: AnyReader, topic: str) -> Iterator[tuple[float, bytes]]:
    start_ns = bag.start_time
    for _, time_ns, data in bag.messages([one for one in bag.connections if one.topic == topic]):
        yield (time_ns - start_ns) * 1e-9, bytes(data)


def _commands(bag: AnyReader, codec: Wire, topic: str) -> Iterator[tuple[float, LowCommand]]:
    for at, data in _messages(bag, topic):
        try:
            yield at, codec.decode_command(data)
        except WrongChecksum:
            continue  # As the robot does.


def _gains(command: LowCommand) -> _Gains | None:
    by_position = any(command.stiffness) and not any(command.velocities) and not any(command.torques)
    return (tuple(command.stiffness), tuple(command.damping)) if by_position and not command.mode_pr else None


def _states(bag: AnyReader, codec: Wire, topic: str) -> tuple[Array, Array]:
    rows = []
    for at, data in _messages(bag, topic):
        state = codec.decode_state(data)
        rows.append(
            (at, state.tick, *state.positions, 0.0, 0.0, 0.0, *state.quaternion[1:], state.quaternion[0])
        )
    table = np.array(rows)
    stamps = np.unwrap(table[:, 1], period=TICKS) * TICK_S
    times = sampled_at(table[:, 0], stamps, topic, [])  # A counter has no offset worth a note.
    fresh = np.flatnonzero(advancing(times))
    kept = fresh[:: max(round(_SPACING_S * len(fresh) / (np.ptp(times) + _SPACING_S)), 1)]
    return times[kept], table[kept, 2:]
