"""The landscaping twin's maps, which are in the mission's frame by construction."""

from srb.hardware.adapters.ros_grading_map import RosGradingMap
from srb.tasks.landscaping import MAP_TAGS


class TwinGradingMap(RosGradingMap):
    """As `ros_grading_map`, for the landscaping twin's maps, with their capability tags."""

    NAME = "twin_grading_map"
    IS_HARDWARE = False
    CLAIMS = MAP_TAGS
