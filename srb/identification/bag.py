"""Reads a ROS 2 bag, and finds a base's commands and responses in it."""

import sqlite3
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import ReaderError
from rosbags.serde import SerdeError

from srb.contract.inputs import Array
from srb.identification.bag_clock import advancing, sampled_at
from srb.identification.low_level_bag import read_low_level
from srb.identification.motion import base_channels
from srb.identification.recording import Recording, Stretch, choose
from srb.settings.errors import UserError
from srb.transport.definitions import typestore

_TWISTS = ("Twist", "TwistStamped")
_RESPONSES = (("Odometry",), ("PoseStamped", "TFMessage"), ("Imu",))
"""The first kind that the bag has is the usual one."""
_TYPES = {
    *(f"geometry_msgs/msg/{name}" for name in (*_TWISTS, "PoseStamped")),
    *("nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/Imu"),
}
"""In full, since a robot's maker may have an Imu or an Odometry of its own."""
_COMMAND_LASTS_S = 0.5
"""Some bases stop when a command is this old, and others drive on."""


def is_bag(place: Path) -> bool:
    return place.suffix in (".mcap", ".db3") or (place / "metadata.yaml").is_file()


def read_bag(place: Path, command: str | None, response: str | None) -> Recording:
    with _opened(place) as bag:
        if legs := read_low_level(bag, command, response):
            return legs
        kinds, rows = _read(bag)
    if not (twists := [name for name in rows if kinds[name] in _TWISTS and name != response]):
        raise UserError(f"{place} has no Twist or TwistStamped to take for the command. Record /cmd_vel too.")
    command = choose("--command", "command", command, twists)
    others = [name for name in rows if name != command and kinds[name] != "Twist"]
    usual = next(
        filter(None, ([name for name in others if kinds[name] in kind] for kind in _RESPONSES)), others
    )
    if not usual:
        raise UserError(f"{place} has nothing that answers {command}. Record the odometry, a pose or an IMU.")
    response = choose("--response", "response", response, usual, rows.keys() - {command})
    notes: list[str] = []
    commands, seen = rows[command], rows[response]
    commands = commands[np.isfinite(commands).all(axis=1)]
    seen_at = sampled_at(seen[:, 0], seen[:, 1], response, notes)
    fresh = advancing(seen_at)
    whole = Stretch(commands[:, 0], commands[:, 2:], seen_at[fresh], seen[fresh, 2:])
    if not (stretches := list(_while_commanded(whole, command, notes))):
        raise UserError(
            f"{response} has no samples while {command} is in force. Record both at once, "
            f"with a command at least every {_COMMAND_LASTS_S:g} s."
        )
    return Recording("bag", command, base_channels(stretches, response, notes), notes=notes)


@contextmanager
def _opened(place: Path) -> Iterator[AnyReader]:
    try:
        with AnyReader([place], default_typestore=typestore()) as bag:
            yield bag
    except (AnyReaderError, ReaderError, SerdeError, sqlite3.Error, struct.error) as error:
        raise UserError(f"{place} does not read as a ROS 2 bag: {error} Try `ros2 bag reindex`.") from None


def _read(bag: AnyReader) -> tuple[dict[str, str], dict[str, Array]]:
    """By name, the type and the rows: the time of receipt, the stamp, and then two speeds or a pose."""
    sources = [
        one for one in bag.connections if one.msgtype in _TYPES and not one.topic.endswith("/tf_static")
    ]
    kinds: dict[str, str] = {}
    # Flat, since /tf can have millions of samples, and a tuple takes five times the room.
    rows: dict[str, array[float]] = defaultdict(lambda: array("d"))
    widths, start_ns = {}, bag.start_time
    for source, time_ns, data in bag.messages(sources) if sources else ():
        kind = source.msgtype.rpartition("/")[2]
        for name, message, values in _samples(source.topic, kind, bag.deserialize(data, source.msgtype)):
            stamp = message.header.stamp if kind != "Twist" else None
            stamp_ns = stamp.sec * 10**9 + stamp.nanosec if stamp else time_ns
            kinds[name] = "PoseStamped" if name.endswith(":pose") else kind
            widths[name] = 2 + len(values)
            rows[name].extend(((time_ns - start_ns) * 1e-9, (stamp_ns - start_ns) * 1e-9, *values))
    tables = {
        name: np.frombuffer(found).reshape(-1, widths[name])
        for name, found in rows.items()
        if len(found) > widths[name]
    }
    for name, table in tables.items():
        poses = tables.get(f"{name}:pose")
        if poses is not None and not table[:, 2:].any() and np.ptp(poses[:, 2:], axis=0).any():
            tables[name] = poses  # Some odometry leaves its twist empty.
    return kinds, tables


def _samples(topic: str, kind: str, message: Any) -> Iterator[tuple[str, Any, tuple[float, ...]]]:
    def pose(place: Any, turn: Any) -> tuple[float, ...]:
        return (place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w)

    if kind == "TFMessage":
        for link in message.transforms:
            name = f"{topic}:{link.header.frame_id}:{link.child_frame_id}"
            yield name, link, pose(link.transform.translation, link.transform.rotation)
    elif kind == "PoseStamped":
        yield topic, message, pose(message.pose.position, message.pose.orientation)
    elif kind == "Imu":
        yield topic, message, (np.nan, message.angular_velocity.z)
    else:
        twist = message
        while hasattr(twist, "twist"):
            twist = twist.twist
        yield topic, message, (twist.linear.x, twist.angular.z)
        if kind == "Odometry":
            yield f"{topic}:pose", message, pose(message.pose.pose.position, message.pose.pose.orientation)


def _while_commanded(whole: Stretch, command: str, notes: list[str]) -> Iterator[Stretch]:
    """Split where a command to move was left to grow old. One to stand means the same either way."""
    moves = np.count_nonzero(whole.sent, axis=1) > 0
    lapses = np.flatnonzero((np.diff(whole.sent_at) > _COMMAND_LASTS_S) & moves[:-1])
    if len(lapses):
        notes.append(f"Left out, as the base may have timed out: {len(lapses)} silences of {command}.")
    for rows in np.split(np.arange(len(moves)), lapses + 1) if len(moves) else ():
        sent_at = whole.sent_at[rows]
        inside = (whole.seen_at >= sent_at[0]) & (whole.seen_at <= sent_at[-1] + _COMMAND_LASTS_S)
        if inside.sum() > 1:
            yield Stretch(sent_at, whole.sent[rows], whole.seen_at[inside], whole.seen[inside])
