"""Reward, success and metrics of each task, for the simulator, the twin and the robot alike."""

from srb.tasks.scorer import Scorer
from srb.tasks.waypoint import WaypointScorer

SCORERS: dict[str, type[Scorer]] = {"waypoint_navigation": WaypointScorer}
