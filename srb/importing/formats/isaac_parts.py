"""What the formats that come from Isaac Lab's managers have in common."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from srb.importing.files import Files, Foreign, Real, Whole
from srb.settings.errors import UserError

POSITION_ACTION = "JointPositionAction"
HISTORY: dict[str, Any] = {"history_order": "oldest_first", "history_layout": "term", "history_fill": "first"}


def _all_if_sliced(ids: Any) -> Any:
    """Without its tag, `slice(None)` is a list of nulls."""
    return None if isinstance(ids, list) and not any(one is not None for one in ids) else ids


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


JointIds = Annotated[list[Whole] | None, BeforeValidator(_all_if_sliced)]
Patterns = Annotated[list[str] | None, BeforeValidator(_listed)]


class Entity(Foreign):
    joint_names: Patterns = None
    joint_ids: JointIds = None
    preserve_order: bool = False


class Params(Foreign):
    command_name: str | None = None
    period: Real | None = None
    asset_cfg: Entity = Field(default_factory=Entity)


class Ranges(Foreign):
    lin_vel_x: tuple[Real, Real] | None = None
    lin_vel_y: tuple[Real, Real] | None = None
    ang_vel_z: tuple[Real, Real] | None = None


class Command(Foreign):
    ranges: Ranges | None = None
    limit_ranges: Ranges | None = None
    """Those that unitree_rl_lab's curriculum ends at."""

    @property
    def velocities(self) -> list[tuple[float, float] | None] | None:
        ranges = self.limit_ranges or self.ranges or Ranges()
        spans = [ranges.lin_vel_x, ranges.lin_vel_y, ranges.ang_vel_z]
        return spans if all(spans) else None


def command_ranges(commands: Mapping[str, Command | None] | None) -> Any:
    found = [spans for command in (commands or {}).values() if command and (spans := command.velocities)]
    return found[0] if len(found) == 1 else None


def last_name(dotted: str) -> str:
    """Of `package.module:name` or `package.module.name`."""
    return dotted.replace(":", ".").rpartition(".")[2]


def not_positions(files: Files, kinds: list[str]) -> UserError:
    return UserError(
        f"{files.main} has the actions {', '.join(kinds) or 'none'}. srb-real drives one {POSITION_ACTION}, "
        "and nothing beside it."
    )
