"""The batched `locomotion` task's steps a second, against bare MuJoCo's on the same states."""

import time

import numpy as np
from mujoco.batch import Batch

from benchmarks.harness import machine, markdown_table
from srb.checkpoints.loader import load_model
from srb.sim.legged_batch import STEP_S
from srb.sim.locomotion_batch import LocomotionBatch
from srb.sim.locomotion_env import LocomotionEnv

WARM_UP_STEPS, ROUNDS, STEPS = 25, 3, 50
CASES = (("walker", 256), ("walker", 1024), ("full", 256))


def measure(preset: str, size: int) -> dict[str, str]:
    """The shipped walker drives. Bare MuJoCo repeats each step in one call, with nothing randomised."""
    env = LocomotionEnv(randomisation=preset)
    task, walker = LocomotionBatch(env, size, lambda *_: None), load_model(env.task, env.task, env.contract)
    ours, (term,) = task.robots.physics, env.contract.actions
    model = task.robots.model.__copy__()
    model.actuator_biasprm[:, 1:3] = -np.column_stack([term.stiffness, term.damping])
    bare, substeps = Batch(model, size, ours.nthread), round(env.contract.period_s / STEP_S)
    seconds = []
    for _ in range(WARM_UP_STEPS + ROUNDS * STEPS):
        actions = np.array([walker.source.act(row) for row in task.seen.tolist()])
        bare.state[:] = ours.state
        started = time.perf_counter()
        task.step(actions)
        taken = time.perf_counter() - started
        bare.ctrl[:] = ours.ctrl / task.robots.legs.drawn["motor_strength"]
        started = time.perf_counter()
        bare.step(nstep=substeps)
        seconds.append((taken, time.perf_counter() - started))
    rates = size / np.reshape(seconds[WARM_UP_STEPS:], (ROUNDS, STEPS, 2)).mean(axis=1)
    shares, (task_rate, bare_rate) = rates[:, 0] / rates[:, 1], np.median(rates, axis=0)
    return {
        "Randomisation": f"`{preset}`",
        "Robots": str(size),
        "Task, steps/s": f"{task_rate:,.0f}",
        "Bare, steps/s": f"{bare_rate:,.0f}",
        "Share": f"{np.median(shares):.0%} ({shares.min():.0%} to {shares.max():.0%})",
    }


if __name__ == "__main__":
    print(machine())
    print(markdown_table(measure(*case) for case in CASES))
