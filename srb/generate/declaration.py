"""What a user says of an env that does not say it itself: a contract in which anything may be left out."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import StrictBool, create_model

from srb.contract import ActionTerm, Contract, Leaf
from srb.runtime.modules import DECLARATIONS, declaration_path
from srb.settings.files import read_yaml, write_text
from srb.settings.model import Count, Positive, Settings, parse
from srb.settings.yaml_dialect import Dumper

Draft = dict[str, Any]
"""A declaration, a leaf or a term as plain data. What is not known has no key."""


def _partial(model: type[Settings], **others: Any) -> type[Settings]:
    kinds: dict[str, Any] = {
        name: Annotated[(field.annotation, name, *field.metadata)]
        for name, field in model.model_fields.items()
    }
    fields: dict[str, Any] = {name: (kind | None, None) for name, kind in (kinds | others).items()}
    return create_model(f"Declared{model.__name__}", __base__=Settings, **fields)


_Leaf: Any = _partial(Leaf)
_Term: Any = _partial(ActionTerm, size=Count)
_Declaration = _partial(
    Contract,
    observations=tuple[_Leaf, ...],
    actions=tuple[_Term, ...],
    format_version=Literal[1],
    env=str,
    sim_python=str,
    simulator=StrictBool,
    robot=str,
    hardware=tuple[str, ...],
    episode_length_s=Positive,
    exclude=tuple[str, ...],
)


def parse_declaration(data: Any, source: str) -> Draft:
    return parse(_Declaration, {} if data is None else data, source).model_dump(
        mode="json", exclude_none=True
    )


def declared_tasks() -> list[str]:
    return sorted(path.stem for path in Path(DECLARATIONS).glob("[!_.]*.yaml"))


def read_declaration(task: str) -> Draft | None:
    path = declaration_path(task)
    return parse_declaration(read_yaml(path), str(path)) if path.exists() else None


def write_declaration(task: str, declaration: Draft) -> None:
    write_text(declaration_path(task), declaration_text(declaration))


def declaration_text(declaration: Draft) -> str:
    return yaml.dump(declaration, Dumper=_Dumper, sort_keys=False, allow_unicode=True) if declaration else ""


class _Dumper(Dumper):
    """A line for each key, and a list of plain values on that line."""

    def represent_sequence(
        self, tag: str, sequence: Any, flow_style: bool | None = None
    ) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, not any(isinstance(one, dict) for one in sequence))

    def ignore_aliases(self, data: Any) -> bool:
        return True
