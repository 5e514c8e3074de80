"""The adapters, by name."""

from collections.abc import Mapping, Sequence
from typing import Any

from srb.hardware.adapter import Adapter
from srb.hardware.dummy import Dummy
from srb.hardware.ros_cmd_vel import RosCmdVel
from srb.hardware.ros_imu import RosImu
from srb.hardware.ros_mw import RosMiddleware
from srb.hardware.ros_tf import RosTf
from srb.settings.errors import UserError, unknown
from srb.settings.model import parse

ADAPTERS: dict[str, type[Adapter]] = {
    adapter.NAME: adapter for adapter in (Dummy, RosCmdVel, RosImu, RosMiddleware, RosTf)
}


def adapter_class(name: str) -> type[Adapter]:
    if name not in ADAPTERS:
        raise unknown("adapter", name, ADAPTERS)
    return ADAPTERS[name]


def adapter_settings(name: str, configured: Mapping[str, Any], source: str = "Settings") -> Any:
    return parse(adapter_class(name).SETTINGS, configured.get(name, {}), source, f"hardware.{name}")


def make_adapters(hardware: Sequence[str | Adapter], configured: Mapping[str, Any]) -> list[Adapter]:
    for name in hardware:
        if hardware.count(name) > 1:
            raise UserError(f"The adapter '{name}' is named twice. Name each once.")
    return [
        adapter_class(item)(adapter_settings(item, configured)) if isinstance(item, str) else item
        for item in hardware
    ]
