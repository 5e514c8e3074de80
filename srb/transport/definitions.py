"""ROS 2 message definitions: the standard ones with no ROS installed, and others from their .msg text."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from srb.settings.errors import nearest

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

Definitions = tuple[tuple[str, str], ...]
"""The name and .msg text of each type that is not a standard one."""


@cache
def typestore() -> "Typestore":
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


@cache
def _standard_names() -> frozenset[str]:
    from rosbags.typesys.stores.ros2_jazzy import FIELDDEFS

    return frozenset(FIELDDEFS)


def full_name(name: str) -> str:
    package, *kind, message = name.split("/") if "/" in name else ("", "")
    if not (package.isidentifier() and message.isidentifier()) or kind not in ([], ["msg"]):
        raise ValueError(f"'{name}' is not the name of a message type, such as sensor_msgs/msg/Imu")
    return f"{package}/msg/{message}"


def define(definitions: Definitions) -> None:
    for name, text in definitions:
        from rosbags.typesys import TypesysError, get_types_from_msg

        try:
            typestore().register(get_types_from_msg(text, name))
        except TypesysError:
            raise ValueError(
                f"the definition of {name} is not valid .msg text, or is not its first"
            ) from None


def find_definitions(name: str, given: Mapping[str, str]) -> Definitions:
    """Defines a type and those inside it, from `given` or from the ROS installation that is sourced."""
    if name in _standard_names():
        return ()
    found = {name: given.get(name) or _installed(name)}
    define(tuple(found.items()))
    for _, kind in typestore().fielddefs[name][1]:
        node, detail = element_of(kind)
        if node.name == "NAME":
            if detail == name:
                raise ValueError(f"{name} cannot contain itself")
            found.update(find_definitions(detail, given))
    return tuple(found.items())


def is_list(kind: Any) -> bool:
    return kind[0].name in ("ARRAY", "SEQUENCE")


def element_of(kind: Any) -> Any:
    return kind[1][0] if is_list(kind) else kind


def is_stamped(name: str) -> bool:
    """Whether its first bytes are a time."""
    return typestore().fielddefs[name][1][0][1][1] in ("std_msgs/msg/Header", "builtin_interfaces/msg/Time")


def _installed(name: str) -> str:
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if (path := Path(prefix, "share", f"{name}.msg")).is_file():
            return path.read_text("utf-8")
    raise ValueError(
        f"there is no message type {name}. {nearest(name, _standard_names())}"
        "For your own type, source its workspace or give its .msg text under `definitions`"
    )
