"""Running `srb` as a user does, and waiting on conditions."""

import json
import re
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save

SRB = str(Path(sysconfig.get_path("scripts"), "srb"))
PATIENT = (
    "safety.guard_silence_s=20",
    "safety.hold_age_s=20",
    "safety.connect_timeout_s=30",
    "hardware.ros_tf.max_transform_age_s=20",
    "hardware.ros_imu.max_sample_age_s=20",
)
"""Keeps a noisy machine from tripping what a test is not about. A later override wins."""
EVAL = ("real_agent", "eval", "--env", "waypoint_navigation", "--model", "waypoint_navigation", *PATIENT)


def until(condition, timeout_s=60.0):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def command_line(words):
    """Of the overrides of one key, only the last, since the command line refuses two."""
    words = list(map(str, words))
    keys = [found and found[0] for found in map(re.compile(r"[a-z]+\.[\w./]+=").match, words)]
    return [word for at, word in enumerate(words) if not (keys[at] and keys[at] in keys[at + 1 :])]


def srb(*words, **options):
    done = subprocess.run(
        [SRB, *command_line(words)], stdin=subprocess.DEVNULL, capture_output=True, text=True, **options
    )
    print(done.stderr, file=sys.stderr)
    assert "Traceback" not in done.stderr
    return done


def records(folder):
    (path,) = Path(folder).glob("**/episodes.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()]


def events(folder, name):
    return [record for record in records(folder) if record.get("event") == name]


def write_onnx(path, inputs=4, action=(0.5, 0.25), batch=(1,), extra_input=False):
    """A policy whose action is always `action`."""
    ports = [helper.make_tensor_value_info("obs", TensorProto.FLOAT, [*batch, inputs])]
    if extra_input:
        ports.append(helper.make_tensor_value_info("state", TensorProto.FLOAT, [1]))
    weights = [
        numpy_helper.from_array(np.zeros((inputs, len(action)), np.float32), "w"),
        numpy_helper.from_array(np.array(action, np.float32), "b"),
    ]
    nodes = [
        helper.make_node("MatMul", ["obs", "w"], ["sum"]),
        helper.make_node("Add", ["sum", "b"], ["act"]),
    ]
    output = helper.make_tensor_value_info("act", TensorProto.FLOAT, [*batch, len(action)])
    graph = helper.make_graph(nodes, "constant", ports, [output], weights)
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path
