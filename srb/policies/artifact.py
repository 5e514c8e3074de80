"""A model artifact: a folder with the weights, the contract that they were trained under, and examples."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from srb.contract import Contract
from srb.contract.inputs import Arrays
from srb.policies.examples import replay_examples
from srb.policies.sources import Source, repeating
from srb.settings.array_file import read_arrays
from srb.settings.errors import UserError
from srb.settings.files import read_json, sha256_of, write_json
from srb.settings.model import Count, Settings, parse

MANIFEST = "artifact.json"
WEIGHTS = "policy.onnx"
EXAMPLES = "examples.npz"


class Manifest(Settings):
    format_version: Literal[1] = 1
    task: str
    algo: str
    policy_sha256: str
    examples_sha256: str
    action_repeat: Count = 1
    contract: Contract
    provenance: dict[str, Any]


def write_manifest(
    folder: Path, task: str, algo: str, contract: Contract, provenance: dict[str, Any], action_repeat: int = 1
) -> None:
    manifest = Manifest(
        task=task,
        algo=algo,
        policy_sha256=sha256_of(folder / WEIGHTS),
        examples_sha256=sha256_of(folder / EXAMPLES),
        action_repeat=action_repeat,
        contract=contract,
        provenance=provenance,
    )
    write_json(folder / MANIFEST, manifest.model_dump(mode="json"))


def store_examples(folder: Path, contract: Contract, examples: Arrays) -> tuple[float, bool]:
    """Beside the folder's weights. Returns how far those are from the examples, and whether they agree."""
    from srb.policies.onnx_policy import OnnxPolicy

    np.savez_compressed(folder / EXAMPLES, allow_pickle=False, **examples)
    return replay_examples(OnnxPolicy(folder / WEIGHTS, contract), examples)


def read_manifest(folder: Path) -> Manifest:
    return parse(Manifest, read_json(folder / MANIFEST), str(folder / MANIFEST))


def read_examples(folder: Path) -> Arrays:
    return read_arrays(folder / EXAMPLES, "Restore the artifact, or export it again.")


def require_contract(policy: Path, trained: Contract, contract: Contract, way_out: str = "") -> None:
    if differences := trained.differences(contract):
        raise UserError(
            f"The policy {policy} does not fit this env: {'; '.join(differences)}. "
            f"Use the env settings that it was trained with, or train it again.{way_out}"
        )


def load_artifact(folder: Path, manifest: Manifest, contract: Contract) -> Source:
    from srb.policies.onnx_policy import OnnxPolicy

    for name, digest in ((WEIGHTS, manifest.policy_sha256), (EXAMPLES, manifest.examples_sha256)):
        if sha256_of(folder / name) != digest:
            raise UserError(
                f"{folder / name} is not the file that {MANIFEST} describes. "
                "Restore the artifact, or export it again."
            )
    bare = f" A copy of {WEIGHTS} outside the artifact has only its sizes checked."
    require_contract(folder, manifest.contract, contract, bare)
    policy = OnnxPolicy(folder / WEIGHTS, contract)
    difference, agrees = replay_examples(policy, read_examples(folder))
    if not agrees:
        raise UserError(
            f"On this computer {folder / WEIGHTS} gives actions that are up to {difference:.2g} from those "
            "recorded at its export. Export it again, or install the ONNX Runtime that its manifest names."
        )
    return repeating(policy, manifest.action_repeat)
