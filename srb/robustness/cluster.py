"""Dask, on this computer or on a cluster. Only plain data travels, so a scheduler needs nothing of ours."""

import logging
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib import metadata
from multiprocessing import resource_tracker
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

import dask.config
import dask.system
import distributed
from distributed.utils import silence_logging_cmgr

from srb.settings.errors import UserError

log = logging.getLogger(__name__)

CONNECTING_S = 10.0
FIRST_WORKER_S = 60.0
DECISIVE_PACKAGES = ("srb-real", "mujoco", "numpy", "onnxruntime", "example-robot-data")
"""Another version of any of these may give other results."""
_LOOPBACK = "127.0.0.1"
_LOOK_EVERY_S = 2.0
_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.large-graph-warning-threshold": "2 GB",  # The policy is in it on purpose.
}


def _envoy() -> Callable[..., Any]:
    """What runs on a worker. Being nested, it is pickled by value, and so runs where srb is missing."""

    def envoy(versions: Mapping[str, str], function: str = "", *arguments: Any) -> tuple[str, Any]:
        """What is wrong with the worker, or else the result of `function`."""
        from importlib import metadata
        from pkgutil import resolve_name

        for package, wanted in versions.items():
            try:
                found = metadata.version(package)
            except metadata.PackageNotFoundError:
                return f"has no {package}", None
            if found != wanted:
                return f"has {package} {found}, and this computer has {wanted}", None
        try:
            work = function and resolve_name(function)
        except (ImportError, AttributeError) as error:
            return f"cannot import {function} ({error})", None
        return "", work(*arguments) if callable(work) else None

    return envoy


class Workers:
    """Calls `function(shared, job)` for each job. Dask runs again whatever a lost worker had."""

    def __init__(self, client: Any, function: Callable[..., Any], shared: Any) -> None:
        self._client, self._function = client, f"{function.__module__}:{function.__name__}"
        self._versions = {package: metadata.version(package) for package in DECISIVE_PACKAGES}
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_S)
        except distributed.TimeoutError:
            raise UserError(
                f"The scheduler has had no worker for {FIRST_WORKER_S:g} s. "
                f"Start some with `dask worker {client.scheduler.address}`."
            ) from None
        self._has_workers = True
        # One that dies just now is no error, and one that joins later is checked with its first job.
        for address, answer in client.run(_envoy(), self._versions, on_error="ignore").items():
            self._require_fit(f"The worker {address}", answer[0])
        # A task, since the scheduler can make one again. Scattered data would die with its worker.
        self._shared = client.submit(_giver(shared), key=f"srb-policy-{uuid4().hex}")

    def run(self, jobs: Sequence[Any], on_done: Callable[[], None]) -> list[Any]:
        """The results, in the order of `jobs`."""
        call = (_envoy(), self._versions, self._function, self._shared)
        pending = {
            self._client.submit(*call, job, key=f"srb-trial-{uuid4().hex}"): index
            for index, job in enumerate(jobs)
        }
        done: SimpleQueue[Any] = SimpleQueue()
        for future in pending:
            future.add_done_callback(done.put)
        results: dict[int, Any] = {}
        while pending:
            try:
                future = done.get(timeout=_LOOK_EVERY_S)
                trouble, result = future.result(timeout=_LOOK_EVERY_S)
            except Empty:
                self._notice_absence()
            except distributed.TimeoutError:  # It went with its worker, and is being made again.
                done.put(future)
                self._notice_absence()
            except distributed.KilledWorker:
                raise UserError(
                    "Workers died, one after another, on the same episodes. "
                    "Look in their logs; they may need more memory."
                ) from None
            else:
                self._require_fit("A worker", trouble)
                results[pending.pop(future)] = result
                future.release()
                on_done()
        return [results[index] for index in range(len(jobs))]

    def _notice_absence(self) -> None:
        had_workers, self._has_workers = self._has_workers, bool(self._client.nthreads())
        if had_workers and not self._has_workers:
            log.warning("No worker is left. The sweep goes on when one joins; Ctrl-C ends it.")

    def _require_fit(self, who: str, trouble: str) -> None:
        if trouble:
            wanted = " ".join(f"{package}=={version}" for package, version in self._versions.items())
            raise UserError(
                f"{who} {trouble}. Install srb-real with its 'sim' extra on every worker, as here: {wanted}."
            )


def _giver(value: Any) -> Callable[[], Any]:
    """Dask would look through an argument for tasks."""
    return lambda: value


@contextmanager
def workers(
    function: Callable[..., Any], shared: Any, scheduler: str | None = None, processes: int | None = None
) -> Iterator[Workers]:
    """With no `scheduler`, `processes` are started here: by default one for each core."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_CONFIG))
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # Its tracebacks would bury our error.
        with _ctrl_c_held_back():
            target = scheduler if scheduler is not None else stack.enter_context(_local_cluster(processes))
        client = stack.enter_context(_connect(target))
        try:
            yield Workers(client, function, shared)
        except Exception:
            if client.status == "running" and client.scheduler_comm and not client.scheduler_comm.closed():
                raise
            raise UserError(
                f"The scheduler {scheduler or 'on this computer'} was lost. Start it, and sweep again."
            ) from None


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Workers that start meanwhile never see it, so they print no traceback. We end them ourselves."""
    resource_tracker.ensure_running()  # Its start would let the signal through again.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _local_cluster(processes: int | None) -> Any:
    return distributed.LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=processes or dask.system.CPU_COUNT,
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        # Its HTTP server cannot be turned off. It gets no routes, and keeps off the dashboard's port.
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        silence_logs=logging.CRITICAL,
    )


def _connect(target: Any) -> Any:
    try:
        return distributed.Client(target, timeout=CONNECTING_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise UserError(
            f"Cannot reach a Dask scheduler at '{target}': {str(error).strip(' .')}. Give the address that "
            "`dask scheduler` prints, such as tcp://HOST:8786, or leave out --scheduler to run here."
        ) from None
