"""`${key}` and `${oc.env:NAME}`, as OmegaConf writes them.

OmegaConf itself has no bound on what they expand to, and runs any resolver that the process has registered.
"""

import os
import re
from collections.abc import Collection, Iterator
from typing import Any

from srb.settings.bounds import MOST_LEVELS, TOO_DEEP, Budget, PastBound
from srb.settings.errors import UserError, suggestion
from srb.settings.files import parse_yaml

_RESOLVERS = ("oc.env", "oc.decode", "oc.select")
_SECRET = re.compile(
    r"TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)(API|ACCESS|PRIVATE)?(KEY|PASS|PAT|AUTH)(_|$)", re.I
)
_SIGNS = re.compile(r"""(\\+(?:\$\{)?|\$\{|[}:,'"]|\s+)""")
_Key = tuple[Any, ...]


class _Absent(ValueError):
    pass


def interpolated(data: dict[str, Any], source: str, as_typed: Collection[str] = ()) -> dict[str, Any]:
    """The values of the keys `as_typed` stay as they are, and others can refer to them."""
    document = _Document(data, as_typed)
    try:
        resolved: dict[str, Any] = document.resolved((), data)
    except (PastBound, ValueError, UserError) as error:
        key = ".".join(map(str, document.open_keys[-1]))
        raise UserError(f"{source}: '{key:.80}': {str(error).rstrip('.')}.") from None
    return resolved


class _Document:
    def __init__(self, data: dict[str, Any], as_typed: Collection[str]) -> None:
        self._data = data
        self._done: dict[_Key, Any] = {(key,): data[key] for key in as_typed if key in data}
        self._budget = Budget()
        self._level = 0
        self.open_keys: list[_Key] = []
        """Those whose values are being worked out."""

    def resolved(self, key: _Key, value: Any) -> Any:
        if key not in self._done:
            if key in self.open_keys:
                raise ValueError("it refers to itself, through its interpolations")
            self.open_keys.append(key)
            self._descend()
            if isinstance(value, dict):
                value = {name: self.resolved((*key, name), part) for name, part in value.items()}
            elif isinstance(value, list):
                value = [self.resolved((*key, at), part) for at, part in enumerate(value)]
            elif isinstance(value, str) and "${" in value:
                value, _ = self._until(self._tokens(value), ())
            self._level -= 1
            self._done[self.open_keys.pop()] = value
        return self._done[key]

    def _descend(self) -> None:
        self._level += 1
        if self._level > MOST_LEVELS + 2:  # The root and the innermost value are no levels.
            raise PastBound(TOO_DEEP)

    def _tokens(self, text: str) -> Iterator[str]:
        start = 0
        for sign in _SIGNS.finditer(text):
            self._budget.spend(0)
            yield from filter(None, (text[start : sign.start()], sign[0]))
            start = sign.end()
        yield from filter(None, [text[start:]])

    def _until(self, tokens: Iterator[str], ends: Collection[str]) -> tuple[Any, str]:
        """The value up to the first of `ends`, and that one. An interpolation alone keeps its type."""
        parts: list[Any] = []
        is_argument, is_text, space = "," in ends, False, ""
        for token in tokens:
            if token in ends:
                break
            if is_argument and token.isspace():  # It counts only between an argument's parts.
                space = token
                continue
            parts += [space] * bool(space and parts)
            space = ""
            if token.endswith("${"):
                slashes = len(token) - 2
                parts += ["\\" * (slashes // 2)] * (slashes > 1)
                parts.append("${" if slashes % 2 else self._budget.copy(self._interpolation(tokens)))
            elif is_argument and token in ("'", '"'):
                parts.append(str(self._until(tokens, (token,))[0]))
            elif ends and token[0] == "\\":
                raise ValueError(
                    "a backslash inside ${} is not read. Leave it out, and put the argument in quotes"
                )
            elif is_argument and not parts and token[0] in "[{":
                raise ValueError("an argument is not a list or a mapping. Write ${oc.decode:'[a, b]'}")
            else:
                parts.append(token)
                is_text = True
        else:
            if ends:
                raise ValueError("a ${ or a quote in it is not closed. For the signs themselves, write \\${")
            token = ""
        value = parts[0] if len(parts) == 1 else "".join(map(str, parts))
        is_literal = is_argument and is_text and len(parts) == 1
        return _literal(value) if is_literal else value, token

    def _interpolation(self, tokens: Iterator[str]) -> Any:
        self._descend()
        name, end = self._until(tokens, (":", "}"))
        arguments = []
        while end != "}":
            argument, end = self._until(tokens, (",", "}"))
            arguments.append(argument)
        value = self._call(str(name).strip(), arguments) if arguments else self._select(str(name).strip())
        self._level -= 1
        return value

    def _call(self, resolver: str, arguments: list[Any]) -> Any:
        first, *default = arguments
        if resolver not in _RESOLVERS:
            raise ValueError(f"there is no resolver '{resolver:.80}'. {suggestion(resolver, _RESOLVERS)}")
        if len(default) > (resolver != "oc.decode"):
            raise ValueError(f"{resolver} has too many arguments. Put one that has a comma in quotes")
        if resolver == "oc.decode":
            return parse_yaml(first, "what oc.decode is given") if isinstance(first, str) else first
        depth = len(self.open_keys)
        try:
            return _variable(str(first)) if resolver == "oc.env" else self._select(str(first))
        except _Absent:
            if not default or len(self.open_keys) > depth:  # The key is there, and its value is at fault.
                raise
            return str(default[0]) if resolver == "oc.env" and default[0] is not None else default[0]

    def _select(self, reference: str) -> Any:
        dots = len(reference) - len(reference.lstrip("."))
        if dots > len(self.open_keys[-1]):
            raise _Absent(f"${{{reference:.80}}} is above the top of the file")
        parts = [*(self.open_keys[-1][:-dots] if dots else ()), *re.findall(r"[^.\[\]]+", reference)]
        key: _Key = ()
        value: Any = self._data
        is_resolved = False
        for part in map(str, parts):
            if not is_resolved and (key in self._done or isinstance(value, str)):
                value, is_resolved = self.resolved(key, value), True
            if isinstance(value, dict) and part in value:
                key, value = (*key, part), value[part]
            elif isinstance(value, list) and part.isdecimal() and int(part[:9]) < len(value):
                key, value = (*key, int(part)), value[int(part)]
            else:
                known = suggestion(part, value if isinstance(value, dict) else ())
                raise _Absent(f"${{{reference:.80}}} names no key of this file. {known}")
        return value if is_resolved else self.resolved(key, value)


def _literal(text: str) -> Any:
    """An argument without quotes."""
    if re.fullmatch(r"null|true|false|[-+]?(0|[1-9](_?\d)*)", text, re.I):
        return parse_yaml(text.lower(), "an argument")
    is_fraction = re.fullmatch(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?", text, re.I)
    return float(text) if is_fraction else text


def _variable(name: str) -> str:
    if _SECRET.search(name):
        raise ValueError(
            f"{name} looks like a secret, and a spec's values are written to the run's log and report. "
            "If it is none, give the variable another name"
        )
    if name not in os.environ:
        raise _Absent(
            f"the environment variable {name:.80} is not set. Set it, or add a default after a comma"
        )
    return os.environ[name]
