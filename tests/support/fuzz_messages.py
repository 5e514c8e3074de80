"""Random messages of any type, and damage to their bytes."""

import math
import struct

import numpy as np

from srb.transport.codec import dtype_of, encode
from srb.transport.definitions import element_of, is_list, typestore

_WORDS = [struct.pack("<I", value) for value in (0, 1, 2, 255, 2**16, 2**31 - 1, 2**31, 2**32 - 1)]
_WORDS += [struct.pack(code, value) for code in "fd" for value in (math.nan, math.inf, -1.0, 3e38)]
_WORDS += [struct.pack("d", value) for value in (1.7e308, -1e200, 5e-324)]


def random_fields(rng, type_name):
    return {name: _random(rng, kind) for name, kind in typestore().fielddefs[type_name][1]}


def random_message(rng, type_name, **fixed):
    """As CDR that rosbags wrote, in either byte order."""
    message = typestore().deserialize_cdr(encode(type_name, random_fields(rng, type_name) | fixed), type_name)
    return bytes(typestore().serialize_cdr(message, type_name, little_endian=rng.random() < 0.5))


def _random(rng, kind):
    if is_list(kind):
        count = kind[1][1] if kind[0].name == "ARRAY" else rng.randint(0, min(kind[1][1] or 3, 3))
        return [_random(rng, element_of(kind)) for _ in range(count)]
    dtype = dtype_of(kind)
    if dtype is None:
        return random_fields(rng, kind[1])
    if dtype == "string":
        return "".join(rng.choices("ab/é", k=rng.randrange(7)))
    if dtype == "bool":
        return rng.random() < 0.5
    if "int" in dtype:
        return rng.randint(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return rng.choice((0.0, -1.0, *[rng.randint(-4096, 4096) / 64] * 4))


def damaged(rng, data):
    """Cut short, or with bytes changed, put in or taken out. Lengths and headers lie near the start."""
    at = rng.randrange(min(len(data), rng.choice((4, 64, 64, len(data), len(data)))))
    word, aligned = rng.choice(_WORDS), at - at % 4
    return rng.choice(
        (
            data[:at],
            data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :],
            data[:aligned] + word + data[aligned + len(word) :],
            data[:aligned] + word + data[aligned + len(word) :],
            data[:at] + rng.randbytes(rng.randint(1, 8)) + data[at:],
            data[:at] + data[at + rng.randint(1, 8) :],
        )
    )
