"""Reading YAML that has Python's objects in it, without running it."""

from pathlib import Path
from typing import Any

from srb.settings.files import read_document
from srb.settings.yaml_dialect import STANDARD_TAG, Reader

_PYTHON = f"{STANDARD_TAG}python/"


class _TaggedReader(Reader):
    """Python's objects are the lists, mappings and names that they are written as."""

    def tagged(self, tag: str, value: Any) -> Any:
        if tag == f"{_PYTHON}object/apply:collections.OrderedDict" and isinstance(value, list):
            try:
                return {str(key): part for argument in value for key, part in argument}
            except (TypeError, ValueError):
                raise ValueError("an OrderedDict is a list of pairs") from None
        if tag.startswith(_PYTHON):
            return tag.rpartition(":")[2] if value in ("", None) else value
        # NumPy's values come as base64.
        return value if tag in (f"{STANDARD_TAG}binary", f"{STANDARD_TAG}set") else super().tagged(tag, value)


def read_tagged_yaml(path: Path) -> Any:
    return _TaggedReader(read_document(path), str(path)).read()
