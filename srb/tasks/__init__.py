"""Contract, reward, success and metrics of each task, for the simulator, the twin and the robot alike."""

from pkgutil import resolve_name

from srb.contract import Contract
from srb.settings.errors import unknown
from srb.tasks.scorer import Scorer

_SCORERS = {
    "waypoint_navigation": "waypoint:WaypointScorer",
    "formation_following": "formation:FormationScorer",
    "reach": "reach:ReachScorer",
    "excavation": "excavation:ExcavationScorer",
    **{f"terrain_landscaping{kind}": "landscaping:LandscapingScorer" for kind in ("", "_crater", "_mound")},
    "velocity_tracking": "velocity:VelocityScorer",
    "recovery": "recovery:RecoveryScorer",
}


def scorer_of(task: str, contract: Contract) -> type[Scorer]:
    if contract.scored_as and contract.scored_as not in _SCORERS:
        raise unknown("task to be scored as", contract.scored_as, _SCORERS)
    name = _SCORERS.get(contract.scored_as or task)
    return resolve_name(f"{__name__}.{name}") if name else Scorer
