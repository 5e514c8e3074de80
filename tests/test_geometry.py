import re
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh

from srb.geometry import search, solid
from srb.geometry.fitting import fit_hulls, fit_shapes, load_meshes, solids_of
from srb.geometry.measures import errors_mm, meshes_of
from srb.geometry.shapes import Box, Capsule, Shapes, read_shapes, write_shapes
from srb.geometry.urdf import read_urdf
from srb.geometry.urdf_export import write_urdf as export
from srb.settings.errors import UserError
from srb.workflows.shapes import robot_shapes
from tests.support.run import srb
from tests.support.urdfs import joint, link, shape, write_urdf

BALL, BRICK = shape('sphere radius="0.1"'), 'box size="0.4 0.2 0.1"'
ELL = shape('box size="0.4 0.05 0.05"', "0.2 0 0") + shape('box size="0.05 0.2 0.05"', "0 0.1 0")


@pytest.fixture(autouse=True)
def _coarse(monkeypatch):
    monkeypatch.setattr(solid, "_CELLS", 40)
    monkeypatch.setattr(search, "_SWAPS", 1)


def fit(*parts, most=None, feet=()):
    urdf = read_urdf(write_urdf(*parts))
    return fit_shapes(urdf, solids_of(load_meshes(urdf)), most, feet)


def bounds(path, *packages):
    return load_meshes(read_urdf(Path(path)), packages)["a"].bounds


def test_a_rounded_link_gets_its_own_capsule_and_no_spare_shapes():
    (found,) = fit(link("a", shape('capsule radius="0.05" length="0.3"', "0.1 0.2 0", "0 1.5708 0"))).shapes
    np.testing.assert_allclose(
        sorted([found.start, found.end]), [(-0.05, 0.2, 0), (0.25, 0.2, 0)], atol=0.003
    )
    assert found.radius == pytest.approx(0.05, abs=0.002)


def test_a_turned_brick_gets_a_box():
    (found,) = fit(link("a", shape(BRICK, "0 0.3 0", "0.3 0.5 0.7")), most=1).shapes
    np.testing.assert_allclose(sorted(found.half_sizes), (0.05, 0.1, 0.2), atol=0.004)


def test_what_is_inside_a_shell_with_a_hole_does_not_count():
    shell = trimesh.creation.icosphere(radius=0.1)
    shell.update_faces(shell.triangles_center[:, 2] < 0.099)
    trimesh.util.concatenate(shell, trimesh.creation.box((0.08, 0.08, 0.08))).export("a.stl")
    (found,) = fit(link("a", shape('mesh filename="a.stl"'))).shapes
    assert (found.start, found.radius) == (found.end, pytest.approx(0.1, abs=0.002))


def test_mirrored_links_get_mirrored_shapes_within_the_count():
    right = ELL.replace('"0 0.1 0"', '"0 -0.1 0"')
    parts = link("a"), link("l", ELL), link("r", right), joint("a", "l", "0 1 0"), joint("a", "r", "0 -1 0")
    meshes = meshes_of(shapes := fit(*parts, most=5).shapes)
    assert [one.link for one in shapes] == ["l", "l", "r", "r"]
    np.testing.assert_allclose(meshes["l"].centroid * (1, -1, 1), meshes["r"].centroid, atol=1e-4)


@pytest.mark.parametrize(("limit", "ignored"), [(0.3, (("a", "c"),)), (3.1, ())])
def test_links_are_ignored_only_if_they_cannot_meet(limit, ignored):
    ends = joint("a", "b", "0.3 0 0", limits=(-limit, limit)), joint("b", "c", "0.3 0 0")
    assert fit(link("a", BALL), link("b"), link("c", BALL), *ends).ignored_pairs == ignored


def test_the_measures_are_those_of_a_known_gap():
    truth = solid.Solid(trimesh.creation.icosphere(radius=0.1))
    errors = errors_mm(truth, meshes_of([Capsule("a", (0, 0, 0), (0, 0, 0), 0.11)])["a"])
    assert [value for one in errors.values() for value in one.values()] == pytest.approx([10] * 6, abs=0.5)


def test_hulls_follow_a_hollow_and_are_kept(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    meshes = load_meshes(urdf := read_urdf(write_urdf(link("a", ELL))))
    hulls = fit_hulls(urdf, meshes, ())
    assert meshes_of(hulls)["a"].volume < 0.7 * meshes["a"].convex_hull.volume
    assert errors_mm(solid.Solid(meshes["a"]), meshes_of(hulls)["a"])["floor"]["p95"] < 3
    monkeypatch.setattr("coacd.run_coacd", None)
    assert fit_hulls(urdf, meshes, ()) == hulls


@pytest.mark.parametrize("suffix", ["stl", "obj", "dae"])
def test_a_mesh_is_scaled_and_placed_through_a_fixed_link(suffix):
    Path("share/parts").mkdir(parents=True)
    trimesh.creation.box((400, 200, 100)).export(f"share/parts/b.{suffix}")
    mesh = shape(f'mesh filename="package://parts/b.{suffix}" scale="0.001 0.001 0.001"', "1 0 0")
    write_urdf(link("a"), link("b", mesh), joint("a", "b", "0 0 2", "fixed", rpy="0 0 1.570796"))
    for folder in ("share", "share/parts"):
        expected = [(-0.1, 0.8, 1.95), (0.1, 1.2, 2.05)]
        np.testing.assert_allclose(bounds("robot.urdf", Path(folder)), expected, atol=1e-5)
    with pytest.raises(UserError, match=r"link 'b'.*--package-path"):
        bounds("robot.urdf")


def test_the_unit_of_a_collada_file_counts():
    text = trimesh.creation.box((400, 200, 100)).export(file_type="dae").decode()
    Path("a.dae").write_text(text.replace("<up_axis>", '<unit name="mm" meter="0.001"/><up_axis>'))
    np.testing.assert_allclose(
        bounds(write_urdf(link("a", shape('mesh filename="a.dae"'))))[1], (0.2, 0.1, 0.05)
    )


def test_shapes_survive_their_file_and_a_urdf():
    capsule, ball = (
        Capsule("a", (0, 0, 0.1), (0.3, -0.2, 0.4), 0.05),
        Capsule("a", (1, 0, 0), (1, 0, 0), 0.1, True),
    )
    shapes = Shapes(
        (capsule, Box("a", (0, 1, 0), (0.1, 0.2, 0.3), (0.6, 0, 0, 0.8)), ball), (("a", "1e3"),), "12"
    )
    write_shapes(Path("a.yaml"), shapes, "a robot")
    assert read_shapes(Path("a.yaml")) == shapes
    for one in shapes.shapes:
        export(Path("out.urdf"), read_urdf(write_urdf(link("a", shape(BRICK, tag="collision")))), [one])
        np.testing.assert_allclose(bounds("out.urdf"), meshes_of([one])["a"].bounds, atol=1e-3)
    assert mujoco.MjModel.from_xml_path("out.urdf").ngeom == 1


def test_the_command_fits_measures_and_draws():
    rod = 'capsule radius="{}" length="0.4"'
    own = shape(rod.format(0.03), tag="collision")
    write_urdf(link("a", shape(rod.format(0.02)), own), link("b"), joint("a", "b"))
    printed = srb("robot", "shapes", "robot.urdf", "--out", "a.yaml", "--picture", "a.png").stdout
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "No geometry, and so no shapes: b." in printed
    assert re.search(r"a +fitted +1 +0\.\d / .*\n +urdf +1 +(9|10)\.\d / ", printed)
    assert robot_shapes("robot.urdf", measure=Path("a.yaml"))["whole_robot"]["fitted"]["floor"]["p95"] < 1


def test_the_only_urdf_that_is_written_over_is_an_earlier_copy():
    write_urdf(link("a", BALL))
    export(Path("copy.urdf"), read_urdf(Path("robot.urdf")), [])
    other = write_urdf(link("b", BALL), path="other.urdf")
    write_shapes(Path("a.yaml"), Shapes((Capsule("a", (0, 0, 0), (0, 0, 0), 0.1),)), "a robot")
    with pytest.raises(UserError, match=r"other\.urdf exists"):
        robot_shapes("robot.urdf", measure=Path("a.yaml"), out=other)
    assert read_urdf(other).base == "b"
    robot_shapes("robot.urdf", measure=Path("a.yaml"), out=Path("copy.urdf"))
    assert "<collision>" in Path("copy.urdf").read_text()


@pytest.mark.parametrize(
    ("parts", "options", "message"),
    [
        (["<link"], {}, "not XML"),
        (['<xacro:include xmlns:xacro="http://www.ros.org/wiki/xacro"/>'], {}, "Expand them first"),
        ([link("a")], {}, "No link .* has geometry"),
        ([link("a"), link("b")], {}, "one link should have no parent"),
        ([link("a"), joint("a", "b")], {}, "child 'b'"),
        ([link("a", shape('box size="1 2"'))], {}, "link 'a'.*3 numbers"),
        ([link("a", shape('sphere radius="-1"'))], {}, "above zero"),
        ([link("a", shape('mesh filename="none.stl"'))], {}, "none.stl is missing"),
        ([link("a", shape('mesh filename="robot.urdf"'))], {}, "Export it"),
        ([link("a", BALL)], {"feet": ["b"]}, "No link 'b'"),
        ([link("a", BALL)], {"max_shapes": 0}, "at least 1"),
        ([link("a", BALL)], {"out": Path("robot.urdf")}, "the URDF itself"),
        ([link("a", BALL)], {"out": Path("notes.yaml")}, "holds no valid shapes"),
        ([link("a", BALL)], {"package_paths": [Path("none")]}, "not a folder"),
    ],
)
def test_bad_input_is_explained(parts, options, message):
    Path("notes.yaml").write_text("mine: 1")
    with pytest.raises(UserError, match=message):
        robot_shapes(str(write_urdf(*parts)), **options)
