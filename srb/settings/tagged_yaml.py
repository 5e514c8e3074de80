"""Reading YAML that has Python's objects in it, without running it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from srb.settings.files import parse_yaml, read_bytes

_YAML = "tag:yaml.org,2002:"
_PYTHON = f"{_YAML}python/"


def read_tagged_yaml(path: Path) -> Any:
    return parse_yaml(_plain(read_bytes(path)), str(path))


def _plain(text: bytes) -> str | bytes:
    """YAML in which Python's objects are the lists, mappings and names that they are written as."""
    if b"python/" in text:
        with suppress(yaml.YAMLError):  # `parse_yaml` explains it.
            if root := yaml.compose(text, yaml.SafeLoader):
                return str(yaml.serialize(_untagged(root, {})))
    return text


def _untagged(node: yaml.Node, done: dict[yaml.Node, yaml.Node]) -> yaml.Node:
    if node in done:
        return done[node]
    done[node], tagged = node, node.tag.startswith(_PYTHON)
    if node.tag == f"{_PYTHON}object/apply:collections.OrderedDict" and isinstance(node, yaml.SequenceNode):
        pairs = [tuple(pair.value) for argument in node.value for pair in argument.value]
        done[node] = _untagged(yaml.MappingNode(f"{_YAML}map", pairs), done)
    elif isinstance(node, yaml.MappingNode):
        node.tag = f"{_YAML}map" if tagged else node.tag
        node.value = [(_untagged(key, done), _untagged(value, done)) for key, value in node.value]
    elif isinstance(node, yaml.SequenceNode):
        node.tag = f"{_YAML}seq" if tagged else node.tag
        node.value = [_untagged(item, done) for item in node.value]
    elif tagged:
        node.tag, node.value = f"{_YAML}str", node.value or node.tag.rpartition(":")[2]
    return done[node]
