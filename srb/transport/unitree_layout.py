"""Where the fields of a fixed-size Unitree message lie, in CDR and in the C structure that its CRC covers.

The two differ in their padding: C aligns a nested structure's start and end, and CDR only its members.
"""

import re
import zlib
from array import array
from collections.abc import Iterable, Mapping, Sequence
from struct import Struct, calcsize, error
from typing import Any, NamedTuple

from srb.transport.messages import LITTLE_ENDIAN, both_orders, is_little_endian
from srb.transport.unitree_definitions import MESSAGES

_CODES = {"uint8": "B", "int8": "b", "uint16": "H", "int16": "h", "uint32": "I", "int32": "i", "float32": "f"}
_WORD = 4
"""No member is larger, and every nested structure has one as large or starts on a multiple of it."""
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_HEADER = len(LITTLE_ENDIAN)


def crc(words: bytes) -> int:
    """Unitree's CRC of little-endian words: polynomial 0x04C11DB7, top bit first, no final inversion.

    zlib's is its mirror image, so each word goes in with its bits reversed, and so does the result come out.
    """
    mirrored = array("I", words.translate(_BITS_REVERSED))
    mirrored.byteswap()
    result = zlib.crc32(mirrored) ^ 0xFFFFFFFF
    return int.from_bytes(result.to_bytes(_WORD, "little").translate(_BITS_REVERSED), "big")


class _Member(NamedTuple):
    path: str
    """Such as `motor_cmd.3.q`."""
    code: str
    in_cdr: int
    in_c: int


def _members(type_name: str) -> list[_Member]:
    members: list[_Member] = []
    in_cdr = in_c = 0

    def add(kind: str, path: str) -> None:
        nonlocal in_cdr, in_c
        if code := _CODES.get(kind):
            size = calcsize(code)
            in_cdr, in_c = in_cdr + -in_cdr % size, in_c + -in_c % size
            members.append(_Member(path[1:], code, in_cdr, in_c))
            in_cdr, in_c = in_cdr + size, in_c + size
            return
        in_c += -in_c % _WORD
        for line in MESSAGES[f"{package}/{kind}"].splitlines():
            element, *count, name = re.findall(r"\w+", line)
            for index in [f".{index}" for index in range(int(count[0]))] if count else [""]:
                add(element, f"{path}.{name}{index}")
        in_c += -in_c % _WORD

    package, _, name = type_name.rpartition("/")
    add(name, "")
    return members


def _format(placed: Iterable[tuple[int, str]], size: int) -> str:
    """Of these codes at these offsets. What lies between is skipped when read, and zero when written."""
    layout, end = "", 0
    for offset, code in placed:
        layout += f"{offset - end}x{code}"
        end = offset + calcsize(code)
    return f"{layout}{size - end}x"


def _runs(members: Sequence[_Member]) -> list[_Member]:
    """The stretches that have no padding in either layout, as byte strings."""
    runs: list[_Member] = []
    for member in members:
        size = calcsize(member.code)
        if runs:
            last = runs[-1]
            if member.in_cdr - last.in_cdr == member.in_c - last.in_c == calcsize(last.code):
                runs[-1] = last._replace(code=f"{calcsize(last.code) + size}s")
                continue
        runs.append(member._replace(code=f"{size}s"))
    return runs


class Layout:
    """Reads and writes some of a message's fields, each group of them as a slice of one flat tuple.

    `groups` are regular expressions over the members' paths. Each must select evenly spaced members.
    """

    def __init__(self, type_name: str, groups: Mapping[str, str]) -> None:
        self._type_name, members = type_name, _members(type_name)
        last = members[-1]
        cdr_size, c_size = (offset + calcsize(last.code) for offset in (last.in_cdr, last.in_c))
        self.size = _HEADER + cdr_size

        def formats(some: Sequence[_Member]) -> tuple[str, str]:
            return (
                _format(((member.in_cdr, member.code) for member in some), cdr_size),
                _format(((member.in_c, member.code) for member in some), c_size),
            )

        wanted = re.compile("|".join(groups.values())).fullmatch
        chosen = [member for member in members if wanted(member.path)]
        self.count = len(chosen)
        self.slices = {name: _slice(re.compile(paths), chosen) for name, paths in groups.items()}
        in_cdr, in_c = formats(chosen)
        self._read, self._write = both_orders(in_cdr), Struct(f"<{in_c}")
        self._cdr_runs, self._c_runs = (Struct(f"<{layout}") for layout in formats(_runs(members)))
        # Floats go as integers, so that a NaN keeps its bits.
        in_cdr, in_c = (layout.replace("f", "I") for layout in formats(members))
        self._to_c = (Struct(f">{in_cdr}"), Struct(f"<{in_c}")), (self._cdr_runs, self._c_runs)
        self._has_crc = last.path == "crc"

    def unpack(self, data: bytes) -> tuple[Any, ...]:
        return self._read[self._byte_order(data)].unpack_from(data, _HEADER)

    def pack(self, values: Sequence[Any]) -> bytes:
        """The other fields are zero, and the CRC is right."""
        structure = self._write.pack(*values)
        body = self._cdr_runs.pack(*self._c_runs.unpack(structure))
        if self._has_crc:
            body = body[:-_WORD] + crc(structure[:-_WORD]).to_bytes(_WORD, "little")
        return LITTLE_ENDIAN + body

    def crc_is_right(self, data: bytes) -> bool:
        cdr, c = self._to_c[self._byte_order(data)]
        structure = c.pack(*cdr.unpack_from(data, _HEADER))
        return crc(structure[:-_WORD]) == int.from_bytes(structure[-_WORD:], "little")

    def _byte_order(self, data: bytes) -> int:
        if not self.size <= len(data) <= self.size + _WORD:
            raise error(f"not a {self._type_name}, which is {self.size} bytes")
        return is_little_endian(data)


def _slice(paths: re.Pattern[str], members: Sequence[_Member]) -> slice:
    found = [index for index, member in enumerate(members) if paths.fullmatch(member.path)]
    if not found:
        return slice(0, 0)
    return slice(found[0], found[-1] + 1, found[1] - found[0] if len(found) > 1 else 1)
