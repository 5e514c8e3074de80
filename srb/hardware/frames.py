"""The tree of frames, with the newest pose of each in its parent."""

from collections.abc import Sequence
from math import isfinite, sqrt

from srb.contract.geometry import IDENTITY, Pose, compose
from srb.hardware.freshness import Freshness

_MOST_FRAMES = 10_000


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
    if not (0.99 < square < 1.01 and isfinite(x + y + z)):
        return None
    length = sqrt(square)
    return (x, y, z, qx / length, qy / length, qz / length, qw / length)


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

    def attach(self, link: Link, keep: set[str]) -> None:
        """`keep` are frames that must outlive a flood of others."""
        if len(self.links) >= _MOST_FRAMES:
            self.links = {child: self.links[child] for child in keep & self.links.keys()}
        self.links[link.child] = link

    def chain(self, frame: str) -> list[Link]:
        """The links from the root of its tree down to `frame`; none if they form a loop."""
        chain: list[Link] = []
        while link := self.links.get(frame):
            if link in chain:
                return []
            chain.insert(0, link)
            frame = link.parent
        return chain

    def between(self, first: str, second: str) -> list[Link] | None:
        """The links on which the pose of one frame in the other depends; None if they do not connect."""
        up, down = self.chain(first), self.chain(second)
        if (up[0].parent if up else first) != (down[0].parent if down else second):
            return None
        return [link for link in up + down if (link in up) != (link in down)]

    def describe(self, most: int = 12) -> str:
        names = sorted(f"{link.parent}→{link.child}" for link in self.links.values())
        return ", ".join(names[:most]) + (", ..." if len(names) > most else "")
