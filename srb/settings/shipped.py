"""The templates, specs, profiles, models and modules that come with the package."""

import os
from pathlib import Path
from typing import Any

from srb.settings.errors import UserError, suggestion
from srb.settings.files import expanded

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package, a checkout beside it.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent


def named_yaml(kind: str) -> dict[str, Path]:
    folders = (SHIPPED / f"{kind}s", Path.cwd() / f"{kind}s")
    return {file.stem: file for one in folders for ending in ("*.yml", "*.yaml") for file in one.glob(ending)}


def find_yaml(kind: str, name: str | Path) -> Path:
    """The file `name`, else the one so named in the project's `<kind>s/` folder, else the shipped one."""
    path = expanded(name)
    if os.path.isfile(path):  # Unlike pathlib, it does not raise for a name that is too long.
        return path
    named = named_yaml(kind)
    if str(name) not in named:
        raise UserError(
            f"No {kind} '{name}': it is not a file or a known name. {suggestion(path.stem, named)}"
        )
    return named[str(name)]


def render(template: str, filters: dict[str, Any], **values: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(SHIPPED / "templates"),
        autoescape=jinja2.select_autoescape(["html.j2", "svg.j2"]),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters)
    return environment.get_template(template).render(values)
