"""The validation spec, with the keys and defaults of SRB's."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from srb.settings.errors import UserError
from srb.settings.files import read_json, read_yaml
from srb.settings.model import Count, Fraction, Number, Positive, Settings, parse

SPEC_NAME = "spec.yaml"
PLACEHOLDER = "REQUIRED_AT_RUNTIME"


class Thresholds(Settings):
    success_rate_min: Fraction = 0.5
    crash_rate_max: Fraction = 0.0
    sim_real_ratio_min: Positive = 0.7
    action_smoothness_max_ratio: Positive = 1.5
    drift_z_max: Positive = 3.0
    lower_is_better_metrics: tuple[str, ...] = ()


class RerunSettings(Settings):
    """Only `record_to_rrd` has an effect; the others are accepted so that SRB's specs load."""

    record_to_rrd: bool = True
    app_id: str = "srb-validation"
    web_port: Count = 9090
    grpc_port: Count = 9876
    bind_address: str = "127.0.0.1"
    keep_historical_data: bool = True
    keep_scalar_history: bool = True


class SimBaseline(Settings):
    metrics_json: str | None = None
    wandb_run_id: None = None
    local_rrd: None = None


class Spec(Settings):
    format_version: Literal[1] = 1
    task: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$")]
    checkpoint: str
    algo: str = PLACEHOLDER
    hardware: tuple[str, ...] = ()
    metrics_to_track: tuple[str, ...] = ()
    n_episodes: Count = 10
    max_episode_seconds: Positive = 120.0
    drift_window: Count = 5
    storage_root: str = "logs/real_validation"
    notes: str = ""
    spec_id: str | None = None
    thresholds: Thresholds = Field(default_factory=Thresholds)
    rerun: RerunSettings = Field(default_factory=RerunSettings)
    sim_baseline: SimBaseline = Field(default_factory=SimBaseline)
    fault_injection: None = None


def load_spec(path: Path, **replacements: Any) -> Spec:
    """`replacements` that are not None take the place of the file's values."""
    data = read_yaml(path)
    if isinstance(data, dict):
        data |= {key: value for key, value in replacements.items() if value is not None}
    return parse(Spec, data, str(path))


class _Baseline(Settings):
    metrics: dict[str, Number] = Field(min_length=1)


def read_baseline(spec: Spec) -> dict[str, float] | None:
    if spec.sim_baseline.metrics_json is None:
        return None
    path = Path(spec.sim_baseline.metrics_json)
    metrics = parse(_Baseline, {"metrics": read_json(path)}, str(path)).metrics
    for name in set(spec.metrics_to_track) - {"success_rate"}:
        if not metrics.get(name):
            raise UserError(
                f"{path} needs a value other than zero for '{name}', which the spec tracks. "
                "`srb agent eval` writes such a file."
            )
    return metrics
