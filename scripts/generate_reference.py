"""Rewrites docs/reference/ and the schemas: `python -m scripts.generate_reference [--check]`."""

import argparse
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from scripts import reference
from srb.settings.model import Settings

ROOT = Path(__file__).resolve().parents[1]


def all_pages() -> dict[str, str]:
    # Before any model is defined. A run leaves it off, since pydantic parses source files for it.
    Settings.model_config["use_attribute_docstrings"] = True
    modules = (
        import_module(f"{reference.__name__}.{one.name}") for one in pkgutil.iter_modules(reference.__path__)
    )
    return {path: text for module in modules for path, text in getattr(module, "pages", dict)().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="Write nothing; exit 1 if a file is out of date."
    )
    check, stale = parser.parse_args().check, []
    for name, text in all_pages().items():
        path = ROOT / name
        if path.exists() and path.read_text(encoding="utf-8") == text:
            continue
        stale.append(name)
        if not check:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
            print(f"Wrote {name}")
    if check and stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run `python -m scripts.generate_reference`.")


if __name__ == "__main__":
    main()
