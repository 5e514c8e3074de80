"""What discovery tells about the other nodes on our topics."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from srb.hardware.adapter import Finding
from srb.transport.isolation import DOMAINS, busy_domains
from srb.transport.messages import TWIST, TWIST_STAMPED
from srb.transport.network import Network
from srb.transport.seam import NAMESPACE, Endpoint, Topic, Transport

_EVERY_NODES = ("/parameter_events", "/rosout")
_STAMPED_REMEDY = {
    TWIST_STAMPED: "Set hardware.ros_cmd_vel.stamped=true",
    TWIST: "Set hardware.ros_cmd_vel.stamped=false",
}


@dataclass(frozen=True, order=True)
class Offer:
    """A topic that another node publishes, or subscribes to."""

    topic: str
    type: str
    publishes: bool

    @property
    def is_static(self) -> bool:
        return self.topic.endswith("/tf_static")


def offers(transport: Transport, ours: Collection[str] = ()) -> list[Offer]:
    """We subscribe to the topics `ours`, so their subscribers are left out."""
    found = {
        Offer(name, endpoint.type, endpoint.publishes)
        for name in transport.topics()
        if name not in _EVERY_NODES
        for endpoint in transport.endpoints(name)
        if endpoint.publishes or name not in ours
    }
    return sorted(found)


def check_command_topic(topic: Topic, endpoints: Sequence[Endpoint]) -> Iterator[Finding]:
    subscribers = [endpoint for endpoint in endpoints if not endpoint.publishes]
    if not subscribers:
        remedy = "Start the robot's driver, or name its topic with --profile or hardware.<adapter>.topic=NAME"
        yield Finding("no_subscriber", "error", topic.name, "nothing subscribes to it", remedy)
    yield from _mismatches(topic, subscribers)


def check_input_topic(topic: Topic, endpoints: Sequence[Endpoint]) -> Iterator[Finding]:
    yield from _mismatches(topic, [endpoint for endpoint in endpoints if endpoint.publishes])


def empty_domain(network: Network) -> Finding:
    problem = "no other node has a topic here"
    remedy = "Start the robot, and export its ROS_DOMAIN_ID"
    if others := sorted(busy_domains() & {0, *DOMAINS} - {network.domain}):
        problem += f", but this computer has DDS ports open for domain {' and '.join(map(str, others))}"
    if network.discovery in ("LOCALHOST", "OFF") and not network.peers:
        remedy += ". To reach another computer, unset ROS_AUTOMATIC_DISCOVERY_RANGE and ROS_LOCALHOST_ONLY"
    else:
        remedy += ". If both are done, check the cable, the firewall and the profile's network_interface"
    remedy += ". With no robot at hand, try `srb real_agent twin` or `srb real_agent rehearse`"
    return Finding("empty_domain", "error", f"ROS_DOMAIN_ID={network.domain}", problem, remedy)


def with_near_misses(finding: Finding, ours: Topic, others: Sequence[Offer], network: Network) -> Finding:
    """For a topic of ours that nobody is on. `others` are the topics that we do not use."""
    reads = finding.check != "no_subscriber"
    types = _STAMPED_REMEDY.keys() if ours.type in _STAMPED_REMEDY else {ours.type}
    alike = [one.topic for one in others if one.publishes == reads and one.type in types]
    if not alike:
        where = f"We are on ROS_DOMAIN_ID={network.domain}, and `srb real_agent doctor` lists its topics"
        return replace(finding, remedy=f"{finding.remedy}. {where}")
    problem = f"{finding.problem}, but a node {'publishes' if reads else 'subscribes to'} {', '.join(alike)}"
    remedy = "If that is the robot, name it in the profile. `srb real_agent doctor` drafts one for a base"
    own = [f"--profile {file.stem}" for file in sorted(Path("profiles").glob("*.yaml"))]
    if own and ours.name.startswith(f"{NAMESPACE}/"):  # Where the adapters look by default.
        remedy = f"Did you leave out {' or '.join(own)}? {remedy}"
    return replace(finding, problem=problem, remedy=remedy)


def _mismatches(topic: Topic, peers: Sequence[Endpoint]) -> Iterator[Finding]:
    found = [_mismatch(topic, peer) for peer in peers]
    for check, problem, remedy in dict.fromkeys(filter(None, found)):
        # Beside a peer that does match, the odd one may be just a tool that looks on.
        yield Finding(check, "error" if all(found) else "warning", topic.name, problem, remedy)


def _mismatch(ours: Topic, peer: Endpoint) -> tuple[str, str, str] | None:
    role = "publisher" if peer.publishes else "subscriber"
    if peer.type != ours.type:
        twists = {peer.type, ours.type} == _STAMPED_REMEDY.keys()
        remedy = _STAMPED_REMEDY[peer.type] if twists else "Name a topic of the right type"
        return "wrong_type", f"its {role} uses {peer.type}, and we use {ours.type}", remedy
    offered, requested = (peer, ours) if peer.publishes else (ours, peer)
    if requested.reliable > offered.reliable or requested.latched > offered.latched:
        problem = f"the QoS do not match: its {role} is {_qos(peer)}, and we are {_qos(ours)}"
        return "qos", problem, f"Make the {role} {_qos(ours)}"
    if peer.has_deadline and not peer.publishes:
        problem = "its subscriber asks for a deadline or a liveliness lease, and we offer neither"
        return "qos", problem, "Leave those at their defaults"
    return None


def _qos(side: Topic | Endpoint) -> str:
    reliability = "reliable" if side.reliable else "best effort"
    return f"{reliability} and {'transient local' if side.latched else 'volatile'}"
