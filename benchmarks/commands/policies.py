"""Each policy family, with a small network and one of ten times the weights: exported, and not."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.commands import inputs
from benchmarks.commands.jobs import FORMATS, ROVER
from benchmarks.commands.measure import Row, cell, clear_out, python, timed
from benchmarks.harness import result_of
from srb.workflows.model import export_model
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.imported import save_script

WIDTHS, CLONING = (64, 208), "robomimic_bc"
FAMILIES = {
    "sb3_ppo": "net_arch=[{0},{0}] n_envs=1 n_steps=8 batch_size=8",
    "sbx_sac": "net_arch=[{0},{0}]",
    "rsl_rl_ppo": "hidden_dims=[{0},{0}] n_envs=1 num_steps_per_env=8",
    "skrl_ppo": "layers=[{0},{0}] n_envs=1 rollouts=8 mini_batches=1",
    "dreamer": "dense_units={0}",
    "tdmpc2": "mlp_dim={0}",
    CLONING: "actor_layer_dims=[{0},{0}]",
    "torchscript": "",
}
_ACTING = """import pathlib, re, statistics, time
from srb.checkpoints.loader import load_model
from srb.tasks.waypoint import waypoint_contract
figures = []
for model in {models!r}:
    source, costs = load_model(model, "waypoint_navigation", waypoint_contract(0.04)).source, []
    source.act({seen})
    peak_kb = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
    figures = figures or [time.process_time(), int(peak_kb) * 1024 / 1e6]
    for _ in range(50):
        source.reset()  # So that one which holds its action has to work.
        started = time.process_time()
        source.act({seen})
        costs.append(time.process_time() - started)
    figures.append(1e6 * statistics.median(costs))
print(figures)"""


def _trained(algo: str, width: int, seed: int) -> tuple[str, str | None]:
    """The checkpoint, and its artifact if it can have one. A few steps do, since only speed counts."""
    if algo == "torchscript":
        torch.manual_seed(seed)
        linear, path = torch.nn.Linear, Path(f"script{width}.pt")
        layers = (linear(4, width), torch.nn.ELU(), linear(width, width), torch.nn.ELU(), linear(width, 2))
        save_script(torch.nn.Sequential(*layers), path)
        shutil.rmtree(path.stem, ignore_errors=True)
        return str(path), export_model(path, env_id=ROVER, out=Path(path.stem))["artifact"]
    settings = [f"agent.{word}" for word in ("n_timesteps=8", *FAMILIES[algo].format(width).split())]
    if algo == CLONING:
        words = f"-m srb agent train --env {ROVER} --algo {algo} --dataset {inputs.dataset(4, 100, seed)}"
        result = result_of([str(FORMATS), *words.split(), *settings], dict(os.environ), Path())
    else:
        result = train(ROVER, settings, TrainOptions(algo, seed=seed))
    return result["checkpoint"], result["artifact"]


def policies(seed: int) -> Iterator[Row]:
    seen = np.random.default_rng(seed).normal(size=4).tolist()
    for algo in (algo for algo in FAMILIES if algo != CLONING or FORMATS.exists()):
        checkpoints, artifacts = zip(*(_trained(algo, width, seed) for width in WIDTHS), strict=True)
        row = {"Family": f"`{algo}`"}
        for side, models in (("artifact", artifacts), ("framework", checkpoints)):
            cells = ["", ""]
            if all(models):
                interpreter = FORMATS if algo == CLONING and side == "framework" else sys.executable
                output = subprocess.check_output(
                    python(_ACTING.format(models=models, seen=seen), interpreter)
                )
                first_s, peak_mb, *act_us = json.loads(output.splitlines()[-1])
                cells = [f"{first_s:.2f} s, {peak_mb:.0f} MB", cell(act_us, ",.0f", "µs")]
            row[f"First action, {side}"], row[f"An action, {side}"] = cells
        yield row


def exporting(seed: int) -> Iterator[Row]:
    paths = {f"{width} wide": _trained("sb3_ppo", width, seed)[0] for width in WIDTHS}
    program = """import stable_baselines3, torch
policy = stable_baselines3.PPO.load('{}').policy
torch.onnx.export(policy.mlp_extractor.policy_net, (torch.zeros(1, 4),), 'floor.onnx')"""
    function = partial(export_model, out=Path("out"))
    yield timed(
        "`model export`",
        "model export {} --out out",
        ("SB3, `torch.onnx`", program),
        paths,
        function,
        before=clear_out,
    )
