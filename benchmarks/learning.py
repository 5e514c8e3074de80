"""Trains algorithms on the waypoint task with their defaults, evaluates them, and draws their curves."""

import argparse
import os
from pathlib import Path
from typing import Any

from matplotlib import pyplot
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarks.harness import ROOT, SRB, machine, markdown_table, result_of

TASK = "waypoint_navigation"
CURVES = {"episode/return": "Return of a 10 s episode", "episode/tracking_error": "Its tracking error (m)"}


def srb_agent(*words: object) -> dict[str, Any]:
    return result_of([SRB, "agent", *map(str, words), "--env", TASK], dict(os.environ), Path.cwd())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algos", nargs="*", default=["dreamer", "tdmpc2", "sbx_ppo", "sbx_sac"])
    parser.add_argument(
        "--logdir", type=Path, default=ROOT / "build" / "learning", help="Its runs are reused."
    )
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--picture", type=Path, default=ROOT / "docs" / "learning.png")
    options = parser.parse_args()
    figure, panels = pyplot.subplots(
        len(CURVES), len(options.algos), figsize=(11, 4.6), sharex="col", sharey="row", squeeze=False
    )
    rows = []
    for algo, column in zip(options.algos, panels.T, strict=True):
        where = ("--algo", algo, "--logdir", options.logdir)
        if not (runs := options.logdir / TASK / algo).is_dir():
            srb_agent("train", *where)
        events = EventAccumulator(str(max(runs.iterdir()) / "tensorboard")).Reload()
        for panel, (name, label) in zip(column, CURVES.items(), strict=True):
            points = events.Scalars(name)
            panel.plot(
                [point.step / 1000 for point in points], [point.value for point in points], linewidth=1
            )
            panel.set_ylabel(label)
            panel.grid(alpha=0.3)
            panel.label_outer()
        column[0].set_title(algo)
        column[-1].set(xlabel="Thousands of steps", ylim=(0, 1.2))
        metrics = srb_agent("eval", *where, "--episodes", options.episodes, "--seed", 500_000)["metrics"]
        last = events.Scalars("train/updates")[-1]
        rows.append(
            {
                "Algorithm": f"`{algo}`",
                "Steps": f"{last.step:,}",
                "Updates": f"{last.value:,.0f}",
                "Success": f"{metrics['success_rate']:.0%}",
                "Tracking error": f"{100 * metrics['tracking_error']:.1f} cm",
            }
        )
    figure.tight_layout()
    figure.savefig(options.picture, dpi=90)
    print(machine())
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
