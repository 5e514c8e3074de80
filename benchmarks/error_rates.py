"""Simulate many histories and comparisons, and count how often drift and `compare` are wrong or right."""

import argparse
from collections.abc import Callable

import numpy as np

from benchmarks import harness
from srb.validation.comparison import Contest
from srb.validation.drift import drift
from srb.validation.spec import Spec
from srb.validation.statistics import Estimate

Draw = Callable[[np.random.Generator, int], np.ndarray]
"""One run's episodes."""

KINDS: dict[str, Draw] = {
    "normal": lambda rng, n: rng.normal(1.0, 0.2, n),
    "log-normal, σ = 1": lambda rng, n: rng.lognormal(0.0, 1.0, n),
    "5% of episodes ten times worse": lambda rng, n: (
        rng.normal(1.0, 0.1, n) * rng.choice([1, 10], n, p=[0.95, 0.05])
    ),
    "differs from day to day": lambda rng, n: rng.normal(rng.normal(1.0, 0.2), 0.1, n),
}


def run(rng: np.random.Generator, episodes: int, rate: float, draw: Draw, metrics: int, shift: float = 0.0):
    measured = {"success_rate": Estimate(rng.binomial(episodes, rate) / episodes, episodes)}
    return measured | {
        f"m{i}": Estimate.of_mean((draw(rng, episodes) + shift).tolist()) for i in range(metrics - 1)
    }


def alarms(
    trials: int,
    history: int,
    metrics: int,
    draw: Draw = KINDS["normal"],
    episodes: int = 10,
    rates: tuple[float, float] = (0.7, 0.7),
    shift: float = 0.0,
) -> tuple[float, float]:
    """How often we raise an alarm, and how often SRB's rule does. One of the metrics is the success rate."""
    rng, ours, srbs = np.random.default_rng([history, metrics, episodes]), 0, 0
    tracked = ["success_rate", *(f"m{i}" for i in range(metrics - 1))]
    spec = Spec(task="t", checkpoint="c", metrics_to_track=tracked, drift_window=history)
    for _ in range(trials):
        runs = (run(rng, episodes, rates[0], draw, metrics) for _ in range(history))
        earlier = [
            {"n_episodes": episodes} | {name: one.value for name, one in each.items()} for each in runs
        ]
        now = run(rng, episodes, rates[1], draw, metrics, shift)
        ours += drift(spec, now, earlier).status == "fail"
        means = np.array([[each[name] for name in tracked] for each in earlier])
        srbs += (abs([now[name].value for name in tracked] - means.mean(0)) > 3 * means.std(0) + 1e-12).any()
    return ours / trials, srbs / trials


def verdicts(trials: int, rates: tuple[float, float] | None, most: int) -> tuple[float, float, float]:
    """The shares of better and of worse, and the median episodes, for a user who stops at the first verdict.

    With no `rates`, it is a continuous metric that is the same for both runs.
    """
    rng, found = np.random.default_rng(most), []
    for _ in range(trials):
        a, b = (rng.random(most) < rate for rate in rates) if rates else rng.lognormal(size=(2, most))
        for episodes, (wins, losses) in enumerate(zip(np.cumsum(b > a), np.cumsum(b < a), strict=True), 1):
            if (verdict := Contest(int(wins), int(losses), 0).verdict) != "undecided":
                found.append((verdict == "better", episodes))
                break
    better = sum(is_better for is_better, _ in found)
    return (
        better / trials,
        (len(found) - better) / trials,
        float(np.median([n for _, n in found] or [np.nan])),
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.error_rates", description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    trials = parser.parse_args().trials
    cases = [(kind, metrics, 10) for kind in KINDS for metrics in (2, 4)]
    rows = []
    for kind, metrics, episodes in [*cases, ("normal", 10, 10), ("normal", 4, 3), ("normal", 4, 100)]:
        found = {
            history: alarms(trials, history, metrics, KINDS[kind], episodes) for history in (2, 3, 5, 20)
        }
        case = {"Unchanged metrics": kind, "Tracked": str(metrics), "Episodes": str(episodes)}
        rows.append(case | {f"{n} runs": f"{ours:.2%} ({srbs:.0%})" for n, (ours, srbs) in found.items()})
    print(
        f"False alarms, ours (SRB's rule), in {trials:,} trials each:\n\n{harness.markdown_table(rows)}\n",
        flush=True,
    )
    changes = {
        "Success from 0.9 to 0.3": {"rates": (0.9, 0.3)},
        "Success from 0.9 to 0.6": {"rates": (0.9, 0.6)},
        "A mean moves by 1.5 σ of its episodes": {"shift": 0.3},
        "A mean moves by 4 σ": {"shift": 0.8},
    }
    rows = [
        {"Change, with two metrics tracked": title}
        | {f"{n} runs": f"{alarms(trials, n, 2, **change)[0]:.1%}" for n in (2, 3, 5, 20)}
        for title, change in changes.items()
    ]
    print(f"Caught:\n\n{harness.markdown_table(rows)}\n", flush=True)
    rows = []
    for rates, most in (
        (None, 1000),
        ((0.5, 0.5), 1000),
        ((0.9, 0.9), 1000),
        ((0.7, 0.75), 100),
        ((0.6, 0.9), 100),
        ((0.3, 0.9), 100),
    ):
        better, worse, median = verdicts(trials // 4, rates, most)
        rows.append(
            {
                "A, B": "{}, {}".format(*rates) if rates else "The same continuous metric",
                "Looks": f"{most:,}",
                "Better": f"{better:.1%}",
                "Worse": f"{worse:.1%}",
                "Median episodes to a verdict": f"{median:.0f}",
            }
        )
    print(f"`compare`, in {trials // 4:,} trials each:\n\n{harness.markdown_table(rows)}")


if __name__ == "__main__":
    main()
