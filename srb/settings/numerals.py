"""Numbers as people type them."""

import math
import re

INTEGER = re.compile(r"[-+]?(?:[0-9][0-9_]*|0x[0-9a-fA-F]+)$")
FRACTION = re.compile(r"[-+]?(?:[0-9][0-9_]*(?:\.[0-9_]*)?|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?$")


def integer(text: str) -> int | str:
    """One past 64 bits stays text, as no log could hold it. Raises ValueError for one like 010."""
    if len(digits := text.replace("_", "")) > 22:
        return text
    value = int(digits, 16 if "x" in digits else 10)
    if re.fullmatch(r"[-+]?0+[1-7][0-7]+", digits):
        raise ValueError(
            f"{text} could be {value} or, as an octal number, {int(digits, 8)}. "
            "Leave out the leading zero, or put text in quotes"
        )
    return value if -(2**63) <= value < 2**64 else text


def fraction(text: str) -> int | float | str:
    """1e6 is a whole number, and serves where one is wanted. 1.000 is not: it may mean a thousand."""
    value = float(text.replace("_", ""))
    if value.is_integer() and abs(value) < 2**53 and "e" in text.lower():
        return int(value)
    return value if math.isfinite(value) else text
