"""A robot's profile: its adapters' settings and its limits."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from srb.hardware.adapter import Adapter, RosName
from srb.hardware.own_adapters import beside
from srb.hardware.registry import adapter_class, adapter_settings, name_of
from srb.hardware.watch import WatchSettings
from srb.settings.files import read_yaml
from srb.settings.model import NonNegative, Number, Positive, Settings, not_blank, parse
from srb.settings.overrides import merge
from srb.settings.shipped import find_yaml

PROFILE_GROUPS = ("hardware", "safety", "teleop")


class ChannelLimits(Settings):
    """In the channel's own unit: m/s, rad/s, rad or N m."""

    max: NonNegative | None = None
    min: Number | None = None
    max_rate: Positive | None = None
    """Per second: an acceleration, a joint's speed or a torque rate."""
    end_stops: tuple[Number, Number] | None = None
    margin: NonNegative = 0.05
    max_error: Positive | None = None
    """How far a position's command may be from its measurement."""

    _given = field_validator("max", "min", "max_rate", "end_stops")(not_blank)


class Geofence(Settings):
    frame: str = "world"
    x: tuple[Number, Number]
    y: tuple[Number, Number]

    @model_validator(mode="after")
    def _has_an_inside(self) -> "Geofence":
        if self.x[0] >= self.x[1] or self.y[0] >= self.y[1]:
            raise ValueError("give x and y as [lowest, highest], in metres")
        return self


class Waiver(Settings):
    check: Literal["no_subscriber", "other_writer", "wrong_type", "qos", "slow_input", "gravity"]
    topic: RosName


class SafetySettings(Settings):
    limits: dict[str, ChannelLimits] = Field(default_factory=dict)
    """By channel name."""
    geofence: Geofence | None = None
    watch: tuple[WatchSettings, ...] = ()
    hold_age_s: Positive | None = None
    guard_silence_s: Positive | None = None
    robot_timeout_s: Positive | None = None
    """How long the robot itself keeps a command in force."""
    estop_topic: RosName = "/srb/estop"
    heartbeat_topic: RosName | None = None
    connect_timeout_s: Positive = 5.0  # Fast DDS can miss a node until its next announcement, 3 s on.
    waive: tuple[Waiver, ...] = ()

    _given = field_validator("geofence", "heartbeat_topic")(not_blank)

    def waived(self, *checks: str) -> set[str]:
        """The topics on which one of these checks is waived."""
        return {waiver.topic for waiver in self.waive if waiver.check in checks}


class Profile(Settings):
    format_version: Literal[1] = 1
    network_interface: str | None = None
    adapters: tuple[str, ...] = ()
    """Added to those that the module, the spec or --hardware chooses."""
    hardware: dict[str, dict[str, Any]] = Field(default_factory=dict)
    safety: SafetySettings = Field(default_factory=SafetySettings)
    teleop: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """By device. Only the verbs that use devices look inside."""


def load_profile(
    name: str | Path | dict[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    chosen: Sequence[str | Adapter] = (),
) -> Profile:
    """A profile by name, as data, or the defaults, under the `PROFILE_GROUPS` of `overrides`.

    It may hold settings for the user's own adapters among `chosen`.
    """
    data = name if isinstance(name, dict) else {}
    if isinstance(name, str | Path):
        path = find_yaml("profile", name)
        data = read_yaml(path)
        if adapters := parse(Profile, data, str(path)).adapters:
            data["adapters"] = [beside(path.parent, adapter) for adapter in adapters]
        _checked(data, str(path), chosen)  # Alone first, so that an error names the file that it is in.
    changes = {group: value for group, value in (overrides or {}).items() if group in PROFILE_GROUPS}
    return _checked(merge(data, changes), "Overrides", chosen)


def _checked(data: Any, source: str, chosen: Sequence[str | Adapter]) -> Profile:
    profile = parse(Profile, data, source)
    for adapter in profile.adapters:
        adapter_class(adapter)
    by_name = {name_of(item): item for item in (*profile.adapters, *chosen) if isinstance(item, str)}
    for adapter in profile.hardware:
        adapter_settings(by_name.get(adapter, adapter), profile.hardware, source)
    return profile
