"""`srb robot`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from srb.cli import options as o
from srb.cli.descriptions import table
from srb.cli.output import Result, report

app = o.group("Prepare a robot's model for simulation.")

_HEADS = {"mesh_to_shapes": "Mesh to shapes", "shapes_to_mesh": "Shapes to mesh", "floor": "Floor"}


@app.command()
def shapes(
    robot: Annotated[
        str, Argument(metavar="URDF", help="Or a legged robot's name, or a quadruped's profile.")
    ],
    package_path: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="A package with meshes, or the folder above. Repeatable."),
    ] = None,
    foot: Annotated[list[str] | None, Option(metavar="LINK", help="Make it one sphere. Repeatable.")] = None,
    max_shapes: Annotated[
        int | None, Option(metavar="N", help="Of the whole robot. By default, two a link and four more.")
    ] = None,
    meshes: Annotated[
        Literal["visual", "collision"],
        Option(metavar="visual|collision", help="Which to fit, where a link has both."),
    ] = "visual",
    measure: Annotated[
        Path | None, Option(metavar="FILE", help="Measure these shapes, and fit none.")
    ] = None,
    hulls: Annotated[bool, Option("--hulls", help="Measure a convex decomposition too.")] = False,
    out: Annotated[
        Path | None,
        Option(
            "--out", "--output", "-o", metavar="FILE", help="The shapes as .yaml, or a .urdf that has them."
        ),
    ] = None,
    picture: Annotated[Path | None, Option(metavar="FILE", help="Draw the fit, as .png.")] = None,
    json: o.Json = False,
) -> None:
    """Fit collision shapes to each link's mesh, and measure the fit."""
    from srb.workflows.shapes import robot_shapes

    report(
        lambda: robot_shapes(
            robot,
            package_paths=package_path or (),
            feet=foot or (),
            max_shapes=max_shapes,
            meshes=meshes,
            measure=measure,
            hulls=hulls,
            out=out,
            picture=picture,
        ),
        _describe,
        json,
    )


def _cells(fit: Result | None) -> list[str]:
    if not fit:
        return ["0", *"-" * len(_HEADS)]
    return [str(fit["shapes"]), *(f"{fit[key]['mean']:.1f} / {fit[key]['p95']:.1f}" for key in _HEADS)]


def _describe(result: Result) -> str:
    rows = [
        [link if index == 0 else "", name, *_cells(fit)]
        for link, fits in (*result["links"].items(), ("Whole robot", result["whole_robot"]))
        for index, (name, fit) in enumerate(fits.items())
    ]
    lines = [
        "Distances in mm, as mean / p95:",
        *table([["Link", "Shapes", "Count", *_HEADS.values()], *rows]),
    ]
    if result["without_geometry"]:
        lines.append(f"No geometry, and so no shapes: {', '.join(result['without_geometry'])}.")
    lines.append(f"Shapes:  {result['out']}" if result["out"] else "To keep the shapes, give --out FILE.")
    return "\n".join(lines + [f"Picture: {result['picture']}"] * bool(result["picture"]))
