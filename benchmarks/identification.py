"""How near `identify` comes to hidden values, and how often its intervals cover them."""

import argparse
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import machine, markdown_table
from benchmarks.recordings import lagging_channel, write_twin_run
from srb.identification.analysis import analyse, read_recording
from srb.identification.base_profile import base_profile
from srb.identification.estimates import Estimate, Fit
from srb.identification.lag_fit import fit_lag
from srb.tasks.locomotion import locomotion_contract
from srb.tasks.waypoint import waypoint_contract

JOINT_TERMS = {
    "friction_n_m": ("joint_friction_n_m", (0.05, 0.4)),
    "damping_n_m_s": ("joint_damping_n_m_s", (0.02, 0.3)),
    "armature_kg_m2": ("armature_kg_m2", (0.005, 0.03)),
}


class Score:
    def __init__(self) -> None:
        self._cases: dict[tuple[str, str], list[tuple[float, bool] | None]] = defaultdict(list)

    def add(self, case: str, fit: Fit, truths: dict[str, float]) -> None:
        for key, truth in truths.items():
            found = fit.estimates.get(key)
            error = found and abs(found.value - truth) / (truth if key == "gain" else 1.0)
            self._cases[case, key].append(found and (error, found.low <= truth <= found.high))

    def rows(self) -> list[dict[str, str]]:
        rows = []
        for (case, key), results in self._cases.items():
            errors, covered = np.transpose([result for result in results if result])
            rows.append(
                {
                    "Recording": case,
                    "Value": key,
                    "Determined": f"{len(errors)} of {len(results)}",
                    "Median error": f"{np.median(errors):.2g}",
                    "Worst error": f"{errors.max():.2g}",
                    # The rover has a gain and a lag of its own, so the hidden values are not the whole truth.
                    "Covered": "" if case.startswith("Rover") else f"{covered.mean():.0%}",
                }
            )
        return rows


def on_formulas(score: Score, count: int) -> None:
    for reading in ("speed", "travel"):
        for seed in range(count):
            rng = np.random.default_rng(seed)
            truth = rng.uniform((0.5, 0.02, 0.0), (1.2, 0.4, 0.3))
            fit = fit_lag(lagging_channel(rng, truth, reading, memory_s=rng.uniform(0.05, 0.5)))
            score.add(
                f"Formula, {reading}",
                fit,
                dict(zip(("gain", "delay_s", "time_constant_s"), truth, strict=True)),
            )


def on_rovers(score: Score, count: int, folder: Path) -> None:
    for noise in (0.0, 0.003):
        for seed in range(count):
            rng = np.random.default_rng(seed)
            delay_s, slip = rng.uniform((0.0, 0.0), (0.4, 0.4)).tolist()
            hidden = {"delay_s": delay_s, "slip": slip}
            write_twin_run(
                folder,
                waypoint_contract(0.04),
                seed=seed,
                noise_m=noise,
                noise_rad=noise,
                randomisation=hidden,
            )
            recording, truths = read_recording(folder), {"gain": 1 - slip, "delay_s": delay_s}
            twin = base_profile(recording.base, analysis := analyse(recording)).twin
            for fit in analysis.fits:
                score.add(f"Rover, {noise * 1e3:g} mm of noise", fit, truths)
                written = {"gain": twin.gain[fit.name] * (1 - twin.slip), "delay_s": twin.delay_s[fit.name]}
                written["delay_s"] += twin.time_constant_s[fit.name]
                as_fit = Fit(fit.name, "", {key: Estimate.around(one, 0.0) for key, one in written.items()})
                score.add(f"Rover, {noise * 1e3:g} mm of noise: twin.yaml", as_fit, truths)


def on_legs(score: Score, robot: str, count: int, folder: Path) -> None:
    for seed in range(count):
        hidden = dict(JOINT_TERMS.values()) | {"delay_s": (0.0, 0.1)}
        world = write_twin_run(
            folder, locomotion_contract(robot, 0.02, 0), seed=seed, hung=True, randomisation=hidden
        ).world
        terms = {key: term for key, (term, _) in JOINT_TERMS.items()} | {"delay_s": "delay_s"}
        for fit in analyse(read_recording(folder)).fits:
            motor = world.robot.joints.index(fit.name)
            truths = {key: float(world.randomised.drawn[term][0, motor]) for key, term in terms.items()}
            score.add(f"{robot}, hung", fit, {"gain": 1.0, **truths})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formulas", type=int, default=150, help="Recordings of each kind.")
    parser.add_argument("--rovers", type=int, default=6)
    parser.add_argument("--legged", type=int, default=2)
    options, score = parser.parse_args(), Score()
    on_formulas(score, options.formulas)
    with TemporaryDirectory() as folder:
        on_rovers(score, options.rovers, Path(folder))
        for robot in ("go2", "g1"):
            on_legs(score, robot, options.legged, Path(folder))
    print(machine())
    print(markdown_table(score.rows()))


if __name__ == "__main__":
    main()
