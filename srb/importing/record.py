"""What `import` read and was told, from which `gen` makes the module again without the files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from srb.importing.draft import Data, Draft, known
from srb.importing.settle import Settled, settle
from srb.runtime.modules import declaration_path
from srb.settings.errors import UserError, suggestion
from srb.settings.files import dump_yaml, read_yaml
from srb.settings.model import Count, Settings, parse
from srb.settings.overrides import flattened, merge, parse_overrides

IMPORTS = "imports"
HARDWARE = ("body_velocity", "unitree", "velocity_command", "ros_mw")
_HEADER = "# Written by `srb real_agent import`, and read by `gen`. Commit it, and do not edit it.\n"


class NetworkFacts(Settings):
    name: str
    inputs: dict[str, Count] | None
    actions: Count | None
    metadata: dict[str, str] = Field(default_factory=dict)


class Record(Settings):
    format_version: Literal[1] = 1
    format: str
    sources: dict[str, str] = Field(default_factory=dict)
    """The hash of each file that was read and is in the project. The first describes the policy."""
    robot: str | None = None
    overrides: tuple[str, ...] = ()
    hardware: tuple[str, ...] = HARDWARE
    network: NetworkFacts | None = None
    asks: dict[str, str] = Field(default_factory=dict)
    said: Data

    @property
    def text(self) -> str:
        return _HEADER + dump_yaml(self.model_dump())

    def settle(self, task: str) -> Settled:
        """What the files said, then the task's declaration, then the overrides."""
        answers, path = self.answers(task), declaration_path(task)
        robot, named = answers.get("robot", self.robot), self.said.get("robot")
        if self.robot and named not in (None, self.robot) and "robot" not in answers:
            raise UserError(
                f"The files are for the {named}, and --robot is {self.robot}. "
                f"To run the policy on that robot all the same, add robot={self.robot}."
            )
        data = merge(self.said, answers) | known({"robot": robot})
        draft = parse(Draft, data, f"The files, with {path} and the overrides" if answers else "The files")
        for name in answers.get("terms", ()):
            if draft.observations and name not in draft.observations:
                raise UserError(
                    f"terms.{name}: there is no such term. {suggestion(name, draft.observations)}"
                )
        answered = {*answers, *flattened(answers)}
        settled = settle(draft, {key: text for key, text in self.asks.items() if key not in answered})
        if self.network:
            _require_sizes(self.network, settled)
        return settled

    def answers(self, task: str) -> Data:
        path = declaration_path(task)
        declared = (read_yaml(path) or {}) if path.exists() else {}
        if not isinstance(declared, dict):
            raise UserError(f"{path} has no keys. Write it as the form that `import` prints.")
        answers = merge(known(declared), _parse_words(self.overrides))
        if answers.get("policy") not in (None, self.said.get("policy")):
            raise UserError("Name the network with --policy FILE, and not with the key `policy`.")
        if not isinstance(answers.get("terms", {}), dict):
            raise UserError("terms: give a term's name and its key, such as terms.joint_vel.scale=0.05.")
        return answers


def record_path(task: str) -> Path:
    return Path(IMPORTS, f"{task}.yaml")


def imported_tasks() -> list[str]:
    return sorted(path.stem for path in Path(IMPORTS).glob("[!_.]*.yaml") if is_imported(path.stem))


def is_imported(task: str) -> bool:
    """A project may keep other files in a folder of that name."""
    path = record_path(task)
    return path.is_file() and b"`srb real_agent import`" in path.read_bytes()[: len(_HEADER)]


def read_record(task: str) -> Record:
    return parse(Record, read_yaml(record_path(task)), str(record_path(task)))


def _parse_words(words: tuple[str, ...]) -> Data:
    for word in words:
        if "=" not in word:
            raise UserError(f"Unexpected word '{word}'. A setting is written key=value; see --help.")
    return known(parse_overrides([f"draft.{word}" for word in words], ("draft",))["draft"])


def _require_sizes(network: NetworkFacts, settled: Settled) -> None:
    leaves, terms = settled.stated.get("observations") or [], settled.stated.get("actions")
    together = "Check that the network and its description come from the same training."
    if terms and network.actions not in (None, len(terms[0]["channels"])):
        raise UserError(
            f"{network.name} gives {network.actions} actions, but the description drives "
            f"{len(terms[0]['channels'])} joints: {', '.join(terms[0]['channels'])}. {together}"
        )
    if not (network.inputs and leaves and all(leaf["shape"] for leaf in leaves)):
        return
    parts: dict[Any, dict[str, int]] = {}
    for name, leaf in zip(settled.draft.observations or (), leaves, strict=True):
        port = leaf.get("key") if len(network.inputs) > 1 else next(iter(network.inputs))
        parts.setdefault(port, {})[name] = leaf["shape"][0] * len(leaf.get("history", [0]))
    if parts.keys() != network.inputs.keys():
        raise UserError(
            f"{network.name} has the inputs {', '.join(network.inputs)}. Say which terms each takes, with "
            "inputs.NAME=[...]. An input of memory needs an output of its name, such as X_in with X_out."
        )
    for port, sizes in parts.items():
        if (total := sum(sizes.values())) != network.inputs[port]:
            raise UserError(
                f"{network.name} takes {network.inputs[port]} values, but the description gives {total}: "
                f"{_listed(sizes)}. {together}{_history_hint(network.inputs[port], total)}"
            )


def _listed(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {size}" for name, size in sizes.items())


def _history_hint(taken: int, given: int) -> str:
    return (
        ""
        if taken % given
        else f" If it sees {taken // given} samples of each, give history={taken // given}."
    )
