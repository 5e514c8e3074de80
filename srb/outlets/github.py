"""The commit that a run was made from, and its status on GitHub."""

import subprocess

from srb.settings.errors import UserError

UNKNOWN_COMMIT = "unknown"
TIMEOUT_S = 30.0
_LONGEST_DESCRIPTION = 140  # GitHub's limit.


def current_commit() -> str:
    try:
        return _run("git", "rev-parse", "--verify", "HEAD")
    except UserError:
        return UNKNOWN_COMMIT


def post_status(commit: str, task: str, passed: bool, description: str) -> None:
    if commit == UNKNOWN_COMMIT:
        raise UserError("the run was not made in a git repository with a commit")
    fields = {
        "state": "success" if passed else "failure",
        "context": f"srb/real-eval/{task}",
        "description": description[:_LONGEST_DESCRIPTION],
    }
    # Raw fields, in which gh expands neither @file nor {owner}.
    options = [f"--raw-field={key}={value}" for key, value in fields.items()]
    _run("gh", "api", "--method=POST", f"repos/{{owner}}/{{repo}}/statuses/{commit}", *options)


def _run(*words: str) -> str:
    try:
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError(f"`{words[0]}` did not run: {error}") from None
    if done.returncode:
        raise UserError(f"`{words[0]}` said: {done.stderr.strip()}")
    return done.stdout.strip()
