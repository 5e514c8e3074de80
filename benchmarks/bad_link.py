"""Two hosts on this computer, and a link between them that loses, delays and cuts. Linux.

Each host is a network namespace with loopback and one TAP device, so it can reach the other and nothing else.
Frames cross by way of a thread here, which needs neither root nor netem.
"""

import fcntl
import os
import random
import select
import socket
import struct
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

DEVICE = "link0"
_ADDRESSES = ("192.0.2.1/30", "192.0.2.2/30")  # Reserved for examples, and there is no route to any other.
_TUNSETIFF, _TAP_WITHOUT_HEADER = 0x400454CA, 0x1002
_LOOK_S = 0.005
_MULTICAST = b"\x01\x00\x5e"  # How the Ethernet address of an IPv4 group starts.


@dataclass(frozen=True)
class Quality:
    """Of one direction. Frames keep their order, as on one hop of Wi-Fi."""

    loss: float = 0.0
    delay_s: float = 0.0
    jitter_s: float = 0.0
    """The most that is added to the delay, evenly drawn."""
    growth: float = 0.0
    """Seconds of delay gained each second, as behind a queue that fills."""
    stalled: bool = False
    """Frames wait, and come in a burst afterwards."""
    multicast: bool = True
    """Whether any gets through. Wi-Fi resends a lost unicast frame, and never a multicast one."""


PERFECT, CUT, STALLED = Quality(), Quality(loss=1.0), Quality(stalled=True)


class Host:
    def __init__(self, address: str, stack: ExitStack) -> None:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        keeper = ["unshare", "--map-root-user", "--net", sys.executable, "-I", __file__, address]
        self._keeper = stack.enter_context(subprocess.Popen(keeper, stdin=theirs))
        stack.callback(ours.close)  # Which ends the keeper.
        theirs.close()
        _, descriptors, _, _ = socket.recv_fds(ours, 1, 1)
        if not descriptors:
            raise OSError("A test host needs user namespaces, /dev/net/tun and iproute2. The error is above.")
        (self.tap,) = descriptors
        stack.callback(os.close, self.tap)
        os.set_blocking(self.tap, False)

    def command(self, *words: str) -> list[str]:
        return [
            "nsenter",
            f"--target={self._keeper.pid}",
            "--user",
            "--net",
            "--preserve-credentials",
            *words,
        ]


class _Direction:
    def __init__(self, source: Host, sink: Host, seed: int) -> None:
        self.source, self._sink, self._random = source.tap, sink.tap, random.Random(seed)
        self._frames: deque[tuple[float, bytes]] = deque()
        self.become(PERFECT)

    def become(self, quality: Quality) -> None:
        self._since, self._quality = time.monotonic(), quality

    def carry(self) -> float:
        """Returns how long it can be left alone."""
        quality, frames, now = self._quality, self._frames, time.monotonic()
        with suppress(BlockingIOError):
            while frame := os.read(self.source, 2048):
                if not quality.multicast and frame.startswith(_MULTICAST):
                    continue
                if self._random.random() >= quality.loss:
                    extra_s = self._random.uniform(0.0, quality.jitter_s) + quality.growth * (
                        now - self._since
                    )
                    frames.append((now + quality.delay_s + extra_s, frame))
        while frames and frames[0][0] <= now and not quality.stalled:
            os.write(self._sink, frames.popleft()[1])
        return frames[0][0] - now if frames and not quality.stalled else _LOOK_S


class Link:
    def __init__(self, computer: Host, robot: Host, seed: int) -> None:
        self.computer, self.robot = computer, robot
        self._directions = _Direction(computer, robot, 2 * seed), _Direction(robot, computer, 2 * seed + 1)
        self._open = True
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def set(self, to_robot: Quality = PERFECT, from_robot: Quality = PERFECT) -> float:
        """Returns the time, on the monotonic clock that both hosts share."""
        for direction, quality in zip(self._directions, (to_robot, from_robot), strict=True):
            direction.become(quality)
        return time.monotonic()

    def clog(self) -> float:
        """The computer's kernel keeps all that is sent to the robot, so a socket fills up and then blocks.

        A Wi-Fi driver does that by itself. Here the kernel loses the robot's address, and asks in vain.
        """
        cut_at = self.set(to_robot=CUT)
        steps = f"ntable change name arp_cache dev {DEVICE} queue 10000\nneighbour flush dev {DEVICE}\n"
        subprocess.run(self.computer.command("ip", "-batch", "-"), input=steps, text=True, check=True)
        return cut_at

    def close(self) -> None:
        self._open = False
        self._thread.join()

    def _carry(self) -> None:
        taps = [direction.source for direction in self._directions]
        while self._open:
            select.select(taps, [], [], min(_LOOK_S, *(direction.carry() for direction in self._directions)))


@contextmanager
def two_hosts(seed: int = 0) -> Iterator[Link]:
    with ExitStack() as stack:
        computer, robot = (Host(address, stack) for address in _ADDRESSES)
        yield stack.enter_context(closing(Link(computer, robot, seed)))


def _keep_host(address: str) -> None:
    """In a new namespace: hand its device over, and live until the socket on our input closes."""
    with Path("/dev/net/tun").open("r+b", buffering=0) as tap, socket.socket(fileno=0) as parent:
        fcntl.ioctl(tap, _TUNSETIFF, struct.pack("16sH22x", DEVICE.encode(), _TAP_WITHOUT_HEADER))
        steps = f"link set lo up\naddress add {address} dev {DEVICE}\nlink set {DEVICE} up\n"
        subprocess.run(["ip", "-batch", "-"], input=steps, text=True, check=True)
        socket.send_fds(parent, [b"."], [tap.fileno()])
        parent.recv(1)


if __name__ == "__main__":
    _keep_host(sys.argv[1])
