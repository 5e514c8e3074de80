"""From a framework's checkpoint to an artifact."""

from pathlib import Path
from typing import Any

from srb.checkpoints.family import Checkpoint, NotExportable
from srb.checkpoints.feed import fitted
from srb.checkpoints.registry import OwnFamily, blamed_on, family_of
from srb.checkpoints.run_folder import RunFolder
from srb.contract import Contract
from srb.policies.artifact import WEIGHTS, store_examples, write_manifest
from srb.policies.examples import record_examples
from srb.recording.folders import versions
from srb.settings.files import replacing_folder, sha256_of


def export(checkpoint: Checkpoint, task: str, contract: Contract, folder: Path) -> float:
    """Returns the most by which the artifact's recorded actions differ from the framework's."""
    source = fitted(checkpoint, contract)
    network, feed = source.network, source.feed
    with replacing_folder(folder) as partial:
        with blamed_on(checkpoint, "export"):
            network.export(partial / WEIGHTS, feed.shapes)
        examples = record_examples(
            contract, source.reset, lambda values, arrays: network.act_with_noise(feed.of(values, arrays))
        )
        difference, agrees = store_examples(partial, contract, examples)
        if not agrees:
            raise NotExportable(
                f"As ONNX, {checkpoint.path} gives actions that are up to {difference:.2g} from its "
                "framework's, so nothing was written. Run the checkpoint itself, with --model."
            )
        write_manifest(
            partial, task, checkpoint.algo, contract, _provenance(checkpoint), network.action_repeat
        )
    return difference


def _provenance(checkpoint: Checkpoint) -> dict[str, Any]:
    family = family_of(checkpoint.algo)
    provenance: dict[str, Any] = {
        "framework": family.TITLE,
        "checkpoint": checkpoint.path.name,
        "checkpoint_sha256": sha256_of(checkpoint.path),
        "versions": versions(*family.PACKAGES, "onnx"),
    }
    if isinstance(family, OwnFamily):
        provenance["framework_sha256"] = sha256_of(family.file)
    if run := RunFolder.holding(checkpoint.path):
        training = run.record().model_dump(
            mode="json", exclude={"format_version", "task", "algo", "contract"}
        )
        progress = run.progress(run.checkpoints / checkpoint.path.relative_to(run.checkpoints).parts[0])
        provenance["training"] = training | progress.model_dump(exclude={"file", "losses", "owed_updates"})
    return provenance
