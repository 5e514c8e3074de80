"""The policy of `--recover`, and of a spec's `recover`."""

import logging
from pathlib import Path

from srb.checkpoints.loader import SCRIPTED, ZERO, find_model, load_model, own_artifact
from srb.checkpoints.speed import require_quick
from srb.contract import Contract
from srb.hardware.legged.recovery_plan import legs_of
from srb.policies.artifact import read_manifest
from srb.runtime.modules import Module, load_module
from srb.runtime.setup import RecoveryPolicy
from srb.settings.errors import UserError
from srb.tasks.legged import RECOVERY, legged_facts, starts_fallen

log = logging.getLogger(__name__)


def load_recovery(name: str, walker: Module, beside: Path | None = None) -> RecoveryPolicy:
    """Refuses one that does not fit. The adapter then holds its contract against the robot."""
    facts = legged_facts(walker.contract)
    if not facts or starts_fallen(walker.contract):
        raise UserError(f"Recovery gets a fallen walker up, and {walker.task} is no walker. Leave it out.")
    legs_of(facts.robot)
    contract = _contract_of(name, beside)
    model = load_model(name, RECOVERY, contract, beside=beside)
    require_quick(model.source, contract, model.path)
    log.warning("Recovery is on: after a fall, %s gets the robot up unasked.", model.path)
    return RecoveryPolicy(contract, model.source, str(model.path), model.sha256)


def _contract_of(name: str, beside: Path | None) -> Contract:
    """An artifact brings its own. Any other model must fit the task's module."""
    artifact = name not in (SCRIPTED, ZERO) and own_artifact(find_model(name, RECOVERY, None, beside, Path()))
    if not artifact:
        return load_module(RECOVERY).contract
    manifest = read_manifest(artifact)
    if not starts_fallen(manifest.contract):
        raise UserError(
            f"{artifact} is a policy for {manifest.task}, and cannot get a fallen robot up. "
            f"Name one that `srb agent train --env {RECOVERY}` made, or the shipped one: {RECOVERY}."
        )
    return manifest.contract
