"""The tree of frames, with the newest pose of each in its parent."""

from collections.abc import Iterable, Sequence
from math import sqrt

from srb.contract.geometry import IDENTITY, Pose, compose
from srb.hardware.freshness import Freshness

INVALID_POSE = "its pose is not finite, or its quaternion not of unit length"
_MOST_FRAMES = 10_000
_FARTHEST_SQUARED = 1e30  # Of any place that a chain can add up and a float32 can hold.
_LONGEST_CHAIN = 1000  # As in tf2, which takes a longer one for a loop.


class Link:
    """A frame's place in its parent."""

    def __init__(self, parent: str, child: str, freshness: Freshness | None) -> None:
        self.parent, self.child = parent, child
        self.freshness = freshness
        """None for a static transform, which never ages."""
        self.pose = IDENTITY


def checked_pose(values: Sequence[float]) -> Pose | None:
    """None for what tf2 refuses too: a value that is not finite, or a quaternion far from unit length."""
    x, y, z, qx, qy, qz, qw = values
    square = qx * qx + qy * qy + qz * qz + qw * qw
    if not (0.99 < square < 1.01 and x * x + y * y + z * z < _FARTHEST_SQUARED):
        return None
    length = sqrt(square)
    return (x, y, z, qx / length, qy / length, qz / length, qw / length)


def may_link(parent: str, child: str) -> bool:
    """tf2 ignores a transform that lacks a name, or joins a frame to itself."""
    return bool(parent and child) and parent != child


def pose_along(chain: Sequence[Link]) -> Pose:
    if not chain:
        return IDENTITY
    pose = chain[0].pose
    for link in chain[1:]:
        pose = compose(pose, link.pose)
    return pose


class FrameTree:
    def __init__(self) -> None:
        self.links: dict[str, Link] = {}
        """By child."""

    def attach(self, link: Link, keep: Iterable[Sequence[Link]]) -> None:
        """`keep` are chains that must outlive a flood of others."""
        if len(self.links) >= _MOST_FRAMES:
            self.links = {used.child: self.links[used.child] for chain in keep for used in chain}
        self.links[link.child] = link

    def chain(self, frame: str) -> list[Link]:
        """The links from the root of its tree down to `frame`; none if they form a loop."""
        chain: list[Link] = []
        while link := self.links.get(frame):
            if len(chain) == _LONGEST_CHAIN:
                return []
            chain.append(link)
            frame = link.parent
        return chain[::-1]

    def between(self, first: str, second: str) -> list[Link] | None:
        """The links on which the pose of one frame in the other depends; None if they do not connect."""
        up, down = self.chain(first), self.chain(second)
        if (up[0].parent if up else first) != (down[0].parent if down else second):
            return None
        shared = set(up).intersection(down)
        return [link for link in up + down if link not in shared]
