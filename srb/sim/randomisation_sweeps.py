"""The terms that can be swept one at a time, and how far it makes sense."""

from dataclasses import dataclass
from typing import Any

from srb.sim.randomisation import TERMS, terms_of
from srb.tasks.legged_robots import is_legged_robot

# Nominal, lowest and highest.
_Figures = dict[str, tuple[float, float, float]]
_LEGS: _Figures = {
    "delay_s": (0.0, 0.0, 0.2),
    "bus_jitter_s": (0.0, 0.0, 0.2),
    **{f"com_m.{axis}": (0.0, -0.25, 0.25) for axis in "xyz"},
    "link_mass_scale": (1.0, 0.4, 2.5),
    "push_speed_m_s": (0.0, 0.0, 3.0),
    "contact_time_constant_s": (0.02, 0.01, 0.15),
    "terrain_difficulty": (0.0, 0.0, 1.0),
    "encoder_bias_rad": (0.0, 0.0, 0.3),
    "gyro_noise_rad_s": (0.0, 0.0, 3.0),
    "tilt_noise_rad": (0.0, 0.0, 0.4),
    "joint_friction_n_m": (0.2, 0.0, 5.0),
    "armature_kg_m2": (0.01, 0.002, 0.2),
    "motor_strength": (1.0, 0.3, 2.0),
    "no_load_speed_scale": (2.0, 0.05, 2.0),
    "motor_temperature_c": (40.0, 40.0, 127.0),
    "start_height_m": (0.0, 0.0, 0.5),
    "start_joint_rad": (0.0, 0.0, 0.8),
}
_OF_ONE_ROBOT: dict[str, _Figures] = {
    "go2": {
        "foot_friction": (0.4, 0.02, 2.0),
        "payload_kg": (0.0, -5.0, 20.0),
        "joint_damping_n_m_s": (0.1, 0.0, 5.0),
    },
    "g1": {
        "foot_friction": (1.0, 0.02, 2.0),
        "payload_kg": (0.0, -5.0, 30.0),
        "joint_damping_n_m_s": (0.05, 0.0, 5.0),
    },
}
_BASE: _Figures = {
    "delay_s": (0.0, 0.0, 1.5),
    "bus_jitter_s": (0.0, 0.0, 1.0),
    "slip": (0.0, 0.0, 0.9),
    "gain.linear": (1.0, 0.1, 3.0),
    "gain.angular": (1.0, 0.1, 3.0),
    "time_constant_s": (0.0, 0.0, 2.0),
}
_EITHER_WAY = ("encoder_bias_rad", "start_joint_rad")


@dataclass(frozen=True)
class Sweep:
    key: str
    """As `Randomisation.changed` takes it."""
    unit: str
    nominal: float
    low: float
    high: float
    meaning: str

    def at(self, value: float) -> dict[str, Any]:
        """For `Randomisation.changed`. Each joint has an error of its own, of at most `value`."""
        return {self.key: (-value, value) if self.key in _EITHER_WAY else value}


def sweepable(robot: str) -> list[Sweep]:
    own = _OF_ONE_ROBOT.get(robot, _OF_ONE_ROBOT["go2"])
    figures = _LEGS | own if is_legged_robot(robot) else _BASE if terms_of(robot) else {}
    terms = {key: TERMS[key.partition(".")[0]] for key in figures}
    return [Sweep(key, term.unit, *figures[key], term.meaning) for key, term in terms.items()]
