"""A robot's mesh beside its shapes, which are coloured by their distance from it. Needs no OpenGL."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import trimesh
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation
from trimesh import Trimesh

from srb.contract.inputs import Array
from srb.geometry.solid import Solid
from srb.settings.files import replacing

_PIXELS, _SAMPLES_PER_PIXEL, _MOST_SAMPLES = 360, 10, 4_000_000
_VIEWS = Rotation.from_euler("zx", [(-40, -68), (0, -90)], degrees=True).as_matrix()
"""From the front right and above, and from the right. The viewer looks down the turned z axis."""
_LIGHT = np.array([-0.3, 0.5, 0.81])
_FULL_COLOUR = 0.04
"""Of the robot's size."""


def draw(path: Path, mesh: Trimesh, truth: Solid, shapes: Mapping[str, Trimesh]) -> None:
    """`shapes` are by their title."""
    most_m = _FULL_COLOUR * truth.size_m
    scale = ScalarMappable(Normalize(0, 1000 * most_m), colormaps["YlOrRd"])
    corners = np.concatenate([one.vertices for one in (mesh, *shapes.values())])
    bounds = [(seen.min(axis=0), seen.max(axis=0)) for seen in (corners @ view[:2].T for view in _VIEWS)]
    pixel_m = max((high - low).max() for low, high in bounds) / _PIXELS
    sizes = [((high - low) / pixel_m).astype(int) + 2 for low, high in bounds]
    width, height = max(size[0] for size in sizes), sum(size[1] for size in sizes)
    figure = Figure(
        (max(width, 200) * (len(shapes) + 1) / 100 + 1.2, max(height, 250) / 100 + 0.5), layout="constrained"
    )
    grid = figure.subplots(len(_VIEWS), len(shapes) + 1, height_ratios=[size[1] for size in sizes])
    for column, (title, one) in zip(grid.T, {"Mesh": mesh, **shapes}.items(), strict=True):
        count = int(min(_SAMPLES_PER_PIXEL * one.area / pixel_m**2, _MOST_SAMPLES))
        points, faces = trimesh.sample.sample_surface(one, count, seed=0)[:2]
        for axes, view, (low, _), size in zip(column, _VIEWS, bounds, sizes, strict=True):
            turned = points @ view.T
            rows, columns, seen = _visible((turned[:, :2] - low) / pixel_m, turned[:, 2], size)
            colours = (
                np.full(3, 0.8)
                if one is mesh
                else scale.to_rgba(1000 * truth.gap(points[seen], most_m))[:, :3]
            )
            light = 0.4 + 0.6 * np.abs(one.face_normals[faces[seen]] @ view.T @ _LIGHT)
            image = np.ones((size[1], size[0], 3))
            image[rows, columns] = (colours * light[:, None]).clip(0, 1)
            axes.imshow(image, origin="lower")
            axes.set_axis_off()
        column[0].set_title(title)
    figure.colorbar(scale, ax=grid, label="Distance from the mesh, mm", shrink=0.7, extend="max")
    with replacing(path) as partial:
        figure.savefig(partial, format="png", dpi=100)


def _visible(places: Array, nearness: Array, size: Array) -> tuple[Array, Array, Array]:
    """The row and column of each pixel that has a point, and the nearest point's index."""
    pixels = places[:, 1].astype(int) * size[0] + places[:, 0].astype(int)
    nearest = np.full(size.prod(), -np.inf)
    np.maximum.at(nearest, pixels, nearness)
    seen = np.flatnonzero(nearness == nearest[pixels])
    return pixels[seen] // size[0], pixels[seen] % size[0], seen
