"""The modules that SRB 0.1.0 itself generated. `make test-srb` installs it and runs these."""

import os
from pathlib import Path

import pytest

from srb.contract import spaces
from srb.generate.srb_source import read_attributes
from srb.runtime.modules import load_module
from srb.sim.registry import make_sim_env
from srb.workflows.gen import gen, gen_all, gen_from

NAMES = {
    "waypoint_navigation": "waypoint_navigation",
    "formation_following": "formation_following",
    "terrain_landscaping": "terrain_landscaping",
    "terrain_landscaping_crater": "terrain_landscaping_crater",
    "excavation": "srb_excavation",  # Its module has 44 values, where its simulator and ours have 51.
}


@pytest.mark.parametrize(("original", "task"), NAMES.items())
def test_each_converts_with_no_gap_and_keeps_the_policys_view(original, task):
    root = Path(os.environ["SRB_PYTHON"]).parents[1]
    (path,) = root.glob(f"lib/*/site-packages/srb/interfaces/sim_to_real/env/{original}.py")
    converted = gen_from(path)
    assert (converted.path.stem, converted.gaps) == (task, [])
    assert not converted.unserved or task not in ("waypoint_navigation", "formation_following")
    contract, ours = load_module(task).contract, make_sim_env(original, {}).contract
    view = read_attributes(path, ("SINGLE_OBSERVATION_SPACE",))["SINGLE_OBSERVATION_SPACE"]
    assert {key: list(box.shape) for key, box in spaces.observation_space(contract).items()} == {
        key: box["shape"] for key, box in view.items()
    }
    assert (contract.period_s, contract.actions) == (ours.period_s, ours.actions)
    assert set(contract.requirements) == set(ours.requirements)
    u = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
    assert contract.command_mapping.apply(u) == ours.command_mapping.apply(u)
    assert [module.state for module in gen_all(check=True)] == ["up to date"]


def test_an_env_is_inspected_where_srb_is_installed():
    gen("Pendulum-v1")
    assert gen("Pendulum-v1", check=True, sim_python=os.environ["SRB_PYTHON"]).state == "up to date"
