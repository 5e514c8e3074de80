"""What a legged robot's log says of it: its limbs, its tilt and its speed."""

import math
from contextlib import suppress
from functools import cached_property

import numpy as np

from srb.contract import Contract
from srb.contract.geometry import IDENTITY
from srb.contract.inputs import Array
from srb.recording.run_log import Record
from srb.settings.errors import UserError
from srb.tasks.legged import COMMAND, JOINT_TARGETS, legged_facts, starts_fallen
from srb.tasks.legged_bodies import Body, legged_body
from srb.tasks.legged_command import command_reader
from srb.tasks.legged_robots import legged_robot
from srb.tasks.velocity import FALLEN_RAD

AXES = {"forward": "m/s", "leftward": "m/s", "turning": "rad/s"}
FALLEN_DEGREES = math.degrees(FALLEN_RAD)
MEAN_OVER_S = 0.5
"""About a stride, within which the body's speed swings."""
_LEGS = {"FR": "Front right", "FL": "Front left", "RR": "Rear right", "RL": "Rear left"}


class Walker:
    def __init__(self, contract: Contract, robot: str) -> None:
        self.robot, self.joints = robot, legged_robot(robot).joints
        self.starts_fallen = starts_fallen(contract)
        self.command_in = command_reader(contract) if COMMAND in contract.observation_slices else None
        targets = next(term for term in contract.actions if term.name == JOINT_TARGETS)
        first = contract.action_slices[JOINT_TARGETS].start
        self.target_columns = {joint: index for index, joint in enumerate(targets.channels, first)}
        """Where in a command each joint is that the policy drives."""

    @cached_property
    def body(self) -> Body | None:
        """None where the robot's model is not installed."""
        with suppress(UserError):
            return legged_body(self.robot)
        return None

    @property
    def limbs(self) -> dict[str, list[str]]:
        limbs: dict[str, list[str]] = {}
        for joint in self.joints:
            limbs.setdefault(_limb_of(joint), []).append(joint)
        return limbs

    @property
    def standing_height_m(self) -> float:
        """Of the base. Zero with no model."""
        return -self.clearance(np.array(IDENTITY), np.array(legged_robot(self.robot).standing_pose))

    def angles(self, joints: Array) -> dict[str, float]:
        return dict(zip(self.joints, joints.tolist(), strict=True))

    def clearance(self, pose: Array, joints: Array) -> float:
        """The height of the lowest point."""
        return self.body.clearance(pose.tolist(), self.angles(joints)) if self.body else 0.0

    def clearances(self, poses: Array, joints: Array) -> Array:
        """The same for many rows at once."""
        if not (body := self.body):
            return np.zeros(len(poses))
        heights = body.heights(tuple(poses.T), dict(zip(self.joints, joints.T, strict=True)))
        return np.asarray(np.min(list(heights), axis=0))


def walker_of(header: Record) -> Walker | None:
    """None for any other robot's run."""
    if "contract" not in header:
        return None
    contract = Contract.model_validate(header["contract"])
    facts = legged_facts(contract)
    return Walker(contract, facts.robot) if facts else None


def _limb_of(joint: str) -> str:
    side, part, *_ = joint.split("_")
    if side in ("left", "right"):
        return f"{side.capitalize()} {'leg' if part in ('hip', 'knee', 'ankle') else 'arm'}"
    return _LEGS.get(side, side.capitalize())


def tilts_degrees(poses: Array) -> Array:
    upright = 1 - 2 * (poses[:, 3] ** 2 + poses[:, 4] ** 2)
    return np.asarray(np.degrees(np.arccos(upright.clip(-1, 1))))


def headings(poses: Array) -> Array:
    """In radians, with no jump at a half turn."""
    x, y, z, w = poses[:, 3:].T
    return np.asarray(np.unwrap(np.arctan2(2 * (x * y + z * w), 1 - 2 * (y * y + z * z))))


class Speedometer:
    """One episode's velocity along `AXES`, from its poses a block at a time."""

    def __init__(self) -> None:
        self._t, self._poses = np.empty(0), np.empty((0, 7))

    def read(self, t: Array, poses: Array) -> Array:
        """Each row is the mean over the `MEAN_OVER_S` before it. With no position, only the turn is known."""
        times, known = np.concatenate([self._t, t]), np.concatenate([self._poses, poses])
        first = max(int(times.searchsorted(times[-1] - MEAN_OVER_S)) - 1, 0)
        self._t, self._poses = times[first:], known[first:]
        since = np.maximum(t - MEAN_OVER_S, times[0])
        places = (known[:, 0], known[:, 1], headings(known))
        x, y, turn = (values[-len(t) :] - np.interp(since, times, values) for values in places)
        midway = places[2][-len(t) :] - turn / 2
        over_the_ground = (x + 1j * y) * np.exp(-1j * midway)
        moves = np.column_stack([over_the_ground.real, over_the_ground.imag, turn])
        moves[~poses[:, :2].any(axis=1), :2] = np.nan
        return np.asarray(moves / np.where(t > since, t - since, np.nan)[:, None])
