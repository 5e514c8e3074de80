from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from srb.settings.errors import UserError
from srb.settings.interpolation import interpolated
from srb.validation.spec import load_spec
from srb.validation.srb_session import as_ours

KEYS = {"task": "walk", "n": 3, "name": "n", "list": [1.5, "${n}"], "group": {"a": "${.b}", "b": "${..task}"}}
KEYS |= {"escaped": {"text": r"\${task}"}, "twin": "${escaped}"}
FORMS = [
    *("${task}", "${ n }", "${list[1]}", "${list.0}", "${group.a}", "${${name}}", "${.task}"),
    *("${oc.env:ROOT}", "${oc.env:UNSET,7}", "${oc.env:UNSET, a b}", "${oc.env:UNSET,'x, ${n}'}"),
    *("${oc.env:UNSET,${oc.env:ROOT}/runs}", "${oc.env:UNSET,null}", "${oc.env:UNSET,http://a:1}"),
    *("${oc.decode:${oc.env:COUNT}}", "${oc.decode:'1e-3'}", "${oc.select:nothing,2}", "${oc.select:n,2}"),
    *("${oc.env:UNSET, a ${task} }", "${oc.env:UNSET,a: b}", "${oc.env:UNSET,1e3}", "${oc.select:x,.5}"),
    *("${oc.select:x,1_000}", "${twin.text}"),
    *(r"\${task}", r"\\${task}", "C:\\runs", "$", "}", "it's", " a, b: c"),
]


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("ROOT", "/données")
    monkeypatch.setenv("COUNT", "12")
    monkeypatch.delenv("UNSET", raising=False)


def as_omegaconf(data):
    return OmegaConf.to_container(OmegaConf.create(data), resolve=True)


@pytest.mark.parametrize("value", [*FORMS, "${list}", "${group}", "${oc.decode:'[a, b]'}"])
def test_each_form_means_what_it_does_in_omegaconf(value):
    assert interpolated(KEYS | {"it": value}, "") == as_omegaconf(KEYS | {"it": value})


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from(FORMS), min_size=2, max_size=4).map("".join))
def test_so_do_forms_in_a_row(value):
    try:
        expected = as_omegaconf(KEYS | {"it": value})
    except OmegaConfBaseException:
        assume(False)
    assert interpolated(KEYS | {"it": value}, "") == expected


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("${tsak}", "Did you mean 'task'"),
        ("${list[2]}", "names no key"),
        ("${it}", "refers to itself"),
        ("${task", "not closed"),
        ("${oc.env:UNSET}", "UNSET is not set"),
        ("${oc.select:nothing,[a]}", "not a list"),
        (r"${oc.env:UNSET,a\ b}", "backslash"),
        ("${env:ROOT}", "Did you mean 'oc.env'"),
        ("${oc.create:'a: 1'}", "no resolver 'oc.create'"),
    ],
)
def test_a_bad_one_is_named(value, message):
    with pytest.raises(UserError, match=f"spec.yaml: 'it': .*{message}"):
        interpolated(KEYS | {"it": value}, "spec.yaml")


def test_a_default_does_not_hide_the_fault_of_a_key_that_is_there():
    with pytest.raises(UserError, match=r"'root': .*UNSET is not set"):
        interpolated({"it": "${oc.select:root,runs}", "root": "${oc.env:UNSET}"}, "spec.yaml")


@pytest.mark.parametrize("name", ["GITHUB_TOKEN", "WANDB_API_KEY", "DB_PASSWORD", "AWS_SECRET_ACCESS_KEY"])
def test_a_secret_cannot_reach_a_report(name, monkeypatch):
    monkeypatch.setenv(name, "made-up")
    Path("spec.yaml").write_text(f"task: t\ncheckpoint: c\nspec_id: ${{oc.env:{name}}}")
    with pytest.raises(UserError, match="looks like a secret") as refusal:
        load_spec(Path("spec.yaml"))
    assert "made-up" not in str(refusal.value)


def test_a_session_from_elsewhere_cannot_read_our_environment():
    Path("session").mkdir()
    Path("session/spec.yaml").write_text("task: waypoint_navigation\ncheckpoint: ${oc.env:ROOT}")
    Path("session/episodes.jsonl").write_text("")
    written = "".join(file.read_text() for file in as_ours(Path("session"), Path("ours")).iterdir())
    assert "${oc.env:ROOT}" in written
    assert "/donn" not in written
