"""From a draft's terms to the contract's leaves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from srb.importing.draft import Data, Draft, Term
from srb.importing.gaps import HISTORY_QUESTIONS, Gaps
from srb.importing.joints import select, spread
from srb.importing.kinds import KINDS, kind_name
from srb.settings.errors import UserError
from srb.tasks import legged
from srb.tasks.legged_robots import LeggedRobot

OPEN = (-math.inf, math.inf)
_LARGEST = 1e30
"""A contract holds no infinity."""


@dataclass(frozen=True)
class Leaves:
    draft: Draft
    robot: LeggedRobot | None
    joints: Sequence[str]
    driven: Sequence[str]
    gaps: Gaps

    def all_of(self, names: Sequence[str]) -> list[Data]:
        leaves = [self._leaf(name) for name in names]
        terms: dict[str, str] = {}
        for name, leaf in zip(names, leaves, strict=True):
            if leaf["name"] in terms:
                raise UserError(
                    f"The terms {terms[leaf['name']]} and {name} are both {leaf['name']}, which a contract "
                    "holds once. Where one is the other's past, give a single term with a history."
                )
            terms[leaf["name"]] = name
        return leaves

    def _leaf(self, name: str) -> Data:
        draft, key = self.draft, f"terms.{name}"
        term = draft.terms.get(name, Term())
        kind = KINDS[which := kind_name(name, term)]
        leaf: Data = {"name": kind.leaf, "shape": None, "unit": kind.unit}
        if not (values := self._values(key, term, kind.values)):
            return leaf
        leaf["shape"] = [len(values)]
        if kind.values == "joints" or which == "gait_phase":
            leaf["labels"] = values
        if which == "base_quat":
            order = self.gaps.need(f"{key}.order", term.order, "the quaternion's order, wxyz or xyzw")
            leaf["labels"] = order and list(order)
        if which == "gait_phase":
            period_s = self.gaps.need(f"{key}.period_s", term.period_s, "the gait's period, in seconds")
            leaf["params"] = {"period_s": period_s, **term.model_dump(include={"first_step", "rest_below"})}
        if draft.inputs:
            leaf["key"] = next((port for port, its in draft.inputs.items() if name in its), None)
        if ages := self._ages(term):
            leaf["history"] = ages
        return leaf | self._shaping(key, term, which, values)

    def _values(self, key: str, term: Term, usual: Sequence[str] | None) -> list[str]:
        if usual == "joints":
            values = select(f"{key}.joints", term.joints, self.joints, term.preserve_order, self.robot)
        elif usual is None:
            size = self.gaps.need(f"{key}.size", term.size, "how many values it has")
            values = [str(index) for index in range(size or 0)]
        else:
            values = list(self.driven if usual == "actions" else usual)
        if term.size not in (None, len(values)):
            raise UserError(f"{key} has {term.size} values in the files, and we compute {', '.join(values)}.")
        return values

    def _ages(self, term: Term) -> list[int]:
        history = term.history or self.draft.history or 1
        if not isinstance(history, int):
            return list(history) if history != (0,) else []
        if history == 1:
            return []
        order = self.gaps.need("history_order", self.draft.history_order, HISTORY_QUESTIONS["history_order"])
        return sorted(range(history), reverse=order != "newest_first")

    def _shaping(self, key: str, term: Term, which: str, values: Sequence[str]) -> Data:
        """The pipeline clips last, so a clip that comes earlier is scaled."""
        draft, shaping = self.draft, {}
        offset_of = spread(f"{key}.offset", term.offset, values)
        if which == "joint_pos_rel":
            offset_of = spread("default_pose", draft.default_pose, self.joints) | offset_of
        scale_of = spread(f"{key}.scale", term.scale, values)
        clip_of = spread(f"{key}.clip", term.clip, values, spans=True)
        action_clip_of = {}
        if which == "last_action" and (draft.action_clip in (None, "none") or draft.target_clip):
            # The contract's own clip of the action is then not the one that the policy sees.
            shaping["name"] = legged.PREVIOUS_RAW_ACTION
            action_clip_of = spread("action_clip", draft.action_clip, values, spans=True)
        offsets = [offset_of.get(value, 0.0) for value in values]
        scales = [scale_of.get(value, draft.observation_scale) for value in values]
        clips = []
        for value, offset, scale in zip(values, offsets, scales, strict=True):
            own = _scaled(clip_of.get(value, OPEN), scale if term.clip_first else 1.0)
            earlier = _scaled([end - offset for end in action_clip_of.get(value, OPEN)], scale)
            clips.append(within(earlier, own))
        stated: Data = dict(shaping)
        for name, entries, usual in (("offset", offsets, 0), ("scale", scales, 1), ("clip", clips, _WIDEST)):
            if any(entry != usual for entry in entries):
                stated[name] = entries if any(entry != entries[0] for entry in entries) else entries[:1]
        return stated


def within(span: Sequence[float], bounds: Sequence[float]) -> list[float]:
    """The one clip that does what `span` and then `bounds` do."""
    return [max(-_LARGEST, min(max(end, bounds[0]), bounds[1], _LARGEST)) for end in span]


def _scaled(span: Sequence[float], scale: float) -> list[float]:
    return sorted(end * scale for end in span) if scale else list(OPEN)


_WIDEST = within(OPEN, OPEN)
