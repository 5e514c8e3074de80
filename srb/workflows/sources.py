"""The source of actions for `zero`, `rand` and `eval`, on a robot and in simulation."""

from pathlib import Path

from srb.contract import Contract
from srb.policies.artifact import load_model
from srb.policies.sources import RandomSource, Source, ZeroSource
from srb.settings.errors import UserError


def make_source(
    verb: str, task: str, contract: Contract, model: str | Path | None, seed: int | None = None
) -> Source:
    if verb != "eval" and model is not None:
        raise UserError(f"`{verb}` runs no model. Use `eval`, or leave out --model.")
    if verb == "zero":
        return ZeroSource(contract.action_size)
    if verb == "rand":
        return RandomSource(contract.action_ranges, seed)
    if model is None:
        raise UserError("`eval` needs --model: an artifact folder, an .onnx file or a shipped model's name.")
    return load_model(model, task, contract).source
