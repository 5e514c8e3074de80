"""A robot's profile: its adapters' settings and its limits."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from srb.hardware.adapter import Adapter, RosName
from srb.hardware.own_adapters import beside
from srb.hardware.registry import adapter_class, adapter_settings, name_of
from srb.hardware.watch import WatchSettings
from srb.settings.errors import UserError
from srb.settings.files import read_yaml
from srb.settings.model import NonNegative, Number, Positive, Settings, not_blank, parse
from srb.settings.overrides import merge
from srb.settings.shipped import find_yaml

PROFILE_GROUPS = ("hardware", "safety", "teleop")


class ChannelLimits(Settings):
    max: NonNegative | None = None
    """The highest command; by default the most that the policy can ask for."""
    min: Number | None = None
    """The lowest command; by default the negative of `max`."""
    max_rate: Positive | None = None
    """Per second: an acceleration, a joint's speed or a torque rate."""
    end_stops: tuple[Number, Number] | None = None
    """For a joint's position: [lowest, highest]."""
    margin: NonNegative = 0.05
    """How far inside the end stops a command stays."""
    max_error: Positive | None = None
    """How far a position's command may be from its measurement."""

    _given = field_validator("max", "min", "max_rate", "end_stops")(not_blank)


class Geofence(Settings):
    frame: str = "world"
    """The frame that the fence is fixed in."""
    x: tuple[Number, Number]
    """[lowest, highest], in metres."""
    y: tuple[Number, Number]
    """[lowest, highest], in metres."""

    @model_validator(mode="after")
    def _has_an_inside(self) -> "Geofence":
        if self.x[0] >= self.x[1] or self.y[0] >= self.y[1]:
            raise ValueError("give x and y as [lowest, highest], in metres")
        return self


class Waiver(Settings):
    check: Literal["no_subscriber", "other_writer", "wrong_type", "qos", "slow_input", "gravity"]
    """The check before arming that may fail."""
    topic: RosName
    """The topic on which it may."""


class SafetySettings(Settings):
    limits: dict[str, ChannelLimits] = Field(default_factory=dict)
    """By channel name, in the channel's own unit: m/s, rad/s, rad or N m."""
    geofence: Geofence | None = None
    """A rectangle that the robot is stopped for leaving."""
    watch: tuple[WatchSettings, ...] = ()
    """Further topics that must stay fresh, or within bounds."""
    hold_age_s: Positive | None = None
    """The age at which an input holds the robot, in place of its own; at least two of its periods."""
    guard_silence_s: Positive | None = None
    """How long the loop may be silent before the guard stops the robot; by default three periods."""
    robot_timeout_s: Positive | None = None
    """How long the robot itself keeps a command in force."""
    estop_topic: RosName = "/srb/estop"
    """Of the emergency stop."""
    heartbeat_topic: RosName | None = None
    """Where to publish a heartbeat, for a relay on the robot."""
    connect_timeout_s: Positive = 5.0  # Fast DDS can miss a node until its next announcement, 3 s on.
    """How long the checks wait for the robot."""
    waive: tuple[Waiver, ...] = ()
    """Checks whose failure does not refuse a run."""

    _given = field_validator("geofence", "heartbeat_topic")(not_blank)

    def waived(self, *checks: str) -> set[str]:
        """The topics on which one of these checks is waived."""
        return {waiver.topic for waiver in self.waive if waiver.check in checks}


class Profile(Settings):
    format_version: Literal[1] = 1
    """Of this format."""
    network_interface: str | None = None
    """For Cyclone DDS, such as `eth0`. rclpy follows its middleware's own configuration."""
    adapters: tuple[str, ...] = ()
    """Added to those that the module, the spec or --hardware chooses."""
    hardware: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """By adapter, its settings."""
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
        data = read_yaml(path, blanks=False)
        if adapters := parse(Profile, data, str(path)).adapters:
            data["adapters"] = [beside(path.parent, adapter) for adapter in adapters]
        _checked(data, str(path), chosen)  # Alone first, so that an error names the file that it is in.
    changes = {group: value for group, value in (overrides or {}).items() if group in PROFILE_GROUPS}
    return _checked(merge(data, changes), "Overrides", chosen)


def _checked(data: Any, source: str, chosen: Sequence[str | Adapter]) -> Profile:
    profile = parse(Profile, data, source)
    for adapter in profile.adapters:
        _require_adapter(adapter, source, "adapters")
    by_name = {name_of(item): item for item in (*profile.adapters, *chosen) if isinstance(item, str)}
    for adapter in profile.hardware:
        _require_adapter(by_name.get(adapter, adapter), source, "hardware")
        adapter_settings(by_name.get(adapter, adapter), profile.hardware, source)
    return profile


def _require_adapter(name: str, source: str, key: str) -> None:
    try:
        adapter_class(name)
    except UserError as error:
        raise UserError(f"{source}: '{key}': {error}") from None
