"""Recordings whose true values are known, for the tests and the benchmarks of `identify`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter

from srb.contract import Contract
from srb.contract.inputs import Array
from srb.contract.shaping import ActionShaper
from srb.hardware.legged.settings import UnitreeSettings, make_plan, motors_of
from srb.hardware.profile import Profile
from srb.identification.excitation import plan_excitation
from srb.identification.recording import Channel, Reading, Stretch
from srb.runtime.setup import Setup
from srb.sim.twin import Twin, twin_of
from srb.sim.wire import TwinSettings
from srb.tasks.legged import legged_facts
from srb.transport import unitree
from srb.transport.memory import MemoryBus
from srb.transport.messages import LITTLE_ENDIAN, encode_twist

_FINE_S = 0.0005


def lagging_channel(
    rng: np.random.Generator,
    truth: Sequence[float],
    reading: Reading = "speed",
    *,
    noise: float = 0.01,
    memory_s: float = 0.2,
    length_s: float = 40.0,
    wave: Any = None,
) -> Channel:
    """`truth` is gain, delay and time constant. The speed has noise that stays alike for `memory_s`.

    It is integrated in small steps, so as to share nothing with the model that is fitted.
    """
    gain, delay_s, lag_s = truth
    times, sent_at = np.arange(0.0, length_s, _FINE_S), np.arange(0.0, length_s, 0.1)
    levels = rng.uniform(-0.2, 0.2, len(sent_at))[np.cumsum(rng.random(len(sent_at)) < 0.12) - 1]
    sent = wave(sent_at) if wave else levels
    held = sent[np.maximum(sent_at.searchsorted(times - delay_s, "right") - 1, 0)]
    kept, alike = (np.exp(-_FINE_S / max(one, 1e-9)) for one in (lag_s, memory_s))
    speed = gain * lfilter([1 - kept], [1, -kept], held)
    speed += noise * lfilter([np.sqrt(1 - alike**2)], [1, -alike], rng.standard_normal(len(times)))
    seen_at = np.arange(0.01, length_s - 0.1, 0.047)
    seen = np.interp(seen_at, times, speed if reading == "speed" else np.cumsum(speed) * _FINE_S)
    seen += rng.standard_normal(len(seen)) * noise * (0.5 if reading == "speed" else 0.1)
    return Channel("linear", "m/s", reading, [Stretch(sent_at, sent, seen_at, seen)], "a formula")


def write_twin_run(
    folder: Path,
    contract: Contract,
    actions: Array | None = None,
    duration_s: float | None = None,
    **twin: Any,
) -> Twin:
    """The log of `actions`, by default the test motion's, on a twin in this process and in its own time."""
    if actions is None:
        actions = plan_excitation(Setup("test", contract, ()), duration_s=duration_s).actions
    bus, facts, shaper = MemoryBus(), legged_facts(contract), ActionShaper(contract)
    robot = Twin(bus, TwinSettings(**twin), Profile(), twin_of("waypoint_navigation", contract))
    send, look = (_legs if facts else _rover)(bus, robot, contract)
    ticks = round(contract.period_s / robot.wire.tick_s)
    records: list[dict[str, Any]] = [
        {
            "event": "run_start",
            "format_version": 1,
            "armed": True,
            "contract": contract.model_dump(mode="json"),
        },
        {"event": "episode_start", "ep": 0},
    ]
    rest = [actions[0]] * round(1.0 / contract.period_s)  # For a legged robot to reach its pose.
    for step, action in enumerate([*rest, *actions], -len(rest)):
        send(sent := shaper.shape(action.tolist())[1])
        for _ in range(ticks):
            robot.tick()
        times = {"sent_at": step * contract.period_s, "t": (step + 1) * contract.period_s}
        if step >= 0:
            records.append({"ep": 0, "step": step, "sent": sent, **times, **look()})
    folder.mkdir(exist_ok=True)
    (folder / "episodes.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return robot


def _rover(bus: MemoryBus, twin: Any, contract: Contract) -> tuple[Any, Any]:
    writer = bus.writer(twin.wire.settings_of("ros_cmd_vel").command_topic())
    return (
        lambda sent: writer.write(encode_twist(sent, LITTLE_ENDIAN)),
        lambda: {"poses": {"robot": twin.wire.noisy(twin.world.scene.rover.pose)}},
    )


def _legs(bus: MemoryBus, twin: Any, contract: Contract) -> tuple[Any, Any]:
    robot, plant, (term,) = twin.world.robot, twin.world.plant, contract.actions
    codec, motors = unitree.wire(robot.name), motors_of(robot, term.channels)
    pose, *gains = make_plan(robot, legged_facts(contract), term, UnitreeSettings()).walking
    writer, targets = bus.writer(codec.command_topic), np.array(pose)
    twin.world.factory.is_running = False  # As if it had been released.
    machine = unitree.G1_MACHINE if robot.needs_gantry else 0

    def send(sent: list[float]) -> None:
        targets[motors] = sent
        writer.write(codec.encode_command(targets.tolist(), *gains, machine))

    return (
        send,
        lambda: {
            "poses": {"robot": plant.pose},
            "joints": plant.angles,
            "obs": [0.0] * contract.observation_size,
        },
    )
