"""Other projects' policies: the real samples, and small ones made up in their formats."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import yaml
from onnx import TensorProto, helper, numpy_helper, save

from tests.support.peer import ROOT

REAL = ROOT.parent / "shared" / "real"
GO2_MOTORS = [f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")]
ISAAC_MOTORS = [3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8]
"""The motor of each of the Go2's joints, in Isaac Lab's order."""
TERMS = [
    "base_ang_vel",
    "projected_gravity",
    "velocity_commands",
    "joint_pos_rel",
    "joint_vel",
    "last_action",
]


def sample(name):
    """Its folder. rl_sar's is a copy in the working directory, with the TorchScript made from its weights."""
    if not REAL.is_dir():
        pytest.skip("../shared, which has the real policies, is absent")
    if not (REAL / name / "weights.npz").exists():
        return REAL / name
    import torch

    folder = Path(name)
    folder.mkdir()
    for file in (REAL / name).glob("*.yaml"):
        shutil.copyfile(file, folder / file.name)
    layers = []
    with np.load(REAL / name / "weights.npz") as weights:
        for index in range(len(weights.files) // 2):
            weight, bias = (torch.tensor(weights[f"{kind}{index}"]) for kind in "wb")
            layers += [torch.nn.Linear(*reversed(weight.shape)), torch.nn.ELU()]
            layers[-2].load_state_dict({"weight": weight, "bias": bias})
    save_script(torch.nn.Sequential(*layers[:-1]), folder / "policy.pt")
    return folder


def save_script(module, path):
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch has deprecated the format.
        torch.jit.script(module).save(str(path))


def write_yaml(path, data):
    """With Python's tags, as those projects write it."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(yaml.dump(data, sort_keys=False))
    return Path(path)


def write_graph(path, nodes, inputs, outputs, weights, metadata=None, **saving):
    """`inputs` and `outputs` are shapes by name, and `weights` too, which get seeded values."""
    rng = np.random.default_rng(0)
    tensors = [
        numpy_helper.from_array(rng.normal(0, 0.2, shape).astype(np.float32), name)
        for name, shape in weights.items()
    ]
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in side.items()]
        for side in (inputs, outputs)
    ]
    graph = helper.make_graph([helper.make_node(*node) for node in nodes], "policy", *ports, tensors)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata or {})
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    save(model, path, **saving)
    return Path(path)


def write_network(path, inputs=45, actions=12, **options):
    nodes = [("MatMul", ["obs", "w"], ["actions"])]
    return write_graph(
        path, nodes, {"obs": [1, inputs]}, {"actions": [1, actions]}, {"w": (inputs, actions)}, **options
    )


def own_policy(folder="mine", **changes):
    """A contract as a user writes one, with a network. A change of None leaves the key out."""
    contract = {
        "period_s": 0.02,
        "joints": "isaac",
        "default_pose": {".*_hip_joint": 0.0, ".*_thigh_joint": 0.8, ".*_calf_joint": -1.5},
        "stiffness": 25,
        "damping": 0.5,
        "action_scale": 0.25,
        "observations": TERMS,
    }
    write_yaml(Path(folder, "contract.yaml"), contract | changes)
    write_network(Path(folder, "policy.onnx"))
    return Path(folder)
