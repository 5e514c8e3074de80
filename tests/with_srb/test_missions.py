"""The mission manifests that SRB 0.1.0 ships."""

import os
from pathlib import Path

import numpy as np
import pytest

from srb.tasks.mission import FIXED_MISSIONS, Mission, load_mission


@pytest.mark.parametrize("kind", ["crater", "mound"])
def test_srbs_manifest_loads_and_is_our_fixed_mission(kind):
    (path,) = (
        Path(os.environ["SRB_PYTHON"])
        .parents[1]
        .glob(f"lib/*/site-packages/srb/**/{kind}_target_manifest.json")
    )
    theirs, ours = load_mission(path), Mission.model_validate(FIXED_MISSIONS[f"terrain_landscaping_{kind}"])
    np.testing.assert_array_equal(theirs.target_map(), ours.target_map())
    features = {key for key in type(ours.reset_layout).model_fields if key.startswith(("pile", "crater"))}
    assert theirs.reset_layout.model_dump(include=features) == ours.reset_layout.model_dump(include=features)
    assert theirs.success == ours.success
