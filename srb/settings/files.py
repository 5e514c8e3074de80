"""Reading the YAML and JSON that users write, and writing files whole."""

import fcntl
import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from srb.settings.bounds import MOST_BYTES, TOO_LONG, PastBound
from srb.settings.errors import UserError


def parse_yaml(text: str | bytes, source: str, *, blanks: bool = True) -> Any:
    """Without `blanks`, a key that has nothing after it is refused, and not taken for null."""
    from srb.settings.yaml_dialect import Reader  # Late: loading an artifact does without PyYAML.

    return Reader(text, source, blanks).read()


def dump_yaml(data: Any, *, one_line: bool = False) -> str:
    """As `parse_yaml` reads it back."""
    import yaml

    from srb.settings.yaml_dialect import Dumper

    width = sys.maxsize if one_line else None
    return yaml.dump(data, Dumper=Dumper, sort_keys=False, default_flow_style=one_line, width=width)


def expanded(name: str | Path) -> Path:
    """With ~ as a shell reads it. pathlib raises for one such as `~runs`, which names no user."""
    return Path(os.path.expanduser(name))


def python_files(folder: Path) -> dict[str, Path]:
    """By name, less the private and the hidden."""
    return {path.stem: path for path in sorted(folder.glob("[!_.]*.py"))}


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Only a regular file: a pipe or a device might never end."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            kind = "a folder" if path.is_dir() else "a pipe or a device"
            raise UserError(f"Cannot read {path}: it is {kind}. Give a file.")
        file = path.open("rb")
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        raise UserError(f"Cannot read {path}: {why}. Check the path.") from None
    with file:
        yield file


def read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


def read_document(path: Path) -> bytes:
    """A file of text, which is not yet decoded."""
    with opened(path) as file:
        if os.fstat(file.fileno()).st_size > MOST_BYTES:
            raise UserError(f"{path}: {PastBound(TOO_LONG)}.")
        return file.read()


def sha256_of(path: Path) -> str:
    """Of a folder: over the names and hashes of its files."""
    if path.is_dir():
        files = filter(Path.is_file, sorted(path.rglob("*")))
        lines = (f"{file.relative_to(path)} {sha256_of(file)}\n" for file in files)
        return hashlib.sha256("".join(lines).encode()).hexdigest()
    digest = hashlib.sha256()
    with opened(path) as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()


def read_yaml(path: Path, *, blanks: bool = True) -> Any:
    return parse_yaml(read_document(path), str(path), blanks=blanks)


def read_json(path: Path) -> Any:
    from srb.settings.json_dialect import parse_json

    return parse_json(read_document(path), str(path))


def read_yaml_or_json(path: Path) -> Any:
    return read_json(path) if path.suffix.lower() == ".json" else read_yaml(path, blanks=False)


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


def sync(*paths: Path) -> None:
    """So that a power cut cannot leave a name without its contents."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(text.encode())


def write_json(path: Path, data: Any) -> None:
    write_text(path, orjson.dumps(data, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode())
