"""Finds the files that a URDF or a profile names."""

import os
from collections.abc import Iterator, Sequence
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

EXAMPLES = "example-robot-data"


def locate(name: str, folder: Path, packages: Sequence[Path] = ()) -> Path:
    """`folder` is that of the file that has the name in it. Raises ValueError."""
    scheme, _, rest = name.rpartition("://")
    if scheme in ("package", "model"):
        places, package = _in_packages(rest, folder, packages), rest.partition("/")[0]
        way_out = (
            f"Run `pip install {EXAMPLES}`, or check the name"
            if package == EXAMPLES
            else f"Give the folder of the package '{package}': --package-path, or package_paths in a profile"
        )
    elif scheme in ("", "file"):
        place = folder / os.path.expanduser(rest)
        places, way_out = iter([place]), f"It would be {place}"
    else:
        raise ValueError(f"{name} is not a local file. Download it, and give its path")
    if found := next(filter(Path.is_file, places), None):
        return found
    raise ValueError(f"{name} is missing. {way_out}")


def _in_packages(name: str, folder: Path, packages: Sequence[Path]) -> Iterator[Path]:
    """A given folder is the package or holds it. Then come the folders above the file, and ROS's."""
    package, _, inside = name.partition("/")
    for given in packages:
        yield from (given / name, given / inside)
    if package == EXAMPLES:
        try:
            yield Path(str(distribution(EXAMPLES).locate_file(f"cmeel.prefix/share/{name}")))
        except PackageNotFoundError:
            return
    yield from (above / name for above in (folder.resolve(), *folder.resolve().parents))
    for variable, share in (("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", "")):
        roots = filter(None, os.environ.get(variable, "").split(os.pathsep))
        yield from (Path(root, share, name) for root in roots)
