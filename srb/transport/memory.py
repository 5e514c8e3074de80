"""A bus inside one process and one thread, over which a simulated env runs the real adapters."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from srb.transport.bus import Bus
from srb.transport.seam import Endpoint, Topic, Transport


class _Channel:
    """Every writer of one topic."""

    def __init__(self) -> None:
        self.sinks: list[Callable[[bytes], None]] = []
        self.last: bytes | None = None

    def write(self, data: bytes) -> None:
        self.last = data
        for sink in self.sinks:
            sink(data)

    def matched(self) -> int:
        return len(self.sinks)

    def flush(self, timeout_s: float) -> bool:
        return True


class _Reader:
    def __init__(self, depth: int) -> None:
        self.queue: deque[bytes] = deque(maxlen=depth)

    def take(self) -> list[bytes]:
        messages = list(self.queue)
        self.queue.clear()
        return messages

    def wait(self, timeout_s: float) -> None:
        pass

    def matched(self) -> int:
        return 1

    def close(self) -> None:
        pass


class _MemoryTransport:
    name = "memory"

    def __init__(self) -> None:
        self._channels: dict[tuple[str, str], _Channel] = defaultdict(_Channel)

    def reader(self, topic: Topic) -> _Reader:
        self.listen(topic, (reader := _Reader(topic.depth)).queue.append)
        return reader

    def writer(self, topic: Topic) -> _Channel:
        return self._channels[topic.name, topic.type]

    def listen(self, topic: Topic, callback: Callable[[bytes], None]) -> None:
        channel = self.writer(topic)
        channel.sinks.append(callback)
        if topic.latched and channel.last:
            callback(channel.last)

    def endpoints(self, name: str) -> list[Endpoint]:
        return []

    def topics(self) -> list[str]:
        return []

    def close(self) -> None:
        pass


class MemoryBus(Bus):
    def __init__(self) -> None:
        super().__init__("memory", "cyclone")
        self._memory = _MemoryTransport()
        self._parameters: dict[tuple[str, str], list[str]] = {}

    def transport(self, topic: Topic) -> Transport:
        return self._memory

    def offer_names(self, node: str, parameter: str, names: Sequence[str]) -> None:
        self._parameters[node, parameter] = list(names)

    def ask_names(self, node: str, parameter: str, timeout_s: float) -> list[str] | None:
        return self._parameters.get((node, parameter))
