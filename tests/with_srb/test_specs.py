"""The validation specs that SRB 0.1.0 ships, against what its own loader makes of them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from srb.settings.overrides import flattened
from srb.validation.spec import load_spec

THEIR_LOADER = """
import json, sys
from srb.utils.validation_spec import load_validation_spec
print(json.dumps([load_validation_spec(path).model_dump(mode="json") for path in sys.argv[1:]]))
"""


@pytest.mark.parametrize("interpolates", [False, True])
def test_srbs_specs_mean_what_they_do_there(interpolates, monkeypatch):
    python = Path(os.environ["SRB_PYTHON"])
    monkeypatch.setenv("RUNS", "/données")
    paths = []
    for shipped in python.parents[1].glob("lib/*/site-packages/srb/_resources/hyperparams/validation/*.yaml"):
        text = shipped.read_text()
        if interpolates:
            text = text.replace(
                "storage_root: logs", "storage_root: ${oc.env:RUNS}/${task}/${oc.env:UNSET,x}"
            )
            text = text.replace("drift_window: 5", "drift_window: ${n_episodes}")
            assert text.count("${") == 4
        paths.append(Path(shipped.name))
        paths[-1].write_text(text)
    assert len(paths) == 3
    loaded = json.loads(subprocess.check_output([python, "-I", "-c", THEIR_LOADER, *paths]))
    for path, theirs in zip(paths, map(flattened, loaded), strict=True):
        ours = flattened(load_spec(path).model_dump(mode="json"))
        assert {key: ours[key] for key in theirs} == theirs
        assert ours["rerun.listen_address"] == "127.0.0.1"
