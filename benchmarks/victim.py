"""`srb real_agent eval` with a policy that goes wrong on SIGUSR1: `victim FAULT BALLAST_MB`."""

import ctypes
import math
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from srb.cli.main import main
from srb.hardware.rig import Rig
from srb.policies.onnx_policy import OnnxPolicy


def sabotage(fault: str) -> None:
    healthy = OnnxPolicy.act

    def faulty(policy: OnnxPolicy, observation: Sequence[float], arrays: object) -> list[float]:
        if fault == "exception":
            raise RuntimeError("the policy broke")
        if fault == "nan":
            return [math.nan, 0.0]
        Path("hung_at").write_text(repr(time.monotonic()))
        ctypes.PyDLL(None).usleep(1_500_000)  # Holds the GIL, as a stuck extension would.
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


if __name__ == "__main__":
    sabotage(fault := sys.argv.pop(1))
    if fault == "flood":
        flood()
    ballast = b"x" * (int(sys.argv.pop(1)) << 20)
    main()
