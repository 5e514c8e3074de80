"""Standard messages, made and read by rosbags."""

import math
import struct

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from srb.transport.codec import encode

STORE = get_typestore(Stores.ROS2_JAZZY)
SERVO_STATUS = (("moveit_msgs/msg/ServoStatus", "int8 code\nstring message"),)
STORE.register(get_types_from_msg(*reversed(SERVO_STATUS[0])))
NOW = (1_234_567_890, 987_654_321)
"""A stamp that the peer replaces with the time of sending."""
NOW_BYTES = struct.pack("<iI", *NOW)
TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
TF, IMU, BOOL = "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/Imu", "std_msgs/msg/Bool"


def make(type_name, *fields):
    return STORE.types[type_name.replace("/", "/msg/")](*fields)


def serialize(message, little_endian=True):
    return bytes(STORE.serialize_cdr(message, message.__msgtype__, little_endian=little_endian))


def deserialize(data, type_name):
    return STORE.deserialize_cdr(data, type_name)


def header(frame="", stamp=NOW):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *stamp), frame)


def vector(x=0.0, y=0.0, z=0.0):
    return make("geometry_msgs/Vector3", x, y, z)


def twist(linear, angular):
    return make("geometry_msgs/Twist", vector(linear), vector(z=angular))


def flat(x, y, yaw=0.0):
    return (x, y, 0.0, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))


def tf(*links, stamp=NOW):
    """Each link is parent, child and pose."""
    transforms = [
        make(
            "geometry_msgs/TransformStamped",
            header(parent, stamp),
            child,
            make("geometry_msgs/Transform", vector(*pose[:3]), make("geometry_msgs/Quaternion", *pose[3:])),
        )
        for parent, child, pose in links
    ]
    return make("tf2_msgs/TFMessage", transforms)


def imu(orientation=(0, 0, 0, 1), rate=(0, 0, 0), force=(0, 0, 9.81), frame="imu", stamp=NOW):
    unknown = np.zeros(9)
    turn = make("geometry_msgs/Quaternion", *orientation)
    return make(
        "sensor_msgs/Imu",
        header(frame, stamp),
        turn,
        unknown,
        vector(*rate),
        unknown,
        vector(*force),
        unknown,
    )


def temperature(celsius, stamp=NOW):
    return make("sensor_msgs/Temperature", header(stamp=stamp), celsius, 0.0)


def build(type_name, frame=None, stamp=NOW, **fields):
    """Fields nest as dictionaries, and those left out are zero. With a `frame`, it has a header."""
    type_name = type_name.replace("/", "/msg/")
    if frame is not None:
        fields["header"] = {"frame_id": frame, "stamp": dict(zip(("sec", "nanosec"), stamp, strict=True))}
    return deserialize(encode(type_name, fields), type_name)


def _xyz(values):
    return dict(zip("xyzw", values, strict=False))


def _pose(pose):
    return {"position": _xyz(pose[:3]), "orientation": _xyz(pose[3:])}


def goal(pose, frame="world"):
    return build("geometry_msgs/PoseStamped", frame, pose=_pose(pose))


def odometry(pose, linear=(0, 0, 0), angular=(0, 0, 0), stamp=NOW):
    speeds = {"twist": {"linear": _xyz(linear), "angular": _xyz(angular)}}
    return build(
        "nav_msgs/Odometry", "odom", stamp, child_frame_id="base", pose={"pose": _pose(pose)}, twist=speeds
    )


def joints(stamp=NOW, **positions):
    return build("sensor_msgs/JointState", "", stamp, name=list(positions), position=list(positions.values()))


def image(pixels, encoding, frame="", stamp=NOW, padding=0):
    rows = np.pad(np.ascontiguousarray(pixels).view("u1").reshape(len(pixels), -1), ((0, 0), (0, padding)))
    shape = {"height": pixels.shape[0], "width": pixels.shape[1], "step": rows.shape[1]}
    order = int(pixels.dtype.byteorder == ">")
    return build(
        "sensor_msgs/Image", frame, stamp, encoding=encoding, is_bigendian=order, data=rows.ravel(), **shape
    )


def camera_info(height, width, focal):
    lens = [focal, 0, (width - 1) / 2, 0, focal, (height - 1) / 2, 0, 0, 1]
    return build("sensor_msgs/CameraInfo", "", height=height, width=width, k=lens)


def stamped(data, stamp):
    """Puts `stamp` in the place of each NOW."""
    return data.replace(NOW_BYTES, struct.pack("<iI", *stamp))
