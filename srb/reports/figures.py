"""A legged robot at one moment, flattened into shapes for templates/walker.html.j2. Units are centimetres."""

from dataclasses import dataclass

import numpy as np

from srb.contract.geometry import compose, planar, rotation_matrix
from srb.contract.inputs import Array
from srb.recording.tracks import Track
from srb.recording.walker import FALLEN_DEGREES, Walker, headings, tilts_degrees
from srb.tasks.legged_bodies import Box, Shape

SIDE, BEHIND = 0.0, np.pi / 2
"""Where the eye is, as the robot's heading in the picture: zero has it face right."""
_CM = 100.0
_MIDDLE_M = 0.04


@dataclass(frozen=True)
class Part:
    path: str
    width: float
    """Of a stroke with round ends. Zero for an outline to fill."""
    depth: str
    """A CSS class, which tells one side's limbs from the other's."""


@dataclass(frozen=True)
class Figure:
    parts: list[Part]
    """The farthest first."""
    reach: float
    height: float


def figure_at(walker: Walker, track: Track, row: int, view: float) -> Figure:
    """On its lowest point, with its base over zero and y pointing down, as SVG has it."""
    assert walker.body
    pose, angles = track.columns["robot"][[row]], walker.angles(track.columns["joints"][row])
    base = compose(planar(0.0, 0.0, view - _last_heading(track, row)), (0.0, 0.0, 0.0, *pose[0, 3:]))
    base = (0.0, 0.0, -walker.body.clearance(base, angles), *base[3:])
    poses, found = walker.body.poses(base, angles), []
    reach = height = 0.0
    for shape in walker.body.shapes:
        link = poses[shape.link]
        points, radius = _outline(shape, np.reshape(rotation_matrix(link), (3, 3)))
        x, depth, z = (points + link[:3]).T
        reach, height = max(reach, abs(x).max() + radius), max(height, z.max() + radius)
        path = "M" + "L".join(f"{_CM * right:.1f} {-_CM * up:.1f}" for right, up in zip(x, z, strict=True))
        shade = "middle" if abs(depth.mean()) < _MIDDLE_M else "far" if depth.mean() > 0 else "near"
        part = Part(path + "Z" * (not radius), round(2 * _CM * radius, 1), shade)
        found.append((depth.mean(), part))
    return Figure([part for _, part in sorted(found, key=lambda one: -one[0])], _CM * reach, _CM * height)


def _last_heading(track: Track, row: int) -> float:
    """While it was still up. A robot that lies on its face has none."""
    poses = track.columns["robot"][: row + 1]
    upright = np.flatnonzero(tilts_degrees(poses) < FALLEN_DEGREES)
    return float(headings(poses)[upright[-1] if len(upright) else 0])


def _outline(shape: Shape, turn: Array) -> tuple[Array, float]:
    """Points from the link's origin, and the radius about them."""
    if not isinstance(shape, Box):
        return np.array([shape.start, shape.end]) @ turn.T, shape.radius
    # A box's outline goes along each of its edges, in the order of their slopes, and back along each.
    edges = (2 * turn * shape.half_sizes).T
    edges[edges[:, 2] < 0] *= -1
    edges = edges[np.arctan2(abs(edges[:, 2]), edges[:, 0]).argsort()]
    corners = np.concatenate([edges, -edges]).cumsum(axis=0)
    return turn @ shape.centre + corners - edges.sum(axis=0) / 2, 0.0
