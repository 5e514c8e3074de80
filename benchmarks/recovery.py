"""Recovery on unseen starts: the shipped policy, its peers and ablations of its training."""

import argparse
import json
import math
import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.harness import BenchmarkError, machine, markdown_table
from srb.checkpoints.loader import SCRIPTED, ZERO, load_model
from srb.contract import Contract
from srb.policies.artifact import read_manifest
from srb.policies.sources import Source
from srb.settings.shipped import SHIPPED
from srb.sim.obstacles import HALF_M
from srb.sim.recovery_env import RecoveryEnv
from srb.sim.recovery_robots import RecoveryRobots
from srb.tasks import recovery
from srb.tasks.velocity import FALLEN_RAD
from srb.validation.statistics import Estimate
from srb.workflows.import_policy import import_policy
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions

PUSHES = {"push_interval_s": (0.5, 2.5), "push_speed_m_s": (0.2, 0.6)}
CELLS: dict[str, dict[str, Any]] = {
    "flat": {},
    "back": {"start": "back"},
    **{terrain: {"terrain": terrain} for terrain in recovery.TERRAINS[1:]},
    "pushed": {"randomisation": PUSHES},
}
WALKED_ON, WALK_S, WALK_M_S = ("flat", "rough"), 3.0, 0.3
ARMS = {
    "all": [],
    "no prior": ["agent.prior_weight=0"],
    "no estimator": ["agent.imagines=false"],
    "plain shapes": ["env.shapes=plain"],
}
Episodes = list[dict[str, float]]


def sources_of(model: str, env: RecoveryEnv, count: int) -> tuple[Contract, list[Source]]:
    """One for each robot. An artifact runs under its own contract, and one without memory is shared."""
    if model in (ZERO, SCRIPTED):
        return env.contract, [load_model(model, env.task, env.contract).source for _ in range(count)]
    path = Path(model) if Path(model).exists() else SHIPPED / "models" / model
    contract = read_manifest(path).contract
    return contract, [load_model(path, env.task, contract).source] * count


def recoveries(model: str, settings: dict[str, Any], seeds: list[int], walks: bool) -> Episodes:
    env = RecoveryEnv(**settings)
    contract, sources = sources_of(model, env, len(seeds))
    robots, scorers = env.robots(len(seeds), contract), [recovery.RecoveryScorer(contract) for _ in seeds]
    env.drop(robots, seeds)
    going, stances = list(range(len(seeds))), robots.physics.state.copy()
    actions = np.zeros((len(seeds), contract.action_size))
    while going and robots.time_s[0] < env.settings.episode_length_s - 1e-9:
        seen = robots.observe()
        actions[going] = [sources[row].act(seen[row]) for row in going]
        robots.step(actions)
        for row in going:
            scorers[row].step(robots.time_s[row], (), actions[row].tolist(), robots.measurements(row))
        stances[going] = robots.physics.state[going]
        going = [row for row in going if not scorers[row].succeeded()]
    # One that has rolled off its terrain and stood up on the floor has not recovered on that terrain.
    away_m = np.abs(stances[:, 1:3] - robots.ground.centres[robots.tiles, :2]).max(axis=1)
    strayed = (away_m > HALF_M) & (len(robots.ground.tiles) > 1)
    episodes = [
        {"success": one.succeeded() and not off, "strayed": bool(off), **one.metrics()}
        for one, off in zip(scorers, strayed, strict=True)
    ]
    if walks:
        for episode, stayed_up in zip(episodes, walked(env, robots, seeds, stances), strict=True):
            episode |= {"walked": bool(stayed_up)} if episode["success"] else {}
    return episodes


def walked(env: RecoveryEnv, recovered: RecoveryRobots, seeds: list[int], stances: Any) -> Any:
    """The shipped walker takes each robot as it stands, with no ramp, and neither tips nor lies down."""
    contract, (walker, *_) = sources_of("locomotion", env, 1)
    robots = env.robots(len(seeds), contract)
    robots.begin(np.arange(len(seeds)), seeds, recovered.tiles, stances[:, 1 : 1 + robots.model.nq])
    robots.physics.state[:], robots.commands[:, 0], stayed_up = stances, WALK_M_S, np.ones(len(seeds), bool)
    while robots.time_s[0] < WALK_S - 1e-9:
        robots.step(np.array([walker.act(seen) for seen in robots.observe()]))
        stayed_up &= (-robots.down[:, 2] > math.cos(FALLEN_RAD)) & (robots.support[:, 2] == 0)
    return stayed_up


def rate(outcomes: list[float]) -> str:
    if not outcomes:
        return ""
    estimate = Estimate(float(np.mean(outcomes)), len(outcomes))
    low, high = estimate.interval or (0, 1)
    return f"{100 * estimate.value:.1f} ({100 * low:.0f} to {100 * high:.0f})"


def quantile(values: list[float], share: float, digits: int) -> str:
    """With its 95% interval, from the order statistics."""
    if not values:
        return ""
    ordered, (below, above) = sorted(values), stats.binom.interval(0.95, len(values), share)
    low, high = ordered[max(int(below) - 1, 0)], ordered[min(int(above), len(values) - 1)]
    return f"{np.quantile(ordered, share):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def strain(episodes: Episodes) -> dict[str, str]:
    """Of the successes. Violations are counted over every episode."""
    row = {}
    for name, digits in (("recovery_s", 2), ("work_j", 0), ("peak_torque_n_m", 1), ("impact_n", 0)):
        values = [episode[name] for episode in episodes if episode["success"]]
        row |= {
            f"{name} median": quantile(values, 0.5, digits),
            f"{name} p95": quantile(values, 0.95, digits),
        }
    return row | {"too fast %": rate([episode["overspeed_s"] > 0 for episode in episodes])}


def report(results: dict[str, dict[str, Episodes]]) -> None:
    rates, strains = [], []
    for name, cells in results.items():
        row = {"Policy": name} | {cell: rate([one["success"] for one in its]) for cell, its in cells.items()}
        others = [one for cell in recovery.TERRAINS[1:] for one in cells.get(cell, ())]
        row["other terrains"] = rate([one["success"] for one in others])
        for cell in WALKED_ON:
            row[f"walks on {cell}"] = rate([one["walked"] for one in cells.get(cell, ()) if "walked" in one])
        rates.append(row)
        for ground, episodes in (("flat", cells.get("flat", [])), ("others", others)):
            strains.append({"Policy": name, "Ground": ground} | strain(episodes))
    print(markdown_table(rates), markdown_table(strains), sep="\n\n")


def saving(ours: dict[str, Episodes], theirs: dict[str, Episodes]) -> None:
    """Over the starts from which both got up, with a bootstrap of those."""
    pairs = [pair for cell in ours for pair in zip(ours[cell], theirs[cell], strict=True)]
    pairs = [pair for pair in pairs if all(one["success"] for one in pair)]
    for name in ("work_j", "peak_torque_n_m"):
        values = np.array([[one[name] for one in pair] for pair in pairs])
        resampled = values[np.random.default_rng(0).integers(len(values), size=(2000, len(values)))].mean(
            axis=1
        )
        low, high = np.quantile(resampled[:, 0] / resampled[:, 1] - 1, (0.025, 0.975))
        with_it, without = values.mean(axis=0)
        print(
            f"Mean {name} of {len(pairs)}: {with_it:.1f} with the prior and {without:.1f} without, "
            f"{with_it / without - 1:+.0%} ({low:+.0%} to {high:+.0%}); "
            f"the greatest {values.max(axis=0).round(1)}"
        )


def imported_peer(sample: Path, folder: Path) -> str:
    """go2-getup, by the declaration in the manual. It is given the true body velocity that it needs."""
    manual = (Path(__file__).parents[1] / "docs" / "importing.md").read_text()
    sample = sample.resolve()
    with chdir(folder):
        Path("declarations").mkdir()
        Path("declarations/getup.yaml").write_text(
            re.findall(r"(# declarations/.*?)```", manual, re.DOTALL)[0]
        )
        import_policy(sample, "getup", "go2")
    return str(folder / "models" / "getup")


def trained(folder: Path, settings: list[str], steps: int) -> str:
    """One that was finished before is not trained again."""
    if not (artifact := folder / "artifact").exists():
        result = train(recovery.NAME, [*settings, f"agent.n_timesteps={steps}"], TrainOptions(logdir=folder))
        if result["exit_code"] or result["steps"] < steps:
            raise BenchmarkError(f"The training in {folder} ended early.")
        shutil.copytree(result["artifact"], artifact)
    return str(artifact)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="artifacts, shipped models, zero or scripted")
    parser.add_argument("--go2-getup", type=Path, help="the folder of that policy, to run it too")
    parser.add_argument("--ablate", type=int, metavar="STEPS", help="train each arm for so long, and run it")
    parser.add_argument("--logdir", type=Path, default=Path("build/recovery"))
    parser.add_argument("--cells", nargs="+", choices=CELLS, default=list(CELLS))
    parser.add_argument("--starts", type=int, default=200)
    parser.add_argument("--seed", type=int, default=100_000)
    parser.add_argument("--robot", default="go2")
    parser.add_argument("--shapes", default="fitted")
    parser.add_argument("--json", type=Path, help="where to leave every episode's figures")
    given = parser.parse_args()
    print(machine())
    with TemporaryDirectory() as scratch:
        models = {model: model for model in given.models}
        if given.go2_getup:
            models["go2-getup"] = imported_peer(given.go2_getup, Path(scratch))
        for arm, words in ARMS.items() if given.ablate else ():
            models[arm] = trained(
                given.logdir / f"{arm.replace(' ', '_')}_{given.ablate}", words, given.ablate
            )
        seeds, common = (
            list(range(given.seed, given.seed + given.starts)),
            {"robot": given.robot, "shapes": given.shapes},
        )
        results = {
            name: {
                cell: recoveries(
                    model, common | CELLS[cell], seeds, cell in WALKED_ON and given.robot == "go2"
                )
                for cell in given.cells
            }
            for name, model in (models or {recovery.NAME: recovery.NAME}).items()
        }
    if given.json:
        given.json.write_text(json.dumps(results, default=np.generic.item))
    report(results)
    if given.ablate:
        saving(results["all"], results["no prior"])
