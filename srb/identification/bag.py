"""Reads a base's commands and responses from a ROS 2 bag."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import ReaderError
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from scipy.ndimage import median_filter

from srb.contract.inputs import Array
from srb.identification.motion import base_channels
from srb.identification.recording import Recording, Stretch, choose
from srb.settings.errors import UserError

_TWISTS = ("Twist", "TwistStamped")
_RESPONSES = (("Odometry",), ("PoseStamped", "TFMessage"), ("Imu",))
"""The first kind that the bag has is the usual one."""
_COMMAND_LASTS_S = 0.5
"""Some bases stop when a command is this old, and others drive on."""
_LAG_SAMPLES = 201
_NOTABLE_OFFSET_S, _NOTABLE_GAP_PERIODS = 0.05, 2.5


def is_bag(place: Path) -> bool:
    return place.suffix in (".mcap", ".db3") or (place / "metadata.yaml").is_file()


def read_bag(place: Path, command: str | None, response: str | None) -> Recording:
    kinds, rows = _read(place)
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
    seen_at = _sampled_at(seen, response, notes)
    fresh = np.append(True, seen_at[1:] > np.maximum.accumulate(seen_at)[:-1])
    whole = Stretch(commands[:, 0], commands[:, 2:], seen_at[fresh], seen[fresh, 2:])
    if not (stretches := list(_while_commanded(whole, command, notes))):
        raise UserError(
            f"{response} has no samples while {command} is in force. Record both at once, "
            f"with a command at least every {_COMMAND_LASTS_S:g} s."
        )
    return Recording("bag", command, base_channels(stretches, response, notes), notes=notes)


def _read(place: Path) -> tuple[dict[str, str], dict[str, Array]]:
    """By name, the type and the rows: the time of receipt, the stamp, and then two speeds or a pose."""
    wanted = {*_TWISTS, *(name for kind in _RESPONSES for name in kind)}
    kinds: dict[str, str] = {}
    rows = defaultdict(list)
    try:
        with AnyReader([place], default_typestore=get_typestore(Stores.LATEST)) as bag:
            sources = [one for one in bag.connections if one.msgtype.rpartition("/")[2] in wanted]
            sources = [one for one in sources if not one.topic.endswith("/tf_static")]
            for source, time_ns, data in bag.messages(sources) if sources else ():
                kind, received = source.msgtype.rpartition("/")[2], (time_ns - bag.start_time) * 1e-9
                for name, message, values in _samples(
                    source.topic, kind, bag.deserialize(data, source.msgtype)
                ):
                    stamp = message.header.stamp if kind != "Twist" else None
                    stamp_ns = stamp.sec * 10**9 + stamp.nanosec if stamp else time_ns
                    kinds[name] = "PoseStamped" if name.endswith(":pose") else kind
                    rows[name].append((received, (stamp_ns - bag.start_time) * 1e-9, *values))
    except (AnyReaderError, ReaderError, SerdeError, sqlite3.Error) as error:
        raise UserError(f"{place} does not read as a ROS 2 bag: {error} Try `ros2 bag reindex`.") from None
    return kinds, {name: np.array(found) for name, found in rows.items() if len(found) > 1}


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


def _sampled_at(rows: Array, name: str, notes: list[str]) -> Array:
    """On the recorder's clock, as the commands are. Stamps give the spacing, which a queue would spoil."""
    received, stamps = rows[:, 0], rows[:, 1]
    if np.median(np.diff(stamps)) <= 0:
        notes.append(f"The stamps of {name} do not advance, so its times of receipt are used.")
        return received
    lag = median_filter(received - stamps, min(_LAG_SAMPLES, len(rows)), mode="mirror")
    if abs(offset := float(np.median(lag))) > _NOTABLE_OFFSET_S:
        side = "behind" if offset > 0 else "ahead of"
        notes.append(
            f"The stamps of {name} are {abs(offset):.2f} s {side} the recorder's clock; that is taken out."
        )
    gaps = np.diff(received)
    if count := int((gaps > _NOTABLE_GAP_PERIODS * np.median(np.diff(stamps))).sum()):
        notes.append(
            f"Gaps in {name}: {count}, the longest of {gaps.max() * 1e3:.0f} ms. Nothing is filled in."
        )
    times: Array = stamps + lag
    return times


def _while_commanded(whole: Stretch, command: str, notes: list[str]) -> Iterator[Stretch]:
    """Split where a command to move was left to grow old. One to stand means the same either way."""
    moves = whole.sent.any(axis=1)
    lapses = np.flatnonzero((np.diff(whole.sent_at) > _COMMAND_LASTS_S) & moves[:-1])
    if len(lapses):
        notes.append(f"Left out, as the base may have timed out: {len(lapses)} silences of {command}.")
    for rows in np.split(np.arange(len(moves)), lapses + 1) if len(moves) else ():
        sent_at = whole.sent_at[rows]
        inside = (whole.seen_at >= sent_at[0]) & (whole.seen_at <= sent_at[-1] + _COMMAND_LASTS_S)
        if inside.sum() > 1:
            yield Stretch(sent_at, whole.sent[rows], whole.seen_at[inside], whole.seen[inside])
