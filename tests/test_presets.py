"""The presets and the terrain have the figures that the manual gives them."""

import math

import numpy as np
import pytest

from srb.sim import terrain
from srb.sim.randomisation import load_randomisation

ROUGH = {
    "start_position_m": (-0.5, 0.5),
    "start_height_m": (0, 0.05),
    "start_yaw_rad": (-math.pi, math.pi),
    "push_interval_s": (1, 3),
    "foot_friction": (0.3, 1.2),
    "encoder_bias_rad": (-0.015, 0.015),
    "terrain_difficulty": (0, 1),
}
SPRINT = {
    "payload_kg": (-2, 3.5),
    "ground_friction": (0.35, 1.25),
    "joint_damping_scale": (0.8, 1.3),
    "motor_strength": (0.85, 1.15),
    "gyro_noise_rad_s": (0.02, 0.05),
}


@pytest.mark.parametrize(
    ("preset", "spans", "com_m"),
    [
        ("rough", ROUGH, dict.fromkeys("xyz", 0.05)),
        ("rough_wide", ROUGH | {"link_mass_scale": (0.8, 1.2)}, dict.fromkeys("xyz", 0.1)),
        ("sprint", SPRINT, {"x": 0.03, "y": 0.03}),
    ],
)
def test_a_preset_has_its_stated_ranges(preset, spans, com_m):
    described = load_randomisation(preset)
    assert {name: getattr(described, name) for name in spans} == spans
    assert described.spans("com_m", com_m) == [(-most, most) for most in com_m.values()]


def test_the_tiles_have_their_stated_sizes_and_steps():
    heights = terrain.heights()
    assert (terrain.TILE_M, terrain.CELL_M, terrain.LEVELS, terrain.COLUMNS) == (8, 0.1, 9, 21)
    assert heights.shape == (11 * 80 + 1, 9 * 80 + 1)
    assert np.unique(heights[:, -70:-10]) == pytest.approx([0, 0.02, 0.04, 0.05])
    assert np.abs(heights / 0.005 - np.round(heights / 0.005)).max() < 1e-3
