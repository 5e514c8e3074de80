"""Physics steps in a CPU second, for each kind of the Go2's shapes: fallen robots under random actions."""

import time

import numpy as np

from srb.sim.legged_batch import STEP_S
from srb.sim.registry import make_sim_env

ROBOTS, STEPS = 32, 100


def steps_per_second(shapes: str, terrain: str) -> float:
    env = make_sim_env("recovery", {"shapes": shapes, "terrain": terrain, "threads": 1})
    robots = env.robots(ROBOTS)
    env.drop(robots, range(ROBOTS))
    actions = np.random.default_rng(0).normal(0.0, 0.5, (STEPS, ROBOTS, env.contract.action_size))
    start = time.process_time()
    for action in actions:
        robots.observe()
        robots.step(action)
    return ROBOTS * STEPS * env.contract.period_s / STEP_S / (time.process_time() - start)


if __name__ == "__main__":
    for kind in ("plain", "fitted", "hulls"):
        print(kind, {terrain: round(steps_per_second(kind, terrain), -3) for terrain in ("flat", "stairs")})
