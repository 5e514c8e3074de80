"""Contract, reward, success and metrics of each task, for the simulator, the twin and the robot alike."""

from pkgutil import resolve_name

from srb.contract import Contract
from srb.settings.errors import UserError, suggestion
from srb.tasks.own import FOLDER, own_part, own_tasks, refuse_to_replace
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
    if (name := contract.scored_as or task) in _SCORERS:
        refuse_to_replace(task)
        shipped: type[Scorer] = resolve_name(f"{__name__}.{_SCORERS[name]}")
        return shipped
    if contract.scored_as and name not in own_tasks():
        raise UserError(
            f"{task} is scored by {FOLDER}/{name}.py, which is not here. Bring that file, or correct "
            f"`scored_as`. {suggestion(name, [*_SCORERS, *own_tasks()])}"
        )
    return own_part(name, Scorer) or Scorer
