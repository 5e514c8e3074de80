"""The base of all typed settings, and their errors in users' terms."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from srb.settings.errors import UserError, suggestion

# Strict, so that `true` or a quoted "3" is never taken for a number.
Number = Annotated[float, Field(strict=True)]
Positive = Annotated[float, Field(strict=True, gt=0)]
NonNegative = Annotated[float, Field(strict=True, ge=0)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]
Count = Annotated[int, Field(strict=True, ge=1, le=10**12)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def not_blank(value: Any) -> Any:
    """For a safeguard, which a value left out by mistake must not switch off."""
    if value is None:
        raise ValueError("it has no value; give one, or remove the key")
    return value


S = TypeVar("S", bound=BaseModel)


def parse(model: type[S], data: Any, source: str, prefix: str = "") -> S:
    """Validate `data`. Errors name `source` and each bad key, with `prefix` in front of it."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, so the misspelling goes first.
        found = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise UserError(f"{source}: " + " ".join(_explain(model, one, prefix) for one in found)) from None


def _explain(model: type[BaseModel], problem: Any, prefix: str) -> str:
    path = problem["loc"]
    key = ".".join(str(part) for part in (prefix, *path) if part != "")
    if problem["type"] == "extra_forbidden":
        return f"Unknown key '{key}'. {suggestion(str(path[-1]), _keys_at(model, path[:-1]))}"
    if problem["type"] == "missing":
        return f"'{key}' is required."
    subject = f"'{key}': " if key else ""
    if problem["type"] == "value_error":
        return f"{subject}{problem['ctx']['error']}."
    expected = "Input should be keys and values" if problem["type"] == "model_type" else problem["msg"]
    return f"{subject}{expected}, not {problem['input']!r:.60}."


def _keys_at(model: type[BaseModel], path: Sequence[int | str]) -> list[str]:
    for part in path:
        if part in model.model_fields:
            model = _model_in(model.model_fields[str(part)].annotation) or model
    return list(model.model_fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if not get_args(annotation):
        return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
    return next(filter(None, map(_model_in, get_args(annotation))), None)
