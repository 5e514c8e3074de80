"""An imported policy's artifact."""

from pathlib import Path
from typing import Any

import numpy as np

from srb.checkpoints.family import FLAT, Network
from srb.contract import Contract
from srb.contract.inputs import Array, Inputs
from srb.policies.artifact import (
    EXAMPLES,
    MANIFEST,
    WEIGHTS,
    read_examples,
    read_manifest,
    store_examples,
    write_manifest,
)
from srb.policies.examples import TOLERANCE, record_examples
from srb.settings.errors import UserError
from srb.settings.files import replacing_folder, sha256_of

ALGO = "imported"


def write_artifact(
    folder: Path, network: Network, task: str, contract: Contract, provenance: dict[str, Any]
) -> None:
    """The examples come from the network as it came, and the artifact's ONNX must repeat them."""
    try:
        examples = _examples(network, contract)
    except Exception as error:  # Neither runtime's errors share another base.
        raise UserError(
            f"{provenance['checkpoint']} does not take the {contract.observation_size} values that its "
            f"description gives. Check that the two belong together. ({str(error).strip()[-200:]})"
        ) from None
    if not np.isfinite(examples["action"]).all():
        raise UserError(f"{provenance['checkpoint']} gives actions that are not numbers. Export it again.")
    with replacing_folder(folder) as partial:
        network.export(partial / WEIGHTS, {FLAT: (contract.observation_size,)})
        difference, agrees = store_examples(partial, contract, examples)
        if not agrees:
            raise UserError(
                f"As one ONNX file, {provenance['checkpoint']} gives actions that are up to {difference:.2g} "
                "from its own. If it samples its actions, export it so that it gives their mean."
            )
        write_manifest(partial, task, ALGO, contract, provenance)


def holds(folder: Path, network: Network, contract: Contract, digest: str) -> bool:
    """Whether it is whole, and of this network and this contract."""
    try:
        manifest = read_manifest(folder)
        digests = sha256_of(folder / WEIGHTS), sha256_of(folder / EXAMPLES)
    except UserError:
        return False
    if (manifest.provenance.get("checkpoint_sha256"), manifest.contract) != (digest, contract):
        return False
    if digests != (manifest.policy_sha256, manifest.examples_sha256):
        return False
    # Weights that are in a file of their own can change while the network's file does not.
    recorded = read_examples(folder)["action"]
    return np.allclose(_examples(network, contract)["action"], recorded, TOLERANCE, TOLERANCE)


def misfits(folder: Path, contract: Contract) -> list[str]:
    """How the contract of the artifact in `folder`, if there is one, differs from this."""
    return read_manifest(folder).contract.differences(contract) if (folder / MANIFEST).is_file() else []


def _examples(network: Network, contract: Contract) -> dict[str, Array]:
    by_name = Inputs(contract)

    def act(values: Any, arrays: Any) -> Any:
        several = len(contract.inputs) > 1
        inputs = by_name.of(values, arrays) if several else {FLAT: np.array(values, np.float32)}
        return network.act(inputs), {}

    return record_examples(contract, network.reset, act)
