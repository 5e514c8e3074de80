"""A Go2 policy as costly as the usual ones, and a user's folder into which it is imported."""

from itertools import pairwise
from pathlib import Path

import numpy as np

RATE_HZ = 50
MOTORS = [3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8]
"""The motor of each of the policy's joints."""
POSE = [0.0] * 4 + [0.8] * 4 + [-1.5] * 4
STIFFNESS, DAMPING, ACTION_SCALE = 25.0, 0.5, 0.25
GYRO_SCALE, SPEED_SCALE = 0.2, 0.05
VELOCITY = [0.5, 0.0, 0.0]
LAYERS = (45, 512, 256, 128, 12)


def _write_policy(path: Path) -> None:
    from onnx import TensorProto, helper, numpy_helper, save

    rng, nodes, weights, source = np.random.default_rng(0), [], [], "obs"
    for layer, shape in enumerate(pairwise(LAYERS)):
        weight = rng.normal(0.0, 0.7 / shape[0] ** 0.5, shape).astype(np.float32)
        bias = np.zeros(shape[1], np.float32)
        weights += [numpy_helper.from_array(weight, f"w{layer}"), numpy_helper.from_array(bias, f"b{layer}")]
        nodes.append(helper.make_node("Gemm", [source, f"w{layer}", f"b{layer}"], [f"sum{layer}"]))
        source = "actions" if shape[1] == LAYERS[-1] else f"hidden{layer}"
        nodes.append(helper.make_node("Elu", [f"sum{layer}"], [source]))
    ends = [("obs", LAYERS[0]), ("actions", LAYERS[-1])]
    inputs, outputs = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, n])] for name, n in ends)
    graph = helper.make_graph(nodes, "walker", inputs, outputs, weights)
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


def make_project(folder: Path, env: dict[str, str]) -> None:
    """Leaves the env `walk`, its spec, and the bare weights as source/policy.onnx."""
    import yaml

    from benchmarks.harness import SRB, run

    scales = {
        "base_ang_vel": [GYRO_SCALE] * 3,
        "projected_gravity": [1.0] * 3,
        "velocity_commands": [1.0] * 3,
        "joint_pos_rel": [1.0] * 12,
        "joint_vel_rel": [SPEED_SCALE] * 12,
        "last_action": [1.0] * 12,
    }
    action = {"clip": None, "joint_ids": None, "scale": [ACTION_SCALE] * 12, "offset": POSE}
    deployment = {
        "joint_ids_map": MOTORS,
        "step_dt": 1 / RATE_HZ,
        "stiffness": [STIFFNESS] * 12,
        "damping": [DAMPING] * 12,
        "default_joint_pos": POSE,
        "actions": {"JointPositionAction": action},
        "observations": {
            name: {"params": {}, "clip": None, "scale": scale, "history_length": 1}
            for name, scale in scales.items()
        },
    }
    (source := folder / "source").mkdir()
    (source / "deploy.yaml").write_text(yaml.safe_dump(deployment, sort_keys=False))
    _write_policy(source / "policy.onnx")
    run([SRB, "real_agent", "import", "source", "--robot", "go2", "--name", "walk"], env, folder)
