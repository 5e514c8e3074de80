"""From a run's folder to its verdict: after the run, and for `srb real_agent rebuild-summary`."""

import logging
from pathlib import Path

from srb.outlets.github import post_status
from srb.outlets.wandb_client import ask_wandb
from srb.recording.run_log import LOG_NAME
from srb.recording.tally import tally_run
from srb.reports.badge import badge
from srb.reports.extras import kept_ghost, optional
from srb.reports.publish import publish
from srb.reports.wording import reason
from srb.settings.errors import UserError
from srb.validation.srb_session import as_ours
from srb.validation.summary import Summary, episode_scalars
from srb.workflows.ghost import keep_ghost

log = logging.getLogger(__name__)


def rebuild_summary(folder: Path) -> Summary:
    """Make a run's derived files again. Those of a session of SRB's go into a new folder inside it."""
    return give_verdict(as_ours(folder))


def give_verdict(folder: Path) -> Summary:
    tally = tally_run(folder)
    if "kind" not in tally.header:
        raise UserError(f"{folder / LOG_NAME} is not from `validate` or `rehearse`, so it has no verdict.")
    if not (ghost := kept_ghost(folder, tally)):
        with optional("the report has no simulated paths"):
            keep_ghost(folder, tally)
            ghost = kept_ghost(folder, tally)
    try:
        return publish(folder, tally, ghost)
    except OSError as error:
        raise UserError(
            f"Cannot write the summary: {error.strerror}. "
            f"The log is kept, with {len(tally.episodes)} episodes; "
            f"put that right and run `srb real_agent rebuild-summary {folder}`."
        ) from None
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"{folder / LOG_NAME} has a damaged record ({error!r:.80}). Restore it from a copy."
        ) from None


def share(summary: Summary, *, wandb: bool, status: bool) -> None:
    """Every file is written by now, and a failure here changes nothing."""
    if status and not summary["hardware_evidence"]:
        log.info("No status is posted for a run that was not on hardware.")
    elif status:
        with optional("no status was posted"):
            description = f"{badge(summary)['message']}: {reason(summary)}"
            post_status(
                summary["session_identity"]["code_sha"], summary["task"], summary["pass_overall"], description
            )
    if wandb and summary["kind"] != "dry_run":
        with optional("nothing was uploaded"):
            verdict = {key: summary[key] for key in ("pass_overall", "hardware_evidence", "exit_code")}
            url = ask_wandb(
                "upload",
                episodes=list(episode_scalars(summary)),
                summary=summary["metrics"] | verdict,
                project=f"srb-validation-{summary['task']}",
                name=Path(summary["session_dir"]).name,
                job_type=summary["kind"],
                config=summary["spec"] | summary["session_identity"],
                dir=summary["session_dir"],
            )
            log.info("W&B: %s", url or "offline, in the run's folder")
