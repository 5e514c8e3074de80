import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srb.checkpoints.run_folder import Training
from srb.cli.main import spread_lists
from srb.datasets.reader import open_dataset
from srb.generate.declaration import parse_declaration
from srb.geometry.shapes import read_shapes
from srb.hardware.profile import load_profile
from srb.importing.draft import Draft
from srb.importing.record import Record
from srb.policies.artifact import Manifest
from srb.recording.run_log import read_records
from srb.settings.errors import UserError
from srb.settings.files import dump_yaml, parse_yaml, read_yaml
from srb.settings.model import parse
from srb.settings.overrides import parse_overrides, refuse_repeats
from srb.sim.randomisation import load_randomisation
from srb.tasks.mission import load_mission
from srb.tasks.quadrupeds import load_quadruped
from srb.validation.baseline import read_baseline
from srb.validation.history import RunList
from srb.validation.spec import Spec, load_spec
from tests.support.runs import run

SPEC = "task: waypoint_navigation\ncheckpoint: é.onnx\nn_episodes: 10\nmax_episode_seconds: 8\n"
METRICS = '{\n"success_rate": 1,\n"a // \\"b\\\\": 0.5\n}'


def saved(name, data):
    (path := Path("mes données", name)).parent.mkdir(exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def spec_from(data):
    return load_spec(saved("spec.yaml", data))


def baseline_from(data, name="metrics.json", **fields):
    source = {"metrics_json": str(saved(name, data))}
    return read_baseline(Spec(task="t", checkpoint="c", sim_baseline=source, **fields))


@pytest.mark.parametrize(
    "variant",
    [
        SPEC.encode("utf-8-sig"),
        SPEC.encode("utf-16"),
        SPEC.replace("\n", "  # a note\r\n"),
        SPEC.replace(": ", ":\t"),
        f"---\n{SPEC}---\n",
        SPEC.replace(": 8", ": 8e0"),
        SPEC.replace(": 8", ": 08"),
        SPEC.replace(": 8", ": +.8E1"),
        SPEC.replace(": 10", ": 1e1"),
        SPEC.replace(": 10", ": 0xA"),
        SPEC + "rerun: {web_port: &port 9090}\n<<: [{drift_window: 5, n_episodes: *port}, {drift_window: 6}]",
    ],
)
def test_a_spec_as_people_save_it(variant):
    assert spec_from(variant) == spec_from(SPEC)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("n_episodes: 3", "line 5: 'n_episodes' is given twice, first on line 3"),
        ("rerun: {web_port: 1, 'web_port': 2}", "'rerun.web_port' is given twice"),
        ("thresholds: {succes_rate_min: 1}", "'thresholds.succes_rate_min'. Did you mean 'success_rate_min'"),
        ("NOTES: a", "Did you mean 'notes'"),
        ("success_rate_min: 1", "Did you mean 'thresholds.success_rate_min'. Check how it is indented"),
        ("thresholds.success_rate_min: 1", "nest the parts"),
        ("success_from: operater", "'success_from'.*Did you mean 'operator'"),
        ("hardware: ros_tf", "'hardware'.*in brackets"),
        ("drift_window: '8'", "'drift_window'.*without quotes"),
        ("drift_window: 010", "line 5: 'drift_window': 010 could be 10 or, as an octal number, 8"),
        ("drift_window: 1.000", "'drift_window'.*whole number"),
        ("drift_window: yes", "'drift_window'"),
        ("drift_window: " + "9" * 5000, "'drift_window'.*too large"),
        ("thresholds: {drift_z_max: 1:30}", "'thresholds.drift_z_max'.*90 for a minute and a half"),
        ("thresholds:\n drift_z_max: 1,5", "'thresholds.drift_z_max'.*a point before its decimals"),
        ("thresholds: {drift_z_max: 1,5}", "'thresholds.5'.*a point for the comma"),
        ("thresholds: {drift_z_max: 3 s}", "'thresholds.drift_z_max'.*the number alone"),
        ("thresholds: {success_rate_min: 50%}", "0.5 for 50%"),
        ("thresholds: {drift_z_max: .nan}", "'thresholds.drift_z_max'.*finite"),
        ("rerun: {web_port:1}", "a space after the colon"),
        ("velocity: [0,5, 0, 0]", "'velocity': it takes 3 items at most"),
        ("notes: no", "'notes'.*Put it in quotes"),
        ("spec_id: 1.10", "'spec_id'.*Put it in quotes"),
        ("storage_root: ~", "'storage_root'.*no value"),
        ("sim_baseline:\n  metrics_json:", "line 6: 'sim_baseline.metrics_json': it has no value"),
        ("format_version: 2\nnew_key: 1", "'format_version' is 2, and this srb reads 1. [^.]*srb-real.$"),
        ("notes: !!python/name:os.system", "'notes': the tag"),
        ("notes: {{ NOTES }}", "'notes': a key is a name"),
        ("notes: *new", "'notes': .new has no anchor"),
        ("rerun:\n\tweb_port: 1", "line 6: not valid YAML.*Indent with spaces"),
        ("notes:\xa0a\nspec_id: b", "no-break space"),
        ("---\nnotes: a", "line 6: a second document"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_line_of_a_spec_is_named(line, message):
    with pytest.raises(UserError, match=f"spec.yaml.*{message}"):
        spec_from(SPEC + line)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPEC.replace("task: waypoint_navigation", "task: ../up"), "'task'"),
        (SPEC.encode("latin-1"), "Save it as UTF-8"),
        ("", "keys and values"),
    ],
)
def test_a_bad_spec_is_named(text, message):
    with pytest.raises(UserError, match=f"spec.yaml.*{message}"):
        spec_from(text)


def test_srbs_bind_address_does_not_open_the_live_view_to_the_network():
    assert spec_from(SPEC + "rerun: {bind_address: 0.0.0.0}").rerun.listen_address == "127.0.0.1"


def test_a_misspelt_metric_cannot_turn_a_bound_around():
    with pytest.raises(UserError, match=r"lower_is_better_metrics.*Did you mean 'tracking_error'"):
        run(thresholds={"lower_is_better_metrics": ["traking_error"]})


@pytest.mark.parametrize(
    "variant",
    [
        METRICS.encode("utf-8-sig"),
        METRICS.encode("utf-16"),
        METRICS.replace("\n", ' // a "note\r\n'),
        "# a note\n/* and\nanother */" + METRICS,
        METRICS.replace("0.5", "5e-1,"),
    ],
)
def test_a_baseline_as_people_save_it(variant):
    assert baseline_from(variant) == {"success_rate": 1.0, 'a // "b\\': 0.5}


def test_a_baseline_may_be_yaml():
    assert baseline_from("a: &same 3e0 # m\nb: *same", "metrics.yaml") == {"a": 3.0, "b": 3.0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"tracking_error": 1, "tracking_error": 2}', "'tracking_error' is given twice"),
        ('{"tracking_error": NaN}', "'tracking_error'.*finite"),
        ('{"tracking_error": "0,5"}', "'tracking_error'.*a point"),
        ('/* a\nb */ {"tracking_error": 0,5}', "line 2: not valid JSON"),
        ('{"traking_error": 1}', "'tracking_error'.*'traking_error' misspelt"),
    ],
)
def test_a_bad_baseline_is_named(text, message):
    with pytest.raises(UserError, match=f"metrics.json.*{message}"):
        baseline_from(text, metrics_to_track=["tracking_error"])


def test_a_tilde_that_names_no_user_is_part_of_the_name():
    with pytest.raises(UserError, match="Cannot read ~missions/a"):
        load_mission("~missions/a")


def test_a_folder_of_runs_given_for_a_dataset_names_the_latest():
    for run_name in ("1", "2"):
        Path("collect", run_name, "datasets").mkdir(parents=True)
    with pytest.raises(UserError, match="latest: collect/2"), open_dataset(Path("collect")):
        pass


def test_a_log_and_a_history_survive_an_editor():
    row = {"timestamp": "1", "task": "t", "algo": "a", "session_dir": "d", "metrics": {}, "exit_code": 0}
    path = saved("lines.jsonl", f"{json.dumps(row)}\r\n\r\n{json.dumps(row)}\r\n\r\n".encode("utf-8-sig"))
    assert list(read_records(path)) == [row, row]
    assert len(RunList.read(path).rows) == 2


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("env.seed=", "env.seed= has no value"),
        ("env.colour=#ff0000", "a # starts a comment"),
        ("env..seed=1", "not a key"),
        ("env.seed=010", "env.seed: 010 could be 10"),
        ("evn.seed=1", "Did you mean 'env.seed'"),
        ("agent.seed=1", "'agent.seed'. Its keys are like env.KEY, safety.KEY"),
        ("env.name=\udce9", "not UTF-8"),
    ],
)
def test_a_bad_override_is_named(word, message):
    with pytest.raises(UserError, match=message):
        parse_overrides([word], ("env", "safety"))


def test_a_key_with_two_values_on_a_command_line_is_refused():
    refuse_repeats(["env.a=1", "env.b=2", "env.a=1"])
    with pytest.raises(UserError, match=r"'env\.a' is given twice: env\.a=1 and env\.a=2"):
        refuse_repeats(["env.a=1", "env.b=2", "env.a=2"])


@pytest.mark.parametrize("text", ["hardware: {ros_cmdvel: {}}", "adapters: [ros_cmdvel]"])
def test_a_misspelt_adapter_is_named_with_its_profile(text):
    with pytest.raises(UserError, match=r"robot\.yaml: '\w+'.*Did you mean 'ros_cmd_vel'"):
        load_profile(saved("robot.yaml", text))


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


@pytest.mark.parametrize("text", ["{limits: {linear: {max: }}}", "{geofence: }", "{geofence: ~}"])
def test_a_safeguard_left_blank_is_refused(text):
    Path("robot.yaml").write_text(f"safety: {text}")
    with pytest.raises(UserError, match=r"robot\.yaml.*'safety\..*no value"):
        load_profile("robot.yaml")


def test_hardware_takes_a_list_with_overrides_anywhere():
    words = ["--hw", "a", "k=v", "b", "--env", "e", "--hardware=c", "d"]
    assert " ".join(spread_lists(words)) == "--hw a k=v --hw b --env e --hardware=c --hardware d"


@pytest.mark.parametrize(
    "read",
    [
        load_spec,
        load_profile,
        load_randomisation,
        read_shapes,
        lambda path: load_quadruped(str(path)),
        lambda path: parse_declaration(read_yaml(path), str(path)),
        *(
            lambda path, model=model: parse(model, read_yaml(path), str(path))
            for model in (Manifest, Training, Record, Draft)
        ),
    ],
)
def test_a_later_format_is_refused_for_its_version_alone(read):
    with pytest.raises(UserError, match=r"later\.yaml: 'format_version' is 2, and [^']*$"):
        read(saved("later.yaml", "format_version: 2\nnew_key: 1"))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text() | st.text("018_.ex+-:#~< ", max_size=4), st.floats(allow_nan=False), st.booleans())
def test_what_we_write_is_read_back(text, number, one_line):
    data = {text: [text, number]}
    assert parse_yaml(dump_yaml(data, one_line=one_line).encode(), "it", blanks=False) == data
