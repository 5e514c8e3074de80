"""Damaged files for every reader. `python -m tests.support.fuzz_files ROUNDS` runs more than the tests do."""

import io
import json
import logging
import math
import os
import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import yaml

from srb.generate.declaration import parse_declaration
from srb.geometry.shapes import read_shapes
from srb.geometry.urdf import read_urdf
from srb.hardware.profile import load_profile
from srb.hardware.registry import adapter_class, adapter_names
from srb.importing.files import Files
from srb.importing.finding import read_draft
from srb.importing.record import Record
from srb.policies.artifact import read_manifest
from srb.recording.run_log import read_log
from srb.settings.array_file import read_arrays
from srb.settings.errors import UserError
from srb.settings.files import read_yaml
from srb.settings.overrides import parse_overrides
from srb.settings.shipped import SHIPPED
from srb.settings.tagged_yaml import read_tagged_yaml
from srb.sim.randomisation import load_randomisation
from srb.tasks.mission import FIXED_MISSIONS, Mission, load_mission
from srb.validation.baseline import read_baseline
from srb.validation.history import RunList
from srb.validation.spec import Spec, load_spec

SIGNS = [
    *"\n\r\t\0 :,-?#&*!|>'\"%@`[]{}\\=.~é\xa0\u2028\ufeff",
    *("&a ", "*a", "<<: ", "---\n", "!!int ", "!!python/tuple ", "? ", "010", "1e999", "0x", "_", "\\ud800"),
    *("${", "${task}", "${..}", "${oc.env:", "${oc.decode:", "${oc.select:", "/*", "//", "<!--", "&#0;"),
]
VALUES = [
    *(None, True, 0, -1, 1, 2**63, 0.5, 1e308, 5e-324, math.nan, -math.inf),
    *("", " ", "a", "é", "\0", "/", "..", "~nobody/x", "x" * 5000, "a.py", "${hardware}", "[", "(?"),
    *([], [[]], [None], [0], [0, 0], [1, 0, 0], ["a", "a"], {}, {"a": None}, {"a": {"a": 1}}, {"others": 1}),
]
_SPEC = """\
task: &task reach
checkpoint: ${oc.env:UNSET,'models'}/${task}
algo: *task
hardware: [ros_tf]
drift_window: ${oc.decode:'${oc.select:n_episodes,3}'}
velocity: [0.5, 0, 1e-1]
recover: no
thresholds: {<<: {drift_z_max: 2}, success_rate_min: 0.5}
notes: |
  Café
"""
_TAGGED = """\
size: &size !!python/tuple [1, 2]
name: !!python/name:torch.nn.ELU ''
order: !!python/object/apply:collections.OrderedDict [[[a, *size]]]
"""
_URDF = """<?xml version="1.0" encoding="utf-8"?><robot><link name="a"/><link name="b"/><link name="c"/>
<joint name="j" type="revolute"><origin xyz="0 0 1" rpy="0 1 0"/><parent link="a"/><child link="b"/>
<axis xyz="0 1 0"/><limit lower="-1" upper="1"/></joint>
<joint type="fixed"><parent link="b"/><child link="c"/></joint></robot>"""
_SHAPES = """\
format_version: 1
boxes: [{link: a, centre: [0, 0, 0], half_sizes: [1, 1, 1], orientation: [0, 0, 0, 1]}]
spheres: [{link: b, centre: [0, 0, 0], radius: 1, foot: true}]
ignored_pairs: [[a, b]]
"""
_IMPORTED = """\
robot: go2
period_s: 0.02
joints: isaac
default_pose: {.*_hip_joint: 0, .*_thigh_joint: 0.8, others: -1.5}
stiffness: 25
damping: 0.5
action_scale: 0.25
action_joints: [.*]
action_clip: [-5, 5]
observations: [base_ang_vel, gait_phase, joint_pos_rel, last_action]
terms: {base_ang_vel: {scale: 0.2, clip: [-1, 1], history: 2}, gait_phase: {period_s: 0.6}}
history: [1, 0]
history_order: oldest_first
history_layout: term
history_fill: first
"""
_ROW = {"timestamp": "1", "task": "t", "algo": "a", "session_dir": "d", "metrics": {"a": 1}, "exit_code": 0}


def _shipped(name):
    return lambda chance: (SHIPPED / name).read_bytes()


def _contract(chance):
    task = chance.choice(["waypoint_navigation", "locomotion"])
    return json.dumps(json.loads((SHIPPED / "models" / task / "artifact.json").read_bytes())["contract"])


def _adapter(chance):
    """One adapter's settings, each as its default or as any value."""
    name = chance.choice(adapter_names())
    settings = adapter_class(name).SETTINGS.model_construct().model_dump(mode="json", exclude_none=True)
    unset = adapter_class(name).SETTINGS.model_fields.keys() - settings.keys()
    settings |= {key: chance.choice(VALUES) for key in sorted(unset) if chance.random() < 0.3}
    return json.dumps({"hardware": {name: settings}})


def _mission(chance):
    return Mission.model_validate(FIXED_MISSIONS["terrain_landscaping_crater"]).model_dump_json()


def _arrays(chance):
    chance.choice([np.savez, np.savez_compressed])(file := io.BytesIO(), obs=np.ones((2, 3)), about="text")
    return file.getvalue()


def _baseline(path):
    return read_baseline(Spec(task="t", checkpoint="c", sim_baseline={"metrics_json": str(path)}))


def _imported(path):
    title, said = read_draft(Files(path))
    return Record(format=title, said=said).settle("walk")


def _overrides(path):
    return parse_overrides(os.fsdecode(path.read_bytes()).split(), ("env",))


READERS = {
    "spec.yaml": (load_spec, _SPEC),
    "profile.yaml": (load_profile, _shipped("profiles/leo_rover.yaml")),
    "adapter.yaml": (load_profile, _adapter),
    "metrics.json": (_baseline, '{"success_rate": 1, /* m */ "tracking_error": 4e-2, "a\\"": 3,}'),
    "artifact.json": (lambda _: read_manifest(Path()), _shipped("models/waypoint_navigation/artifact.json")),
    "declaration.yaml": (lambda path: parse_declaration(read_yaml(path), str(path)), _contract),
    "mission.json": (load_mission, _mission),
    "ranges.yaml": (load_randomisation, "format_version: 1\npreset: none\nslip: [0, 0.5]\ncom_m: {x: 0.1}"),
    "shapes.yaml": (read_shapes, _SHAPES),
    "env.yaml": (read_tagged_yaml, _TAGGED),
    "contract.yaml": (_imported, _IMPORTED),
    "robot.urdf": (read_urdf, _URDF),
    "examples.npz": (lambda path: read_arrays(path, ""), _arrays),
    "episodes.jsonl": (
        lambda path: list(read_log(path)),
        '{"event":"run_start","format_version":1}\n{"t":1}\n',
    ),
    "_index.jsonl": (RunList.read, json.dumps(_ROW)),
    "overrides.txt": (_overrides, "env.a.b=[1,2] env.randomisation=none env.randomisation.com_m.x={a:~}"),
}


def _with_other_bytes(data, chance):
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        put = chance.choice(
            [chance.choice(SIGNS).encode()] * 3 + [b"", chance.randbytes(1), data[other:][:30]]
        )
        data = data[:at] + put + data[at + chance.choice([0, 0, 1, len(put), 10]) :]
    return data


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def _with_another_value(data, chance):
    """Still well formed, so that it reaches the checks behind the parser."""
    with suppress(yaml.YAMLError):
        tree = yaml.load(data, yaml.CSafeLoader)
        if places := list(_places(tree)):
            holder, key = chance.choice(places)
            if chance.random() < 0.1:
                del holder[key]
            else:
                holder[key] = chance.choice(VALUES)
            return json.dumps(tree).encode()
    return _with_other_bytes(data, chance)


def fuzz(name, rounds, seed=0):
    """Returns how many files were read. A reader may raise only a UserError, and no endless one."""
    read, sample = READERS[name]
    chance, path, accepted = random.Random(seed), Path(name), 0
    for _ in range(rounds):
        data = sample(chance) if callable(sample) else sample
        data = data if isinstance(data, bytes) else data.encode()
        path.write_bytes(chance.choice([_with_other_bytes, _with_another_value])(data, chance))
        try:
            read(path)
            accepted += 1
        except UserError as error:
            assert len(str(error)) < 20_000, str(error)[:500]  # noqa: PT017
    return accepted


if __name__ == "__main__":
    logging.disable()
    for name in READERS:
        os.chdir(folder := tempfile.mkdtemp(prefix="srb-fuzz-"))  # After a failure, it holds the file.
        print(f"{name}, in {folder}:", end=" ", flush=True)
        print(fuzz(name, int(sys.argv[1]), random.getrandbits(32)), "were read")
        Path(name).unlink()
        Path(folder).rmdir()
