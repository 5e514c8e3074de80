"""The validation spec, with the keys and defaults of SRB's."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from srb.settings.files import dump_yaml, read_yaml, write_text
from srb.settings.interpolation import interpolated
from srb.settings.model import Count, Fraction, Number, Positive, Settings, parse
from srb.settings.overrides import flattened
from srb.tasks.legged import RECOVERY

SPEC_NAME = "spec.yaml"
DEFAULT_ROOT = "logs/real_validation"
PLACEHOLDER = "REQUIRED_AT_RUNTIME"


Port = Annotated[int, Field(strict=True, ge=1, le=65535)]


class Thresholds(Settings):
    success_rate_min: Fraction = 0.5
    """The least share of episodes that must succeed."""
    crash_rate_max: Fraction = 0.0
    """The largest share of episodes that may end in a crash."""
    sim_real_ratio_min: Positive = 0.7
    """How much of its simulated value a tracked metric must keep."""
    action_smoothness_max_ratio: Positive = 1.5
    """The most that `action_smoothness` may be, over its simulated value."""
    drift_z_max: Positive = 3.0
    """The sensitivity of drift: a larger value lets a run differ more from earlier ones."""
    lower_is_better_metrics: tuple[str, ...] = ()
    """Further tracked metrics that are bounded from above."""


class RerunSettings(Settings):
    record_to_rrd: bool = True
    """Whether the run's folder gets a Rerun recording."""
    app_id: Annotated[str, Field(min_length=1)] = "srb-validation"
    """The name that Rerun lists the recording under."""
    web_port: Port = 9090
    """Of the live view's page."""
    grpc_port: Port = 9876
    """Of the live view's data."""
    listen_address: str = "127.0.0.1"
    """Where the live view listens. It has no password."""
    bind_address: str | None = None
    """SRB's key; it has no effect, there or here."""
    keep_historical_data: bool = True
    """SRB's key; it has no effect."""
    keep_scalar_history: bool = True
    """SRB's key; it has no effect."""


class SimBaseline(Settings):
    metrics_json: str | None = None
    """A file of simulated metrics, such as the `metrics.json` of `srb agent eval`."""
    wandb_run_id: str | None = None
    """Or the summary of the W&B run `entity/project/id`."""
    local_rrd: str | None = None
    """Or the `baseline.rrd` of `srb agent eval`."""


class Spec(Settings):
    format_version: Literal[1] = 1
    """Of this format."""
    task: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$")]
    """The module's name."""
    checkpoint: str
    """As for `--model`. `REQUIRED_AT_RUNTIME` asks for `--checkpoint`."""
    algo: str = PLACEHOLDER
    """By default the checkpoint's, or `onnx`. One that differs from the checkpoint's is refused."""
    hardware: tuple[str, ...] = ()
    """Adapters' names; by default the module's."""
    metrics_to_track: tuple[str, ...] = ()
    """Those to hold against the baseline and against earlier runs."""
    n_episodes: Count = 10
    """How many episodes make a complete run."""
    max_episode_seconds: Positive = 120.0
    """An episode ends at this or at the module's own length, and is scored by the task's rule either way."""
    velocity: tuple[Number, Number, Number] | None = None
    """For a walker: forward and leftward in m/s, and the turn in rad/s."""
    recover: Annotated[str, Field(min_length=1)] | None = None
    """For a Go2 walker: the model that gets it up after a fall. `true` is the shipped one."""
    success_from: Literal["task", "operator"] | None = None
    """Who judges an episode. By default the task, if it can see success."""
    scene_reset: Literal["none", "operator"] | None = None
    """By default the operator, if the operator judges, or if a real robot has to start fallen."""
    drift_window: Count = 5
    """How many earlier runs drift looks at."""
    storage_root: str = DEFAULT_ROOT
    """Runs go to `ROOT/TASK/UTC_TIME/`."""
    notes: str = ""
    """Shown in the report, as plain text."""
    spec_id: str | None = None
    """SRB's key; it has no effect."""
    thresholds: Thresholds = Field(default_factory=Thresholds)
    rerun: RerunSettings = Field(default_factory=RerunSettings)
    sim_baseline: SimBaseline = Field(default_factory=SimBaseline)
    """The first source that is given counts."""
    fault_injection: None = None
    """SRB's key; it can only be null."""

    @field_validator("recover", mode="before", json_schema_input_type=bool | str | None)
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        return RECOVERY if given is True else None if given is False else given


def load_spec(path: Path, **replacements: Any) -> Spec:
    """`replacements` take the place of the file's values."""
    data = read_yaml(path, blanks=False)
    if isinstance(data, dict):
        # Notes are people's text, and options the shell's work.
        data = interpolated(data | replacements, str(path), as_typed={"notes", *replacements})
    return parse(Spec, data, str(path))


def saved_spec(folder: Path) -> Spec:
    """Its values were resolved once already, and it may be from another computer: nothing is interpolated."""
    return parse(Spec, read_yaml(folder / SPEC_NAME, blanks=False), str(folder / SPEC_NAME))


def save_spec(spec: Spec, folder: Path) -> None:
    write_text(folder / SPEC_NAME, dump_yaml(spec.model_dump(mode="json")))


def changes(before: Spec, after: Spec) -> dict[str, dict[str, Any]]:
    """By dotted key, what each value `was` and is `now`."""
    old, new = (flattened(spec.model_dump(mode="json")) for spec in (before, after))
    return {key: {"was": old[key], "now": new[key]} for key in old if old[key] != new[key]}
