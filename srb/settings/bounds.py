"""How much a file may hold. Each bound is far above real use; docs/reference/files.md states them."""

from typing import Any

MOST_BYTES = 8 << 20
"""Of a file of text, and again of its texts once aliases or interpolations are written out."""
MOST_VALUES = 250_000
MOST_LEVELS = 64
MOST_ARRAY_BYTES = 512 << 20
"""Of a file of arrays, unpacked."""

TOO_MANY = f"it holds over {MOST_VALUES:,} values"
TOO_DEEP = f"it nests over {MOST_LEVELS} levels deep"
TOO_LONG = f"it holds over {MOST_BYTES >> 20} MB of text"


class PastBound(Exception):
    def __str__(self) -> str:
        return f"{self.args[0]}, which is the limit. Check that it is the right file"


class Budget:
    """What is left of the bounds, for one file."""

    def __init__(self) -> None:
        self._values, self._characters = MOST_VALUES, MOST_BYTES

    def spend(self, level: int, characters: int = 0) -> None:
        """On one value."""
        self._values -= 1
        self._characters -= characters
        if self._values < 0 or self._characters < 0 or level > MOST_LEVELS:
            raise PastBound(TOO_MANY if self._values < 0 else TOO_DEEP if level > MOST_LEVELS else TOO_LONG)

    def copy(self, value: Any, level: int = 0) -> Any:
        """Spend on all that `value` holds."""
        self.spend(level, len(value) if isinstance(value, str) else 0)
        if isinstance(value, dict):
            return {self.copy(key): self.copy(part, level + 1) for key, part in value.items()}
        return [self.copy(part, level + 1) for part in value] if isinstance(value, list) else value
