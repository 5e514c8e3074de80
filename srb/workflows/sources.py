"""The source of actions for `zero`, `rand` and `eval`, on a robot and in simulation."""

from pathlib import Path

from srb.checkpoints.loader import load_model
from srb.contract import Contract
from srb.policies.sources import RandomSource, Source, ZeroSource, random_ranges
from srb.settings.errors import UserError


def make_source(
    verb: str,
    task: str,
    contract: Contract,
    model: str | Path | None,
    algo: str | None,
    logdir: Path,
    seed: int | None = None,
) -> tuple[Source, Path | None]:
    """Also the path of its model."""
    if verb == "eval":
        loaded = load_model(model, task, contract, algo=algo, logdir=logdir)
        return loaded.source, loaded.path
    if model is not None or algo:
        raise UserError(f"`{verb}` runs no model. Use `eval`, or leave out --model and --algo.")
    if verb == "zero":
        return ZeroSource(contract.action_size), None
    return RandomSource(random_ranges(contract), seed), None
