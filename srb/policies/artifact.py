"""A model artifact: a folder with the weights and the contract that they were trained under."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from srb.contract import Contract
from srb.policies.scripted import script_of
from srb.policies.sources import Source, ZeroSource
from srb.settings.errors import UserError
from srb.settings.files import read_json, sha256_of, write_json
from srb.settings.model import Settings, parse
from srb.settings.shipped import SHIPPED

MANIFEST = "artifact.json"
WEIGHTS = "policy.onnx"
ZERO, SCRIPTED = "zero", "scripted"


class Manifest(Settings):
    format_version: Literal[1] = 1
    task: str
    algo: str
    policy_sha256: str
    contract: Contract
    provenance: dict[str, Any]


@dataclass(frozen=True)
class Model:
    source: Source
    path: Path
    sha256: str
    algo: str | None
    """Unknown for a bare `.onnx`."""


def write_manifest(
    folder: Path, task: str, algo: str, contract: Contract, provenance: dict[str, Any]
) -> None:
    digest = sha256_of(folder / WEIGHTS)
    manifest = Manifest(task=task, algo=algo, policy_sha256=digest, contract=contract, provenance=provenance)
    write_json(folder / MANIFEST, manifest.model_dump(mode="json"))


def load_model(name: str | Path, task: str, contract: Contract, beside: Path | None = None) -> Model:
    """Load an artifact folder, a bare `.onnx` or a model of ours, and refuse one that does not fit.

    A relative path is looked for in the working directory, then in `beside`.
    """
    if name in (ZERO, SCRIPTED):
        source = ZeroSource(contract.action_size) if name == ZERO else script_of(task)(contract)
        return Model(source, Path(name), sha256_of(Path(inspect.getfile(type(source)))), str(name))
    from srb.policies.onnx_policy import OnnxPolicy

    path = _find(Path(name).expanduser(), beside)
    if path.name in (MANIFEST, WEIGHTS) and path.with_name(MANIFEST).is_file():
        path = path.parent  # Naming a file inside an artifact must not skip the artifact's checks.
    if path.is_file() and path.suffix.lower() == ".onnx":
        return Model(OnnxPolicy(path, contract), path, sha256_of(path), None)
    if not (path / MANIFEST).is_file():
        raise UserError(
            f"{path} is neither an .onnx file nor an artifact, a folder with {MANIFEST}. "
            "`srb agent train` writes one as artifact/ in its run folder."
        )
    manifest = parse(Manifest, read_json(path / MANIFEST), str(path / MANIFEST))
    if sha256_of(path / WEIGHTS) != manifest.policy_sha256:
        raise UserError(
            f"{path / WEIGHTS} is not the file that {MANIFEST} describes. "
            "Restore the artifact, or move the .onnx out of it to run it with only its sizes checked."
        )
    if differences := manifest.contract.differences(contract):
        raise UserError(
            f"The policy {path} does not fit this env: {'; '.join(differences)}. "
            "Use the env settings that it was trained with, or train it again. "
            f"A copy of {WEIGHTS} outside the artifact has only its sizes checked."
        )
    return Model(OnnxPolicy(path / WEIGHTS, contract), path, manifest.policy_sha256, manifest.algo)


def _find(path: Path, beside: Path | None) -> Path:
    for folder in (Path.cwd(), beside, SHIPPED / "models"):
        if folder and (folder / path).exists():
            return (folder / path).resolve()
    shipped = ", ".join(sorted(model.parent.name for model in SHIPPED.glob(f"models/*/{MANIFEST}")))
    raise UserError(
        f"No model '{path}'. Give an artifact folder, an .onnx file "
        f"or a shipped model: {shipped}, {SCRIPTED}, {ZERO}."
    )
