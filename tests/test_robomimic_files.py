"""robomimic's checkpoints where robomimic is not installed. `make test-formats` runs them."""

import json
import os
import sys
from pathlib import Path

import pytest
import torch

from srb.checkpoints.locate import latest_run, locate
from srb.settings.errors import UserError
from tests.support.checkpoints import TASK, our_actions


def saved(path, name="bc", **algo):
    config = json.dumps({"algo_name": name, "algo": algo}, indent=4)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    torch.save({"model": {}, "config": config, "algo_name": name, "shape_metadata": {}}, path)
    return Path(path).resolve()


@pytest.mark.parametrize(
    ("name", "algo", "expected"),
    [
        ("bc", {"rnn": {"enabled": False}}, "bc"),
        ("bc", {"rnn": {"enabled": True}}, "bc_rnn"),
        ("bc", {"rnn": {"enabled": False}, "transformer": {"enabled": True}}, "bc_transformer"),
        ("cql", {}, "cql"),
        ("hbc", {"actor": {"rnn": {"enabled": True}}}, "hbc"),
        ("diffusion_policy", {}, "diffusion_policy"),
    ],
)
def test_the_file_tells_its_algorithm(name, algo, expected):
    assert locate(saved("model.pth", name, **algo)).algo == f"robomimic_{expected}"


def test_another_algorithm_is_refused():
    with pytest.raises(UserError, match="is of robomimic_cql, not of robomimic_bc"):
        locate(saved("model.pth", "cql"), "robomimic_bc")


def test_other_weights_and_half_a_file_are_not_taken_for_one():
    torch.save({"model": {}, "config": "{}"}, "other.pth")
    Path("half.pth").write_bytes(saved("model.pth").read_bytes()[:400])
    for name in ("other.pth", "half.pth"):
        with pytest.raises(UserError, match="is no model that we know"):
            locate(Path(name).resolve())


def test_a_run_of_bc_stands_for_its_newest_file_even_if_that_has_memory():
    models = Path("logs", TASK, "robomimic_bc/20260101T000000/test/20260101/models")
    newest = saved(models / "model_epoch_100.pth", rnn={"enabled": True})
    os.utime(saved(models / "model_epoch_50.pth"), (0, 0))
    assert locate(latest_run(Path("logs"), TASK, "robomimic_bc"), "robomimic_bc").path == newest


def test_running_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "robomimic", None)
    with pytest.raises(UserError, match="Running robomimic_bc needs robomimic, which the 'robomimic' extra"):
        our_actions(saved("model.pth"))
