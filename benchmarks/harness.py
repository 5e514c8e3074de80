"""What benchmarks share: a private ROS graph, child processes, their CPU and memory, and tables. Linux."""

import contextlib
import ctypes
import functools
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from srb.transport.isolation import isolated

ROOT = Path(__file__).resolve().parents[1]
SRB = str(Path(sysconfig.get_path("scripts"), "srb"))
SHIPPED_POLICY = ROOT / "models" / "waypoint_navigation" / "policy.onnx"
TF2_PREFIX = ROOT / "build" / "tf2_msgs"

Environment = dict[str, str]

_libc = ctypes.CDLL(None)


class BenchmarkError(Exception):
    """A run that gave no figure worth reporting."""


@contextlib.contextmanager
def loopback_environment() -> Iterator[Environment]:
    """A domain with no robot on it, since benchmarks publish real velocity commands."""
    with isolated():
        env = dict(os.environ)
        # The rclpy wheels restart the interpreter once. A user's shell pays for that, so children do too.
        env.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
        yield env


@functools.cache
def _tf2_paths() -> dict[str, str]:
    run([sys.executable, str(ROOT / "scripts" / "build_tf2_msgs.py"), str(TF2_PREFIX)], dict(os.environ))
    paths: dict[str, str] = json.loads((TF2_PREFIX / "paths.json").read_text())
    return paths


def with_tf2_msgs(env: Environment) -> Environment:
    """`env` with the compiled tf2_msgs on its search paths. Builds the package on first use."""
    paths = _tf2_paths().items()
    return env | {name: os.pathsep.join(filter(None, [path, env.get(name)])) for name, path in paths}


def with_benchmarks(env: Environment) -> Environment:
    """For a child that imports this package from another folder."""
    return env | {"PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), env.get("PYTHONPATH")]))}


def run(command: Sequence[str], env: Environment, cwd: Path = ROOT) -> float:
    """Run a command that must succeed, and return its wall time in seconds."""
    started = time.monotonic()
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise BenchmarkError(f"`{' '.join(command)}` failed:\n{done.stdout}{done.stderr}")
    return time.monotonic() - started


def result_of(command: list[str], env: Environment, project: Path) -> dict[str, Any]:
    """Also of a rehearsal that fails its thresholds."""
    done = subprocess.run([*command, "--json"], env=env, cwd=project, capture_output=True, text=True)
    result: dict[str, Any] = json.loads(done.stdout or "{}")
    if not result:
        raise BenchmarkError(f"`{' '.join(command)}` failed:\n{done.stdout}{done.stderr}")
    return result | {"exit_code": done.returncode}


@contextlib.contextmanager
def served_twin(settings: Sequence[str], env: Environment) -> Iterator[Environment]:
    """Yields `env` with the variables that the twin prints: loopback, and the domain that it chose."""
    command = [SRB, "real_agent", "twin", *settings]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as twin:
        try:
            assert twin.stdout
            if not (line := next((line for line in twin.stdout if line.startswith("  export ")), None)):
                raise BenchmarkError("The twin did not start; its error is above.")
            yield env | dict(word.split("=") for word in line.split()[1:])
        finally:
            twin.send_signal(signal.SIGINT)


def make_project(folder: Path, rate_hz: int, env: Environment) -> Path:
    """A user's folder, with the module generated for this rate and the shipped weights as policy.onnx."""
    project = folder / f"{rate_hz}hz"
    if not project.exists():
        project.mkdir()
        task = ["--env", "waypoint_navigation", "env.robot=leo_rover", f"env.agent_rate={1 / rate_hz}"]
        run([SRB, "real_agent", "gen", *task, "--hardware", "ros_cmd_vel", "ros_tf", "ros_mw"], env, project)
        # Out of its artifact, which would refuse any rate but its own.
        shutil.copyfile(SHIPPED_POLICY, project / "policy.onnx")
    return project


def cpu_seconds(pid: int) -> float:
    """CPU time of all the process's threads. /proc counts in 10 ms ticks, which is too coarse."""
    clock = ctypes.c_int()
    if error := _libc.clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return time.clock_gettime(clock.value)


class Memory(NamedTuple):
    own_mb: float  # The main process's RSS plus what only its children hold: shared pages count once.
    rss_sum_mb: float


class Child:
    """A process and its descendants. Leaving the `with` block ends them all."""

    def __init__(
        self, command: Sequence[str], env: Environment, cwd: Path = ROOT, pass_fds: Sequence[int] = ()
    ) -> None:
        self._command = " ".join(command)
        # A file, because a full pipe would block the child.
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            command,
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            pass_fds=pass_fds,
        )

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def failure(self, what: str) -> BenchmarkError:
        output = os.pread(self._output.fileno(), 1 << 20, 0).decode(errors="replace")
        return BenchmarkError(f"`{self._command}` {what}. Its output:\n{output}")

    def require_running(self) -> None:
        if (code := self.process.poll()) is not None:
            raise self.failure(f"ended early with code {code}")

    def tree(self) -> list[psutil.Process]:
        """The main process first."""
        main = psutil.Process(self.process.pid)
        return [main, *main.children(recursive=True)]

    def memory(self) -> Memory:
        self.require_running()
        main, *children = self.tree()
        rss, others = main.memory_info().rss, [child.memory_full_info() for child in children]
        return Memory(
            own_mb=(rss + sum(other.uss for other in others)) / 1e6,
            rss_sum_mb=(rss + sum(other.rss for other in others)) / 1e6,
        )

    def watch_cpu(self, seconds: float) -> tuple[float, float, float]:
        """Sleep through a window. Returns its start, its end and the CPU seconds the tree used in it."""
        self.require_running()
        pids = [process.pid for process in self.tree()]
        start, before = time.monotonic(), sum(map(cpu_seconds, pids))
        time.sleep(seconds)
        self.require_running()
        try:
            end, after = time.monotonic(), sum(map(cpu_seconds, pids))
        except OSError:
            raise self.failure("lost a process while being measured") from None
        if {process.pid for process in self.tree()} != set(pids):
            raise self.failure("started a process while being measured")
        return start, end, after - before

    def stop(self, patience_s: float = 15.0) -> None:
        """Interrupt as Ctrl-C does, then kill what is left."""
        if self.process.poll() is None:
            tree = self.tree()
            self.process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(patience_s)
            for process in tree:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()
        self._output.close()


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    cpu = models[0] if models else platform.machine()
    return f"{cpu}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}"


def markdown_table(rows: Iterable[Mapping[str, str]]) -> str:
    """The first row's keys are the headings."""
    listed = list(rows)
    headings = list(listed[0])
    lines = [headings, ["---"] * len(headings), *([row[name] for name in headings] for row in listed)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
