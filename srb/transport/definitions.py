"""ROS 2 message definitions: the standard ones with no ROS installed, and others from their .msg text."""

import os
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from srb.settings.errors import nearest

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

Definitions = tuple[tuple[str, str], ...]
"""The name and .msg text of each type that is not a standard one."""
_MOST_FIELDS = 100_000


def _release() -> str:
    """Humble's Range lacks a field of later releases."""
    return "ros2_humble" if os.environ.get("ROS_DISTRO") == "humble" else "ros2_jazzy"


@cache
def typestore() -> "Typestore":
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores(_release()))


@cache
def standard_names() -> frozenset[str]:
    return frozenset(import_module(f"rosbags.typesys.stores.{_release()}").FIELDDEFS)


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
                f"the definition of {name} is not valid .msg text, or differs from the one known"
            ) from None


def find_definitions(name: str, given: Mapping[str, str]) -> Definitions:
    """Defines a type and those inside it, from `given` or from the ROS installation that is sourced."""
    found: dict[str, str] = {}

    def count_fields(name: str, within: tuple[str, ...]) -> int:
        if name.endswith("/wstring"):
            raise ValueError(
                f"{within[-1]} has a wstring, which middlewares encode differently. Use a string"
            )
        if name in within:
            raise ValueError(f"{name} cannot contain itself")
        if name not in standard_names():
            found[name] = given.get(name) or _installed(name)
        if text := found.get(name) or given.get(name):
            define(((name, text),))
        count = 0
        for _, kind in typestore().fielddefs[name][1]:
            node, detail = element_of(kind)
            each = count_fields(detail, (*within, name)) if node.name == "NAME" else 1
            count += each * (int(kind[1][1]) if kind[0].name == "ARRAY" else 1)
            if count > _MOST_FIELDS:
                raise ValueError(
                    f"{name} has over {_MOST_FIELDS} values, counting its arrays of fixed length"
                )
        return count

    count_fields(name, ())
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
        f"there is no message type {name}. {nearest(name, standard_names())}"
        "For your own type, source its workspace or give its .msg text under `definitions`"
    )
