"""ROS 2 message types as Cyclone DDS topics."""

from functools import cache
from typing import Any

from cyclonedds.idl import make_idl_struct, types
from cyclonedds.topic import Topic as DdsTopic

from srb.transport.definitions import define, typestore
from srb.transport.seam import Topic
from srb.transport.tf_message import TF_MESSAGE

# The binding always announces a type. Cyclone DDS 0.10 knows only octets, and a program on it that has
# types of its own, as all of Unitree's do, crashes on a peer's type with 8-bit integers.
_OCTETS = dict.fromkeys(("uint8", "int8", "char"), types.byte)
_BASIC_TYPES: dict[str, Any] = {"string": str, "bool": bool, **_OCTETS}


def dds_topic(participant: Any, topic: Topic) -> Any:
    define(topic.definitions)
    data_type = tf_struct() if topic.type == TF_MESSAGE else standard_struct(topic.type)
    return DdsTopic(participant, f"rt{topic.name}", data_type)


def _struct(ros_type: str, /, **fields: Any) -> Any:
    package, _, name = ros_type.split("/")
    return make_idl_struct(f"{name}_", f"{package}::msg::dds_::{name}_", fields)


@cache
def tf_struct() -> Any:
    """Often all that Cyclone carries. Spelling it out saves loading every definition: 4 MB and 50 ms."""
    time = _struct("builtin_interfaces/msg/Time", sec=types.int32, nanosec=types.uint32)
    transform = _struct(
        "geometry_msgs/msg/Transform",
        translation=_struct("geometry_msgs/msg/Vector3", **dict.fromkeys("xyz", types.float64)),
        rotation=_struct("geometry_msgs/msg/Quaternion", **dict.fromkeys("xyzw", types.float64)),
    )
    header = _struct("std_msgs/msg/Header", stamp=time, frame_id=str)
    link = _struct(
        "geometry_msgs/msg/TransformStamped", header=header, child_frame_id=str, transform=transform
    )
    return _struct(TF_MESSAGE, transforms=types.sequence[link])


@cache
def standard_struct(ros_type: str) -> Any:
    fields = typestore().fielddefs[ros_type][1]
    return _struct(ros_type, **{field: _idl_type(*kind) for field, kind in fields})


def _idl_type(node: Any, detail: Any) -> Any:
    if node.name == "NAME":
        return standard_struct(detail)
    if node.name == "BASE":
        return _BASIC_TYPES.get(detail[0]) or getattr(types, detail[0])
    element, size = _idl_type(*detail[0]), detail[1]
    return types.array[element, size] if node.name == "ARRAY" else types.sequence[element]
