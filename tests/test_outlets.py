"""The live view, TensorBoard, W&B and GitHub. None of them may cost the run anything."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import urlopen

import grpc
import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from srb.outlets.github import current_commit, post_status
from srb.workflows.validate import Outlets
from srb.workflows.verdict import rebuild_summary, share
from tests.support.run import PATIENT, SRB, until
from tests.support.runs import W, run, write_spec, written_run

READ_MESSAGES = "/rerun.sdk_comms.v1alpha1.MessageProxyService/ReadMessages"


def listening(process):
    found = (
        one
        for member in (process, *process.children(recursive=True))
        for one in member.net_connections("tcp")
    )
    return {one.laddr for one in found if one.status == psutil.CONN_LISTEN}


def test_the_live_view_starts_when_opened_keeps_to_loopback_and_may_die(start, on_target):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        spec = write_spec(n_episodes=1000, rerun={"web_port": taken.getsockname()[1]})
        loop = start(SRB, "real_agent", "validate", "--spec", spec, "--yes", "--json", *PATIENT)
        url = until(lambda: loop.stderr.readline().partition("Live view: ")[2]).strip()
    (guard,) = loop.children()
    with urlopen(url, timeout=60) as page:
        assert b"rerun" in page.read().lower()
    assert [address.ip for address in listening(loop)] == ["127.0.0.1"] * 2
    relay = urlsplit(parse_qs(urlsplit(url).query)["url"][0]).netloc
    with grpc.insecure_channel(relay, [("grpc.enable_http_proxy", 0)]) as channel:
        messages = channel.unary_stream(READ_MESSAGES)(b"", timeout=60)  # As the viewer asks.
        assert any(b"/real/metrics/tracking_error" in message for message in messages)
    (view,) = set(loop.children()) - {guard}
    view.kill()
    sent = len(on_target.commands())
    until(lambda: len(on_target.commands()) > sent + 50)
    loop.terminate()
    assert [fault["message"] for fault in json.loads(loop.communicate()[0])["faults"]] == [
        "Ended by SIGTERM."
    ]


def test_no_rerun_web_opens_no_port(start, rover):
    spec = write_spec(max_episode_seconds=60)
    loop = start(SRB, "real_agent", "validate", "--spec", spec, "--yes", "--no-rerun-web", *PATIENT)
    rover.wait_until_moving()
    assert listening(loop) == set()


def test_tensorboard_reads_each_episode():
    rebuild_summary(folder := written_run([True, False], [0.25, 0.5], header={"tensorboard": True}))
    board = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [(one.step, one.value) for one in board.Scalars("episode/tracking_error")] == [(0, 0.25), (1, 0.5)]
    assert [one.value for one in board.Scalars("episode/success")] == [1, 0]


def test_wandb_offline_gets_the_episodes_and_the_verdict(monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("WANDB_HOST", "this-computer")  # In place of its real name.
    _, folder = run(hardware=["dummy"], max_episode_seconds=0.2, outlets=Outlets(wandb=True))
    (stored,) = (path.read_bytes() for path in folder.glob("wandb/offline-run-*/*.wandb"))
    assert all(
        word.encode() in stored
        for word in (f"srb-validation-{W}", "episode/tracking_error", "hardware_evidence")
    )
    assert b"this-computer" not in stored


@pytest.fixture
def gh(monkeypatch):
    """A stand-in that knows an Enterprise repository, and notes its last arguments in gh.json."""
    script = Path("bin/gh")
    script.parent.mkdir()
    script.write_text(
        f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv[1:], open('gh.json', 'w'))\n"
        "print('https://git.example/lab/rover')\n"
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent.resolve()}:{os.environ['PATH']}")
    return script


@pytest.mark.parametrize(("success", "state"), [(True, "success"), (False, "failure")])
def test_a_status_is_posted_on_the_runs_commit(gh, success, state):
    share(rebuild_summary(written_run([success], header={"code_sha": "abc123"})), wandb=False, status=True)
    words = json.loads(Path("gh.json").read_text())
    assert words[:4] == ["api", "--hostname=git.example", "--method=POST", "repos/lab/rover/statuses/abc123"]
    assert words[4:6] == [f"--raw-field=state={state}", f"--raw-field=context=srb/real-eval/{W}"]


@pytest.mark.parametrize(
    ("event", "checked_out", "marked"),
    [
        ("pull_request", "merge", "head"),
        ("pull_request", "other", "other"),
        ("pull_request_target", "merge", "merge"),
    ],
)
def test_a_pull_requests_status_goes_to_its_head_in_a_form_that_github_takes(
    gh, monkeypatch, event, checked_out, marked
):
    Path("event.json").write_text(json.dumps({"pull_request": {"head": {"sha": "head"}}}))
    for name, value in {"EVENT_NAME": event, "SHA": "merge", "EVENT_PATH": "event.json"}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    post_status(checked_out, W, True, "é🤖" * 100)
    words = json.loads(Path("gh.json").read_text())
    assert words[3].endswith(f"/statuses/{marked}")
    assert words[-1] == "--raw-field=description=" + "é?" * 70


@pytest.mark.parametrize(
    ("changed", "is_posted"), [("tracked", False), ("specs/new.yaml", False), ("logs/run.yaml", True)]
)
def test_a_status_vouches_only_for_what_is_committed(gh, changed, is_posted):
    Path("tracked").touch()
    for words in ("init -q", "add tracked", "-c user.name=ci -c user.email=ci@localhost commit -q -m start"):
        subprocess.run(["git", *words.split()], check=True)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    Path(changed).parent.mkdir(exist_ok=True)
    Path(changed).write_text("changed")
    assert current_commit() == (head if is_posted else f"{head}-dirty")
    share(
        rebuild_summary(written_run([True], header={"code_sha": current_commit()})), wandb=False, status=True
    )
    assert Path("gh.json").exists() == is_posted


def test_no_status_is_posted_for_a_rehearsal(gh):
    header = {"code_sha": "abc123", "kind": "rehearsal", "not_hardware": ["the twin"]}
    share(rebuild_summary(written_run([True], header=header)), wandb=False, status=True)
    assert not Path("gh.json").exists()


def test_a_run_passes_though_every_outlet_fails(gh, on_target, monkeypatch, caplog):
    for words in ("init -q", "-c user.name=ci -c user.email=ci@localhost commit -q --allow-empty -m start"):
        subprocess.run(["git", *words.split()], check=True)
    gh.write_text("#!/bin/sh\necho 'HTTP 401' >&2; exit 1\n")
    monkeypatch.setenv("WANDB_MODE", "no such mode")
    for writer in ("srb.reports.publish.write_tensorboard", "srb.recording.rerun_file.Side.add"):
        monkeypatch.setattr(writer, lambda *_: 1 / 0)
    summary, folder = run(outlets=Outlets(wandb=True, post_status=True), rerun={"listen_address": "nowhere"})
    assert (summary["exit_code"], (folder / "report.html").exists()) == (0, True)
    for loss in (
        "no live view",
        "rollout.rrd was not",
        "tensorboard/ was not",
        "HTTP 401",
        "nothing was uploaded",
    ):
        assert loss in caplog.text
