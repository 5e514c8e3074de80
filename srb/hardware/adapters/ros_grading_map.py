"""The landscaping task's maps, pose and score, from a mapping system's height map and the mission."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import orjson

from srb.contract import Contract, Leaf
from srb.contract.geometry import planar
from srb.contract.inputs import Array
from srb.hardware.adapter import Finding, LeafReader, RosName
from srb.hardware.camera import ImageStream
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S
from srb.hardware.speedometer import Speedometer
from srb.hardware.stream import Stream, StreamAdapter, Unusable
from srb.settings.errors import Fault, UserError
from srb.settings.model import Positive, Settings, parse
from srb.tasks.landscaping import GRADE, Grade, global_view, local_view
from srb.tasks.mission import CELLS, Mission, load_mission
from srb.transport.codec import decode
from srb.transport.image_message import Image
from srb.transport.seam import Topic

STRING = "std_msgs/msg/String"
FRAME = "mission"


class GradingMapSettings(Settings):
    topic: RosName = "/srb/heightmap"
    """Of 146×146 `32FC1` images of heights in metres."""
    mission_topic: RosName = "/srb/mission"
    """A manifest as JSON in a `String`, transient local."""
    missions: tuple[str, ...] = ()
    """Manifest files, one for each episode in turn, in place of the topic's."""
    max_map_age_s: Positive = DEFAULT_FAULT_AGE_S
    """An input with no usable message for this long is a fault."""


def _decode_map(image: Image) -> Array:
    if (image.encoding, image.height, image.width) != ("32FC1", CELLS, CELLS):
        raise Unusable(f"its maps are not 32FC1 images of {CELLS} by {CELLS}")
    heights = image.pixels("f4")[..., 0]
    if not np.isfinite(heights).all():
        raise Unusable("its heights are not all finite")
    return heights


def _decode_mission(data: bytes) -> tuple[float, Mission]:
    try:
        return 0.0, parse(Mission, orjson.loads(decode(data, STRING).data), "its mission")
    except UserError as error:
        raise Unusable(str(error).rstrip(".")) from None


class RosGradingMap(StreamAdapter):
    """Gives the landscaping task's leaves and score, from a height map and the frames `mission` and `robot`.

    It claims no capability: a subclass does, whose author has checked the map's frame and datum.
    """

    NAME = "ros_grading_map"
    SETTINGS = GradingMapSettings
    NEEDS = ("ros_tf",)
    settings: GradingMapSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        given, fixed = self.settings, contract.facts.get("mission")
        if fixed and given.missions:
            raise UserError(
                f"This task's mission is fixed. hardware.{self.NAME}.missions is for terrain_landscaping."
            )
        missions = [Mission.model_validate(fixed)] if fixed else [*map(load_mission, given.missions)]
        self._listed = cycle(missions) if missions else None
        self._map = ImageStream(given.topic, _decode_map, given.max_map_age_s)
        self._announced = Stream(Topic(given.mission_topic, STRING, latched=True), _decode_mission, None)
        self.streams = [self._map] if missions else [self._map, self._announced]
        self._tf = others["ros_tf"]
        self._mission: Mission | None = None
        self._rover = Speedometer(self._tf, FRAME, "robot", given.max_map_age_s)
        self._tf.show_target(FRAME, planar(0.0, 0.0, 0.0))
        local_view(np.zeros((CELLS, CELLS)), 0.0, 0.0, 0.0)  # Loads SciPy now, and not in a step.

    def supply(self, leaf: Leaf) -> LeafReader | None:
        rover, heights = self._rover, self._map
        readers: dict[tuple[str, tuple[int, ...]], LeafReader] = {
            ("proprio_dyn/heightmap_age_s", (1,)): lambda: [
                min(max(self._now - heights.freshness.sampled_at, 0.0), 0.5)
            ],
            ("proprio/base_velocity", (3,)): rover.body_velocity,
            ("proprio/mission_pose", (3,)): rover.place,
            ("proprio_dyn/heightmap_current_global", (16, 16)): lambda: global_view(heights.latest),
            ("proprio_dyn/heightmap_target_global", (16, 16)): lambda: self._target_view,
            ("proprio_dyn/heightmap_current_local", (24, 16)): lambda: local_view(
                heights.latest, *rover.place()
            ),
            ("proprio_dyn/heightmap_target_local", (24, 16)): lambda: local_view(
                self._target, *rover.place()
            ),
            (GRADE, (len(Grade._fields),)): self._grade,
        }
        return readers.get((leaf.name, leaf.shape))

    def _grade(self) -> Grade:
        assert self._mission
        return Grade.of((self._map.latest - self._target)[self._graded], self._mission)

    def poll(self, now: float) -> bool:
        self._now, changed = now, super().poll(now)
        self._rover.update()
        if self._mission and not self._listed and self._announced.latest != self._mission:
            raise Fault(
                "manifest_mismatch",
                f"The mission on {self.settings.mission_topic} changed during an episode.",
            )
        return changed

    def findings(self) -> list[Finding]:
        if self._listed or self._announced.has_sample:
            return []
        problem = self._announced.freshness.complaint or "no mission manifest has arrived"
        remedy = f"Publish one as JSON, transient local, or list files in hardware.{self.NAME}.missions"
        return [Finding("missing_input", "error", self.settings.mission_topic, problem, remedy)]

    def begin_episode(self) -> None:
        mission = self._mission = next(self._listed) if self._listed else self._announced.latest
        self._target, self._graded = mission.target_map()
        self._target_view = global_view(self._target)
        self._tf.show_target(FRAME, planar(*mission.reset_layout.pile_center_xy_m, 0.0))
        self._rover.reset()

    def end_episode(self) -> None:
        self._mission = None
