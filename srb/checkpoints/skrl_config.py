"""What a skrl config says of the networks.

skrl pastes its config into Python source and runs that. So it is given only what passes these models:
numbers, known words, and expressions that can do nothing but arithmetic on tensors.
"""

import ast
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, field_validator, model_validator

from srb.settings.errors import UserError
from srb.settings.model import NonNegative, Number, Positive, Settings, parse

SQUASHED, RECURRENT, RECURRENT_VALUE = "SRBSquashedGaussianMixin", "SRBRecurrentGaussian", "SRBRecurrentValue"
SCALER = "RunningStandardScaler"
_MIXINS = ("DeterministicMixin", "GaussianMixin", "MultivariateGaussianMixin")
_MODEL_CLASSES = {name.lower(): name for name in (*_MIXINS, SQUASHED, RECURRENT, RECURRENT_VALUE)} | {
    "srbsquashedgaussian": SQUASHED,
    "srbrecurrentgaussianmixin": RECURRENT,
    "recurrentgaussianmixin": RECURRENT,
    "srbrecurrentvaluemixin": RECURRENT_VALUE,
}
_ACTIVATIONS = {"elu", "leaky_relu", "relu", "selu", "sigmoid", "softmax", "softplus", "softsign", "tanh"}

Width = Annotated[int, Field(strict=True, ge=1, le=16_384)]
_Size = Literal["ONE", "ACTIONS", "OBSERVATIONS", "STATES", "NUM_ACTIONS", "NUM_OBSERVATIONS", "NUM_STATES"]
_Option = Literal["in_features", "out_features", "features", "bias", "use_bias"]
_Linear = Width | list[StrictBool | Width] | dict[_Option, StrictBool | Width | _Size]


def algo_of(config: Mapping[str, Any]) -> str:
    agent = config.get("agent")
    name = str(agent.get("class") if isinstance(agent, dict) else None).lower().removeprefix("srb")
    return f"skrl_{'ppo_rnn' if name in ('recurrentppo', 'rppo') else name}"


def _is_arithmetic(node: ast.expr | None, names: Collection[str]) -> bool:
    parts: list[Any]
    match node:
        case None | ast.Constant(value=int() | float()):
            return True
        case ast.Name(id=name):
            return name in names
        case ast.BinOp(left=left, op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div(), right=right):
            parts = [left, right]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            parts = [operand]
        case ast.Slice(lower=lower, upper=upper, step=step):
            parts = [lower, upper, step]
        case ast.Subscript(value=value, slice=ast.Tuple(elts=indexes)):
            parts = [value, *indexes]
        case ast.Call(func=ast.Name(id="concatenate"), args=[ast.List(elts=joined)], keywords=[]):
            parts = joined
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _ACTIVATIONS:
            parts = [argument]
        case _:
            return False
    return all(_is_arithmetic(part, names) for part in parts)


def _require_arithmetic(text: str, names: Collection[str]) -> None:
    try:
        plain = _is_arithmetic(ast.parse(text, mode="eval").body, names)
    except SyntaxError:
        plain = False
    if not plain:
        raise ValueError(
            f"skrl would run '{text}' as Python; use only {', '.join(names)}, numbers, + - * /, "
            "slices, concatenate and activations, or export the policy to ONNX yourself"
        )


class _Container(Settings):
    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
    input: str
    layers: list[Width | Literal["flatten"] | dict[Literal["linear"], _Linear]]
    activations: str | list[str | None] = Field(default_factory=list)

    @field_validator("input")
    @classmethod
    def _spelled_out(cls, text: str) -> str:
        """skrl 1 had a word for a critic's input."""
        return re.sub(r"\b(OBSERVATIONS|STATES)_ACTIONS\b", r"concatenate([\1, ACTIONS])", text)

    @field_validator("layers", mode="before")
    @classmethod
    def _without_images(cls, layers: Any) -> Any:
        if "conv2d" in str(layers):
            raise ValueError("skrl does not save the shape of images; export the policy to ONNX yourself")
        return layers


class ModelConfig(Settings):
    """One role of `models`. Only what is set is handed on, so the defaults are the builder's."""

    kind: str = Field(alias="class")
    network: list[_Container] = Field(default_factory=list)
    output: str = "ACTIONS"
    clip_actions: StrictBool = False
    clip_mean_actions: StrictBool = False
    clip_log_std: StrictBool = True
    min_log_std: Number = -20.0
    max_log_std: Number = 2.0
    initial_log_std: Number = 0.0
    fixed_log_std: StrictBool = False
    reduction: Literal["mean", "sum", "prod", "none"] = "sum"
    action_epsilon: Positive = 1e-6
    hidden_size: Width = 128
    num_layers: Annotated[int, Field(strict=True, ge=1, le=64)] = 1

    @field_validator("kind")
    @classmethod
    def _known(cls, name: str) -> str:
        if name.lower() not in _MODEL_CLASSES:
            known = ", ".join(dict.fromkeys(_MODEL_CLASSES.values()))
            raise ValueError(f"'{name}' is none of the continuous models that are built here: {known}")
        return _MODEL_CLASSES[name.lower()]

    @model_validator(mode="after")
    def _harmless(self) -> "ModelConfig":
        if not self.network and not self.is_recurrent:
            raise ValueError("it has no network; use the config that skrl's Runner was given")
        names = ["OBSERVATIONS", "STATES", "ACTIONS"]
        for container in self.network:
            _require_arithmetic(container.input, names)
            names.append(container.name)
        _require_arithmetic(self.output, [*names, "ONE"])
        return self

    @property
    def is_recurrent(self) -> bool:
        return self.kind in (RECURRENT, RECURRENT_VALUE)

    @property
    def reads(self) -> list[str]:
        """Of skrl's inputs `observation` and `state`."""
        if self.is_recurrent:
            return ["observation" if self.kind == RECURRENT else "state"]
        text = " ".join(container.input for container in self.network)
        return [name for name in ("observation", "state") if f"{name.upper()}S" in text]


class Scaling(Settings):
    epsilon: NonNegative = 1e-8
    clip_threshold: Positive = 5.0


class SkrlConfig:
    """Each part is checked when it is asked for: acting needs no critic."""

    def __init__(self, source: Path | str, config: Mapping[str, Any]) -> None:
        models, agent = config.get("models"), config.get("agent")
        if not (isinstance(models, dict) and "policy" in models and isinstance(agent, dict)):
            raise UserError(
                f"{source} is no config of skrl's Runner: it lacks models.policy or agent. "
                "Use the run's own. If the model is a Python class of yours, export it to ONNX yourself."
            )
        self.source, self.models, self.agent = source, models, dict(agent)
        self.shared = not models.get("separate", True)
        self.roles = [role for role in models if role != "separate"]
        if self.shared and self.roles != ["policy", "value"]:
            raise UserError(f"{source} shares a model among {self.roles}. It must be policy, then value.")

    def model(self, role: str) -> ModelConfig:
        return parse(ModelConfig, self.models.get(role), str(self.source), f"models.{role}")

    def scaling(self, name: str) -> Scaling | None:
        """Of `observation`, `state` or `value`."""
        key = f"{name}_preprocessor"
        if not (kind := self.agent.get(key)):
            return None
        if kind != SCALER:
            raise UserError(
                f"{self.source}: agent.{key} is '{kind}', which skrl would run as Python. Only {SCALER} is "
                "built here; export the policy to ONNX yourself."
            )
        given = self.agent.get(f"{key}_kwargs") or {}
        options = {option: value for option, value in given.items() if option not in ("size", "device")}
        return parse(Scaling, options, str(self.source), f"agent.{key}_kwargs")
