"""`srb model export` and `srb model inspect`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from srb.checkpoints.export import export
from srb.checkpoints.family import Checkpoint, require_algo
from srb.checkpoints.feed import require_fit
from srb.checkpoints.loader import find_model, is_exported, is_onnx, own_artifact
from srb.checkpoints.locate import locate
from srb.checkpoints.registry import blamed_on, family_of
from srb.contract import Contract
from srb.policies.artifact import WEIGHTS, load_artifact, read_manifest, require_contract
from srb.policies.onnx_policy import OnnxPolicy, Ports, open_session
from srb.runtime.modules import load_module, task_name
from srb.settings.errors import Exit, UserError
from srb.settings.files import expanded, sha256_of

Facts = dict[str, Any]


def export_model(
    model: str | Path | None,
    *,
    env_id: str | None = None,
    algo: str | None = None,
    out: Path | None = None,
    logdir: Path = Path("logs"),
) -> Facts:
    """The contract is the env's. With no env it is the run's, or that of the task which an artifact names."""
    algo = algo and algo.lower()
    if is_exported(path := _find(model, env_id, algo, logdir)):
        raise UserError(f"{path} is ONNX already. Give a framework's checkpoint, or a run folder.")
    checkpoint = locate(path, algo)
    if not (env_id or checkpoint.task):
        raise UserError(f"{checkpoint.path} does not say which env it is for. Give --env.")
    if checkpoint.task and checkpoint.contract and not env_id:
        task, contract = checkpoint.task, checkpoint.contract
    else:
        module = load_module(env_id or str(checkpoint.task))
        task, contract = module.task, module.contract
    out = expanded(out or Path("models", f"{task}_{checkpoint.algo}")).resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} is there already. Remove it, or name another folder with --out.")
    difference = export(checkpoint, task, contract, out)
    return {"artifact": str(out), "task": task, "algo": checkpoint.algo, "largest_difference": difference}


def inspect_model(
    model: str | Path | None,
    *,
    env_id: str | None = None,
    algo: str | None = None,
    logdir: Path = Path("logs"),
) -> Facts:
    """Runs no pickle. `problem` says why the model would not run, or not in the env."""
    algo = algo and algo.lower()
    path, module = _find(model, env_id, algo, logdir), load_module(env_id) if env_id else None
    contract = module.contract if module else None
    if artifact := own_artifact(path):
        findings = _of_artifact(artifact, algo, contract)
    else:
        findings = _of_onnx(path, contract) if is_onnx(path) else _of_checkpoint(locate(path, algo), contract)
    facts: Facts = {}
    try:
        for found in findings:
            facts |= found
    except UserError as error:
        return facts | {"problem": str(error), "exit_code": Exit.FAILED}
    return facts | {"fits": module and module.task, "problem": None}


def _find(model: str | Path | None, env_id: str | None, algo: str | None, logdir: Path) -> Path:
    if not (model or env_id):
        raise UserError("Name a model, or give --env and --algo for the latest run.")
    return find_model(model, task_name(env_id or ""), algo, None, logdir)


def _of_artifact(folder: Path, algo: str | None, contract: Contract | None) -> Iterator[Facts]:
    yield {"path": str(folder), "kind": "artifact"}
    manifest = read_manifest(folder)
    yield {"algo": manifest.algo, "task": manifest.task, "sha256": manifest.policy_sha256}
    yield _in_short(manifest.contract) | {"action_repeat": manifest.action_repeat}
    yield {"provenance": manifest.provenance}
    require_algo(folder, manifest.algo, algo)
    load_artifact(folder, manifest, contract or manifest.contract)
    yield _ports(folder / WEIGHTS)


def _of_onnx(path: Path, contract: Contract | None) -> Iterator[Facts]:
    yield {"path": str(path), "kind": "ONNX", "sha256": sha256_of(path)}
    yield _ports(path)
    if contract:
        OnnxPolicy(path, contract)


def _of_checkpoint(checkpoint: Checkpoint, contract: Contract | None) -> Iterator[Facts]:
    family, path = family_of(checkpoint.algo), checkpoint.path
    yield {"path": str(path), "kind": "SRB artifact" if checkpoint.artifact else "checkpoint"}
    yield {"algo": checkpoint.algo, "framework": family.TITLE, "extra": family.EXTRA or None}
    yield {"task": checkpoint.task, "sha256": sha256_of(path) if path.is_file() else None}
    yield _in_short(checkpoint.contract) if checkpoint.contract else {}
    with blamed_on(checkpoint):
        network = family.describe(replace(checkpoint, contract=contract or checkpoint.contract))
    yield {"inputs": network.inputs and dict(network.inputs), "action_size": network.action_size}
    yield {"action_repeat": network.action_repeat, **network.facts}
    if contract:
        if checkpoint.contract:
            require_contract(path, checkpoint.contract, contract)
        require_fit(network, contract, path)


def _in_short(contract: Contract) -> Facts:
    return {
        "period_s": contract.period_s,
        "observations": {leaf.name: leaf.shape for leaf in contract.observations},
        "actions": contract.channel_units,
    }


def _ports(path: Path) -> Facts:
    ports = Ports(open_session(path))
    groups = {"inputs": ports.observations, "outputs": ports.actions, "noise": ports.noise}
    groups["memory"] = [port for port, _ in ports.memory]
    return {name: {port.name: port.shape for port in group} or None for name, group in groups.items()}
