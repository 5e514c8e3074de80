"""What is said of a policy, in the same words whichever project's files say it. Users write it too."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StrictBool, ValidationError, WrapValidator

from srb.contract.terms import Age
from srb.settings.model import Count, NonNegative, Number, Positive, Settings

Data = dict[str, Any]
"""A draft as plain data. What is not known has no key."""


def _or_say(wanted: str) -> WrapValidator:
    """Pydantic would explain each of a union's forms in turn."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"give {wanted}, not {value!r:.60}") from None

    return WrapValidator(validate)


def _in_order(span: tuple[float, float]) -> tuple[float, float]:
    if not span[0] <= span[1]:
        raise ValueError("give it as [lowest, highest]")
    return span


_End = Annotated[float, Field(strict=True, allow_inf_nan=True)]
Span = Annotated[tuple[_End, _End], AfterValidator(_in_order)]
_Range = Annotated[tuple[Number, Number], AfterValidator(_in_order)]
_EACH = "a list with one for each joint, or joints' names or patterns with theirs"
Numbers = Annotated[Number | tuple[Number, ...] | dict[str, Number], _or_say(f"a number, {_EACH}")]
Amounts = Annotated[
    NonNegative | tuple[NonNegative, ...] | dict[str, NonNegative],
    _or_say(f"a number that is not negative, {_EACH}"),
]
Spans = Annotated[
    Literal["none"] | Span | tuple[Span, ...] | dict[str, Span], _or_say(f"none, [lowest, highest], {_EACH}")
]
_Joint = Annotated[int, Field(strict=True)] | str
Joints = Annotated[
    Annotated[tuple[_Joint, ...], Field(min_length=1)], _or_say("a list of joints' names or motors' numbers")
]
History = Annotated[
    Annotated[Age, Field(ge=1)] | Annotated[tuple[Age, ...], Field(min_length=1)],
    _or_say("the number of samples, or a list of their ages in periods"),
]


class Term(Settings):
    """One part of the observation."""

    kind: str | None = None
    """Where its name does not tell."""
    size: Count | None = None
    joints: Joints | None = None
    """By default, all of the draft's."""
    preserve_order: StrictBool = True
    """Else its joints come in the order of the draft's."""
    offset: Numbers | None = None
    scale: Numbers | None = None
    clip: Spans | None = None
    clip_first: StrictBool = False
    """Whether the clip comes before the scale."""
    history: History | None = None
    order: Literal["wxyz", "xyzw"] | None = None
    period_s: Positive | None = None
    first_step: Age = 0
    rest_below: NonNegative = 0.0


class Held(Settings):
    joints: Joints | None = None
    """By default, in motor order, all that the policy does not drive."""
    position: Numbers
    stiffness: Amounts
    damping: Amounts


class Draft(Settings):
    format_version: Literal[1] = 1
    robot: str | None = None
    policy: str | None = None
    period_s: Positive | None = None

    joints: Annotated[
        Literal["motor", "isaac", "model"] | Joints | None,
        _or_say("motor, isaac, model, or a list of joints' names or motors' numbers"),
    ] = None
    """In the policy's order, which the lists of the next four follow."""
    default_pose: Numbers | None = None
    stiffness: Amounts | None = None
    damping: Amounts | None = None
    torque_limits: Amounts | None = None
    motor_names: tuple[str, ...] | None = None
    """The robot's joints in motor order, as the files have them."""
    held_joints: Annotated[
        Literal["standing", "default"] | Held | None,
        _or_say("standing, default, or their position, stiffness and damping"),
    ] = None

    action_joints: Joints | None = None
    """By default, all of `joints`. The lists of the action follow their order."""
    preserve_order: StrictBool = True
    action_clip: Spans | None = None
    action_scale: Amounts | None = None
    action_offset: Numbers | None = None
    """By default, the default pose."""
    target_clip: Spans | None = None
    action_blend: Annotated[float, Field(strict=True, gt=0, le=1)] = 1.0
    blend_with: Literal["command", "action"] | None = None

    observations: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """The terms' names, in the order in which the policy sees them."""
    terms: dict[str, Term] = Field(default_factory=dict)
    inputs: dict[str, tuple[str, ...]] | None = None
    """For a network with several: the terms of each."""
    observation_scale: Number = 1.0
    history: History | None = None
    """These two are for the terms that have none of their own."""
    history_order: Literal["oldest_first", "newest_first"] | None = None
    history_layout: Literal["term", "frame"] | None = None
    history_fill: Literal["first", "zero"] | None = None
    command_ranges: tuple[_Range, _Range, _Range] | None = None


def known(data: Mapping[str, Any]) -> Data:
    """Without the keys that have no value."""
    given = {key: value for key, value in data.items() if value is not None}
    return {key: known(value) if isinstance(value, Mapping) else value for key, value in given.items()}
