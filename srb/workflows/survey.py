"""What the other nodes on the network offer, for an operator who has yet to name topics and frames."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import suppress

from srb.hardware.adapters.ros_odometry import ODOMETRY
from srb.safety.graph_checks import Offer, offers
from srb.transport.bus import Bus
from srb.transport.codec import decode
from srb.transport.seam import Topic, Transport
from srb.transport.tf_message import TF_MESSAGE

log = logging.getLogger(__name__)

QUIET_S = 1.0
"""Many nodes may share a topic, so its first message need not have all its frames."""
_POLL_S = 0.05


Links = set[tuple[str, str]]
"""Parent and child frames."""


def discover(transport: Transport, seconds: float) -> list[Offer]:
    """Nothing tells when discovery is over: a node can stay unseen until its next announcement."""
    log.info("Listening for %g s.", seconds)
    time.sleep(seconds)
    return offers(transport)


def hear_frames(bus: Bus, found: Collection[Offer], timeout_s: float) -> dict[Offer, Links]:
    """The frames on each topic of transforms or odometry."""
    readers = {
        offer: bus.reader(Topic(offer.topic, offer.type, offer.is_static, offer.is_static, depth=100))
        for offer in found
        if offer.publishes and offer.type in (TF_MESSAGE, ODOMETRY)
    }
    heard: dict[Offer, Links] = {offer: set() for offer in readers}
    deadline = until = time.monotonic() + timeout_s
    while readers and (now := time.monotonic()) < until:
        for offer, reader in readers.items():
            if news := {link for data in reader.take() for link in _links(data, offer.type)} - heard[offer]:
                heard[offer] |= news
                until = min(now + QUIET_S, deadline) if all(heard.values()) else deadline
        time.sleep(_POLL_S)
    for reader in readers.values():
        reader.close()
    return heard


def _links(data: bytes, type_name: str) -> Iterator[tuple[str, str]]:
    with suppress(ValueError):
        message = decode(data, type_name)
        for link in message.transforms if type_name == TF_MESSAGE else [message]:
            yield link.header.frame_id.removeprefix("/"), link.child_frame_id.removeprefix("/")
