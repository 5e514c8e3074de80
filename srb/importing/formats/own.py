"""A contract that the user writes, which is a draft as it stands."""

from typing import Any

from srb.importing.draft import Data, Draft, known
from srb.importing.files import Files
from srb.importing.formats import rl_lab
from srb.settings.model import parse

TITLE = "a contract of your own"


def recognises(data: dict[str, Any]) -> bool:
    """By most of its keys, since a misspelt one should get its own message."""
    is_ours = 2 * len(data.keys() & Draft.model_fields.keys()) > max(len(data), 2)
    return is_ours and not rl_lab.recognises(data)


def read(data: dict[str, Any], files: Files) -> Data:
    parse(Draft, known(data), str(files.main))
    return data
