"""MuJoCo models of the legged robots: the vendor's links and inertias, with collision shapes for meshes.

Armature, damping, friction and the contact options are those of Unitree's own simulator, unitree_mujoco.
"""

from dataclasses import dataclass, replace
from functools import cache
from xml.etree import ElementTree

import mujoco

from srb.geometry.fitting import fit_hulls, load_meshes
from srb.geometry.shapes import Box, Hull, Shape
from srb.geometry.urdf import numbers
from srb.tasks.legged_bodies import Body, legged_body, sources_of
from srb.tasks.legged_robots import legged_robot
from srb.tasks.quadrupeds import load_quadruped

IMU_SITE = "imu"
FOOT_GROUP = 1
_ARMATURE_KG_M2 = 0.01
_FRICTION_N_M, _SMALL_MOTOR_FRICTION_N_M = 0.2, 0.1
_SMALL_MOTOR_N_M = 5.0
_TOKEN_MASS_KG = 1e-5


@dataclass(frozen=True)
class _Figures:
    joint_damping: float
    imu_at: tuple[float, ...]
    foot_friction: tuple[float, float, float]
    """Sliding, spinning and rolling."""
    has_rubber_balls: bool
    """Such feet resist spinning and rolling too, and must not creep."""


_FIGURES = {
    "go2": _Figures(0.1, (-0.02557, 0.0, 0.04232), (0.4, 0.02, 0.01), has_rubber_balls=True),
    "g1": _Figures(0.05, (0.04525, 0.0, -0.08339), (1.0, 0.005, 0.0001), has_rubber_balls=False),
}


def robot_spec(robot: str, *, self_collision: bool = True, shapes: str | None = None) -> mujoco.MjSpec:
    """The robot alone, on a free joint, with one actuator a motor in the motors' order.

    An actuator gives `ctrl + biasprm[1] × angle + biasprm[2] × speed`, up to its motor's effort. So a PD law
    is integrated implicitly, which the high damping gains of light joints need.

    `shapes` are as for `legged_body`, or `hulls`: convex pieces of the meshes, with the fitted feet.
    """
    body, motors = legged_body(robot, "fitted" if shapes == "hulls" else shapes), legged_robot(robot)
    figures = _figures(motors.name)
    spec = mujoco.MjSpec.from_string(_without_shapes(body))
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    if figures.has_rubber_balls:
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 100.0
    base = spec.body(body.base)
    base.add_freejoint()
    base.add_site(name=IMU_SITE, pos=figures.imu_at)
    for sensor in (mujoco.mjtSensor.mjSENS_GYRO, mujoco.mjtSensor.mjSENS_ACCELEROMETER):
        spec.add_sensor(type=sensor, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=IMU_SITE)
    for shape in _hulls(motors.name) if shapes == "hulls" else body.shapes:
        _add_shape(spec, shape, figures).conaffinity = int(self_collision)
    for one, other in body.ignored_pairs:
        spec.add_exclude(bodyname1=one, bodyname2=other)
    for name, effort in zip(motors.joints, motors.efforts, strict=True):
        joint = spec.joint(name)
        joint.armature, joint.damping[0] = _ARMATURE_KG_M2, figures.joint_damping
        joint.frictionloss = _FRICTION_N_M if effort > _SMALL_MOTOR_N_M else _SMALL_MOTOR_FRICTION_N_M
        joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
        spec.add_actuator(
            name=name,
            target=name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcerange=(-effort, effort),
        )
    return spec


def add_floor(spec: mujoco.MjSpec) -> None:
    spec.worldbody.add_geom(name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0.0, 0.0, 1.0))


@cache
def _hulls(robot: str) -> list[Shape | Hull]:
    body = legged_body(robot, "fitted")
    return fit_hulls(body.urdf, load_meshes(body.urdf, sources_of(robot).packages), body.shapes)


def _figures(robot: str) -> _Figures:
    if robot in _FIGURES:
        return _FIGURES[robot]
    one = load_quadruped(robot)
    imu_at = tuple(one.urdf.mounts[one.profile.imu or one.urdf.base][1][:3])
    return replace(_FIGURES["go2"], joint_damping=one.profile.joint_damping_n_m_s, imu_at=imu_at)


def _without_shapes(body: Body) -> str:
    urdf = ElementTree.parse(body.urdf.path).getroot()
    for link in urdf.findall("link"):
        # A link that is only a frame often has a token inertia, which no body could have.
        is_token = numbers(link.find("inertial/mass"), "value", (0.0,))[0] < _TOKEN_MASS_KG
        for part in [part for part in link if is_token or part.tag in ("visual", "collision")]:
            link.remove(part)
    return ElementTree.tostring(urdf, encoding="unicode")


def _add_shape(spec: mujoco.MjSpec, shape: Shape | Hull, figures: _Figures) -> mujoco.MjsGeom:
    link, kinds = spec.body(shape.link), mujoco.mjtGeom
    if isinstance(shape, Hull):
        flat = [part for vertex in shape.vertices for part in vertex]
        mesh = spec.add_mesh(name=f"hull_{len(spec.meshes)}", uservert=flat)
        return link.add_geom(type=kinds.mjGEOM_MESH, meshname=mesh.name)
    if isinstance(shape, Box):
        turn = (shape.orientation[3], *shape.orientation[:3])
        return link.add_geom(type=kinds.mjGEOM_BOX, pos=shape.centre, quat=turn, size=shape.half_sizes)
    size = (shape.radius, 0.0, 0.0)
    if shape.start == shape.end:
        geom = link.add_geom(type=kinds.mjGEOM_SPHERE, pos=shape.start, size=size)
    else:
        geom = link.add_geom(type=kinds.mjGEOM_CAPSULE, fromto=(*shape.start, *shape.end), size=size)
    if shape.is_foot:
        geom.group, geom.priority, geom.friction = FOOT_GROUP, 1, figures.foot_friction
        geom.condim = 6 if figures.has_rubber_balls else 3
    return geom
