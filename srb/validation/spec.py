"""The validation spec, with the keys and defaults of SRB's."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from srb.settings.errors import UserError
from srb.settings.files import dump_yaml, read_yaml, write_text
from srb.settings.model import Count, Fraction, Number, Positive, Settings, parse
from srb.settings.overrides import flattened
from srb.tasks.legged import RECOVERY

SPEC_NAME = "spec.yaml"
DEFAULT_ROOT = "logs/real_validation"
PLACEHOLDER = "REQUIRED_AT_RUNTIME"


Port = Annotated[int, Field(strict=True, ge=1, le=65535)]


class Thresholds(Settings):
    success_rate_min: Fraction = 0.5
    crash_rate_max: Fraction = 0.0
    sim_real_ratio_min: Positive = 0.7
    action_smoothness_max_ratio: Positive = 1.5
    drift_z_max: Positive = 3.0
    lower_is_better_metrics: tuple[str, ...] = ()


class RerunSettings(Settings):
    record_to_rrd: bool = True
    app_id: Annotated[str, Field(min_length=1)] = "srb-validation"
    web_port: Port = 9090
    grpc_port: Port = 9876
    bind_address: str = "127.0.0.1"
    # SRB has these two, and they have no effect there either.
    keep_historical_data: bool = True
    keep_scalar_history: bool = True


class SimBaseline(Settings):
    """The first that is given counts."""

    metrics_json: str | None = None
    wandb_run_id: str | None = None
    local_rrd: str | None = None


class Spec(Settings):
    format_version: Literal[1] = 1
    task: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$")]
    checkpoint: str
    algo: str = PLACEHOLDER
    hardware: tuple[str, ...] = ()
    metrics_to_track: tuple[str, ...] = ()
    n_episodes: Count = 10
    max_episode_seconds: Positive = 120.0
    velocity: tuple[Number, Number, Number] | None = None
    """For a walker: forward and leftward in m/s, and the turn in rad/s."""
    recover: Annotated[str, Field(min_length=1)] | None = None
    """For a walker: the model that gets it up after a fall. `true` is the shipped one."""
    success_from: Literal["task", "operator"] | None = None
    """By default the task, if it can see success."""
    scene_reset: Literal["none", "operator"] | None = None
    """By default the operator, if the operator judges, or if a real robot has to start fallen."""
    drift_window: Count = 5
    storage_root: str = DEFAULT_ROOT
    notes: str = ""
    spec_id: str | None = None
    thresholds: Thresholds = Field(default_factory=Thresholds)
    rerun: RerunSettings = Field(default_factory=RerunSettings)
    sim_baseline: SimBaseline = Field(default_factory=SimBaseline)
    fault_injection: None = None

    @field_validator("recover", mode="before")
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        return RECOVERY if given is True else None if given is False else given


def load_spec(path: Path, **replacements: Any) -> Spec:
    """`replacements` take the place of the file's values."""
    data = read_yaml(path)
    if isinstance(data, dict):
        data = _interpolated(data | replacements, path, as_typed={"notes", *replacements})
    return parse(Spec, data, str(path))


def saved_spec(folder: Path) -> Spec:
    """Its values were resolved once already."""
    return parse(Spec, read_yaml(folder / SPEC_NAME), str(folder / SPEC_NAME))


def save_spec(spec: Spec, folder: Path) -> None:
    write_text(folder / SPEC_NAME, dump_yaml(spec.model_dump(mode="json")))


def _interpolated(data: dict[str, Any], path: Path, as_typed: set[str]) -> dict[str, Any]:
    """OmegaConf's `${key}` and `${oc.env:NAME}`. Notes are people's text, and options the shell's work."""
    literal = {key: data[key] for key in as_typed & data.keys() if "${" in str(data[key])}
    rest = {key: value for key, value in data.items() if key not in literal}
    if "${" not in str(rest):
        return data
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    try:
        resolved: Any = OmegaConf.to_container(OmegaConf.create(rest), resolve=True)
    except OmegaConfBaseException as error:
        raise UserError(f"{path}: '{error.full_key}': {str(error).splitlines()[0]}.") from None
    return {**resolved, **literal}


def changes(before: Spec, after: Spec) -> dict[str, dict[str, Any]]:
    """By dotted key, what each value `was` and is `now`."""
    old, new = (flattened(spec.model_dump(mode="json")) for spec in (before, after))
    return {key: {"was": old[key], "now": new[key]} for key in old if old[key] != new[key]}
