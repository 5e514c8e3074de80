"""`srb schema`."""

from enum import Enum
from typing import Annotated

from typer import Argument


class Kind(str, Enum):
    spec = "spec"
    profile = "profile"


def schema(kind: Annotated[Kind, Argument(metavar="spec|profile", help="The kind of file.")]) -> None:
    """Print the JSON Schema with which an editor completes and checks a spec or a profile."""
    from srb.settings.shipped import SHIPPED

    print((SHIPPED / "schemas" / f"{kind.value}.json").read_text(), end="")
