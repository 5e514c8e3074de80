"""What discovery tells about the other nodes on our topics."""

from collections.abc import Iterator, Sequence

from srb.hardware.adapter import Finding
from srb.transport.messages import TWIST, TWIST_STAMPED
from srb.transport.seam import Endpoint, Topic

_STAMPED_REMEDY = {
    TWIST_STAMPED: "Set hardware.ros_cmd_vel.stamped=true",
    TWIST: "Set hardware.ros_cmd_vel.stamped=false",
}


def check_command_topic(topic: Topic, endpoints: Sequence[Endpoint]) -> Iterator[Finding]:
    subscribers = [endpoint for endpoint in endpoints if not endpoint.publishes]
    if not subscribers:
        remedy = "Start the robot's driver, or name its topic with --profile or hardware.<adapter>.topic=NAME"
        yield Finding("no_subscriber", "error", topic.name, "nothing subscribes to it", remedy)
    yield from _mismatches(topic, subscribers)


def check_input_topic(topic: Topic, endpoints: Sequence[Endpoint]) -> Iterator[Finding]:
    yield from _mismatches(topic, [endpoint for endpoint in endpoints if endpoint.publishes])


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
    return None


def _qos(side: Topic | Endpoint) -> str:
    reliability = "reliable" if side.reliable else "best effort"
    return f"{reliability} and {'transient local' if side.latched else 'volatile'}"
