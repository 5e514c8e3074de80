"""Reading the YAML and JSON that users write, and writing files whole."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from srb.settings.errors import UserError


def parse_yaml(text: str | bytes, source: str) -> Any:
    import yaml  # Late: loading an artifact does without it.

    from srb.settings.yaml_dialect import Loader

    try:
        return yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{source}{line}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise UserError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None


def dump_yaml(data: Any) -> str:
    import yaml

    from srb.settings.yaml_dialect import Dumper

    return yaml.dump(data, Dumper=Dumper, sort_keys=False)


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
