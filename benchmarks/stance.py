"""How well the stance that a Go2 estimates from its low-level state agrees with the simulator's truth."""

import argparse
from typing import Any

import numpy as np

from benchmarks.harness import markdown_table
from srb.checkpoints.loader import load_model
from srb.hardware.legged.posture import Posture
from srb.hardware.legged.recovering import IN_THE_AIR_S
from srb.hardware.legged.recovery_plan import STANCE
from srb.hardware.legged.stance import LEGS
from srb.sim.recovery_env import RecoveryEnv
from srb.tasks import recovery
from srb.transport.unitree import LowState

TORQUE_NOISE_N_M = 0.3
"""Assumed. The other sensors have the noise of the task's randomisation."""
_NO_STATE = LowState._make([None] * len(LowState._fields))


def compare(terrain: str, model: str, episodes: int) -> dict[str, str]:
    env, rng = RecoveryEnv(terrain=terrain), np.random.default_rng(0)
    robots, contract = env.robots(episodes), env.contract
    env.drop(robots, range(episodes))
    policies = [load_model(model, recovery.NAME, contract).source for _ in range(episodes)]
    scorers = [[recovery.RecoveryScorer(contract) for _ in "te"] for _ in range(episodes)]
    postures, lifted = [Posture(LEGS["go2"], STANCE) for _ in range(episodes)], set()
    steps: list[Any] = []
    for step in range(1, round((recovery.WITHIN_S + recovery.HOLD_S) / contract.period_s) + 1):
        actions = [policy.act(seen) for policy, seen in zip(policies, robots.observe().tolist(), strict=True)]
        robots.step(np.array(actions))
        torques = rng.normal(robots.torques, TORQUE_NOISE_N_M)
        sensed = (robots.legs.orientation(), robots.legs.gyroscope(), robots.legs.angles(), torques)
        for row, (quaternion, gyroscope, positions, torques) in enumerate(zip(*sensed, strict=True)):
            state = _NO_STATE._replace(
                quaternion=quaternion, gyroscope=gyroscope, positions=positions, torques=torques
            )
            true, estimate = robots.measurements(row), LEGS["go2"].support(state)
            for scorer, arrays in zip(
                scorers[row], (true, true | {recovery.SUPPORT.name: estimate}), strict=True
            ):
                scorer.step(step * contract.period_s, (), actions[row], arrays)
            postures[row].see_driven(step * contract.period_s, state)
            if postures[row].in_the_air_s >= IN_THE_AIR_S or (
                step == 1 and estimate.height_m >= STANCE.least_height_m
            ):
                lifted.add(row)
            steps.append([(-robots.down[row, 2], *support) for support in (robots.support[row], estimate)])
    true, estimated = np.transpose(steps, (1, 2, 0))
    high = recovery.is_up(true[0], true[1], 0)
    outcomes = [(one.succeeded(), other.succeeded()) for one, other in scorers]
    agrees = recovery.is_quiet_stance(*true) == recovery.is_quiet_stance(*estimated)
    return {
        "Terrain": terrain,
        "Height error, p95": f"{1e3 * np.percentile(abs(true[1] - estimated[1]), 95):.0f} mm",
        "Three feet or more": f"{np.mean(((true[2] >= 3) == (estimated[2] >= 3))[high]):.1%}",
        "Trunk": f"{np.mean((true[3] == estimated[3])[high]):.1%}",
        "Quiet stance": f"{np.mean(agrees):.1%}",
        "Successes missed": f"{outcomes.count((True, False))} of {sum(one for one, _ in outcomes)}",
        "Failures missed": f"{outcomes.count((False, True))} of {sum(not one for one, _ in outcomes)}",
        "Taken for lifted": f"{len(lifted)} of {episodes}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("terrains", nargs="*", default=["flat", "rough", "stairs", "pipes"])
    parser.add_argument("--model", default=recovery.NAME)
    parser.add_argument("--episodes", type=int, default=40)
    given = parser.parse_args()
    print("Shares of steps that agree; for feet and trunk, of those in which the trunk is upright and high")
    print(markdown_table(compare(terrain, given.model, given.episodes) for terrain in given.terrains))
