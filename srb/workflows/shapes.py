"""Fits collision shapes to a robot's meshes, and measures how well they fit."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from srb.contract.geometry import IDENTITY
from srb.geometry.fitting import fit_hulls, fit_shapes, load_meshes, solids_of
from srb.geometry.packages import locate
from srb.geometry.shapes import Shapes, read_shapes, write_shapes
from srb.geometry.urdf import Urdf, read_urdf
from srb.geometry.urdf_export import is_our_copy, write_urdf
from srb.settings.errors import UserError, require
from srb.tasks.legged_bodies import Sources, legged_body, sources_of
from srb.tasks.legged_robots import LEGGED_ROBOTS, is_legged_robot, legged_robot

log = logging.getLogger(__name__)

_TITLES = {"fitted": "Fitted", "plain": "Plain", "hulls": "Hulls", "urdf": "The URDF's collision shapes"}
_PROFILES = (".yaml", ".yml")


def robot_shapes(
    robot: str,
    *,
    package_paths: Sequence[Path] = (),
    feet: Sequence[str] = (),
    max_shapes: int | None = None,
    meshes: Literal["visual", "collision"] = "visual",
    measure: Path | None = None,
    hulls: bool = False,
    out: Path | None = None,
    picture: Path | None = None,
) -> dict[str, Any]:
    """`robot` is a URDF, a legged robot's name or a quadruped's profile. `measure` takes the fit's place."""
    sources, positions = _find(robot, package_paths, feet)
    urdf = sources.urdf
    _check_files(urdf.path, out, picture)
    if measure and (feet or max_shapes is not None):
        raise UserError("--measure fits nothing, so it takes no --foot and no --max-shapes. Leave them out.")
    given = _read(measure, sources) if measure else None
    truth = load_meshes(urdf, sources.packages, (meshes, "collision" if meshes == "visual" else "visual"))
    log.info("%s the meshes of %d links.", "Measuring against" if given else "Fitting shapes to", len(truth))
    solids = solids_of(truth)
    fitted = given or fit_shapes(urdf, solids, max_shapes, sources.feet)

    if out:
        _write(out, urdf, fitted)

    from srb.geometry.measures import Comparison

    comparison = Comparison(truth, solids, urdf.poses(IDENTITY, positions))
    comparison.add_shapes("fitted", fitted.shapes)
    if robot in LEGGED_ROBOTS:
        comparison.add_shapes("plain", legged_body(robot, "plain").shapes)
    if hulls:
        comparison.add_shapes("hulls", fit_hulls(urdf, truth, fitted.shapes))
    if meshes == "visual" and (own := _own_collisions(sources)):
        owners = (
            body for link, (body, _) in urdf.mounts.items() for _ in urdf.elements[link].findall("collision")
        )
        comparison.add("urdf", own, Counter(owners))
    if picture:
        from srb.geometry.picture import draw

        titled = {
            f"{_TITLES[name]}: {comparison.whole[name]['shapes']}": mesh
            for name, mesh in comparison.rivals.items()
        }
        draw(picture, comparison.mesh, comparison.solid, titled)
    return {
        "urdf": str(urdf.path),
        "whole_robot": comparison.whole,
        "links": comparison.links,
        "without_geometry": [body for body in urdf.bodies if body not in truth],
        "ignored_pairs": fitted.ignored_pairs,
        "out": out and str(out),
        "picture": picture and str(picture),
    }


def _find(robot: str, packages: Sequence[Path], feet: Sequence[str]) -> tuple[Sources, Mapping[str, float]]:
    """With the joints' positions in which the whole robot is measured."""
    for folder in (folder for folder in packages if not folder.is_dir()):
        raise UserError(f"--package-path {folder} is not a folder. Check the path.")
    is_name = not Path(robot).suffix and not Path(robot).is_file() and "/" not in robot
    if robot.endswith(_PROFILES) or is_name:
        if is_name and not is_legged_robot(robot):
            raise UserError(f"'{robot}' is neither a file nor a legged robot. Give the path of a URDF.")
        figures, sources = legged_robot(robot), sources_of(robot)
        sources = replace(sources, packages=(*packages, *sources.packages), feet=tuple(feet) or sources.feet)
        return sources, dict(zip(figures.joints, figures.standing_pose, strict=True))
    try:
        urdf = read_urdf(locate(robot, Path.cwd(), packages))
    except ValueError as error:
        raise UserError(f"{error}.") from None
    nearest_zero = {
        link.joint: min(max(0.0, link.limits.get("lower", 0.0)), link.limits.get("upper", 0.0))
        for link in urdf.links
    }
    return Sources(urdf, tuple(packages), tuple(feet), None), nearest_zero


def _check_files(urdf: Path, out: Path | None, picture: Path | None) -> None:
    """Before the work, and so that no URDF or profile is lost to a slip."""
    if picture:
        require("matplotlib", "shapes", "The picture")
        if picture.suffix != ".png":
            raise UserError(f"--picture is {picture}. Give a name that ends in .png.")
    if not out:
        return
    if out.suffix not in (*_PROFILES, ".urdf"):
        raise UserError(
            f"--out is {out}. Give a name that ends in .yaml, or in .urdf for a copy of the URDF."
        )
    if out.exists() and out.samefile(urdf):
        raise UserError(f"--out is the URDF itself, {out}. Give another name.")
    if out.exists() and out.suffix == ".urdf" and not is_our_copy(out):
        raise UserError(
            f"{out} exists and is not a copy that we wrote. Give --out another name, or remove it."
        )
    if out.exists() and out.suffix != ".urdf":
        try:
            read_shapes(out)
        except UserError:
            raise UserError(
                f"{out} exists and holds no valid shapes. Give --out another name, or remove it."
            ) from None


def _write(path: Path, urdf: Urdf, shapes: Shapes) -> None:
    if path.suffix == ".urdf":
        write_urdf(path, urdf, shapes.shapes)
    else:
        write_shapes(path, shapes, urdf.path.name)


def _read(path: Path, sources: Sources) -> Shapes:
    shapes = read_shapes(path)
    if not shapes.shapes:
        raise UserError(f"{path} holds no shapes. Give a file that --out wrote.")
    for link in sorted(shapes.links - {*sources.urdf.bodies}):
        raise UserError(
            f"{path} names '{link}', which no joint of {sources.urdf.path} moves. Is it of this robot?"
        )
    return shapes


def _own_collisions(sources: Sources) -> dict[str, Any]:
    """They are only for comparison, so the work goes on without."""
    if not any(link.findall("collision") for link in sources.urdf.elements.values()):
        return {}
    try:
        return load_meshes(sources.urdf, sources.packages, ("collision",))
    except UserError as error:
        log.warning("Warning: the URDF's own collision shapes are not measured. %s", error)
        return {}
