"""For each adapter: a small robot that stands still, what the policy must see of it, and how it is moved."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from srb.contract import ActionTerm, Leaf
from srb.tasks.excavation import excavation_contract
from srb.tasks.gen3 import JOINTS
from srb.tasks.mission import CELLS
from srb.tasks.waypoint import rover_drive
from tests.support import ros
from tests.support.bench import contract_of

NAN, QUARTER = math.nan, math.pi / 2
ARRAY, TRAJECTORY = "std_msgs/msg/Float64MultiArray", "trajectory_msgs/msg/JointTrajectory"
TWIST = excavation_contract(0.02).actions[0]
GRIP = ActionTerm(name="end_effector/joint_pos", kind="switch", channels=("open",), units=("",), scale=(1.0,))
GRIPPER = {
    "gripper_joint_names": ["finger"],
    "open_gripper_joint_positions": [0.0],
    "closed_gripper_joint_positions": [0.8],
}
LOOKING_DOWN = (0.4, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0)
GRID = {"nx": 2, "ny": 2, "cell_size_m": 0.1}


def joint_term(kind, names, unit):
    count = len(names)
    travel = {"end_stops": ((-2.0, 2.0),) * count, "max_speed": (1.0,) * count} if kind == "position" else {}
    return ActionTerm(
        name="robot/joint_command",
        kind=kind,
        channels=names,
        units=(unit,) * count,
        scale=(0.5,) * count,
        **travel,
    )


def _speed(twist):
    return getattr(twist, "twist", twist).linear.x


@dataclass
class Case:
    sees: dict = field(default_factory=dict)
    """The value of each leaf."""
    sends: dict = field(default_factory=dict)
    """The robot's message on each topic. If any must keep coming, the first does."""
    unusable: dict = field(default_factory=dict)
    ages: bool = True
    term: ActionTerm | None = None
    """None for an adapter that only reads; it then gets ros_cmd_vel beside it."""
    commands: tuple[str, str] = ("/srb/cmd_vel", ros.TWIST)
    level: Callable = _speed
    """Of a command message: `rest` at rest, and more for a positive action."""
    rest: float = 0.0
    settings: dict = field(default_factory=dict)
    facts: dict = field(default_factory=dict)
    labels: tuple = ()

    @property
    def contract(self):
        leaves = {
            name: Leaf(name=name, shape=np.shape(value), unit="", labels=self.labels)
            for name, value in self.sees.items()
        }
        return contract_of(leaves, self.term, **self.facts)

    def hardware(self, name):
        return [name] if self.term else [name, "ros_cmd_vel"]


def _on_tf(*links, **rest):
    broken = [(parent, child, ros.flat(NAN, 0)) for parent, child, _ in links]
    sends, unusable = rest.pop("sends", {}), rest.pop("unusable", {})
    return Case(sends=sends | {"/tf": ros.tf(*links)}, unusable=unusable | {"/tf": ros.tf(*broken)}, **rest)


def _on_joints(positions, **rest):
    broken = ros.joints(**dict.fromkeys(positions, NAN))
    return Case(sends={"/joint_states": ros.joints(**positions)}, unusable={"/joint_states": broken}, **rest)


def _grading():
    return _on_tf(
        ("mission", "robot", ros.flat(0.5, 0.25)),
        sends={"/srb/heightmap": ros.image(np.full((CELLS, CELLS), 0.125, "f4"), "32FC1")},
        unusable={"/srb/heightmap": ros.image(np.full((CELLS, CELLS), NAN, "f4"), "32FC1")},
        sees={
            "proprio/mission_pose": [0.5, 0.25, 0],
            "proprio_dyn/heightmap_current_global": np.full((16, 16), 0.125),
        },
        facts={"mission": {"manifest_id": "flat"}},
    )


CASES = {
    "ros_cmd_vel": Case(term=rover_drive(), ages=False),
    "twin_raph": Case(term=rover_drive(), ages=False, commands=("/srb/twin/cmd_vel", ros.TWIST)),
    "ros_tf": _on_tf(("robot", "target", ros.flat(1, 2)), sees={"state/tf_pos2d_robot_to_target": [1, 2]}),
    "ros_imu": Case(
        sees={"proprio/imu_ang_vel": [1, 2, 3]},
        sends={"/srb/imu/data": ros.imu(rate=(1, 2, 3))},
        unusable={"/srb/imu/data": ros.imu(rate=(NAN, 0, 0))},
    ),
    "ros_mw": Case(sends={"/srb/reward": ros.make("std_msgs/Float32", 1.0)}, ages=False),
    "ros_odometry": Case(
        sees={"proprio/base_pose": [1, 2, 0.5], "proprio/base_velocity": [0.25, 0.125, -0.5]},
        sends={"/odom": ros.odometry(ros.flat(1, 2, 0.5), (0.25, 0.125, 0), (0, 0, -0.5))},
        unusable={"/odom": ros.odometry(ros.flat(9, 9), angular=(0, 0, 100))},
    ),
    "body_velocity": Case(
        sees={"proprio/base_lin_vel": [0.25, 0.125, 0]},
        sends={"/mocap": ros.odometry(ros.flat(1, 2, 0.5), (0.25, 0.125, 0))},
        unusable={"/mocap": ros.odometry(ros.flat(9, 9), (100, 0, 0))},
        settings={"topic": "/mocap", "for_policy": True},
    ),
    "velocity_command": Case(
        sees={"command/velocity": [0.25, 0, -0.5]},
        sends={"/walk": ros.twist(0.25, -0.5)},
        unusable={"/walk": ros.twist(NAN, 0.0)},
        ages=False,
        settings={"topic": "/walk", "timeout_s": 60},
    ),
    "ros_joint_state": _on_joints(
        {"b": 2.0, "a": 1.0}, sees={"proprio/joint_pos": [1, 2]}, labels=("a", "b")
    ),
    "ros2_control": _on_joints(
        {"a": 0.25, "b": 0.0},
        term=joint_term("position", ("a", "b"), "rad"),
        commands=("/forward_position_controller/commands", ARRAY),
        level=lambda message: message.data[1],
        rest=0.25,
        settings={"joints": ["b", "a"]},
    ),
    "ros_optitrack": _on_tf(
        ("world", "base_link", ros.flat(1, 2, 0.5)),
        sees={"proprio/base_pose_world_optitrack": [1, 2, 0.5], "proprio/base_vel_body": [0, 0, 0]},
    ),
    "ros_scoop_target": Case(
        sees={"command/scoop_target_xy": [0.5, 0.25]},
        sends={"/srb/scoop_target": ros.make("geometry_msgs/Pose2D", 0.5, 0.25, 0.0)},
        unusable={"/srb/scoop_target": ros.make("geometry_msgs/Pose2D", 5.0, 0.0, 0.0)},
        ages=False,
    ),
    "ros_formation_following_observation": _on_tf(
        ("world", "robot", ros.flat(1, 0)),
        ("world", "other", ros.flat(0, 0)),
        ("world", "formation_center", ros.flat(2, 0, QUARTER)),
        sees={"state/tf_pos2d_robots_to_targets": [1, 0.5, 2, -0.5], "state_dyn/robot_vel_xy": [0] * 4},
        facts={
            "formation": [{"robot": "robot", "slot": [0.5, 0.0]}, {"robot": "other", "slot": [-0.5, 0.0]}]
        },
    ),
    "ros_grading_map": _grading(),
    "twin_grading_map": _grading(),
    "ros_kortex_cartesian": _on_tf(
        ("kinova_base_link", "end_effector", ros.flat(0.5, 0.25, math.pi)),
        sees={"proprio/fk_pos_end_effector_base": [0.5, 0.25, 0]},
        term=TWIST,
        commands=("/twist_controller/commands", ros.TWIST),
        level=lambda message: -message.linear.x,
    ),
    "ros_kortex_joint_vel": _on_joints(
        dict.fromkeys(JOINTS, 0.0),
        term=joint_term("velocity", JOINTS, "rad/s"),
        commands=("/joint_trajectory_controller/joint_trajectory", TRAJECTORY),
        level=lambda message: message.points[0].velocities[0],
    ),
    "moveit_servo": _on_tf(
        ("base_link", "end_effector", ros.flat(0.5, 0.25)),
        sees={"proprio/fk_pos_end_effector": [0.5, 0.25, 0]},
        term=TWIST,
        commands=("/servo_node/delta_twist_cmds", ros.TWIST_STAMPED),
        settings={"start": False, "command_in_type": "speed_units"},
    ),
    "moveit_gripper": _on_joints(
        {"finger": 0.2},
        sees={"proprio_dyn/joint_pos_end_effector_normalized": [0.5]},
        term=GRIP,
        commands=("/gripper_controller/joint_trajectory", TRAJECTORY),
        level=lambda message: -message.points[0].positions[0],
        rest=-0.2,
        settings=GRIPPER,
    ),
    "ros_image": Case(
        sees={"image_front": np.full((2, 2, 3), (30, 20, 10))},
        sends={"/front/image_raw": ros.image(np.full((6, 8, 3), (10, 20, 30), "u1"), "bgr8")},
        unusable={"/front/image_raw": ros.image(np.zeros((6, 8, 1), "u1"), "bgr8")},
    ),
    "ros_depth_heightmap": _on_tf(
        ("base_link", "camera_depth_optical_frame", LOOKING_DOWN),
        sees={
            "proprio_dyn/heightmap": np.full((2, 2), 0.25),
            "proprio_dyn/heightmap_valid_mask": np.ones((2, 2)),
        },
        sends={
            "/camera/depth/image_rect_raw": ros.image(np.full((24, 32), 750, "u2"), "16UC1"),
            "/camera/camera_info": ros.camera_info(24, 32, 40),
        },
        unusable={
            "/camera/depth/image_rect_raw": ros.image(np.ones((24, 32), "u1"), "mono8"),
            "/camera/camera_info": ros.camera_info(24, 32, 0),
        },
        facts={"heightmap": GRID},
    ),
    "ros_target_patch": _on_tf(
        ("world", "base_link", (0, 0, 0.25, 0, 0, 0, 1)),
        sees={"proprio_dyn/target_patch_local": np.full((3, 2), 0.75)},
        settings={"target_map_path": "ones.npy"},
    ),
    "ros_target": _on_tf(
        ("world", "robot", ros.flat(5, 6, 1.0)),
        sees={"state/tf_pos2d_robot_to_target": [0, 0], "state/tf_rot2dtrigyaw_robot_to_target": [0, 1]},
        settings={"points": [[1, 0]]},
    ),
    "ros_topic": Case(
        sees={"state/heat": [300.0]},
        sends={"/heat": ros.temperature(27.0)},
        unusable={"/heat": ros.temperature(NAN)},
        term=rover_drive(),
        commands=("/pwm", "std_msgs/msg/Int16MultiArray"),
        level=lambda message: message.data[0],
        rest=1500,
        settings={
            "inputs": {
                "state/heat": {
                    "topic": "/heat",
                    "type": "sensor_msgs/Temperature",
                    "fields": "temperature",
                    "offset": 273,
                    "max_age_s": 20,
                }
            },
            "outputs": {
                "robot/cmd_vel": {
                    "topic": "/pwm",
                    "type": "std_msgs/Int16MultiArray",
                    "fields": "data",
                    "scale": 500,
                    "offset": 1500,
                    "stop": "zero",
                }
            },
        },
    ),
}
