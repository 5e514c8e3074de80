from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from srb.cli.main import spread_lists
from srb.hardware.profile import load_profile
from srb.settings.errors import UserError
from srb.settings.files import dump_yaml, parse_yaml
from srb.settings.overrides import parse_overrides
from srb.validation.spec import load_spec

SPEC = "task: waypoint_navigation\ncheckpoint: é.onnx\nn_episodes: 10\nmax_episode_seconds: 8\n"


def spec_from(data):
    Path("spec.yaml").write_bytes(data if isinstance(data, bytes) else data.encode())
    return load_spec(Path("spec.yaml"))


@pytest.mark.parametrize(
    "variant",
    [
        SPEC.encode("utf-8-sig"),
        SPEC.encode("utf-16"),
        SPEC.replace("\n", "  # a note\r\n"),
        SPEC.replace(": 8", ": 8e0"),
        SPEC.replace(": 8", ": 08"),
        SPEC.replace(": 10", ": 010"),
    ],
)
def test_a_spec_as_people_save_it(variant):
    assert spec_from(variant) == spec_from(SPEC)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPEC + "n_episodes: 3\n", "line 5.*'n_episodes' is given twice"),
        (
            SPEC + "thresholds: {succes_rate_min: 1}",
            "'thresholds.succes_rate_min'. Did you mean 'success_rate_min'",
        ),
        (SPEC.replace(": 8", ': "8"'), "'max_episode_seconds': Input should be a valid number"),
        (SPEC.replace(": 8", ": 1:30"), "'max_episode_seconds'"),
        (SPEC.replace(": 8", ": 1:30.0"), "'max_episode_seconds'"),
        (SPEC.replace(": 8", ": .inf"), "finite"),
        (SPEC.replace(": 10", ": yes"), "'n_episodes'"),
        (SPEC.replace("task: waypoint_navigation", "task: ../up"), "'task'"),
        (SPEC.encode("latin-1"), "Save it as UTF-8"),
        ("", "keys and values"),
        (SPEC + "notes: !!python/name:os.system", "not valid YAML"),
    ],
)
def test_a_bad_spec_is_named(text, message):
    with pytest.raises(UserError, match=f"spec.yaml.*{message}"):
        spec_from(text)


@given(
    st.dictionaries(
        st.text(),
        st.text() | st.sampled_from(["1e3", "08", "1:30"]) | st.floats(allow_nan=False) | st.integers(),
    )
)
def test_what_we_write_reads_back_the_same(data):
    assert parse_yaml(dump_yaml(data), "") == data


def test_overrides_nest_and_the_last_wins():
    words = ["agent.rate=1e-4", "env.a.b=1", "env.a.c=/x=y", "env.a.b=[2, 3]"]
    assert parse_overrides(words, ("env", "agent")) == {
        "agent": {"rate": 1e-4},
        "env": {"a": {"b": [2, 3], "c": "/x=y"}},
    }


def test_an_override_changes_one_key_of_a_profile():
    profile = load_profile("leo_rover", {"safety": {"limits": {"linear": {"max": 0.1}}}})
    assert (profile.safety.limits["linear"].max, profile.safety.limits["linear"].max_rate) == (0.1, 2.0)
    assert profile.hardware["ros_cmd_vel"] == {"topic": "/cmd_vel"}
    assert load_profile().hardware == {}


@pytest.mark.parametrize("text", ["{limits: {linear: {max: }}}", "{geofence: }"])
def test_a_safeguard_left_blank_is_refused(text):
    Path("robot.yaml").write_text(f"safety: {text}")
    with pytest.raises(UserError, match=r"robot\.yaml: 'safety\..*no value"):
        load_profile("robot.yaml")


def test_hardware_takes_a_list_with_overrides_anywhere():
    words = ["--hw", "a", "k=v", "b", "--env", "e", "--hardware=c", "d"]
    assert " ".join(spread_lists(words)) == "--hw a k=v --hw b --env e --hardware=c --hardware d"
