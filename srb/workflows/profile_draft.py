"""A first profile for a wheeled base, from what it offers. Where it offers several, the operator chooses."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from srb.hardware.adapters.ros_odometry import ODOMETRY
from srb.safety.graph_checks import Offer
from srb.settings.files import dump_yaml
from srb.transport.messages import TWIST, TWIST_STAMPED
from srb.transport.tf_message import TF_MESSAGE
from srb.workflows.survey import Links

_SAFETY = """\
safety:
  limits: {linear: {max: 0.2}, angular: {max: 0.5}} # In m/s and rad/s. Raise them once it drives well.
  # robot_timeout_s: 0.5 # State this once you have seen the robot stop by itself when commands do.
teleop:
  ros: {topic: /teleop/cmd_vel}"""


def draft_profile(found: Collection[Offer], frames: Mapping[Offer, Links]) -> str | None:
    """None if nothing takes a velocity command. A choice that is left open is null, which does not load."""
    bases = [one for one in found if not one.publishes and one.type in (TWIST, TWIST_STAMPED)]
    if not bases:
        return None
    if len(bases) == 1:
        drive = _line("ros_cmd_vel", {"topic": bases[0].topic, "stamped": bases[0].type == TWIST_STAMPED})
    else:
        names = (one.topic + " (stamped)" * (one.type == TWIST_STAMPED) for one in bases)
        drive = _line("ros_cmd_vel", {"topic": None, "stamped": None}, f"Choose: {', '.join(names)}")
    lines = ["hardware:", drive, *_pose(frames)]
    if not any(child == "target" for links in frames.values() for _, child in links):
        where = "For the waypoint task: 1 m ahead, then 1 m to the left"
        lines.append(_line("ros_target", {"points": [[1, 0], [1, 1]]}, where))
    return "\n".join([*lines, _SAFETY])


def _pose(frames: Mapping[Offer, Links]) -> Iterator[str]:
    odometry = {one.topic: links for one, links in frames.items() if one.type == ODOMETRY}
    moving = {
        one.topic: links for one, links in frames.items() if one.type == TF_MESSAGE and not one.is_static
    }
    links = {link for heard in moving.values() for link in heard if link[1] != "target"}
    from_odom = {link for link in links if link[0].rpartition("/")[2] == "odom"}  # As REP 105 names it.
    choices = sorted(set().union(*odometry.values()) or from_odom or links)
    if len(choices) != 1:
        names = ", ".join(f"{parent}→{child}" for parent, child in choices)
        note = f"Choose: {names}" if choices else "No pose was heard. Start the robot's odometry"
        yield _line("ros_tf", {"frames": {"world": None, "robot": None}}, note)
        return
    ((world, robot),) = choices
    settings: dict[str, Any] = {"frames": {"world": world, "robot": robot}}
    # Odometry's frames need not be one link of the tree, but one that moves must hang from the first.
    topic = next((name for name, heard in moving.items() if any(link[0] == world for link in heard)), None)
    if topic and topic != "/tf":
        settings |= {"topic": topic, "static_topic": f"{topic}_static"}
    yield _line("ros_tf", settings)
    if not topic:
        heard_on = [name for name, heard in odometry.items() if heard]
        one, note = (heard_on[0], "") if len(heard_on) == 1 else (None, f"Choose: {', '.join(heard_on)}")
        yield _line("ros_odometry", {"topic": one, "as_transform": True}, note)


def _line(adapter: str, settings: dict[str, Any], note: str = "") -> str:
    flow = dump_yaml(settings, one_line=True).strip()
    return f"  {adapter}: {flow} # {note}." if note else f"  {adapter}: {flow}"
