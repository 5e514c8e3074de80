"""The one loader of `eval`, `collect` and `validate`.

What only checkpoints and runs need is imported late, so that an artifact starts without it.
"""

import hashlib
import inspect
import logging
from dataclasses import dataclass
from pathlib import Path

from srb.checkpoints.family import require_algo
from srb.contract import Contract
from srb.policies.artifact import MANIFEST, WEIGHTS, load_artifact, read_manifest
from srb.policies.scripted import script_of
from srb.policies.sources import Source, ZeroSource, repeating
from srb.settings.errors import UserError
from srb.settings.files import expanded, sha256_of
from srb.settings.shipped import SHIPPED

log = logging.getLogger(__name__)

ZERO, SCRIPTED = "zero", "scripted"


@dataclass(frozen=True)
class Model:
    source: Source
    weights: Path
    sha256: str
    algo: str | None
    """Unknown for a bare `.onnx`."""
    artifact: Path | None = None

    @property
    def path(self) -> Path:
        """What loads the same model again."""
        return self.artifact or self.weights


def load_model(
    name: str | Path | None,
    task: str,
    contract: Contract,
    *,
    algo: str | None = None,
    beside: Path | None = None,
    logdir: Path = Path("logs"),
) -> Model:
    """Refuses a model that does not fit. With no `name`, takes the latest run of `algo` in `logdir`.

    A relative path is looked for in the working directory, then in `beside`.
    """
    algo = algo and algo.lower()
    if name in (ZERO, SCRIPTED):
        require_algo(Path(name), str(name), algo)
        source: Source = ZeroSource(contract.action_size) if name == ZERO else script_of(task)(contract)
        return Model(source, Path(name), sha256_of(Path(inspect.getfile(type(source)))), str(name))
    path = find_model(name, task, algo, beside, logdir)
    if artifact := own_artifact(path) or _artifact_of_run(path):
        manifest = read_manifest(artifact)
        require_algo(artifact, manifest.algo, algo)
        source = load_artifact(artifact, manifest, contract)
        return Model(source, artifact / WEIGHTS, manifest.policy_sha256, manifest.algo, artifact)
    if is_onnx(path):
        from srb.policies.onnx_policy import OnnxPolicy

        return Model(OnnxPolicy(path, contract), path, sha256_of(path), None)
    return _of_checkpoint(path, algo, contract)


def _of_checkpoint(path: Path, algo: str | None, contract: Contract) -> Model:
    from srb.checkpoints.feed import fitted
    from srb.checkpoints.locate import locate
    from srb.checkpoints.registry import OwnFamily, family_of

    checkpoint = locate(path, algo)
    network, digest = fitted(checkpoint, contract), sha256_of(checkpoint.path)
    if isinstance(family := family_of(checkpoint.algo), OwnFamily):  # Its code acts too.
        digest = hashlib.sha256(f"{digest}{sha256_of(family.file)}".encode()).hexdigest()
    log.info("Policy: %s, run by %s", checkpoint.path, family.TITLE)
    source = repeating(network, network.network.action_repeat)
    return Model(source, checkpoint.path, digest, checkpoint.algo, checkpoint.artifact)


def find_model(
    name: str | Path | None, task: str, algo: str | None, beside: Path | None, logdir: Path
) -> Path:
    if name is None:
        if not algo:
            example = f", such as the shipped {task}" if own_artifact(SHIPPED / "models" / task) else ""
            raise UserError(f"Give --model{example}, or --algo for the latest run that it trained.")
        from srb.checkpoints.locate import latest_run

        return latest_run(logdir, task, algo)
    path = expanded(name)
    for folder in (Path.cwd(), beside, SHIPPED / "models"):
        if folder and (folder / path).exists():
            return (folder / path).resolve()
    shipped = ", ".join(sorted(model.parent.name for model in SHIPPED.glob(f"models/*/{MANIFEST}")))
    raise UserError(
        f"No model '{path}'. Give an artifact, a checkpoint, a run folder, an .onnx file "
        f"or a shipped model: {shipped}, {SCRIPTED}, {ZERO}."
    )


def is_onnx(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() == ".onnx"


def own_artifact(path: Path) -> Path | None:
    """Naming a file inside an artifact must not skip the artifact's checks."""
    folder = path.parent if path.name in (MANIFEST, WEIGHTS) else path
    return folder if (folder / MANIFEST).is_file() else None


def is_exported(path: Path) -> bool:
    return is_onnx(path) or bool(own_artifact(path))


def _artifact_of_run(path: Path) -> Path | None:
    """Only if it is of the newest checkpoint."""
    from srb.checkpoints.run_folder import RunFolder

    run = RunFolder.holding(path)
    if run and run.path == path and own_artifact(run.artifact) and (newest := run.newest()):
        made_from = read_manifest(run.artifact).provenance.get("checkpoint_sha256")
        if made_from == sha256_of(run.checkpoint(newest).path):
            return run.artifact
    return None
