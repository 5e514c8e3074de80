"""What the formats that come from Isaac Lab's managers have in common."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BeforeValidator, Field

from srb.importing.draft import Data
from srb.importing.files import Files, Foreign, Real, Whole
from srb.importing.joints import OTHERS
from srb.settings.errors import UserError
from srb.settings.model import parse

POSITION_ACTION = "JointPositionAction"
HISTORY: dict[str, Any] = {"history_order": "oldest_first", "history_layout": "term", "history_fill": "first"}


def _all_if_sliced(ids: Any) -> Any:
    """Without its tag, `slice(None)` is a list of nulls."""
    return None if isinstance(ids, list) and not any(one is not None for one in ids) else ids


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


JointIds = Annotated[list[Whole] | None, BeforeValidator(_all_if_sliced)]
Patterns = Annotated[list[str] | None, BeforeValidator(_listed)]
ByJoint = dict[str, Real] | Real | None


class Entity(Foreign):
    joint_names: Patterns = None
    joint_ids: JointIds = None
    preserve_order: bool = False


class Params(Foreign):
    command_name: str | None = None
    period: Real | None = None
    asset_cfg: Entity = Field(default_factory=Entity)


class Shaping(Foreign):
    scale: list[Real] | Real | None = None
    clip: tuple[Real, Real] | None = None
    history_length: Whole | None = None
    flatten_history_dim: bool = True

    @property
    def said(self) -> Data:
        history = self.history_length or 1
        return {"scale": self.scale, "clip": self.clip, "clip_first": True, "history": history}


class Term(Shaping):
    """As a run's env.yaml has it."""

    params: Params | None = None

    def in_group(self: "_T", group: Shaping) -> "_T":
        """A group that has a history sets that of each of its terms."""
        keys = () if group.history_length is None else ("history_length", "flatten_history_dim")
        return self.model_copy(update={key: getattr(group, key) for key in keys})

    def joints(self, name: str, files: Files) -> Data:
        entity = (self.params or Params()).asset_cfg
        if entity.joint_names:
            return {"joints": entity.joint_names, "preserve_order": entity.preserve_order}
        if entity.joint_ids:
            files.asks[f"terms.{name}.joints"] = f"the names of the simulator's joints {entity.joint_ids}"
        return {}


_T = TypeVar("_T", bound=Term)


class Action(Foreign):
    """As a run's env.yaml has it. mjlab names an actuator after its joint."""

    joint_names: Patterns = Field(None, validation_alias=AliasChoices("joint_names", "actuator_names"))
    preserve_order: bool = False
    offset: ByJoint = 0.0
    use_default_offset: bool = True
    clip: dict[str, tuple[Real, Real]] | None = None

    @property
    def said(self) -> Data:
        return {
            "action_joints": self.joint_names,
            "preserve_order": self.preserve_order,
            "action_offset": None if self.use_default_offset else or_else(self.offset, 0.0),
            "target_clip": self.clip,
        }


class _Agent(Foreign):
    clip_actions: Real | None = None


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


def action_clip(files: Files) -> tuple[float, float] | None:
    """That of RSL-RL's wrapper, from the run's agent.yaml."""
    agent = files.beside("agent.yaml")
    most = parse(_Agent, files.read(agent), str(agent)).clip_actions if agent else None
    return (-most, most) if most else None


def history_layout(flattened: Iterable[bool]) -> str:
    """Terms whose histories keep their rows are joined row by row."""
    return "term" if any(flattened) else "frame"


def or_else(given: ByJoint, usual: float) -> ByJoint:
    return {OTHERS: usual, **given} if isinstance(given, dict) else given


def last_name(dotted: str) -> str:
    """Of `package.module:name` or `package.module.name`."""
    return dotted.replace(":", ".").rpartition(".")[2]


def not_positions(files: Files, kinds: list[str]) -> UserError:
    return UserError(
        f"{files.main} has the actions {', '.join(kinds) or 'none'}. srb-real drives one {POSITION_ACTION}, "
        "and nothing beside it."
    )
