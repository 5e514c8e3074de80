"""The commit that a run was made from, and its status on GitHub."""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from srb.settings.errors import UserError
from srb.settings.files import read_json

UNKNOWN_COMMIT = "unknown"
TIMEOUT_S = 30.0
_DIRTY = "-dirty"
_PROJECT_FILES = ("srb_real/*.py", "srb_tasks/*.py", "srb_families/*.py", "specs", "profiles", "models")
# GitHub's limits on a description.
_LONGEST_DESCRIPTION, _REFUSED_LETTERS = 140, re.compile("[^\x00-\uffff]")


def current_commit() -> str:
    """It ends in `-dirty` if a tracked file differs from it, or if it lacks a file of the project's."""
    try:
        commit = _run("git", "describe", "--always", "--abbrev=64", "--exclude=*", f"--dirty={_DIRTY}")
        if _run("git", "ls-files", "--others", "--exclude-standard", "--", *_PROJECT_FILES):
            return commit.removesuffix(_DIRTY) + _DIRTY
    except UserError:
        return UNKNOWN_COMMIT
    return commit


def why_no_status(commit: str) -> str | None:
    if commit == UNKNOWN_COMMIT:
        return "the project is not in a git repository with a commit"
    return "the project has changes that are not committed" if commit.endswith(_DIRTY) else None


def post_status(commit: str, task: str, passed: bool, description: str) -> None:
    if reason := why_no_status(commit):
        raise UserError(reason)
    # Given only a name, `gh api` asks its default host, even if the remote is on another.
    named = os.environ.get("GH_REPO", "").split()
    repository = urlsplit(_run("gh", "repo", "view", *named, "--json=url", "--jq=.url"))
    fields = {
        "state": "success" if passed else "failure",
        "context": f"srb/real-eval/{task}",
        "description": _REFUSED_LETTERS.sub("?", description)[:_LONGEST_DESCRIPTION],
    }
    # Raw fields, in which gh expands neither @file nor {owner}.
    options = [f"--raw-field={key}={value}" for key, value in fields.items()]
    path = f"repos{repository.path}/statuses/{_as_reviewed(commit)}"
    _run("gh", "api", f"--hostname={repository.netloc}", "--method=POST", path, *options)


def _as_reviewed(commit: str) -> str:
    """For a pull request, Actions checks out a trial merge, which GitHub replaces as the base moves on."""
    if (os.environ.get("GITHUB_EVENT_NAME"), os.environ.get("GITHUB_SHA")) != ("pull_request", commit):
        return commit
    return str(read_json(Path(os.environ["GITHUB_EVENT_PATH"]))["pull_request"]["head"]["sha"])


def _run(*words: str) -> str:
    # gh does not learn an Enterprise Server's name from Actions by itself.
    host = urlsplit(os.environ.get("GITHUB_SERVER_URL", "")).netloc
    try:
        done = subprocess.run(
            words,
            env=({"GH_HOST": host} if host else {}) | os.environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError(f"`{words[0]}` did not run: {error}") from None
    if done.returncode:
        raise UserError(f"`{words[0]}` said: {done.stderr.strip()}")
    return done.stdout.strip()
