"""A rover with a blade, riding on a bed of soil that a mapping system sees whole."""

import math

import numpy as np

from srb.contract.geometry import from_roll_pitch_yaw
from srb.contract.inputs import Array
from srb.hardware.adapters.ros2_control import FLOAT64_ARRAY
from srb.hardware.adapters.ros_grading_map import FRAME, STRING
from srb.settings.errors import UserError
from srb.sim.soil import Soil
from srb.sim.wire import Wire, World
from srb.tasks.landscaping import BLADE_AHEAD_M, BLADE_WIDTH_M
from srb.tasks.mission import (
    CELL_M,
    CELLS,
    CENTRES_M,
    FIXED_MISSIONS,
    LOWER_EDGE_M,
    Layout,
    Mission,
    load_mission,
)
from srb.transport.codec import encode
from srb.transport.image_message import IMAGE
from srb.transport.seam import Topic

MAP_PERIOD_S = 0.1
BLADE_TRAVEL_M = (-0.05, 0.15)
"""From the target's surface, where it starts. It is levelled, as by a laser: a blade that pitched with the
rover would dig or climb ever faster, and the observation has nothing with which to counter that."""
_WHEELS_M = np.array([(x, y) for x in (0.18, -0.18) for y in (0.2, -0.2)])
_START_FROM_PILE_M = 0.85


def random_mission(rng: np.random.Generator) -> Mission:
    """A pile, and a crater that would take most of it."""
    bearing, centre, apart_m = (
        rng.uniform(-math.pi, math.pi),
        rng.uniform(-0.1, 0.1, 2),
        rng.uniform(0.75, 0.9),
    )
    direction = np.array([math.cos(bearing), math.sin(bearing)])
    layout = {
        "pile_center_xy_m": (centre - 0.2 * direction).tolist(),
        "pile_radius_m": rng.uniform(0.28, 0.34),
        "pile_height_m": rng.uniform(0.2, 0.28),
        "crater_center_xy_m": (centre + (apart_m - 0.2) * direction).tolist(),
        "crater_radius_m": rng.uniform(0.3, 0.38),
        "crater_depth_m": rng.uniform(0.08, 0.12),
    }
    return Mission.model_validate({"manifest_id": "random", "reset_layout": layout})


def _first_heights(target: Array, layout: Layout) -> Array:
    def from_centre(centre: tuple[float, float], radius_m: float) -> Array:
        """Zero there, and one from the radius on."""
        distances_m = np.hypot(CENTRES_M[:, None] - centre[0], CENTRES_M[None, :] - centre[1])
        return np.minimum(distances_m / radius_m, 1.0) if radius_m else np.ones_like(target)

    cone = layout.pile_height_m * (1 - from_centre(layout.pile_center_xy_m, layout.pile_radius_m))
    bowl = layout.crater_depth_m * (1 - from_centre(layout.crater_center_xy_m, layout.crater_radius_m) ** 2)
    return np.asarray(np.maximum(target + cone - bowl, 0.0))


class LandscapingWorld(World):
    def __init__(self, wire: Wire, task: str) -> None:
        super().__init__(wire, task)
        if task in FIXED_MISSIONS and wire.settings.missions:
            raise UserError(f"The mission of {task} is fixed. Use terrain_landscaping for your own.")
        fixed = [Mission.model_validate(FIXED_MISSIONS[task])] if task in FIXED_MISSIONS else []
        self.missions = fixed or [*map(load_mission, wire.settings.missions)]
        rover, maps = wire.settings_of("twin_raph"), wire.settings_of("twin_grading_map")
        self._drive = wire.drive(rover.command_topic())
        self._lift = wire.arrays(Topic(rover.blade_topic, FLOAT64_ARRAY), 1, wire.settings.command_timeout_s)
        self._maps = wire.writer(Topic(maps.topic, IMAGE))
        self._announce = wire.writer(Topic(maps.mission_topic, STRING, latched=True))

    def stage(self, seed: int) -> None:
        rng = self.wire.rng
        mission = self.missions[seed % len(self.missions)] if self.missions else random_mission(rng)
        self._announce.write(encode(STRING, {"data": mission.model_dump_json(exclude_defaults=True)}))
        target, layout = mission.target_map()[0], mission.reset_layout
        self.soil = Soil(_first_heights(target, layout), target, (LOWER_EDGE_M, LOWER_EDGE_M), CELL_M)
        self.soil.settle()
        self._grade_m = float(target.max())
        # About on the side of the pile that is away from the crater, or else towards the middle of the bed.
        pile = np.array(layout.pile_center_xy_m)
        x, y = pile - layout.crater_center_xy_m if layout.crater_depth_m else -pile
        bearing = math.atan2(y, x) + rng.uniform(-0.4, 0.4)
        self._place = pile + _START_FROM_PILE_M * np.array([math.cos(bearing), math.sin(bearing)])
        self._yaw, self._blade_m, self._backwards = bearing + math.pi + rng.uniform(-1.0, 1.0), 0.0, False
        self._ride()

    def tick(self) -> None:
        (linear, angular, slip), (lift,) = self._drive.step(), self._lift.value or (0.0,)
        tick_s, grip = self.wire.tick_s, 1 - slip
        self._blade_m = min(max(self._blade_m + lift * tick_s, BLADE_TRAVEL_M[0]), BLADE_TRAVEL_M[1])
        if linear or angular or lift:
            self._yaw += grip * angular * tick_s
            ahead = np.array([math.cos(self._yaw), math.sin(self._yaw)])
            self._place += grip * linear * tick_s * ahead
            self._backwards = linear < 0 if linear else self._backwards
            self._ride()
            edge = np.array([*(self._place + BLADE_AHEAD_M * ahead), max(self._grade_m + self._blade_m, 0.0)])
            self.soil.cut(edge, self._yaw + math.pi * self._backwards, BLADE_WIDTH_M)
        self.soil.slump()

    def _ride(self) -> None:
        cos, sin = math.cos(self._yaw), math.sin(self._yaw)
        wheels = self._place + _WHEELS_M @ np.array([[cos, sin], [-sin, cos]])
        ground = self.soil.height_at(*wheels.T)
        forward, left = (ground @ _WHEELS_M / (_WHEELS_M**2).sum(axis=0)).tolist()
        turn = from_roll_pitch_yaw(math.atan(left), -math.atan(forward), self._yaw)
        self._pose = (*self._place.tolist(), float(ground.mean()), *turn[3:])

    def publish(self, stamp: float) -> None:
        self.wire.publish_frames(stamp, [(FRAME, "robot", self.wire.noisy(self._pose))])
        if self.wire.is_due("map", MAP_PERIOD_S):
            header = {"stamp": stamp, "frame_id": self.wire.frame(FRAME)}
            image = {"height": CELLS, "width": CELLS, "encoding": "32FC1", "step": 4 * CELLS}
            pixels = self.soil.heights.astype("<f4").view(np.uint8).ravel()
            self._maps.write(encode(IMAGE, {"header": header, **image, "data": pixels}))
