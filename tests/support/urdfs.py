"""Small URDFs, made of primitives."""

from pathlib import Path

from srb.settings.files import dump_yaml
from srb.tasks.quadrupeds import LEGS

_INERTIAL = """<inertial><mass value="{}"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>"""


def shape(geometry, xyz="0 0 0", rpy="0 0 0", tag="visual"):
    return f'<{tag}><origin xyz="{xyz}" rpy="{rpy}"/><geometry><{geometry}/></geometry></{tag}>'


def link(name, *parts):
    return f'<link name="{name}">{"".join(parts)}</link>'


def joint(parent, child, xyz="0 0 0", kind="revolute", axis="0 1 0", limits=(-1, 1), rpy="0 0 0"):
    return f"""<joint name="{child}_joint" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>
<limit lower="{limits[0]}" upper="{limits[1]}" effort="18" velocity="25"/></joint>"""


def write_urdf(*parts, path="robot.urdf"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f'<robot name="test">{"".join(parts)}</robot>')
    return Path(path)


def write_quadruped(path="mine/dog.yaml", **changes):
    """Its root is only a frame, and its joints are not in the motors' order."""
    rod = shape('capsule radius="0.015" length="0.16"', "0 0 -0.08")
    parts = [link("root"), link("trunk", _INERTIAL.format(5), shape('box size="0.3 0.12 0.08"'))]
    parts.append(joint("root", "trunk", kind="fixed"))
    for leg in sorted(LEGS):
        x, y = {"F": 1, "R": -1}[leg[0]], {"L": 1, "R": -1}[leg[1]]
        parts += [
            link(f"{leg}_a", _INERTIAL.format(0.5)),
            *(link(f"{leg}_{part}", _INERTIAL.format(0.5), rod) for part in "bc"),
            link(f"{leg}_toe", shape('sphere radius="0.025"')),
            joint("trunk", f"{leg}_a", f"{0.17 * x} {0.05 * y} 0", axis="1 0 0", limits=(-0.8, 0.8)),
            joint(f"{leg}_a", f"{leg}_b", f"0 {0.07 * y} 0", limits=(-1, 4)),
            joint(f"{leg}_b", f"{leg}_c", "0 0 -0.2", limits=(-2.7, -0.8)),
            joint(f"{leg}_c", f"{leg}_toe", "0 0 -0.2", "fixed"),
        ]
    write_urdf(*parts, path=Path(path).with_name("dog.urdf"))
    profile = {
        "urdf": "dog.urdf",
        "legs": {
            leg: {"joints": [f"{leg}_{part}_joint" for part in "abc"], "foot": f"{leg}_toe"} for leg in LEGS
        },
        "standing_pose": [0, 0.7, -1.4],
        "lying_pose": [0, 1.3, -2.6],
        "stand_stiffness": [50, 50, 50],
        "stand_damping": [3, 3, 3],
        "damping": 2,
    }
    Path(path).write_text(dump_yaml(profile | changes))
    return Path(path)
