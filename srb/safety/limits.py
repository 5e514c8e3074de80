"""The gate's limits, from the contract and the robot's profile."""

import math
from collections.abc import Sequence

from srb.contract import ActionTerm, Contract, Leaf
from srb.hardware.adapter import Output
from srb.hardware.profile import ChannelLimits, Geofence, SafetySettings
from srb.hardware.relay import Relay
from srb.hardware.rig import Rig
from srb.hardware.watch import Watch
from srb.safety.gate import Bound, Channel, Gate
from srb.settings.errors import UserError, unknown
from srb.tasks.legged import starts_fallen

DEFAULT_RISE_S = 0.2
"""With no other word on it, a speed or a torque takes this long to go from zero to full scale."""
FOLLOWING_S = 0.4
"""With no other word on it, a joint may lag its command by this long at its full speed."""
BEYOND_END_STOPS = 0.1
"""As a share of the range. A measurement further out is of another joint, or in another unit."""


def make_gate(contract: Contract, rig: Rig, safety: SafetySettings, speed_scale: float) -> Gate:
    if not 0.0 < speed_scale <= 1.0:
        raise UserError(
            f"--speed-scale is {speed_scale:g}. Give a fraction above 0 and at most 1, such as 0.3."
        )
    if speed_scale < 1.0 and starts_fallen(contract):
        raise UserError(
            "--speed-scale cannot slow a recovery, which has no velocity command. Leave it out; "
            "hardware.unitree.limits.recovery.torque_fraction limits the torques."
        )
    channels = [(term, index) for term in contract.actions for index in range(len(term.channels))]
    names = {*contract.channel_units, *(term.channels[index] for term, index in channels)}
    for name in safety.limits.keys() - names:
        raise unknown("channel for safety.limits named", name, names)
    watches = (adapter for adapter in rig.adapters if isinstance(adapter, Watch))
    bounds = [_watched(watch) for watch in watches if watch.settings.field]
    gated = []
    outputs = {output.term.name: output for output in rig.outputs}
    for label, (term, index) in zip(contract.channel_units, channels, strict=True):
        limits = _given(safety, term.channels[index], label)
        if relay := outputs[term.name].relay:
            gated.append(_relayed(label, relay.ranges[index], limits, contract.period_s))
            continue
        gated.append(channel := _channel(label, term, index, limits, contract.period_s, speed_scale))
        if term.kind == "position" and outputs[term.name].measure:
            speed = channel.max_step / contract.period_s / speed_scale
            bounds += _position(channel, outputs[term.name], index, limits.max_error or speed * FOLLOWING_S)
    return Gate(gated, [*bounds, *_fence(safety.geofence, rig)] if safety.geofence else bounds)


def relayed_channels(contract: Contract, relay: Relay, safety: SafetySettings) -> list[Channel]:
    """For a second policy that drives the same joints, which the profile's limits bind too."""
    (term,) = contract.actions
    return [
        _relayed(label, span, _given(safety, name, label), contract.period_s)
        for name, label, span in zip(term.channels, contract.channel_units, relay.ranges, strict=True)
    ]


def _given(safety: SafetySettings, name: str, label: str) -> ChannelLimits:
    """`linear` limits every robot's, and `robot_1/linear` changes some of that for one."""
    shared, own = (safety.limits.get(key, ChannelLimits()) for key in (name, label))
    return shared.model_copy(update=own.model_dump(exclude_unset=True))


def _relayed(name: str, span: tuple[float, float], limits: ChannelLimits, period_s: float) -> Channel:
    """Its target stands for a torque, which the guard limits, so it may jump and lead its joint."""
    key, (low, high) = f"safety.limits.{name}", span
    if limits.model_fields_set - {"end_stops", "margin", "max_rate"}:
        raise UserError(f"{key} takes only end_stops, margin and max_rate. The adapter has the other limits.")
    if limits.model_fields_set & {"end_stops", "margin"}:
        inner_low, inner_high = _inside(key, limits.end_stops or span, limits.margin)
        low, high = _inside(key, (max(low, inner_low), min(high, inner_high)), 0.0)
    return Channel(name, low, high, (limits.max_rate or math.inf) * period_s)


def _inside(key: str, end_stops: tuple[float, float], margin: float) -> tuple[float, float]:
    low, high = end_stops[0] + margin, end_stops[1] - margin
    if low > high:
        raise UserError(f"{key}: the end stops leave no room inside the margin. Give them as [low, high].")
    return low, high


def _position(channel: Channel, output: Output, index: int, max_error: float) -> list[Bound]:
    """A position is its own stop, so it must start from a credible measurement and keep near it."""

    def measured() -> list[float]:
        return [output.measure()[index]] if output.measure else []

    def error() -> list[float]:
        return [output.rest[index] - value for value in measured()] if output.is_following else []

    slack = BEYOND_END_STOPS * (channel.high - channel.low)
    return [
        Bound(
            f"The measured position of {channel.name}", measured, channel.low - slack, channel.high + slack
        ),
        Bound(f"The command of {channel.name} less its position", error, -max_error, max_error),
    ]


def _channel(
    name: str, term: ActionTerm, index: int, limits: ChannelLimits, period_s: float, speed_scale: float
) -> Channel:
    key = f"safety.limits.{name}"
    scale = max(map(abs, term.command_ranges[index]))
    if term.kind == "switch":
        return Channel(name, -scale, scale, math.inf)
    if term.kind == "position":
        end_stops = limits.end_stops or (term.end_stops and term.end_stops[index])
        speed = limits.max_rate or (term.max_speed and term.max_speed[index])
        if not (end_stops and speed) or limits.model_fields_set & {"min", "max"}:
            raise UserError(f"The joint {name} needs {key}.end_stops and {key}.max_rate, and no min or max.")
        return Channel(name, *_inside(key, end_stops, limits.margin), speed * speed_scale * period_s)

    high = scale if limits.max is None else limits.max
    low = -high if limits.min is None else limits.min
    if low > 0.0 or limits.end_stops:
        raise UserError(f"{key} limits a {term.kind}: its min must be zero or less, and it has no end_stops.")
    rate = limits.max_rate or (term.filter.max_rate[index] if term.filter else scale / DEFAULT_RISE_S)
    if term.kind == "effort":  # Less torque could drop a load, so only its rate is scaled.
        return Channel(name, low, high, rate * speed_scale * period_s)
    return Channel(name, low * speed_scale, high * speed_scale, rate * period_s, speed_scale)


def _watched(watch: Watch) -> Bound:
    given = watch.settings
    low, high = -math.inf if given.min is None else given.min, math.inf if given.max is None else given.max
    return Bound(f"{given.field} on {given.topic}", lambda: watch.values, low, high)


def _fence(fence: Geofence, rig: Rig) -> Sequence[Bound]:
    place = rig.leaf_reader(
        Leaf(name=f"state/tf_pos2d_{fence.frame}_to_robot", shape=(2,), unit="m", frame=fence.frame)
    )
    return (
        Bound(f"Geofence: the robot's x in {fence.frame}", lambda: place()[:1], *fence.x),
        Bound(f"Geofence: the robot's y in {fence.frame}", lambda: place()[1:], *fence.y),
    )
