"""YAML as people mean it.

libyaml parses. Values are built here from its events, since PyYAML's loaders have no bounds, keep the last
of a repeated key, and take 010 for 8, 1:30 for 90 and 1e-4 for text.
"""

import math
from typing import Any

import yaml

from srb.settings.bounds import TOO_DEEP, Budget, PastBound
from srb.settings.errors import UserError
from srb.settings.numerals import FRACTION, INTEGER, fraction, integer

STANDARD_TAG = "tag:yaml.org,2002:"
_MEANINGS = {
    **dict.fromkeys(("", "~", "null"), None),
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
    **{".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf},
}
_WORDS = {
    spelt: meaning for word, meaning in _MEANINGS.items() for spelt in (word, word.title(), word.upper())
} | dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan)
_TAGS = {"!", *(STANDARD_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map"))}
_CAUSES = {
    "\N{NO-BREAK SPACE}": "There is a no-break space here or just above, as web pages have; type a plain one",
    "\t": "Indent with spaces, not tabs",
    "```": "Remove the lines of backticks",
    "\\": "Put text that has a backslash in single quotes",
    "": "Check the indentation, the brackets and the space after each colon. Put text with : @ % in quotes",
}


class _Refusal(Exception):
    """Of something that is valid YAML."""


class Reader:
    """Reads one document. Keys are always text."""

    def __init__(self, text: str | bytes, source: str, blanks: bool = True) -> None:
        self._text, self._source, self._allows_blanks = text, source, blanks
        self._events: Any = yaml.parse(text, yaml.CSafeLoader)
        self._event: Any = None
        self._budget = Budget()
        self._anchors: dict[str, Any] = {}
        self._path: list[str | int] = []

    def read(self) -> Any:
        try:
            return self._document()
        except (_Refusal, PastBound, ValueError) as error:
            if isinstance(error, UnicodeError):  # A word of the command line, in another encoding.
                raise UserError(f"{self._source} is not UTF-8 text.") from None
            key = ".".join(map(str, self._path))
            subject = f"'{key:.80}': " if key and not isinstance(error, PastBound) else ""
            raise UserError(f"{self._place(self._event.start_mark)}: {subject}{error}.") from None
        except yaml.MarkedYAMLError as error:
            raise UserError(self._syntax(error)) from None
        except yaml.YAMLError:
            raise UserError(f"{self._source} is not UTF-8 text. Save it as UTF-8.") from None

    def tagged(self, tag: str, value: Any) -> Any:
        if tag not in _TAGS:
            name = tag.replace(STANDARD_TAG, "!!")
            raise _Refusal(f"the tag {name:.80} is not read. Remove it, or put text in quotes")
        return value

    def _next(self) -> Any:
        self._event = next(self._events)
        return self._event

    def _document(self) -> Any:
        found = None
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                if found is not None and not _is_blank(event):
                    raise _Refusal("a second document starts here. Remove the `---` above it")
                found = value if (value := self._value(event)) is not None else found
        return found

    def _value(self, event: Any) -> Any:
        level = len(self._path)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _Refusal(
                    f"*{event.anchor:.80} has no anchor that ends before it. If it is text, put it in quotes"
                )
            return self._budget.copy(self._anchors[event.anchor], level)
        if event.anchor:
            self._anchors.pop(event.anchor, None)
        if isinstance(event, yaml.ScalarEvent):
            self._budget.spend(level, len(event.value))
            value = self._scalar(event)
        else:
            self._budget.spend(level)
            value = self._mapping() if isinstance(event, yaml.MappingStartEvent) else self._list()
        if event.tag:
            value = self.tagged(event.tag, value)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any) -> Any:
        text = event.value
        if event.style or event.tag in ("!", f"{STANDARD_TAG}str"):
            return text
        if not (text or event.tag or self._allows_blanks) and self._path:
            if str(self._path[-1]).isdigit() and isinstance(self._path[-1], str):
                raise _Refusal("it has no value. If it is the end of a number, write a point for the comma")
            if ":" in str(self._path[-1]):
                raise _Refusal("it has no value. Put a space after the colon")
            raise _Refusal("it has no value. Give one, indent what is under it, or remove the key")
        if text in _WORDS:
            return _WORDS[text]
        return integer(text) if INTEGER.match(text) else fraction(text) if FRACTION.match(text) else text

    def _under(self, key: str | int, event: Any) -> Any:
        self._path.append(key)
        value = self._value(event)
        self._path.pop()
        return value

    def _list(self) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            items.append(self._under(len(items), event))
        return items

    def _mapping(self) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        lines: dict[str, int] = {}
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            key = self._key(event)
            if key in lines:
                dotted, self._path = ".".join(map(str, (*self._path, key))), []
                raise _Refusal(f"'{dotted:.80}' is given twice, first on line {lines[key]}. Keep one")
            lines[key] = event.start_mark.line + 1
            value = self._under(key, self._next())
            if key != "<<" or getattr(event, "style", None):
                own[key] = value
                continue
            for part in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(part, dict):
                    raise _Refusal("<< merges keys and values, such as `<<: *defaults`")
                merged.update(part)
        return merged | own if merged else own

    def _key(self, event: Any) -> str:
        if isinstance(event, yaml.ScalarEvent):
            self._budget.spend(0, len(event.value))
            if event.anchor:
                self._anchors[event.anchor] = event.value
            return str(event.value)
        if isinstance(event, yaml.AliasEvent) and isinstance(key := self._value(event), str):
            return key
        raise _Refusal("a key is a name, not a list or a mapping. Put text with braces in quotes")

    def _place(self, mark: Any) -> str:
        """A value of the command line has no lines."""
        return f"{self._source}, line {mark.line + 1}" if isinstance(self._text, bytes) else self._source

    def _syntax(self, error: Any) -> str:
        mark, begun = error.problem_mark, error.context_mark
        if "nesting depth" in error.problem:  # libyaml reads ahead, and may meet its own limit first.
            return f"{self._place(mark)}: {PastBound(TOO_DEEP)}."
        text = self._text if isinstance(self._text, str) else self._text.decode(errors="replace")
        # The fault is often on the line before the one where it shows.
        lines = text.split("\n", mark.line + 1)[max(mark.line - 1, 0) : mark.line + 1]
        causes = (advice for sign, advice in _CAUSES.items() if any(sign in line for line in lines))
        start = f", in what begins on line {begun.line + 1}" if begun and begun.line != mark.line else ""
        return f"{self._place(mark)}: not valid YAML: {error.problem}{start}. {next(causes, _CAUSES[''])}."


def _is_blank(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not (event.value or event.style)


class Dumper(yaml.SafeDumper):
    """Quotes the text that `Reader` would take for a number."""


Dumper.add_implicit_resolver(f"{STANDARD_TAG}int", INTEGER, list("-+0123456789"))
Dumper.add_implicit_resolver(f"{STANDARD_TAG}float", FRACTION, list("-+.0123456789"))
