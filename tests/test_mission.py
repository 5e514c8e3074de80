import json
from pathlib import Path

import numpy as np
import pytest

from srb.settings.errors import UserError
from srb.sim.registry import make_sim_env
from srb.tasks.landscaping import local_view
from srb.tasks.mission import CENTRES_M, Mission, load_mission

CURRENT, TARGET = (f"proprio_dyn__heightmap_{which}_global" for which in ("current", "target"))


def pile(x, y):
    return {"reset_layout": {"pile_center_xy_m": [x, y], "pile_radius_m": 0.3, "pile_height_m": 0.2}}


def test_the_default_bed_is_srbs():
    heights, graded = Mission().target_map()
    assert graded.sum() == 2398
    assert heights[graded] == pytest.approx(0.16006, abs=1e-5)


def test_each_episode_takes_its_own_mission():
    Path("a.yaml").write_text(json.dumps(pile(0.625, -0.375)))
    env = make_sim_env("terrain_landscaping", {"missions": ["a.yaml"]})
    for options, peak in ((None, (10, 6)), ({"mission": pile(-0.375, 0.625)}, (6, 10)), (None, (10, 6))):
        seen = env.reset(seed=1, options=options)[0]
        assert np.unravel_index((seen[CURRENT] - seen[TARGET]).argmax(), (16, 16)) == peak
    small = env.reset(options={"mission": {"target": {"flat_bed": {"dim_x": 20}}}})[0][TARGET]
    assert (small > 0).sum() < (seen[TARGET] > 0).sum() / 1.5


def test_the_local_map_runs_forward_and_to_the_left():
    rising_in_x = np.broadcast_to(0.1 * CENTRES_M[:, None], (146, 146))
    view = local_view(rising_in_x, 1.0, 0.0, np.pi / 2)
    assert view[:, [0, -1]] == pytest.approx(np.broadcast_to([0.1375, 0.0625], (24, 2)))


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ({"reset_layout": {"pile_radius": 1}}, "Did you mean 'pile_radius_m'"),
        ({"manifest_sha256": "0"}, "has changed since"),
        ({"grid_geometry": {"cell_size_m": 0.1}}, "only 0.05 is supported"),
        ({"grid_geometry": {"cell_size_m": "wide"}}, "only 0.05 is supported"),
        ({"target": {"grading_cell_count": 7}}, "covers 2398 cells"),
        ({"target": {"flat_bed": {"translation_m": [9, 9, 0]}}}, "covers 0 cells"),
    ],
)
def test_a_bad_manifest_is_refused(manifest, cause):
    Path("m.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=cause):
        load_mission("m.json")
