"""Each adapter's share of a step, through the memory transport, beside rosbags on the same messages."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.commands.measure import Row, call_cost, cell, ratios
from srb.transport import unitree
from srb.transport.definitions import define, typestore
from srb.transport.seam import Topic
from srb.transport.unitree_definitions import MESSAGES
from tests.support import ros
from tests.support.adapter_cases import CASES
from tests.support.bench import Bench
from tests.support.legged import legged_contract, state_of

CALLS = 200
_CAMERAS = {1: (480, 640), 10: (1440, 1920)}
_SEEN = (84, 84)

Wire = list[tuple[Topic, Callable[[tuple[int, int]], bytes], int]]
"""Each topic, its message for a stamp, and how many come in a step."""


def _grown(topic: str, message: Any, times: int, rng: np.random.Generator) -> Any:
    """As a robot sends it: among other frames or joints, or at a camera's size."""
    kind, (height, width), others = message.__msgtype__, _CAMERAS[times], range(8 * times)
    if kind == ros.TF:
        links = [("mast", f"part{n}", ros.flat(*rng.normal(size=3))) for n in others]
        return replace(message, transforms=[*ros.tf(*links).transforms, *message.transforms])
    if kind.endswith("JointState"):
        own = dict(zip(message.name, message.position, strict=True))
        return ros.joints(**{f"joint{n}": rng.normal() for n in others}, **own)
    if kind.endswith("CameraInfo"):
        return ros.camera_info(height, width, 1.25 * width)
    if kind.endswith("Image") and "heightmap" not in topic:
        depths, colours = (
            rng.integers(700, 800, (height, width), "u2"),
            rng.integers(0, 256, (height, width, 3), "u1"),
        )
        return ros.image(colours if message.encoding == "bgr8" else depths, message.encoding)
    return message


def _costs(
    bench: Bench, actions: int, wire: Wire, times: int, also: Callable[[], object] = str
) -> tuple[float, float]:
    """Ours, and that of rosbags with `also`."""
    rig, values = bench.rig, [0.01] * actions

    def arrive() -> None:
        for n in range(times):
            bench.now += 0.02 / times
            for topic, data, count in wire:
                if n >= times - count:
                    bench.bus.writer(topic).write(data(bench.stamp))

    def step() -> None:
        rig.poll(bench.now)
        rig.observation(), rig.arrays(), output.encode(values)

    def with_rosbags() -> None:
        for kind, data in messages:
            store.deserialize_cdr(data, kind)
        store.serialize_cdr(command, output.stop.topic.type), also()

    arrive()
    rig.poll(bench.now)
    for adapter in rig.adapters:
        adapter.settle()
        if adapter.NAME == "moveit_servo":
            adapter.activate(bench.bus)
    rig.rest_where_it_is()
    rig.begin_episode()
    (output,), store = rig.outputs, typestore()
    command = store.deserialize_cdr(output.encode(values), output.stop.topic.type)
    messages = [(topic.type, data(bench.stamp)) for topic, data, count in wire for _ in range(count)]
    calls = CALLS // 10 if any(len(data) > 1e5 for _, data in messages) else CALLS
    return call_cost(step, calls, arrive), call_cost(with_rosbags, calls)


def _of_case(name: str, times: int, rng: np.random.Generator) -> tuple[float, float]:
    case, wire, resize = CASES[name], [], str
    for topic, small in case.sends.items():
        message = _grown(topic, small, times, rng)
        data = partial(ros.stamped, ros.serialize(message))
        wire.append((Topic(topic, message.__msgtype__), data, times if message is small else 1))
    if name == "ros_image":
        case, pixels = (
            replace(case, sees={"image_front": np.zeros((*_SEEN, 3))}),
            message.data.reshape(*_CAMERAS[times], 3),
        )
        resize = lambda: Image.fromarray(pixels).resize(_SEEN, Image.Resampling.BOX)  # noqa: E731
    bench = Bench(case.contract, case.hardware(name), **{name: case.settings})
    return _costs(bench, case.contract.action_size, wire, times, resize)


def _of_unitree(name: str, times: int, rng: np.random.Generator) -> tuple[float, float]:
    codec, state = unitree.wire("go2"), state_of(velocities=rng.normal(0, 0.1, 12).tolist())
    define(tuple(MESSAGES.items()))

    def data(stamp: tuple[int, int]) -> bytes:
        return codec.encode_state(state._replace(tick=stamp[0] * 1000 + stamp[1] // 10**6))

    return _costs(Bench(legged_contract(), [name]), 12, [(codec.state_topic, data, times)], times)


def adapters(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    np.save("ones.npy", np.ones((200, 200)))
    for name in sorted([*CASES, "unitree"]):
        costs = _of_case if name in CASES else _of_unitree
        ours, theirs = 1e6 * np.transpose([costs(name, times, rng) for times in (1, 10)])
        yield {"Adapter": f"`{name}`", "CPU a step, µs": cell(ours, ",.0f"), "Ratio": ratios(ours, theirs)}
