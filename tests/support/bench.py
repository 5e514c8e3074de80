"""Adapters on a bus in this process, where the test gives every message and every time."""

from srb.contract import Contract, Leaf
from srb.hardware.profile import load_profile
from srb.hardware.registry import make_adapters
from srb.hardware.rig import Rig
from srb.tasks.waypoint import rover_drive
from srb.transport.memory import MemoryBus
from srb.transport.seam import Topic
from tests.support import ros


def contract_of(shapes, term=None, **facts):
    """`shapes` has a size, a shape or a whole leaf for each name. With no term, it drives a rover."""
    term = term or rover_drive()
    leaves = [
        shape
        if isinstance(shape, Leaf)
        else Leaf(name=name, shape=shape if isinstance(shape, tuple) else (shape,), unit="")
        for name, shape in (shapes or {"proprio/prev_action": len(term.channels)}).items()
    ]
    return Contract(period_s=0.02, observations=leaves, actions=(term,), facts=facts)


class Bench:
    def __init__(self, contract, hardware, bus=None, **settings):
        adapters = make_adapters(hardware, load_profile({"hardware": settings}).hardware)
        self.rig = Rig(contract, adapters, clock=lambda: self.now)
        self.bus, self.now = bus or MemoryBus(), 0.0
        self.rig.connect(self.bus)

    @property
    def stamp(self):
        return divmod(round((1000 + self.now) * 1e9), 10**9)

    def send(self, topic, message, data=None):
        """A `ros.NOW` stamp becomes the bench's time."""
        data = ros.serialize(message) if data is None else data
        self.bus.writer(Topic(topic, message.__msgtype__)).write(ros.stamped(data, self.stamp))

    def tick(self, messages=(), seconds=0.02):
        self.now += seconds
        for topic, message in dict(messages).items():
            self.send(topic, message)
        self.rig.poll(self.now)

    def command(self, *values):
        """The message that these values become."""
        (output,) = self.rig.outputs
        return ros.deserialize(output.encode(values), output.stop.topic.type)

    def complaints(self):
        return " ".join(one.complaint for one in self.rig.inputs)

    def findings(self):
        return [finding for adapter in self.rig.adapters for finding in adapter.findings()]
