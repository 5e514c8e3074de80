"""YAML as people mean it, where PyYAML's version 1.1 reads it otherwise."""

import re
from typing import Any

import yaml


class Loader(yaml.SafeLoader):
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


class Dumper(yaml.SafeDumper):
    pass


def _decimal(loader: Loader, node: yaml.ScalarNode) -> int | str:
    """YAML 1.1 reads 010 as 8 and 1:30 as 90; people mean ten, and something that is not a number."""
    digits = str(node.value).replace("_", "")
    return int(digits) if re.fullmatch(r"[-+]?[0-9]+", digits) else str(node.value)


def _fraction(loader: Loader, node: yaml.ScalarNode) -> float | str:
    return str(node.value) if ":" in node.value else loader.construct_yaml_float(node)


Loader.add_constructor("tag:yaml.org,2002:int", _decimal)
Loader.add_constructor("tag:yaml.org,2002:float", _fraction)
Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
for _side in (Loader, Dumper):
    # YAML 1.1 takes 1e-4 and 08 for text.
    _side.add_implicit_resolver(
        "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
    )
    _side.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"^[-+]?0\d+$"), list("-+0"))
