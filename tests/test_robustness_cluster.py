"""Sweeps on real Dask schedulers and workers, all started here on loopback."""

import json
import math
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import distributed
import psutil
import pytest

from srb.robustness import cluster, runner
from srb.settings.errors import UserError
from srb.settings.shipped import SHIPPED
from srb.workflows.robustness import robustness
from tests.support.run import SRB, until, write_onnx
from tests.support.sweeps import ROVER

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
SMALL = {"terms": ["delay_s", "bus_jitter_s"], "episodes": 2, "overrides": ["env.episode_length_s=6"]}


@pytest.fixture
def dask(start, tmp_path_factory):
    """Starts a scheduler or a worker in a folder of its own. A bare one has every package but ours."""
    packages = tmp_path_factory.mktemp("packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "srb" not in entry.name:
            (packages / entry.name).symlink_to(entry)

    def run(*words, bare):
        options = {"cwd": tmp_path_factory.mktemp("dask"), **QUIET}
        options |= {"env": os.environ | {"PYTHONPATH": str(packages)}} if bare else {}
        module = f"distributed.cli.dask_{words[0]}"
        return start(sys.executable, *["-S"] * bare, "-m", module, *words[1:], *LOOPBACK, **options)

    return run


@pytest.fixture
def scheduler(dask):
    """Its process, its address, and a way to add a worker. It has no srb."""
    file = Path("scheduler.json").resolve()
    process = dask("scheduler", "--port", 0, "--scheduler-file", file, bare=True)
    until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    address = json.loads(file.read_text())["address"]
    return (
        process,
        address,
        lambda bare=False: dask("worker", address, "--nthreads", 1, "--no-nanny", bare=bare),
    )


def after_the_first_job(monkeypatch, act):
    waiting = [act]
    monkeypatch.setattr(runner._Progress, "advance", lambda _: waiting and waiting.pop()())


def test_a_cluster_that_loses_a_worker_gives_what_local_processes_give(scheduler, start, monkeypatch):
    _, address, add_worker = scheduler
    workers = {worker.pid: worker for worker in (add_worker(), add_worker())}
    words = ("--term", "delay_s", "--term", "bus_jitter_s", "--episodes", 2, *SMALL["overrides"], "--json")
    rover = ("--env", ROVER["env_id"], "--model", ROVER["model"])
    local = start(SRB, "agent", "robustness", *rover, *words, "--workers", 1)
    until(lambda: "job" in (line := local.stderr.readline()) or not line)
    family = [local, *local.children(recursive=True)]
    listening = [
        one.laddr for process in family for one in process.net_connections() if one.status == "LISTEN"
    ]
    assert {ip for ip, _ in listening} == {"127.0.0.1"}
    assert 8787 not in {port for _, port in listening}
    expected = json.loads(local.communicate()[0])
    assert psutil.wait_procs(family[1:], 30)[1] == []

    model, connect, lost = (
        shutil.copytree(SHIPPED / "models" / ROVER["model"], Path("model")),
        cluster._connect,
        [],
    )
    monkeypatch.setattr(cluster, "_connect", lambda target: shutil.rmtree(model) or connect(target))
    with distributed.Client(address, set_as_default=False) as onlooker:
        onlooker.wait_for_workers(2, timeout=60)
        pids = onlooker.run(os.getpid)

        def kill_the_busiest():
            busiest, jobs = max(onlooker.processing().items(), key=lambda one: len(one[1]))
            workers[pids[busiest]].kill()
            lost.extend(jobs)

        after_the_first_job(monkeypatch, kill_the_busiest)
        result = robustness(ROVER["env_id"], model=model, scheduler=address, **SMALL)
        assert len(onlooker.nthreads()) == 1
    assert lost
    places = dict.fromkeys(("model", "run_dir", "report"))
    assert result | places == expected | places

    monkeypatch.setattr(cluster, "_connect", connect)
    broken = write_onnx(Path("broken.onnx"), action=(math.nan, 0.0))
    with pytest.raises(UserError, match="action that is not finite"):
        robustness(ROVER["env_id"], model=broken, scheduler=address, **SMALL)


def test_a_cluster_that_cannot_do_the_work_gets_a_clear_error(scheduler, monkeypatch):
    process, address, add_worker = scheduler

    def refused(words):
        with pytest.raises(UserError, match=words):
            robustness(scheduler=address, **ROVER, **SMALL)

    with monkeypatch.context() as impatient:
        impatient.setattr(cluster, "FIRST_WORKER_S", 0.1)
        refused(f"no worker .* `dask worker {address}`")
    add_worker(bare=True)
    refused(r"The worker tcp://127.0.0.1:\d+ has no srb-real. Install srb-real with its 'sim' extra")

    monkeypatch.setattr(cluster, "DECISIVE_PACKAGES", ("numpy",))
    with monkeypatch.context() as newer:
        newer.setattr(cluster, "metadata", type("Metadata", (), {"version": lambda _: "99"}))
        refused("has numpy .*, and this computer has 99")
    refused("cannot import srb.robustness.trials")

    monkeypatch.setattr(cluster, "CONNECTING_S", 2.0)
    with pytest.raises(UserError, match="was lost"), cluster.workers(json.dumps, {}, address) as pool:  # noqa: PT012
        process.kill()
        process.wait()
        pool.run([1], lambda: None)
    assert list(Path("logs").glob("*/robustness/*")) == []


def test_a_scheduler_that_is_not_there_gets_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECTING_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        for address in (f"tcp://127.0.0.1:{port}", f"http://127.0.0.1:{port}", "tcp://127.0.0.1:port"):
            with pytest.raises(UserError, match=f"Cannot reach a Dask scheduler at '{address}'"):
                robustness(scheduler=address, **ROVER, **SMALL)


def test_ctrl_c_ends_a_local_sweep_and_its_workers_with_no_traceback(start):
    task = "waypoint_navigation"
    sweep = start(SRB, "agent", "robustness", "--env", task, "--model", task, "--workers", 1)
    until(
        lambda: any("spawn_main" in str(one.cmdline()) and one.num_threads() > 1 for one in sweep.children())
    )
    os.killpg(sweep.pid, signal.SIGINT)
    assert "Traceback" not in sweep.stderr.read()  # It ends only when every worker has.
    assert sweep.wait() == 130
