"""The files around a policy, as a format's reader sees them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

from srb.importing.network import is_network, onnx_metadata
from srb.settings.errors import UserError
from srb.settings.files import expanded, sha256_of
from srb.settings.model import parse
from srb.settings.tagged_yaml import read_tagged_yaml

RUN_FOLDERS = ("params", "exported", "io_descriptors")
"""In which training runs keep a policy's files."""


class Foreign(BaseModel):
    """A part of another project's file, which may have keys that we do not know."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"give a number, not {str(value).lower()}")
    return value


Real = Annotated[float, BeforeValidator(_not_a_switch)]
"""Those projects read a quoted number as a number."""
Whole = Annotated[int, BeforeValidator(_not_a_switch)]
F = TypeVar("F", bound=Foreign)


@dataclass
class Files:
    main: Path
    """The file that describes the policy."""
    policy: Path | None = None
    """The network, where the user has named it."""
    known_metadata: Mapping[str, str] | None = None
    """The network's, where that need not be at hand."""
    hashes: dict[Path, str] = field(default_factory=dict)
    """Of each file that was read."""
    asks: dict[str, str] = field(default_factory=dict)
    """By the draft's key, what the format leaves open although a draft could do without it."""
    notes: list[str] = field(default_factory=list)

    def read(self, path: Path) -> Any:
        data = onnx_metadata(path) if path.suffix.lower() == ".onnx" else read_tagged_yaml(path)
        self.hashes[path] = sha256_of(path)
        return data

    def parse(self, model: type[F], data: Any, prefix: str = "") -> F:
        return parse(model, data, str(self.main), prefix)

    def note_unread(self, part: Foreign, harmless: Collection[str] = (), prefix: str = "") -> None:
        """Forks add keys, and code that acts on them."""
        extra = {key: value for key, value in (part.model_extra or {}).items() if value is not None}
        if unread := [f"{prefix}{key}" for key in extra if key not in harmless]:
            self.notes.append(f"{self.main.name} has keys that were not used: {', '.join(unread)}.")

    def beside(self, name: str) -> Path | None:
        return next(
            (path for folder in run_folders(self.main.parent) if (path := folder / name).is_file()), None
        )

    def network(self, named: str | None) -> Path | None:
        """The user's, else the one that the description names, else the one beside it."""
        if self.policy or is_network(self.main):
            return self.policy or self.main
        if named:
            if path := self.locate(named):
                return path
            raise UserError(f"{self.main} names the network {named}, which is not there. Give --policy FILE.")
        found = [path for folder in run_folders(self.main.parent) for path in sorted(folder.iterdir())]
        onnx = [path for path in found if path.suffix.lower() == ".onnx"]
        networks = onnx or [path for path in found if is_network(path)]
        networks = [path for path in networks if path.stem == "policy"] or networks
        if len(networks) > 1:
            raise UserError(
                f"There are several networks: {', '.join(map(str, networks))}. Give --policy FILE."
            )
        return networks[0] if networks else None

    def locate(self, named: str) -> Path | None:
        """A path in a description. One such as {ROOT}/a/b starts from some folder above."""
        folder = self.main.parent
        root, is_rooted, rest = named.partition("}/")
        if is_rooted and root.startswith(("{", "${")):
            places = [above / rest for above in self.main.resolve().parents]
        else:
            places = [folder / expanded(named)]
        return next(filter(Path.is_file, (*places, folder / Path(named).name)), None)

    @property
    def metadata(self) -> Mapping[str, str]:
        if self.known_metadata is None:
            network = self.network(None)
            self.known_metadata = (
                onnx_metadata(network) if network and network.suffix.lower() == ".onnx" else {}
            )
        return self.known_metadata


def run_folders(folder: Path) -> Iterator[Path]:
    """A run's folder and those inside it, given any one of them."""
    if folder.resolve().name in RUN_FOLDERS:
        folder = folder.parent if folder.name in RUN_FOLDERS else folder.resolve().parent
    return filter(Path.is_dir, (folder, *(folder / name for name in RUN_FOLDERS)))
