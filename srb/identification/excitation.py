"""A gentle test motion, as a source of actions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from srb.contract import ActionTerm, Contract
from srb.contract.inputs import NO_ARRAYS, Array, Arrays
from srb.hardware.profile import ChannelLimits
from srb.identification.motion import BASE_CHANNELS
from srb.identification.recording import choose
from srb.runtime.setup import Setup
from srb.settings.errors import UserError
from srb.tasks.legged import JOINT_TARGETS, LeggedFacts, legged_facts
from srb.tasks.legged_robots import legged_robot

_BASE_S, _GROUP_S, _LEAST_S = 30.0, 10.0, 6.0
_SHARE, _MOST_SPEEDS = 0.6, (0.16, 0.5)
"""Of the policy's range; and in m/s and rad/s."""
_LEG_S = (0.5, 1.2)
_REST_S = 0.6
_GROUP = 6
"""So many joints move at once. All together, they would swing a hanging robot."""
_WAVES_HZ, _WAVES_RAD = (0.6, 1.3, 2.3, 3.7, 5.9), (0.04, 0.025, 0.015, 0.012, 0.01)
_TORQUE_SHARE, _FADE_S = 0.2, 0.5


@dataclass
class Excitation:
    actions: Array
    """(steps, channels). The last is rest."""
    term: str
    words: str
    """What the robot will do, for whoever is about to arm it."""
    _step: int = 0

    def reset(self) -> None:
        """It serves one episode, and goes on where it was after a pause."""

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        action: list[float] = self.actions[min(self._step, len(self.actions) - 1)].tolist()
        self._step += 1
        return action


def plan_excitation(setup: Setup, command: str | None = None, duration_s: float | None = None) -> Excitation:
    contract = setup.contract
    facts, terms = legged_facts(contract), {term.name: term for term in contract.actions}
    bases = [
        name for name, term in terms.items() if term.kind == "velocity" and term.channels == (*BASE_CHANNELS,)
    ]
    movable = [JOINT_TARGETS] if facts else bases
    others = [term for name, term in terms.items() if name != JOINT_TARGETS]
    if not movable or any(term.kind != "velocity" or any(term.offsets) for term in others):
        raise UserError(
            f"--excite moves a base or a legged robot, whose other actions must be at rest at zero, and "
            f"{setup.task} has {', '.join(terms)}. Record a run with `eval` or `collect`, and identify that."
        )
    term = terms[choose("--command", "command", command, movable)]
    if facts:
        commands, words = _shake(contract, facts, term, setup.speed_scale, duration_s)
    else:
        commands, words = _drive(setup, term, _BASE_S if duration_s is None else duration_s)
    actions = np.zeros((len(commands), contract.action_size))
    actions[:, contract.action_slices[term.name]] = (commands - term.offsets) / term.scale
    return Excitation(actions, term.name, f"For {len(actions) * contract.period_s:.0f} s, {words}")


def _require_time(duration_s: float, least_s: float) -> None:
    if not least_s <= duration_s <= 600:
        raise UserError(f"--duration is {duration_s:g}. This test motion takes from {least_s:g} to 600 s.")


def _drive(setup: Setup, term: ActionTerm, duration_s: float) -> tuple[Array, str]:
    """There and back, straight or on the spot, so that it ends where it began."""
    _require_time(duration_s, 2 * _LEAST_S)
    period_s, rng, speeds, rates = setup.contract.period_s, np.random.default_rng(0), [], []
    for name, (low, high), most in zip(term.channels, term.command_ranges, _MOST_SPEEDS, strict=True):
        keys = (name, f"{term.name.partition('/')[0]}/{name}")
        limits = [setup.profile.safety.limits.get(key, ChannelLimits()) for key in keys]
        bounds = [abs(bound) for one in limits for bound in (one.min, one.max) if bound is not None]
        rates.append(min([one.max_rate for one in limits if one.max_rate], default=math.inf))
        speeds.append(min(_SHARE * min(-low, high), most, *bounds, rates[-1] * _REST_S / 2))
    if min(speeds) <= 0:
        raise UserError(
            "The test motion goes there and back, and this robot's limits allow only one way. "
            "Record a run with `teleop` or `eval`, and identify that."
        )
    commands, rest = np.zeros((round(duration_s / period_s), 2)), math.ceil(_REST_S / period_s)
    at, channel, drifts = rest, 0, [0.0, 0.0]
    while at + 2 * (steps := math.ceil(rng.uniform(*_LEG_S) / period_s)) + rest <= len(commands):
        speed = speeds[channel] * rng.uniform(0.6, 1.0) * rng.choice((-1, 1))
        # A limit on acceleration cuts the way back short, and that must not add up.
        speed = -math.copysign(speed, drifts[channel]) if drifts[channel] else speed
        drifts[channel] += speed * abs(speed) / rates[channel]
        commands[at : at + 2 * steps, channel] = np.repeat((speed, -speed), steps)
        at, channel = at + 2 * steps + rest // 2, 1 - channel
    linear, angular = (speed * setup.speed_scale for speed in speeds)
    return commands, (
        f"{term.name} drives forward and back at up to {linear:.2g} m/s, and turns on the spot at up to "
        f"{angular:.2g} rad/s. Keep 0.5 m clear all round it."
    )


def _shake(
    contract: Contract, facts: LeggedFacts, term: ActionTerm, share: float, duration_s: float | None
) -> tuple[Array, str]:
    """A few joints at a time, each with waves of its own around the starting pose."""
    robot, rng = legged_robot(facts.robot), np.random.default_rng(0)
    order = [term.channels.index(name) for name in robot.joints if name in term.channels]
    groups = math.ceil(len(order) / _GROUP)
    duration_s = groups * _GROUP_S if duration_s is None else duration_s
    _require_time(duration_s, groups * _LEAST_S)
    times, each_s = np.arange(0.0, duration_s, contract.period_s), (duration_s - _FADE_S) / groups
    commands = np.tile([facts.start_pose[name] for name in term.channels], (len(times), 1))
    for place, index in enumerate(order):
        effort = robot.efforts[robot.joints.index(term.channels[index])]
        size = share * min(1.0, _TORQUE_SHARE * effort / (term.stiffness[index] * sum(_WAVES_RAD) + 1e-9))
        rates = math.tau * np.array(_WAVES_HZ) * rng.uniform(0.85, 1.15, len(_WAVES_HZ))
        waves = np.sin(np.outer(times, rates) + rng.uniform(0, math.tau, len(rates))) @ _WAVES_RAD
        since = times - place // _GROUP * each_s
        commands[:, index] += size * waves * np.clip(np.minimum(since, each_s - since) / _FADE_S, 0.0, 1.0)
    return commands, (
        f"the joints shake by up to {share * sum(_WAVES_RAD):.2g} rad about the starting pose, "
        f"{_GROUP} at a time. Nothing balances the robot: HANG IT with its feet in the air."
    )
