import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srb.sim.soil import REPOSE_RAD, Soil

CELL_M = 0.05
places = st.floats(-0.3, 1.5)
cuts = st.tuples(places, places, st.floats(0.0, 0.2), st.floats(-math.pi, math.pi), st.floats(0, 1e-3))


def tray(firm_m=0.0):
    return Soil(np.full((24, 24), 0.1), np.full((24, 24), firm_m), (0.0, 0.0), CELL_M)


def steepest(soil):
    return max(abs(np.diff(soil.heights, axis=axis)).max() for axis in (0, 1)) / CELL_M


@settings(max_examples=40)
@given(st.lists(cuts, max_size=8))
def test_whatever_a_blade_does_no_soil_is_made_or_lost_and_it_comes_to_rest(moves):
    soil, kept_m3 = tray(), 0.0
    before_m3 = soil.volume_m3
    for x, y, z, heading, room_m3 in moves:
        kept_m3 += soil.cut(np.array([x, y, z]), heading, 0.4, room_m3)
        soil.slump()
    soil.settle()
    assert soil.volume_m3 + kept_m3 == pytest.approx(before_m3, rel=1e-12)
    assert soil.heights.min() >= 0
    assert steepest(soil) <= math.tan(REPOSE_RAD) + 0.01


def test_a_heap_slumps_to_the_angle_of_repose_and_no_flatter():
    soil = tray()
    soil.drop(np.array([[0.6, 0.6]]), np.array([0.02]))
    soil.settle()
    assert steepest(soil) == pytest.approx(math.tan(REPOSE_RAD), abs=0.01)


def test_a_blade_pushes_soil_ahead_and_firm_ground_keeps_its_walls():
    soil = tray(firm_m=0.1)
    for x in np.arange(0.3, 0.7, 0.01):
        soil.cut(np.array([x, 0.6, 0.0]), 0.0, 0.4)
    assert (soil.heights[8, 12], soil.heights[8, 3]) == (0.0, 0.1)
    assert soil.heights[14:].sum() > 0.1 * soil.heights[14:].size
    soil.settle()
    assert steepest(soil) == pytest.approx(0.1 / CELL_M)
