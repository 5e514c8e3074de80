"""What a dataset says about itself: to us, to robomimic and to SRB."""

from typing import Any

import numpy as np
import orjson

from srb.contract import Contract
from srb.contract.spaces import input_boxes
from srb.settings.model import Settings

FORMAT_VERSION = 1
VERSION_ATTRIBUTE, DESCRIPTION_ATTRIBUTE = "srb_format_version", "srb_description"
SPLIT = "real"
_GYM_ENV = 2  # Among robomimic's types of env.
_UNSTATED = {"embodiment": "unknown_embodiment", "action_mode": "unknown_action"}
_WRAPPER = "srb.real_env.RealEnv"
# In SRB's terms: the inputs are the observation itself, with nothing selected from it.
_WHOLE_OBSERVATION = {
    "wrapper": _WRAPPER,
    "obs_key": "policy",
    "projection": "identity",
    "projection_path": [],
    "selection_present": False,
    "root_observation_key": "obs",
    "root": False,
}


def training_count(demos: int) -> int:
    return min(demos, max(1, demos * 9 // 10))


class Description(Settings):
    task: str
    contract: Contract
    controller: str
    algo: str | None = None
    model: str | None = None
    model_artifact: str | None = None
    policy_sha256: str | None = None
    unheard_terms: tuple[str, ...] = ()
    """The action terms whose commands an observer could not read."""

    def attributes(self, demos: int, samples: int) -> dict[str, Any]:
        """Of the group `data`."""
        facts = self._facts(demos, samples)
        facts["env_args"] = {"type": _GYM_ENV} | {key: facts[key] for key in ("env_name", "env_kwargs")}
        facts["demo_io_contract"] = np.bytes_(orjson.dumps(facts["demo_io_contract"]))  # SRB takes no other.
        ours = {VERSION_ATTRIBUTE: FORMAT_VERSION, DESCRIPTION_ATTRIBUTE: self.model_dump_json()}
        return {
            key: orjson.dumps(value).decode() if isinstance(value, dict | list) else value
            for key, value in (facts | ours | {"total": samples}).items()
        }

    def sidecar(self, file_name: str, demos: int, samples: int) -> dict[str, Any]:
        """SRB's manifest of a dataset."""
        contract = self.contract
        sizes = {"obs_keys": list(contract.inputs), "action_dim": contract.action_size}
        return {
            "format_version": "0.1",
            "identity": {"task": self.task, **_UNSTATED, "algo": self.algo},
            "dataset_path": file_name,
            "split": SPLIT,
            "controller": self.controller,
            "storage_format": "robomimic_hdf5",
            "hf_repo_id": "_".join(["space_robotics_bench/srb", self.task, *_UNSTATED.values()]),
            "metadata": self._facts(demos, samples) | sizes | {"fps": 1 / contract.period_s},
        }

    def _facts(self, demos: int, samples: int) -> dict[str, Any]:
        name, contract = f"srb_real/{self.task}", self.contract
        origin = self.model_dump(include={"controller", "algo", "model", "model_artifact"}, exclude_none=True)
        schema = [
            {"name": term, "path": [term], "start": at.start, "end": at.stop, "dtype": "float32"}
            | {"shape": [at.stop - at.start], "dim": at.stop - at.start}
            for term, at in contract.action_slices.items()
        ]
        terms = [
            {"key": key, "source_key": key, "output_key": key, "shape": box.shape, "dtype": str(box.dtype)}
            | {"vector": len(box.shape) < 2}
            for key, box in input_boxes(contract).items()
        ]
        low, high = zip(*contract.action_ranges, strict=True)
        return {
            "env_name": name,
            "env_kwargs": {"task": name, **_UNSTATED, "split": SPLIT, **origin},
            "action_schema": schema,
            "demo_io_contract": {
                "version": "srb.demo_io.v1",
                "wrapper": _WRAPPER,
                "observation": _WHOLE_OBSERVATION | {"keys": list(contract.inputs), "terms": terms},
                "action": {"schema": schema, "action_dim": contract.action_size, "low": low, "high": high}
                | {"source": "action_space", "normalized": set(contract.action_ranges) == {(-1.0, 1.0)}},
            },
            "num_demos": demos,
            "num_train": training_count(demos),
            "num_valid": demos - training_count(demos),
            "total_samples": samples,
        }
