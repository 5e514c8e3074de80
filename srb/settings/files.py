"""Reading the YAML and JSON that users write, and writing files whole."""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
import yaml

from srb.settings.errors import UserError


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is given twice", key.start_mark)
                seen.add(key.value)
        return node


class _Dumper(yaml.SafeDumper):
    pass


def _decimal(loader: _Loader, node: yaml.ScalarNode) -> int | str:
    """YAML 1.1 reads 010 as 8 and 1:30 as 90; people mean ten, and something that is not a number."""
    digits = str(node.value).replace("_", "")
    return int(digits) if re.fullmatch(r"[-+]?[0-9]+", digits) else str(node.value)


def _fraction(loader: _Loader, node: yaml.ScalarNode) -> float | str:
    return str(node.value) if ":" in node.value else loader.construct_yaml_float(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _decimal)
_Loader.add_constructor("tag:yaml.org,2002:float", _fraction)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
for _side in (_Loader, _Dumper):
    # YAML 1.1 takes 1e-4 and 08 for text.
    _side.add_implicit_resolver(
        "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
    )
    _side.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"^[-+]?0\d+$"), list("-+0"))


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{source}{line}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise UserError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None


def dump_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def sha256_of(path: Path) -> str:
    """Of a folder: over the names and hashes of its files."""
    if not path.is_dir():
        return hashlib.sha256(read_bytes(path)).hexdigest()
    lines = (
        f"{file.relative_to(path)} {sha256_of(file)}\n" for file in sorted(path.rglob("*")) if file.is_file()
    )
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_bytes(path), str(path))


def read_json(path: Path) -> Any:
    import json  # Unlike orjson, it accepts a byte-order mark.

    try:
        return json.loads(read_bytes(path))
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """As `replacing`, for a folder that can be made again: a kill may leave neither the old nor the new."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    partial.mkdir(parents=True)
    try:
        yield partial
        shutil.rmtree(path, ignore_errors=True)
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for a turn at the folder's files. Whatever a killed writer left half done is removed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        for partial in folder.glob(".*.partial"):
            partial.unlink()
        yield
    finally:
        os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(text.encode())


def write_json(path: Path, data: Any) -> None:
    write_text(path, orjson.dumps(data, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode())
