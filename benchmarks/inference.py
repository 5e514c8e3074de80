"""An exported SB3 policy beside SB3's own `predict`: CPU for each action at 50 Hz, and time to the first."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import srb
from benchmarks.harness import SRB, machine, markdown_table, run

ROUNDS, CALLS, PERIOD_S = 5, 150, 0.02
NETWORKS = ("[64, 64]", "[512, 256, 128]")

_LOADS = {
    "predict": """
import numpy, pickle, torch
from stable_baselines3 import PPO
torch.set_num_threads(1)
model = PPO.load({checkpoint!r}, device="cpu")
statistics = pickle.load(open({statistics!r}, "rb"))
act = lambda values: model.predict(statistics.normalize_obs(numpy.array(values)), deterministic=True)[0]
""",
    "artifact": """
from srb.checkpoints.loader import load_model
from srb.tasks.waypoint import waypoint_contract
act = load_model({artifact!r}, "waypoint_navigation", waypoint_contract(0.04)).source.act
""",
}
_ACTS = f"""
import json, time
act([0.1, 0.2, 0.0, 1.0])
first_at, costs = time.monotonic(), []
for step in range({CALLS}):
    time.sleep({PERIOD_S})
    before = time.process_time()
    act([0.001 * step, 0.2, 0.0, 1.0])
    costs.append(time.process_time() - before)
print(json.dumps([first_at, costs]))
"""


def measure(program: str) -> tuple[float, float]:
    """In a new process: the seconds to its first action, and the median CPU seconds of the later ones."""
    started = time.monotonic()
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    first_at, costs = json.loads(subprocess.check_output([sys.executable, "-c", program + _ACTS], env=env))
    return first_at - started, median(costs)


def compare(network: str) -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        train = [SRB, "agent", "train", "--env", "waypoint_navigation", "--algo", "sb3_ppo"]
        run([*train, "agent.n_timesteps=1", f"agent.net_arch={network}"], dict(os.environ), Path(folder))
        (checkpoint,), (artifact,) = (Path(folder).glob(f"**/{name}") for name in ("model.zip", "artifact"))
        paths = {"checkpoint": checkpoint, "statistics": checkpoint.with_name("vecnormalize.pkl")}
        names = {name: str(path) for name, path in (paths | {"artifact": artifact}).items()}
        rounds = [[measure(program.format(**names)) for program in _LOADS.values()] for _ in range(ROUNDS)]
    rows = []
    for index, figure, goal, unit, factor in (
        (1, "CPU per action", 0.25, "µs", 1e6),
        (0, "First action", 0.1, "ms", 1e3),
    ):
        theirs, ours = (median(one[side][index] for one in rounds) for side in (0, 1))
        rows.append(
            {
                "Figure": f"{figure}, {network}",
                "Goal": f"{goal:g} ×",
                "`predict`": f"{theirs * factor:,.0f} {unit}",
                "Artifact": f"{ours * factor:,.0f} {unit}",
                "Ratio": f"{ours / theirs:.3f} ×: {'met' if ours / theirs <= goal else '**missed**'}",
            }
        )
    return rows


if __name__ == "__main__":
    # As installing does, and did for SB3. Under PYTHONDONTWRITEBYTECODE a checkout is compiled at each start.
    compileall.compile_dir(srb.__path__[0], quiet=1)
    print(machine())
    print(markdown_table(row for network in NETWORKS for row in compare(network)))
