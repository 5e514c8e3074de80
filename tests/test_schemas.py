"""tests/test_reference.py checks that the schemas are fresh."""

import json

import pytest
from jsonschema import Draft7Validator

from srb.cli.schema import Kind, schema
from srb.hardware.registry import adapter_names
from srb.settings.files import parse_yaml, read_yaml
from srb.settings.shipped import SHIPPED, named_yaml

SPEC = "task: reach\ncheckpoint: reach\n"


def validator(kind):
    return Draft7Validator(json.loads((SHIPPED / "schemas" / f"{kind}.json").read_text()))


@pytest.mark.parametrize("kind", Kind)
def test_the_command_prints_a_schema_that_the_shipped_files_meet(kind, capsys):
    schema(kind)
    printed = json.loads(capsys.readouterr().out)
    Draft7Validator.check_schema(printed)
    paths = named_yaml(kind.value).values()
    assert len(paths) >= 3
    for path in paths:
        Draft7Validator(printed).validate(read_yaml(path))


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("spec", SPEC + "n_episodes: 3", SPEC + "n_episode: 3"),
        ("spec", SPEC + "thresholds: {success_rate_min: 1}", SPEC + "thresholds: {success_rate_min: 2}"),
        ("spec", SPEC + "success_from: operator", SPEC + "success_from: operater"),
        ("spec", SPEC + "drift_window: ${n_episodes}", SPEC + "drift_window: five"),
        ("spec", SPEC + "recover: true\nvelocity: [1, 0, 0]", SPEC + "velocity: [1, 0, a]"),
        ("profile", "hardware: {ros_cmd_vel: {topic: /a}}", "hardware: {ros_cmd_vel: {topik: /a}}"),
        ("profile", "hardware: {my_lamp: {colour: red}}", "hardware: {my_lamp: red}"),
        ("profile", "safety: {limits: {linear: {max: 1}}}", "safety: {limits: {linear: {max: }}}"),
        ("profile", "teleop: {joystick: {axes: {x: 1}}}", "teleop: {joystik: {axes: {x: 1}}}"),
    ],
)
def test_a_slip_is_marked(kind, good, bad):
    validator(kind).validate(parse_yaml(good, ""))
    assert not validator(kind).is_valid(parse_yaml(bad, ""))


def test_every_adapter_and_each_of_its_keys_is_described():
    definitions = validator("profile").schema["definitions"]
    adapters = definitions["Hardware"]["properties"]
    assert sorted(adapters) == sorted(adapter_names())
    for name, adapter in adapters.items():
        keys = definitions[adapter["$ref"].rpartition("/")[2]]["properties"]
        assert adapter["description"], name
        assert [key for key, about in keys.items() if not about.keys() & {"description", "$ref"}] == []
