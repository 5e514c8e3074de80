"""`srb real_agent eval` with a policy that goes wrong on SIGUSR1: `victim FAULT BALLAST_MB`."""

import math
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.pacing import BUSY_S, hold_the_gil
from srb.cli.main import main
from srb.hardware.rig import Rig
from srb.policies.onnx_policy import OnnxPolicy


def sabotage(fault: str) -> None:
    healthy = OnnxPolicy.act

    def faulty(policy: OnnxPolicy, observation: Sequence[float], arrays: object) -> list[float]:
        if fault == "exception":
            raise RuntimeError("the policy broke")
        if fault == "nan":
            return [math.nan, *healthy(policy, observation, arrays)[1:]]
        Path("hung_at").write_text(repr(time.monotonic()))
        hold_the_gil(1.5)
        return healthy(policy, observation, arrays)

    signal.signal(signal.SIGUSR1, lambda *_: setattr(OnnxPolicy, "act", faulty))


def flood() -> None:
    """Repeat each command for most of a period, so that a freeze is likely to land inside the middleware."""
    once = Rig.write

    def repeatedly(rig: Rig, command: Sequence[float], robot_time: float) -> None:
        until = time.monotonic() + 0.015
        while time.monotonic() < until:
            once(rig, command, robot_time)
            time.sleep(2e-5)

    Rig.write = repeatedly


def keep_busy() -> None:
    idle = OnnxPolicy.act

    def busy(policy: OnnxPolicy, *inputs: Any) -> list[float]:
        hold_the_gil(BUSY_S)
        return idle(policy, *inputs)

    OnnxPolicy.act = busy


if __name__ == "__main__":
    sabotage(fault := sys.argv.pop(1))
    if fault == "flood":
        flood()
    if fault == "busy":
        keep_busy()
    ballast = b"x" * (int(sys.argv.pop(1)) << 20)
    main()
