"""Keeping a library from loading an optional part that we never use."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hidden(module: str) -> Iterator[None]:
    """Importing it raises ImportError meanwhile, unless it is loaded already."""
    is_loaded = sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if not is_loaded:
            del sys.modules[module]
