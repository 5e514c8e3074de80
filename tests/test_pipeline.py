import pytest
from hypothesis import given
from hypothesis import strategies as st

from srb.contract import Contract, Leaf, spaces
from srb.contract.inputs import Inputs
from srb.contract.pipeline import Pipeline
from srb.contract.shaping import Shaper
from srb.tasks.waypoint import rover_drive


def contract(*leaves, **history):
    named = [Leaf(**{"name": f"leaf{n}", "shape": (1,), "unit": ""} | leaf) for n, leaf in enumerate(leaves)]
    return Contract(period_s=0.02, observations=named, actions=(rover_drive(),), **history)


@pytest.mark.parametrize(
    ("layout", "fill", "ages", "second"),
    [
        ("term", "first", (2, 1, 0), [1, 1, 2, 10, 10, 20]),
        ("term", "zero", (0, 1, 2), [2, 1, 0, 20, 10, 0]),
        ("frame", "first", (0, 1, 2), [2, 20, 1, 10, 1, 10]),
        ("frame", "zero", (2, 1, 0), [0, 0, 1, 10, 2, 20]),
    ],
)
def test_each_layout_direction_and_fill_starts_afresh_in_each_episode(layout, fill, ages, second):
    pipeline = Pipeline(contract(*[{"history": ages}] * 2, history_layout=layout, history_fill=fill))
    for _ in range(2):
        pipeline.reset()
        pipeline.push([1.0, 10.0])
        assert pipeline.push([2.0, 20.0]) == second


def test_the_offset_comes_first_and_the_clip_last():
    leaf = {"shape": (3,), "offset": (1.0, 2.0, 3.0), "scale": (-2.0,), "clip": ((-1.0, 5.0),)}
    assert Pipeline(contract(leaf)).push([0.0, 4.0, -9.0]) == [2.0, -1.0, 5.0]


@given(
    st.lists(st.tuples(st.integers(1, 4), st.lists(st.integers(0, 6), max_size=4)), min_size=1, max_size=4)
)
def test_every_sample_is_of_its_age_and_fits_the_space(leaves):
    made = contract(*({"shape": (size,), "history": ages} for size, ages in leaves))
    pipeline = Pipeline(made)
    for step in range(8):
        seen = pipeline.push([float(step)] * sum(size for size, _ in leaves))
    assert seen == [7 - age for size, ages in leaves for age in ages or [0] for _ in range(size)]
    assert Inputs(made).of(seen, {}) in spaces.observation_space(made)


def test_a_history_by_frame_needs_whole_frames():
    with pytest.raises(ValueError, match="the same history"):
        contract({"history": (1, 0)}, {}, history_layout="frame")


@pytest.mark.parametrize(("other", "third"), [("command", 0.125), ("action", 0.0)])
def test_a_blend_is_with_the_command_or_the_action_before(other, third):
    term = rover_drive().model_copy(
        update={"filter": None, "scale": (1.0, 1.0), "blend": 0.5, "blend_with": other}
    )
    shaper = Shaper(term, 0.02)
    assert [shaper.shape([action, 0.0])[0] for action in (1.0, 0.0, 0.0)][::2] == [0.5, third]
