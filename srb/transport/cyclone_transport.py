"""The transport over Cyclone DDS, which speaks ROS 2 on the wire with no ROS installed."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from html import escape
from itertools import chain
from typing import Any
from weakref import WeakValueDictionary

from cyclonedds._clayer import ddspy_take, ddspy_write
from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsPublication, BuiltinTopicDcpsSubscription
from cyclonedds.core import (
    DDSException,
    InstanceState,
    Listener,
    ReadCondition,
    SampleState,
    ViewState,
    WaitSet,
)
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader

from srb.settings.errors import UserError
from srb.transport.cyclone_types import dds_topic
from srb.transport.network import ANNOUNCE_MS, LEASE_MS, Network
from srb.transport.seam import ENDLESS_NS, Endpoint, Topic

_ANY = SampleState.Any | ViewState.Any | InstanceState.Any
_ENDPOINTS_AT_ONCE = 64  # The binding allocates room for as many as are asked for.
_MOST_BYTES = 64 * 2**20  # A 4K colour image has 25 MB.
# Or a node that takes no commands hears us by multicast alone, and forgets us when Wi-Fi loses that.
_UNICAST = "<General><AllowMulticast>spdp</AllowMulticast></General>"
# A process holds each domain once, however many transports it opens on it.
_domains: "WeakValueDictionary[int, Any]" = WeakValueDictionary()
_joining = threading.Lock()


def configuration(network: Network, interface: str | None) -> str:
    general, discovery, users = "", "", os.environ.get("CYCLONEDDS_URI")
    peers = list(network.peers)
    if network.discovery in ("LOCALHOST", "OFF"):
        general = "<AllowMulticast>false</AllowMulticast>"
        if not peers:
            interface, users = "lo", None
        if network.discovery == "LOCALHOST":
            peers.append("127.0.0.1")
        else:
            discovery = f"<Tag>alone-{os.getpid()}</Tag>"
    if network.short_lease:
        discovery += (
            f"<LeaseDuration>{LEASE_MS}ms</LeaseDuration><SPDPInterval>{ANNOUNCE_MS}ms</SPDPInterval>"
            # A port of our own, or we would still overhear what the robot multicasts to other nodes.
            "<Ports><MulticastDataOffset>2</MulticastDataOffset></Ports>"
        )
    if interface:
        general += f'<Interfaces><NetworkInterface name="{escape(interface)}"/></Interfaces>'
    if peers:
        addresses = "".join(f'<Peer address="{escape(peer)}"/>' for peer in peers)
        discovery += (
            "<ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>32</MaxAutoParticipantIndex>"
            f"<Peers>{addresses}</Peers>"
        )
    # Room for a burst of images, as far as the kernel allows.
    buffer = "" if users else '<SocketReceiveBufferSize max="8MB"/>'
    ours = (
        f"<CycloneDDS><Domain><General>{general}</General><Discovery>{discovery}</Discovery>"
        # Fast DDS, vendor 1.15, describes types in a way that never matches Cyclone's.
        "<Compatibility><IgnoreTypeInformation>1.15</IgnoreTypeInformation></Compatibility>"
        f"<Internal>{buffer}<MaxSampleSize>{_MOST_BYTES}B</MaxSampleSize></Internal></Domain></CycloneDDS>"
    )
    # The later of two settings holds.
    return ",".join(filter(None, (_UNICAST if network.short_lease else None, users, ours)))


def _qos(topic: Topic) -> Any:
    return Qos(
        Policy.Reliability.Reliable(0) if topic.reliable else Policy.Reliability.BestEffort,
        Policy.Durability.TransientLocal if topic.latched else Policy.Durability.Volatile,
        Policy.History.KeepLast(topic.depth),
        Policy.DataRepresentation(use_cdrv0_representation=True),
    )


def _take(reference: int, most: int) -> list[bytes]:
    samples = ddspy_take(reference, _ANY, most)
    if isinstance(samples, int):
        raise DDSException(samples, "taking a message")
    return [data for data, info in samples if info.valid_data]


def _endpoint(publishes: bool, found: Any) -> Endpoint:
    liveliness = found.qos[Policy.Liveliness]
    timed = min(found.qos[Policy.Deadline].deadline, liveliness.lease_duration) < ENDLESS_NS
    return Endpoint(
        publishes,
        found.type_name.replace("::dds_::", "/").replace("::", "/").removesuffix("_"),
        isinstance(found.qos[Policy.Reliability], Policy.Reliability.Reliable),
        found.qos[Policy.Durability] != Policy.Durability.Volatile,
        timed or not isinstance(liveliness, Policy.Liveliness.Automatic),
    )


class _Reader:
    def __init__(self, participant: Any, topic: Topic) -> None:
        self._reader = DataReader(participant, dds_topic(participant, topic), _qos(topic))
        self._participant, self._depth = participant, topic.depth
        self._wait_set: Any = None

    def take(self) -> list[bytes]:
        return _take(self._reader._ref, self._depth)

    def wait(self, timeout_s: float) -> None:
        if self._wait_set is None:
            self._wait_set = WaitSet(self._participant)
            self._wait_set.attach(ReadCondition(self._reader, _ANY))
        self._wait_set.wait(max(int(timeout_s * 1e9), 0))

    def matched(self) -> int:
        return int(self._reader.get_subscription_matched_status().current_count)

    def close(self) -> None:
        self._reader.__del__()  # The binding's only way to delete an entity.


class _Writer:
    def __init__(self, participant: Any, topic: Topic) -> None:
        self._writer = DataWriter(participant, dds_topic(participant, topic), _qos(topic))

    def write(self, data: bytes) -> None:
        status = ddspy_write(self._writer._ref, data + bytes(-len(data) % 4))
        if status < 0:
            raise DDSException(status, "writing a message")

    def matched(self) -> int:
        return int(self._writer.get_publication_matched_status().current_count)

    def flush(self, timeout_s: float) -> bool:
        # The binding reports a timeout through a constant that it lacks.
        with suppress(AttributeError):
            return bool(self._writer.wait_for_acks(int(timeout_s * 1e9)))
        return False


class CycloneTransport:
    name = "cyclone"

    def __init__(self, network: Network, interface: str | None) -> None:
        try:
            with _joining:
                self._domain = _domains[network.domain] = _domains.get(network.domain) or Domain(
                    network.domain, configuration(network, interface)
                )
            self._participant = DomainParticipant(network.domain)
        except DDSException:
            raise UserError(
                f"Cyclone DDS cannot join domain {network.domain}. "
                "Check the profile's network_interface against `ip link`, and CYCLONEDDS_URI."
            ) from None
        self._listeners: list[Any] = []
        self._endpoints: dict[Any, tuple[str, Endpoint]] = {}
        self._graph = {
            True: BuiltinDataReader(self._participant, BuiltinTopicDcpsPublication),
            False: BuiltinDataReader(self._participant, BuiltinTopicDcpsSubscription),
        }

    def reader(self, topic: Topic) -> _Reader:
        return _Reader(self._participant, topic)

    def writer(self, topic: Topic) -> _Writer:
        return _Writer(self._participant, topic)

    def listen(self, topic: Topic, callback: Callable[[bytes], None]) -> None:
        def deliver(reader: Any) -> None:
            for data in _take(reader._ref, topic.depth):
                callback(data)

        reader = DataReader(self._participant, dds_topic(self._participant, topic), _qos(topic))
        self._listeners.append(reader)
        reader.set_listener(Listener(on_data_available=deliver))
        deliver(reader)  # A latched message may be there before the listener.

    def endpoints(self, name: str) -> list[Endpoint]:
        self._discover()
        return [endpoint for topic, endpoint in self._endpoints.values() if topic == f"rt{name}"]

    def topics(self) -> list[str]:
        self._discover()
        return sorted({topic[2:] for topic, _ in self._endpoints.values() if topic.startswith("rt/")})

    def _discover(self) -> None:
        # Only the news is taken: parsing a large graph anew would cost the loop a period.
        for publishes, reader in self._graph.items():
            for found in chain.from_iterable(iter(partial(reader.take, _ENDPOINTS_AT_ONCE), [])):
                self._endpoints.pop(found.key, None)
                if found.sample_info.valid_data and found.sample_info.instance_state == InstanceState.Alive:
                    self._endpoints[found.key] = (found.topic_name, _endpoint(publishes, found))

    def close(self) -> None:
        self._participant.__del__()
        del self._domain
