"""The one loader of `eval`, `collect` and `validate`."""

import inspect
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from srb.checkpoints.family import Checkpoint, family_of
from srb.checkpoints.feed import NetworkSource
from srb.checkpoints.locate import latest_run, locate, require_algo
from srb.checkpoints.run_folder import RunFolder
from srb.contract import Contract
from srb.policies.artifact import MANIFEST, WEIGHTS, load_artifact, read_manifest, require_contract
from srb.policies.scripted import script_of
from srb.policies.sources import Source, ZeroSource, repeating
from srb.settings.errors import UserError
from srb.settings.files import sha256_of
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
        source = ZeroSource(contract.action_size) if name == ZERO else script_of(task)(contract)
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
    checkpoint = locate(path, algo)
    network, digest = fitted(checkpoint, contract), sha256_of(checkpoint.path)
    log.info("Policy: %s, run by %s", checkpoint.path, family_of(checkpoint.algo).TITLE)
    source = repeating(network, network.network.action_repeat)
    return Model(source, checkpoint.path, digest, checkpoint.algo, checkpoint.artifact)


def fitted(checkpoint: Checkpoint, contract: Contract) -> NetworkSource:
    """The checkpoint in its framework."""
    if checkpoint.contract:
        require_contract(checkpoint.path, checkpoint.contract, contract)
    family = family_of(checkpoint.algo)
    family.require(f"Running {checkpoint.algo}")
    with blamed_on(checkpoint):
        network = family.load(replace(checkpoint, contract=contract))
    return NetworkSource(network, contract, checkpoint.path)


@contextmanager
def blamed_on(checkpoint: Checkpoint) -> Iterator[None]:
    """Frameworks meet a damaged file, or one of another version, with errors of any kind."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"{family_of(checkpoint.algo).TITLE} cannot load {checkpoint.path} as {checkpoint.algo}: "
            f"{type(error).__name__}: {str(error).strip():.400}\n"
            "Check that the file and its config are whole, and of the version that is installed."
        ) from None


def find_model(
    name: str | Path | None, task: str, algo: str | None, beside: Path | None, logdir: Path
) -> Path:
    if name is None:
        if not algo:
            raise UserError("Give --model, or --algo for the latest run that it trained.")
        return latest_run(logdir, task, algo)
    path = Path(name).expanduser()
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
    run = RunFolder.holding(path)
    if run and run.path == path and own_artifact(run.artifact) and (newest := run.newest()):
        made_from = read_manifest(run.artifact).provenance.get("checkpoint_sha256")
        if made_from == sha256_of(run.checkpoint(newest).path):
            return run.artifact
    return None
