"""Standard messages, made and read by rosbags."""

import math

import numpy as np
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_JAZZY)
NOW = (1_234_567_890, 987_654_321)
"""A stamp that the peer replaces with the time of sending."""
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
