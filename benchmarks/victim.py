"""`srb real_agent eval` with a policy that goes wrong on SIGUSR1: `victim FAULT BALLAST_MB`."""

import ctypes
import math
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from srb.cli.main import main
from srb.policies.onnx_policy import OnnxPolicy


def sabotage(fault: str) -> None:
    healthy = OnnxPolicy.act

    def faulty(policy: OnnxPolicy, observation: Sequence[float]) -> list[float]:
        if fault == "exception":
            raise RuntimeError("the policy broke")
        if fault == "nan":
            return [math.nan, 0.0]
        Path("hung_at").write_text(repr(time.monotonic()))
        ctypes.PyDLL(None).usleep(1_500_000)  # Holds the GIL, as a stuck extension would.
        return healthy(policy, observation)

    signal.signal(signal.SIGUSR1, lambda *_: setattr(OnnxPolicy, "act", faulty))


if __name__ == "__main__":
    sabotage(sys.argv.pop(1))
    ballast = b"x" * (int(sys.argv.pop(1)) << 20)
    main()
