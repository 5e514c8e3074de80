"""Where each robot of a formation is from its slot, and how fast all move."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from srb.contract import Contract, Leaf
from srb.contract.geometry import POSE_FEATURES, compose, planar
from srb.hardware.adapter import Adapter, LeafReader
from srb.hardware.speedometer import Speedometer
from srb.settings.model import Positive, Settings
from srb.tasks.formation import CENTRE


class FormationSettings(Settings):
    max_velocity_dt_s: Positive = 0.5
    """The longest gap between two poses from which to take a velocity."""


class RosFormation(Adapter):
    """Gives a formation's four leaves, from the frames `world`, `formation_center` and each robot's.

    The robots and their slots are the contract's, and their frames are named in the settings of `ros_tf`.
    """

    NAME = "ros_formation_following_observation"
    SETTINGS = FormationSettings
    NEEDS = ("ros_tf",)
    settings: FormationSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        members: Any = contract.facts.get("formation", [])
        tf, robots = others["ros_tf"], [member["robot"] for member in members]
        self._slots = [
            (tf.follow(one["robot"], CENTRE), planar(one["slot"][0], one["slot"][1], 0.0)) for one in members
        ]
        frames = [CENTRE, *robots] if robots else []
        self._meters = [Speedometer(tf, "world", frame, self.settings.max_velocity_dt_s) for frame in frames]
        if robots:
            tf.show_target(CENTRE, self._slots[0][1])

    def supply(self, leaf: Leaf) -> LeafReader | None:
        def slots(feature: str) -> LeafReader:
            part = POSE_FEATURES[feature]
            return lambda: [value for centre, slot in self._slots for value in part(compose(centre(), slot))]

        def speeds(meters: list[Speedometer]) -> LeafReader:
            return lambda: list(chain.from_iterable(meter.velocity[:2] for meter in meters))

        reader = {
            "state/formation_center_vel_2d": speeds(self._meters[:1]),
            "state/tf_pos2d_robots_to_targets": slots("pos2d"),
            "state/tf_rot2dtrigyaw_robots_to_targets": slots("rot2dtrigyaw"),
            "state_dyn/robot_vel_xy": speeds(self._meters[1:]),
        }.get(leaf.name)
        return reader if reader and leaf.shape == (len(reader()),) else None

    def poll(self, now: float) -> bool:
        for meter in self._meters:
            meter.update()
        return False

    def begin_episode(self) -> None:
        for meter in self._meters:
            meter.reset()
