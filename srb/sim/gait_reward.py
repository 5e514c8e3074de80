"""The reward from which a walker learns: its command, a reference gait, and a calm body."""

import numpy as np

from srb.contract.inputs import Array
from srb.sim.legged_batch import LeggedBatch
from srb.tasks.locomotion import REST_BELOW, Gait

_SERVO_LAG_S = 0.03
"""By which a joint trails its target."""
_OVERSTRIDE = 1.4
"""Soft joints and slipping feet fall short of the stride that they are given."""
_SMOOTHING_S = 0.2
"""A trot sways. What is left of a miss after this is held to a closer standard."""
_REWARD_SCALE = 0.2
_SUNK_SHARE = 0.55
_SHOWN_TERMS = ("com_m", "payload_kg", "foot_friction", "ground_friction")


class GaitReward:
    """The reference reaches the feet as late as a robot's commands do, so a delay itself costs nothing."""

    def __init__(self, batch: LeggedBatch, gait: Gait) -> None:
        self._batch, self._gait = batch, gait
        self._leg_phases = np.array([leg.phase for leg in gait.legs])
        self._foot_x, self._foot_y = np.transpose([leg.foot_at for leg in gait.legs])
        self._per_metre = np.transpose([joint.per_metre for joint in gait.joints.values()])
        self._scale = np.array(batch.contract.actions[0].scale)
        self._lasting_miss = np.zeros((len(batch), 3))
        self._soles = np.array([batch.soles_of(leg.foot_link) for leg in gait.legs])

    def reset(self, rows: Array) -> None:
        self._lasting_miss[rows] = 0.0

    def reference_action(self) -> Array:
        """Each foot swings forward in an arc for half of the cycle, and moves back with the ground."""
        commands, phases = self._batch.commands, self._phases(self._batch.time_s)
        swing = phases < 0.5
        share = np.where(swing, -0.5 * np.cos(2 * np.pi * phases), 1.5 - 2 * phases)
        along = share * _OVERSTRIDE * self._gait.period_s / 2
        forward, leftward, turn = commands.T[:, :, None]
        up = self._lift(phases) - self._lift(phases + 0.5) * self._gait.press_m / self._gait.lift_m
        feet = np.stack(
            [along * (forward - turn * self._foot_y), along * (leftward + turn * self._foot_x), up],
            axis=-1,
        )
        action: Array = (feet.reshape(-1, 3) @ self._per_metre).reshape(len(commands), -1) / self._scale
        return action

    def privileged(self) -> Array:
        """What the reward depends on, and the policy cannot see."""
        batch, angle = self._batch, 2 * np.pi * self._phases_at_the_feet()[:, :1]
        parts = (batch.velocity, batch.climb[:, None], self._foot_heights(), np.sin(angle), np.cos(angle))
        drawn = [batch.legs.drawn[term] for term in _SHOWN_TERMS]
        hidden = (*parts, self._lasting_miss, self._height()[:, None], batch.delay_s[:, None], *drawn)
        return np.concatenate(hidden, axis=1, dtype=np.float32)

    def has_sunk(self) -> Array:
        """Onto its knees or its belly, which is no fall by its tilt."""
        return self._height() < _SUNK_SHARE * self._batch.standing_height_m

    def of(self, reference: Array, before: Array) -> Array:
        """For the step just taken, given its reference action and the action before it. Never negative."""
        batch, action = self._batch, self._batch.last_action
        miss = batch.velocity - batch.commands
        lift = np.square(self._foot_heights() - self._lift(self._phases_at_the_feet())).mean(axis=1)
        self._lasting_miss += (miss - self._lasting_miss) * min(1.0, batch.contract.period_s / _SMOOTHING_S)
        gains = 0.3 + _closeness(miss, 0.25, 0.5) + _closeness(self._lasting_miss, 0.03, 0.05)
        costs = (
            0.2 * np.square(action - reference).mean(axis=1)
            + 200.0 * lift
            + 0.05 * np.square(action - before).mean(axis=1)
            + 4.0 * np.square(batch.down[:, :2]).sum(axis=1)
            + 0.01 * np.square(batch.angular_velocity[:, :2]).sum(axis=1)
            + 0.2 * np.square(batch.climb)
        )
        reward: Array = _REWARD_SCALE * gains * np.exp(-costs)
        return reward

    def _height(self) -> Array:
        height: Array = self._batch.poses[:, 2] - self._batch.legs.ground_height()
        return height

    def _phases(self, time_s: Array) -> Array:
        phases: Array = (time_s[:, None] / self._gait.period_s - self._leg_phases) % 1.0
        return phases

    def _phases_at_the_feet(self) -> Array:
        return self._phases(self._batch.time_s - self._batch.delay_s - _SERVO_LAG_S)

    def _lift(self, phases: Array) -> Array:
        walking = np.linalg.norm(self._batch.commands, axis=1, keepdims=True) >= REST_BELOW
        lift: Array = self._gait.lift_m * walking * np.sin(2 * np.pi * phases).clip(0.0)
        return lift

    def _foot_heights(self) -> Array:
        heights: Array = self._batch.sole_heights[:, self._soles].min(axis=-1)
        return heights


def _closeness(miss: Array, linear_width: float, turn_width: float) -> Array:
    """The widths are of the squared misses."""
    forward, leftward, turn = np.square(miss).T
    closeness: Array = np.exp(-(forward + leftward) / linear_width) + 0.8 * np.exp(-turn / turn_width)
    return closeness
