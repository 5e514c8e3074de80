import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from srb.contract import CommandMapping
from srb.contract.mapping import Operation
from srb.settings.errors import UserError
from srb.settings.model import parse

U = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
operation = TypeAdapter(Operation).validate_python
numbers = st.floats(-10, 10, allow_subnormal=False)
axes = st.integers(0, 5)


def lists(item, size):
    return st.lists(item, min_size=size, max_size=size)


def kind(name, **fields):
    return st.fixed_dictionaries({"kind": st.just(name), **fields})


def thrusters(count):
    triples = lists(lists(numbers, 3), count)
    return kind(
        "thrust", directions=triples, gimbal=lists(st.booleans(), count), moments=st.just([]) | triples
    )


inputs = lists(numbers, 6)
thrusts = st.integers(1, 4).flatmap(thrusters)
linear = st.one_of(
    kind("identity"),
    kind("levion_tail2"),
    kind("slice_first", count=st.integers(1, 6)),
    kind("select", indices=st.lists(axes, min_size=1)),
    kind("optional_third", index=axes),
    kind("matrix", values=st.lists(inputs, min_size=1, max_size=3)),
)
operations = st.recursive(
    linear | thrusts | kind("event_sign") | kind("append_ones", count=st.integers(1, 5)),
    lambda inner: kind("concat", parts=st.lists(inner, min_size=1, max_size=3)),
    max_leaves=5,
)


def mapping(described, **fields):
    whole = [{"name": "all", "start": 0, "stop": operation(described).width}]
    return parse(CommandMapping, {"operation": described, "destinations": whole} | fields, "m")


@pytest.mark.parametrize(
    ("described", "expected"),
    [
        ({"kind": "identity"}, U),
        ({"kind": "slice_first", "count": 2}, [0.1, 0.2]),
        ({"kind": "select", "indices": [5, 0, 0]}, [0.6, 0.1, 0.1]),
        ({"kind": "optional_third"}, [0.3]),
        ({"kind": "optional_third", "index": 4}, [0.5]),
        ({"kind": "append_ones", "count": 2}, [1, 1]),
        ({"kind": "matrix", "values": [[1, 0, 0, 0, 0, -1], [0, 2, 0, 0, 0, 0]]}, [-0.5, 0.4]),
        ({"kind": "levion_tail2"}, [0.5, 0.6, 0, 0]),
        (
            {
                "kind": "thrust",
                "directions": [[0, 0, -2], [0, 0, 0], [1, 0, 0], [0, -1, 0]],
                "gimbal": [True, True, False, False],
                "moments": [[1, 0, 0], [1, 1, 1], [0, 0, 0], [0, 0, 9]],
            },
            [0.7, 0, 0, 1, 0, 0],
        ),
    ],
)
def test_each_operation(described, expected):
    assert mapping(described).apply(U) == pytest.approx(expected)


def test_the_event_flips_its_sign():
    assert [mapping({"kind": "event_sign"}).apply(U, event) for event in (False, True)] == [[1], [-1]]


@given(operations, operations, inputs, st.booleans())
def test_concat_joins_its_parts_and_the_width_never_changes(first, second, u, event):
    joined = mapping({"kind": "concat", "parts": [first, second]})
    assert joined.apply(u, event) == mapping(first).apply(u, event) + mapping(second).apply(u, event)
    assert len(joined.apply(u, event)) == joined.operation.width
    assert CommandMapping.model_validate_json(joined.model_dump_json()) == joined


@given(linear, inputs, inputs)
def test_summing_devices_is_summing_their_actions(described, u, v):
    apply = mapping(described).apply
    assert apply(np.add(u, v)) == pytest.approx(np.add(apply(u), apply(v)), abs=1e-9)


@given(thrusts, inputs)
def test_a_throttle_is_a_fraction_whatever_the_length_of_its_direction(described, u):
    action = mapping(described).apply(u)
    longer = described | {"directions": (4 * np.array(described["directions"])).tolist()}
    assert all(0 <= value <= 1 for value in action)
    assert mapping(longer).apply(u) == pytest.approx(action, abs=1e-9)
    assert not any(mapping(described).apply([0] * 6))


@given(operations, inputs)
def test_inversion_turns_x_and_y_round_only_for_manipulation(described, u):
    arm, other = mapping(described, task_family="manipulation"), mapping(described)
    assert arm.apply(u, invert=True) == arm.apply([-u[0], -u[1], *u[2:]])
    assert other.apply(u, invert=True) == other.apply(u)


def to(*parts):
    return {"destinations": [dict(zip(("name", "start", "stop"), part, strict=True)) for part in parts]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version"),
        ({"version": True}, "version"),
        ({"operation": {"kind": "spin"}}, "there is no 'spin'. Available: .*levion_tail2"),
        ({"operation": {"kind": "identity", "count": 6}}, "Unknown key"),
        ({"operation": {"kind": "slice_first", "count": 7}}, "count"),
        ({"operation": {"kind": "select", "indices": [6]}}, "indices"),
        ({"operation": {"kind": "select", "indices": ["0"]}}, "indices"),
        ({"operation": {"kind": "append_ones", "count": 0}}, "count"),
        ({"operation": {"kind": "matrix", "values": [[1] * 5]}}, "values"),
        ({"operation": {"kind": "matrix", "values": [[float("nan")] * 6]}}, "finite"),
        ({"operation": {"kind": "thrust", "directions": [[0, 0, 1]], "gimbal": []}}, "one gimbal flag"),
        ({"operation": {"kind": "concat", "parts": []}}, "parts"),
        (to(("a", 0, 5)), "gives 6 values"),
        (to(("a", 1, 6)), "must start at 0"),
        (to(("a", 0, 2), ("b", 3, 6)), "must start at 2"),
        (to(("a", 0, 3), ("a", 3, 6)), "a name of its own"),
        (to((" ", 0, 6)), "name"),
    ],
)
def test_a_bad_mapping_is_refused(change, message):
    with pytest.raises(UserError, match=message):
        mapping({"kind": "identity"}, **change)
