"""The base of all typed settings."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from srb.settings.errors import UserError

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
        from srb.settings.problems import explain

        raise UserError(f"{source}: {explain(model, error, prefix)}") from None
