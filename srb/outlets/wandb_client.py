"""Weights & Biases, from a process of its own: it is large, and without a network it retries for minutes."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from srb.settings.child import start_child
from srb.settings.errors import UserError, require

TIMEOUT_S = 60.0


def ask_wandb(request: str, **arguments: Any) -> Any:
    require("wandb", "wandb", "Weights & Biases")
    quiet = {"WANDB_SILENT": "true", "WANDB_ERROR_REPORTING": "false"}
    with start_child(__name__, quiet | os.environ) as process:
        try:
            answer = process.communicate(pickle.dumps((request, arguments)), TIMEOUT_S)[0]
        except subprocess.TimeoutExpired:
            raise UserError(
                f"Weights & Biases did not answer in {TIMEOUT_S:g} s. Check the network."
            ) from None
        finally:
            process.kill()
    problem, result = pickle.loads(answer) if answer else ("its process ended early", None)
    if problem:
        raise UserError(f"Weights & Biases failed: {problem}")
    return result


def _summary(path: str) -> dict[str, float]:
    import wandb

    values = wandb.Api().run(path).summary_metrics
    return {name: value for name, value in values.items() if type(value) in (int, float) and name[:1] != "_"}


def _upload(episodes: list[dict[str, float]], summary: dict[str, Any], **options: Any) -> str | None:
    import wandb

    # By default it also sends the console, the code, the list of packages and facts about the computer.
    private = wandb.Settings(
        console="off",
        save_code=False,
        disable_git=True,
        host="srb-real",
        x_disable_meta=True,
        x_disable_stats=True,
        x_save_requirements=False,
    )
    with wandb.init(settings=private, **options) as run:
        for scalars in episodes:
            run.log(scalars)
        run.summary.update(summary)
        return None if run.offline else str(run.url)


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    request, arguments = pickle.load(sys.stdin.buffer)
    requests: dict[str, Callable[..., Any]] = {"summary": _summary, "upload": _upload}
    with answers:
        try:
            pickle.dump((None, requests[request](**arguments)), answers)
        except Exception as error:
            pickle.dump((str(error) or repr(error), None), answers)
