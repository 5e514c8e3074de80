"""A policy as plain data, for workers that share no disk with us and have no framework."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypedDict

from srb.checkpoints.export import export
from srb.checkpoints.family import NotExportable
from srb.checkpoints.loader import SCRIPTED, ZERO, Model, is_onnx, load_model, own_artifact
from srb.checkpoints.locate import locate
from srb.contract import Contract
from srb.policies.artifact import WEIGHTS, read_manifest
from srb.policies.onnx_policy import OnnxPolicy
from srb.policies.sources import Source, repeating
from srb.settings.errors import UserError


class Parcel(TypedDict):
    policy: bytes | str
    """An ONNX model, or the name of a source that needs none."""
    action_repeat: int


def pack(model: Model, task: str, contract: Contract) -> Parcel:
    if model.algo in (ZERO, SCRIPTED):
        return Parcel(policy=model.algo, action_repeat=1)
    if artifact := own_artifact(model.path):
        return _of_artifact(artifact)
    if is_onnx(model.path):  # Loading it takes in any weights that lie in files beside it.
        import onnx

        return Parcel(policy=onnx.load(model.path).SerializeToString(), action_repeat=1)
    with TemporaryDirectory(prefix="srb-sweep-") as scratch:
        try:
            export(locate(model.path, model.algo), task, contract, artifact := Path(scratch, "artifact"))
        except NotExportable as error:
            raise UserError(
                f"A sweep sends the policy to its workers as ONNX, and {model.path} cannot be exported. "
                f"`srb agent eval` runs it, one setting at a time. The export says: {error}"
            ) from None
        return _of_artifact(artifact)


def _of_artifact(folder: Path) -> Parcel:
    return Parcel(policy=(folder / WEIGHTS).read_bytes(), action_repeat=read_manifest(folder).action_repeat)


def unpack(parcel: Parcel, task: str, contract: Contract, copies: int) -> list[Source]:
    """New ones, so that no memory or noise carries over from whatever the worker ran before."""
    if isinstance(policy := parcel["policy"], str):
        return [load_model(policy, task, contract).source for _ in range(copies)]
    with TemporaryDirectory(prefix="srb-sweep-") as scratch:
        (path := Path(scratch, WEIGHTS)).write_bytes(policy)
        return [repeating(OnnxPolicy(path, contract), parcel["action_repeat"]) for _ in range(copies)]
