"""The simulated metrics that a spec holds a run against."""

from difflib import get_close_matches
from pathlib import Path

from pydantic import ConfigDict, Field, RootModel

from srb.outlets.wandb_client import ask_wandb
from srb.settings.errors import UserError, require
from srb.settings.files import expanded, read_yaml_or_json
from srb.settings.model import Number, parse
from srb.validation.spec import SimBaseline, Spec


class _Baseline(RootModel):  # type: ignore[type-arg]  # Subscripting builds it at import.
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    root: dict[str, Number] = Field(min_length=1)


def located(given: SimBaseline, beside: Path) -> SimBaseline:
    """With absolute paths. A relative one is tried in the working directory, then in `beside`."""

    def find(name: str | None) -> str | None:
        if name is None:
            return None
        path = expanded(name)
        return str((path if path.exists() or not (beside / path).exists() else beside / path).resolve())

    return given.model_copy(
        update={"metrics_json": find(given.metrics_json), "local_rrd": find(given.local_rrd)}
    )


def read_baseline(spec: Spec) -> dict[str, float] | None:
    given = spec.sim_baseline
    if source := given.metrics_json:
        found = read_yaml_or_json(Path(source))
    elif given.wandb_run_id:
        source, found = f"The W&B run {given.wandb_run_id}", ask_wandb("summary", path=given.wandb_run_id)
    elif source := given.local_rrd:
        require("rerun", "view", "sim_baseline.local_rrd")
        from srb.recording.rerun_reader import read_rollout

        found = read_rollout(Path(source)).metrics
    else:
        return None
    metrics = parse(_Baseline, found, source).root
    for name in spec.metrics_to_track:
        if name != "success_rate" and not metrics.get(name):
            others = get_close_matches(name, metrics.keys() - set(spec.metrics_to_track), n=1)
            misspelt = f"Is its '{others[0]}' misspelt? " if others and name not in metrics else ""
            raise UserError(
                f"{source} needs a value other than zero for '{name}', which the spec tracks. "
                f"{misspelt}`srb agent eval` writes a baseline that has one."
            )
    return metrics
