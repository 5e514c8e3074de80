"""ROS 2 message types as Cyclone DDS topics."""

from functools import cache
from typing import Any

from cyclonedds.idl import make_idl_struct, types
from cyclonedds.topic import Topic as DdsTopic
from rosbags.interfaces import Nodetype

from srb.transport.definitions import typestore
from srb.transport.seam import Topic


def dds_topic(participant: Any, topic: Topic) -> Any:
    return DdsTopic(participant, f"rt{topic.name}", _idl_struct(topic.type))


@cache
def _idl_struct(ros_type: str) -> Any:
    package, _, name = ros_type.split("/")
    fields = {field: _idl_type(*kind) for field, kind in typestore().fielddefs[ros_type][1]}
    return make_idl_struct(f"{name}_", f"{package}::msg::dds_::{name}_", fields)


def _idl_type(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return _idl_struct(detail)
    if node == Nodetype.BASE:
        return {"string": str, "bool": bool, "char": types.uint8}.get(detail[0]) or getattr(types, detail[0])
    element, size = _idl_type(*detail[0]), detail[1]
    return types.array[element, size] if node == Nodetype.ARRAY else types.sequence[element]
