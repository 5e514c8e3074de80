"""Reads poses from /tf and /tf_static, through chains of any length."""

import re
import struct
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf

from pydantic import field_validator

from srb.contract import Leaf
from srb.contract.geometry import IDENTITY, POSE_FEATURES, Pose, compose, from_roll_pitch_yaw, relative
from srb.hardware.adapter import Adapter, Finding, LeafReader, RosName, Signals
from srb.hardware.frames import INVALID_POSE, FrameTree, Link, checked_pose, may_link, pose_along
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S, Freshness
from srb.settings.errors import Fault
from srb.settings.model import Number, Positive, Settings
from srb.transport.bus import Bus
from srb.transport.seam import Topic
from srb.transport.tf_message import TF_MESSAGE, VALUES_PER_TRANSFORM, Layout, Layouts

_LEAF = re.compile(r"state/tf_([a-z0-9]+)_(.+?)_to_(.+)")
_QUEUE = 100  # As in tf2: many publishers share the topic, so the newest message alone is not enough.
_LINKS_SHOWN = 12
_BY_ODOMETRY = "Where the robot publishes only Odometry, set hardware.ros_odometry.as_transform=true"


class StaticTransform(Settings):
    frame_id: str
    """The parent, by the robot's name for it."""
    child_frame_id: str
    """The child, likewise."""
    translation: tuple[Number, Number, Number] = (0.0, 0.0, 0.0)
    """In metres."""
    rotation: tuple[Number, ...] = (0.0, 0.0, 0.0)
    """Roll, pitch and yaw in radians, or a unit quaternion as x, y, z, w."""

    @field_validator("rotation")
    @classmethod
    def _is_a_rotation(cls, rotation: tuple[float, ...]) -> tuple[float, ...]:
        if len(rotation) != 3 and not (len(rotation) == 4 and checked_pose((0, 0, 0, *rotation))):
            raise ValueError("give roll, pitch and yaw in radians, or a unit quaternion as x, y, z, w")
        return rotation

    @property
    def pose(self) -> Pose:
        turn = from_roll_pitch_yaw(*self.rotation)[3:] if len(self.rotation) == 3 else self.rotation
        return (*self.translation, *turn)


class TfSettings(Settings):
    topic: RosName = "/tf"
    """Of the transforms that move."""
    static_topic: RosName = "/tf_static"
    """Of those that never age."""
    frames: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    """The robot's name for each of the contract's frames, such as `robot: base_link`."""
    static_transforms: tuple[StaticTransform, ...] = ()
    """Fixed links that no node publishes."""
    max_transform_age_s: Positive = DEFAULT_FAULT_AGE_S
    """A link in use with no new transform for this long is a fault."""

    def frame(self, name: str) -> str:
        return self.frames.get(name, name).removeprefix("/")


class RosTf(Adapter):
    """Gives `state/tf_<feature>_<A>_to_<B>`, the pose of B in frame A, from TF.

    The features are `pos`, `pos2d`, `quat` (x, y, z, w), `rotmat`, `rotmatcolx`, `rotmatcoly`, `rotmatcolz`,
    `rot6d` and `rot2dtrigyaw` (sin, cos).
    """

    NAME = "ros_tf"
    SETTINGS = TfSettings
    settings: TfSettings

    def __init__(self, settings: TfSettings | None = None) -> None:
        super().__init__(settings)
        self._tree = FrameTree()
        self._layouts = Layouts()
        self._static_messages: deque[bytes] = deque()
        self._pairs: dict[tuple[str, str], Pose] = {}
        self._chains: dict[str, list[Link]] = {}
        self._placed: set[str] = set()
        self._reshaped = True
        self._seen_by_policy = False
        self._shown_target: tuple[str, Pose] | None = None
        self._moving_links: dict[tuple[str, str], list[Freshness]] = {}
        self._must_move: list[tuple[str, str]] = []

    def supply(self, leaf: Leaf) -> LeafReader | None:
        match = _LEAF.fullmatch(leaf.name)
        feature = POSE_FEATURES.get(match[1]) if match else None
        if not match or not feature or (len(feature(IDENTITY)),) != leaf.shape:
            return None
        pair, pairs = (match[2], match[3]), self._pairs
        pairs[pair] = IDENTITY
        self._seen_by_policy = True
        return lambda: feature(pairs[pair])

    def follow(self, base: str, frame: str, *, moves: bool = True) -> Callable[[], Pose]:
        """For another adapter, before `connect`: gives the newest pose of `frame` in `base`.

        If it `moves`, static transforms alone may not join the two.
        """
        pair, pairs = (base, frame), self._pairs
        pairs[pair] = IDENTITY
        self._moving_links[pair] = []
        if moves:
            self._must_move.append(pair)
        return lambda: pairs[pair]

    def stamp(self, base: str, frame: str) -> float:
        """Of the newest link of a followed pair that moves; its time of arrival where it has no stamp."""
        return max((link.stamp or link.sampled_at for link in self._moving_links[base, frame]), default=-inf)

    def place(self, base: str, frame: str, pose: Pose) -> None:
        """For another adapter: adds a frame that no topic has, such as a target, or moves it."""
        parent, child = map(self.settings.frame, (base, frame))
        link = self._tree.links.get(child)
        if link and link.parent == parent and not link.freshness:
            link.pose = pose
        elif link:
            raise Fault(
                "sensor_incomplete", f"{child} is ours to place, but {self.settings.topic} has it too."
            )
        else:
            self._attach(parent, child, None).pose = pose
            self._placed.add(child)
        self._update()

    def show_target(self, base: str, pose: Pose) -> None:
        """For another adapter: where the replay is to draw the target. No leaf depends on it."""
        self._shown_target = (base, pose)
        if self._chains:
            self._update()

    def feed(self, frames: tuple[str, str], stamp: float, pose: Pose, now: float) -> None:
        """For another adapter: takes a transform as if it had come on the topic."""
        self._read_moving([frames], (stamp, 0, *pose), now)
        self._update()

    def connect(self, bus: Bus, signals: Signals) -> None:
        # Best effort matches every publisher, and a resent pose would be an old one.
        moving = Topic(self.settings.topic, TF_MESSAGE, reliable=False, depth=_QUEUE)
        static = replace(moving, name=self.settings.static_topic)
        self.topics = [moving, static]
        self.reader = bus.reader(moving)
        self._take = self.reader.take
        for topic in (static, replace(static, reliable=True, latched=True)):
            bus.listen(topic, self._static_messages.append)
        for given in self.settings.static_transforms:
            self._set_static(
                given.frame_id.removeprefix("/"), given.child_frame_id.removeprefix("/"), given.pose
            )

    def poll(self, now: float) -> bool:
        changed = False
        while self._static_messages:
            changed |= self._read_static(self._static_messages.popleft())
        newest: dict[Layout, bytes] = {}
        for data in self._take():
            try:
                newest[self._layouts.of(data)] = data
            except struct.error:
                continue  # Another node's broken message is no reason to stop; a missing pose will be.
        for layout, data in newest.items():
            changed |= self._read_moving(layout.frames, layout.read_numbers(data), now)
        if changed := changed or self._reshaped:
            self._update()
        return changed

    def _update(self) -> None:
        if self._reshaped:
            self._find_chains()
        if self._chains:
            poses = self.poses = {frame: pose_along(chain) for frame, chain in self._chains.items()}
            for pair in self._pairs:
                self._pairs[pair] = relative(poses[pair[0]], poses[pair[1]])
            if (shown := self._shown_target) and shown[0] in poses:
                poses.setdefault("target", compose(poses[shown[0]], shown[1]))

    def findings(self) -> list[Finding]:
        topic, frame = self.settings.topic, self.settings.frame
        if not self._pairs:
            return []
        if self._chains:
            still = [
                " and ".join(map(frame, pair)) for pair in self._must_move if not self._moving_links[pair]
            ]
            if not still and (self.inputs or not self._seen_by_policy):
                return []
            frames = still[0] if still else "the frames"
            problem = f"{frames} are joined only by static transforms, so no motion would ever show"
            return [Finding("broken_tf", "error", topic, problem, f"Publish the robot's pose on {topic}")]
        first, second = next(pair for pair in self._pairs if self._between(pair) is None)
        heard = [link for link in self._tree.links.values() if link.child not in self._placed]
        if not heard:
            remedy = "Start the robot's driver, or name its topic with hardware.ros_tf.topic. "
            return [
                Finding("missing_input", "error", topic, "no transform has arrived", remedy + _BY_ODOMETRY)
            ]
        names = sorted(f"{link.parent}→{link.child}" for link in heard)
        listed = ", ".join(names[:_LINKS_SHOWN]) + (", ..." if len(names) > _LINKS_SHOWN else "")
        problem = f"no chain joins {frame(first)} and {frame(second)}; there is {listed}"
        known = {name for link in heard for name in (link.parent, link.child)} | self._placed
        absent = second if frame(first) in known else first
        naming = f"name your frame with hardware.ros_tf.frames.{absent}=FRAME"
        if absent == "target":
            remedy = (
                "Give the rover somewhere to go, such as 'hardware.ros_target.points=[[1, 0]]', "
                f"or publish a frame target, or {naming}"
            )
        else:
            remedy = f"Publish the missing link, or {naming}. {_BY_ODOMETRY}"
        return [Finding("broken_tf", "error", topic, problem, remedy)]

    def _read_moving(self, frames: list[tuple[str, str]], values: Sequence[float], now: float) -> bool:
        changed, at = False, -VALUES_PER_TRANSFORM
        for parent, child in frames:
            at += VALUES_PER_TRANSFORM
            link, stamp = self._tree.links.get(child), values[at] + values[at + 1] * 1e-9
            pose = checked_pose(values[at + 2 : at + VALUES_PER_TRANSFORM])
            if link is None or link.parent != parent or (freshness := link.freshness) is None:
                self._adopt(parent, child, stamp, pose, now)
            elif pose is None:
                freshness.complaint = INVALID_POSE
            elif freshness.see(stamp, now):
                link.pose = pose
                changed = changed or freshness in self.inputs
        return changed

    def _adopt(self, parent: str, child: str, stamp: float, pose: Pose | None, now: float) -> None:
        """As in tf2, only a valid and newer transform gives a frame another parent."""
        old = self._tree.links.get(child)
        # Until the frames are joined, an invalid link is kept too, so that the checks can say what is wrong.
        if not may_link(parent, child) or (pose is None and (old or self._chains)):
            return
        # The age is the frame's, so that two publishers with dead stamps cannot take turns at being new.
        freshness = old.freshness if old else None
        freshness = freshness or Freshness("", self.settings.topic, self.settings.max_transform_age_s)
        if pose is None:
            freshness.complaint = INVALID_POSE
        elif not freshness.see(stamp, now) and old:
            return
        freshness.name = f"{parent}→{child}"
        self._attach(parent, child, freshness).pose = pose or IDENTITY

    def _read_static(self, data: bytes) -> bool:
        try:
            layout = self._layouts.of(data)
        except struct.error:
            return False
        values = layout.read_numbers(data)
        for index, (parent, child) in enumerate(layout.frames):
            at = index * VALUES_PER_TRANSFORM
            self._set_static(parent, child, values[at + 2 : at + VALUES_PER_TRANSFORM])
        return True

    def _set_static(self, parent: str, child: str, values: Sequence[float]) -> None:
        link, pose = self._tree.links.get(child), checked_pose(values)
        # A frame that has been seen to move must go on ageing, whatever else is said of it.
        if pose and may_link(parent, child) and not (link and link.freshness):
            (link if link and link.parent == parent else self._attach(parent, child, None)).pose = pose

    def _attach(self, parent: str, child: str, freshness: Freshness | None) -> Link:
        link = Link(parent, child, freshness)
        self._tree.attach(link, keep=self._chains.values())
        self._reshaped = True
        return link

    def _between(self, pair: tuple[str, str]) -> list[Link] | None:
        return self._tree.between(*map(self.settings.frame, pair))

    def _find_chains(self) -> None:
        self._reshaped = False
        needed: dict[Link, None] = {}
        for pair in self._pairs:
            links = self._between(pair)
            if links is None:
                if self._chains:
                    raise Fault("sensor_incomplete", f"The chain from {pair[0]} to {pair[1]} has come apart.")
                return
            needed.update(dict.fromkeys(links))
            if pair in self._moving_links:
                self._moving_links[pair] = [link.freshness for link in links if link.freshness]
        frames = (frame for pair in self._pairs for frame in pair)
        self._chains = {frame: self._tree.chain(self.settings.frame(frame)) for frame in frames}
        before, self.inputs = self.inputs, [link.freshness for link in needed if link.freshness]
        if before and not self.inputs:
            raise Fault(
                "sensor_incomplete", "Only static transforms now join the frames, so no motion shows."
            )
        for joined in set(self.inputs).difference(before) if before else ():
            # It missed the checks before arming, which set these.
            joined.hold_age_s, joined.drift = max(old.hold_age_s for old in before), before[0].drift
