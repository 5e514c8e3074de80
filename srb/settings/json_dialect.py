"""JSON as people edit it: with comments, and with a comma after the last item."""

import json  # Unlike orjson, it shows repeated keys, and reads UTF-16.
import re
from collections import Counter
from typing import Any

from srb.settings.bounds import MOST_LEVELS, MOST_VALUES, TOO_DEEP, TOO_MANY, Budget, PastBound
from srb.settings.errors import UserError
from srb.settings.numerals import fraction

_TEXT = r'("[^"]*"?)'


def parse_json(data: bytes, source: str) -> Any:
    try:
        opens = data.count(b"[") + data.count(b"{")
        if opens + data.count(b",") > MOST_VALUES:
            raise PastBound(TOO_MANY)
        try:
            value = _loads(data)
        except json.JSONDecodeError as error:
            value = _loads(_without_comments(error.doc))
        return Budget().copy(value) if opens > MOST_LEVELS else value
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos : error.pos + 20].partition("\n")[0]
        where = f"where it has {rest!r}" if error.pos < len(error.doc) else "where the file ends"
        raise UserError(f"{source}, line {error.lineno}: not valid JSON: {error.msg}, {where}.") from None
    except UnicodeError:
        raise UserError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise UserError(f"{source}: {PastBound(TOO_DEEP)}.") from None
    except (PastBound, ValueError) as error:
        raise UserError(f"{source}: {error}.") from None


def _loads(text: str | bytes) -> Any:
    return json.loads(text, object_pairs_hook=_mapping, parse_float=fraction, parse_int=_integer)


def _integer(text: str) -> int | str:
    return int(text) if len(text) < 300 else text  # Longer ones fit no float.


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"'{key:.80}' is given twice. Keep one")
    return mapping


def _without_comments(text: str) -> str:
    """Each line keeps its number."""
    text = text.replace("\\\\", r"\u005c").replace('\\"', r"\u0022")  # So that a text ends at the next quote.
    comment = r"(?://|#)[^\n]*|/\*.*?(?:\*/|\Z)"
    text = re.sub(
        f"{_TEXT}|{comment}", lambda found: found[1] or "\n" * found[0].count("\n") or " ", text, flags=re.S
    )
    return re.sub(rf"{_TEXT}|,(?=\s*[]}}])", r"\1", text)
