"""How a simulated robot may differ from its model: the one description that simulator and twin share."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, model_validator

from srb.settings.errors import UserError, suggestion
from srb.settings.files import dump_yaml, expanded, read_yaml, write_text
from srb.settings.model import Settings, parse
from srb.sim.randomisation_presets import PRESETS
from srb.sim.randomisation_terms import CHANNELS, OTHERS, Kind, Span, Term, Value, overlaid
from srb.tasks.legged_robots import is_legged_robot, legged_robot

__all__ = ["PRESETS", "TERMS", "Randomisation", "load_randomisation", "parts_of", "starting_from"]

BASES = ("leo_rover", "raph_rover")
RESTING_C = 40.0
_OWN = math.nan
_BOTH: tuple[Kind, ...] = ("legs", "base")


class Randomisation(Settings):
    """Each term is drawn evenly from its range, once an episode. A single number fixes it."""

    format_version: Literal[1] = 1
    preset: str | None = None
    """What the other keys are laid over: a preset, or a file."""

    start_position_m: Annotated[Value, Term("Shift of the start", "m", (-4, 4), parts=("x", "y"))] = None
    start_height_m: Annotated[Value, Term("Drop at the start", "m", (0, 1))] = None
    start_yaw_rad: Annotated[Value, Term("Turn of the start", "rad", (-math.tau, math.tau))] = None
    start_joint_rad: Annotated[Value, Term("Shift of the first angles", "rad", (-1, 1), parts="motors")] = (
        None
    )
    push_interval_s: Annotated[Value, Term("Time from push to push", "s", (0.1, 3600), 2.0)] = None
    push_speed_m_s: Annotated[
        Value, Term("Speed that a push adds, in any level direction", "m/s", (0, 5))
    ] = None
    foot_friction: Annotated[Value, Term("Friction of the feet", "", (0.01, 3), _OWN)] = None
    ground_friction: Annotated[Value, Term("Friction of the ground", "", (0.01, 3), _OWN)] = None
    contact_time_constant_s: Annotated[
        Value, Term("Softness of the feet's contact", "s", (0.004, 0.2), 0.02)
    ] = None
    terrain_difficulty: Annotated[Value, Term("Level of the tiled terrain", "", (0, 1))] = None
    com_m: Annotated[
        Value, Term("Shift of the trunk's centre of mass", "m", (-0.3, 0.3), parts=("x", "y", "z"))
    ] = None
    link_mass_scale: Annotated[Value, Term("Factor on each link's mass and inertia", "", (0.1, 5), 1.0)] = (
        None
    )
    payload_kg: Annotated[Value, Term("Mass added to the trunk", "kg", (-50, 100))] = None
    encoder_bias_rad: Annotated[Value, Term("Error of each encoder", "rad", (-0.5, 0.5), parts="motors")] = (
        None
    )
    gyro_noise_rad_s: Annotated[Value, Term("Deviation of the gyroscope's noise", "rad/s", (0, 5))] = None
    accelerometer_noise_m_s2: Annotated[
        Value, Term("Deviation of the accelerometer's noise", "m/s²", (0, 20))
    ] = None
    tilt_noise_rad: Annotated[Value, Term("Deviation of the noise in roll and pitch", "rad", (0, 0.5))] = None
    joint_damping_n_m_s: Annotated[Value, Term("Viscous friction", "N m s/rad", (0, 50), _OWN, "motors")] = (
        None
    )
    joint_damping_scale: Annotated[
        Value, Term("Factor on both frictions of a joint", "", (0, 50), 1.0, "motors")
    ] = None
    joint_friction_n_m: Annotated[Value, Term("Dry friction", "N m", (0, 50), _OWN, "motors")] = None
    armature_kg_m2: Annotated[
        Value, Term("The rotor's inertia at the joint", "kg m²", (0, 2), _OWN, "motors")
    ] = None
    motor_strength: Annotated[Value, Term("Factor on a motor's torque", "", (0.05, 3), 1.0, "motors")] = None
    no_load_speed_scale: Annotated[
        Value,
        Term("Speed at which no torque is left, over the rated one", "", (0.05, 10), math.inf, "motors"),
    ] = None
    motor_temperature_c: Annotated[
        Value, Term("Temperature at the start", "°C", (-40, 127), RESTING_C, "motors")
    ] = None
    motor_heating_c_s: Annotated[Value, Term("Heating at full torque", "°C/s", (0, 100), parts="motors")] = (
        None
    )
    # By default as copper's resistance rises.
    torque_loss_per_c: Annotated[
        Value, Term("Share of the torque limit lost to heat", "1/°C", (0, 0.1), 0.004)
    ] = None
    delay_s: Annotated[Value, Term("Delay of the actuators", "s", (0, 5), 0.0, "motors", _BOTH)] = None
    bus_latency_s: Annotated[Value, Term("Least time of a command on the bus", "s", (0, 1), kinds=_BOTH)] = (
        None
    )
    bus_jitter_s: Annotated[
        Value, Term("Most that each command is later still", "s", (0, 1), kinds=_BOTH)
    ] = None
    gain: Annotated[Value, Term("Factor on the commanded speed", "", (0.01, 5), 1.0, CHANNELS, ("base",))] = (
        None
    )
    time_constant_s: Annotated[Value, Term("First-order lag", "s", (0, 10), 0.0, CHANNELS, ("base",))] = None
    slip: Annotated[Value, Term("Share of the wheels' speed that is lost", "", (0, 1), kinds=("base",))] = (
        None
    )

    @model_validator(mode="before")
    @classmethod
    def _with_its_preset(cls, given: Any) -> Any:
        given = {"preset": str(given)} if isinstance(given, str | Path) else given
        if not isinstance(given, Mapping) or not isinstance(source := given.get("preset"), str):
            return given
        below = PRESETS[source] | {"preset": source} if source in PRESETS else _read(source).model_dump()
        # A file's name is not kept: a record of the settings must do without the file.
        return overlaid(below, given) | {"preset": below["preset"]}

    @property
    def given(self) -> dict[str, Value]:
        return {name: value for name in TERMS if (value := getattr(self, name)) is not None}

    def spans(self, name: str, parts: Sequence[str] = ("",)) -> list[Span | None]:
        """The range of each of `parts`, or None where the term says nothing of it."""
        value = getattr(self, name)
        each = [value.get(part, value.get(OTHERS)) if isinstance(value, dict) else value for part in parts]
        return [(span, span) if isinstance(span, float) else span for span in each]

    def changed(self, terms: Mapping[str, Any]) -> "Randomisation":
        """A key is a term, or one of its parts: `com_m.x`."""
        values = self.model_dump()
        for key, value in terms.items():
            name, _, part = key.partition(".")
            values = overlaid(values, {name: {part: value} if part else value})
        return parse(Randomisation, values | {"preset": None}, "The randomisation").model_copy(
            update={"preset": self.preset}
        )

    def for_robot(self, robot: str, prefix: str = "randomisation") -> "Randomisation":
        """Without the preset's terms that `robot` does not have. Any other such term is refused."""
        own, of_preset = terms_of(robot), PRESETS.get(self.preset or "none", {})
        for name, value in self.given.items():
            if name not in own and value != of_preset.get(name):
                raise UserError(f"{prefix}.{name} is no term of the {robot}. {suggestion(name, own)}")
            if name in own and isinstance(value, dict):
                for part in sorted(value.keys() - {*parts_of(name, robot), OTHERS}):
                    known = suggestion(part, parts_of(name, robot))
                    raise UserError(f"{prefix}.{name}: the {robot} has no '{part}'. {known}")
        if self.given and not self.given.keys() & own:
            raise UserError(f"{prefix}: the {robot} has no term of the preset '{self.preset}'. Leave it out.")
        if self.push_interval_s is not None and self.push_speed_m_s is None and self.preset is None:
            raise UserError(f"{prefix}.push_interval_s does nothing alone. Give {prefix}.push_speed_m_s too.")
        return self.model_copy(update=dict.fromkeys(TERMS.keys() - own))

    def save(self, path: Path) -> None:
        terms = self.model_dump(mode="json", exclude_none=True, exclude={"preset"})
        write_text(path, dump_yaml(terms))


TERMS: dict[str, Term] = {
    name: field.metadata[0] for name, field in Randomisation.model_fields.items() if field.metadata
}


def terms_of(robot: str) -> list[str]:
    kind = "base" if robot in BASES else "legs" if is_legged_robot(robot) else None
    return [name for name, term in TERMS.items() if kind in term.kinds]


def parts_of(name: str, robot: str) -> tuple[str, ...]:
    if (parts := TERMS[name].parts) != "motors":
        return parts
    return CHANNELS if robot in BASES or not is_legged_robot(robot) else legged_robot(robot).joints


def load_randomisation(source: str | Path) -> Randomisation:
    """A preset, or a file."""
    return parse(Randomisation, source, "The randomisation")


def starting_from(preset: str) -> BeforeValidator:
    """For a field whose terms are laid over `preset` unless another is named."""
    return BeforeValidator(lambda given: {"preset": preset, **given} if isinstance(given, Mapping) else given)


def _read(source: str) -> Randomisation:
    if not (path := expanded(source)).is_file():
        raise ValueError(f"'{source}' is neither a file nor a preset. {suggestion(source, PRESETS)}"[:-1])
    terms = read_yaml(path, blanks=False)
    if not isinstance(terms, dict) or "format_version" not in terms:
        raise UserError(
            f"{source} is no randomisation that this version reads. It needs `format_version: 1`."
        )
    if (preset := terms.get("preset")) is not None and str(preset) not in PRESETS:
        raise UserError(f"{source}: no preset '{preset}'. {suggestion(str(preset), PRESETS)}")
    return parse(Randomisation, terms, source)
