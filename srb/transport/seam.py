"""What both transports offer: topics that move CDR bytes, and a view of who else is on them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

NAMESPACE = "/srb"
ENDLESS_NS = 10**18
"""Middlewares differ in how they write an infinite duration, and each way is more than this."""
_NAME = re.compile(r"/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*")


def resolve(name: str) -> str:
    """A relative topic or service name lies under /srb, as in SRB."""
    if not _NAME.fullmatch(name):
        raise ValueError(f"'{name}' is not a ROS name: use letters, digits and _, with / between the parts")
    return name if name.startswith("/") else f"{NAMESPACE}/{name}"


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    reliable: bool = True
    latched: bool = False
    depth: int = 1
    large: bool = False
    """Whether a message takes many packets, as an image does."""
    definitions: tuple[tuple[str, str], ...] = ()
    """The name and .msg text of each type in it that is not a standard one."""


@dataclass(frozen=True)
class Endpoint:
    """A publisher or a subscriber, as discovery reports it."""

    publishes: bool
    type: str
    reliable: bool
    latched: bool
    has_deadline: bool = False
    """Or a liveliness lease. We offer neither, so a subscriber that asks for one does not hear us."""
    node: str = field(default="", compare=False)
    """Empty where the transport cannot tell."""


class Reader(Protocol):
    def take(self) -> list[bytes]:
        """All that arrived since the last call, oldest first. Never blocks."""

    def wait(self, timeout_s: float) -> None:
        """Return when there is something to take, or at the timeout."""

    def matched(self) -> int:
        """Zero only if the topic has no publisher that it could hear."""

    def close(self) -> None: ...


class Writer(Protocol):
    def write(self, data: bytes) -> None:
        """Safe to call from any thread."""

    def matched(self) -> int:
        """How many subscribers would get a message."""

    def flush(self, timeout_s: float) -> bool:
        """Wait until reliable subscribers have acknowledged everything. False at the timeout."""


class Transport(Protocol):
    name: str

    def reader(self, topic: Topic) -> Reader: ...

    def writer(self, topic: Topic) -> Writer: ...

    def listen(self, topic: Topic, callback: Callable[[bytes], None]) -> None:
        """Call back from another thread. For rare messages, which then cost a step nothing."""

    def endpoints(self, name: str) -> list[Endpoint]: ...

    def topics(self) -> list[str]:
        """The names of all that have a publisher or a subscriber, ours too."""

    def close(self) -> None: ...
