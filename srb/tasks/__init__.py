"""Contract, reward, success and metrics of each task, for the simulator, the twin and the robot alike."""

from pkgutil import resolve_name

from srb.tasks.scorer import Scorer

_SCORERS = {
    "waypoint_navigation": "waypoint:WaypointScorer",
    "formation_following": "formation:FormationScorer",
    "reach": "reach:ReachScorer",
    "excavation": "excavation:ExcavationScorer",
    **{f"terrain_landscaping{kind}": "landscaping:LandscapingScorer" for kind in ("", "_crater", "_mound")},
}


def scorer_of(task: str) -> type[Scorer]:
    return resolve_name(f"{__name__}.{_SCORERS[task]}") if task in _SCORERS else Scorer
