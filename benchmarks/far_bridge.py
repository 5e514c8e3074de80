"""A `RealEnv` that drives until a fault: `far_bridge rover|go2 TRANSPORT OVERRIDE...`.

After a fault it stays open until its input closes, so its writers can still resend.
On SIGUSR1 its policy hangs, with the GIL held.
"""

import json
import logging
import signal
import sys
import time

from benchmarks.harness import ROOT
from benchmarks.pacing import hold_the_gil
from srb.contract.inputs import NO_ARRAYS
from srb.policies.onnx_policy import OnnxPolicy
from srb.real_env import register
from srb.runtime.modules import load_module
from srb.settings.errors import Fault, UserError

HANG_S = 3.0
_CIRCLE = [0.5, 0.2]
_ROBOTS = {
    "rover": ("waypoint_navigation", "hardware.ros_cmd_vel.stamped=true"),
    "go2": ("locomotion", "hardware.velocity_command.velocity=[0.5,0,0.5]"),
}


def tell(event: str, **fields: object) -> None:
    print(json.dumps({"event": event, "at": time.monotonic(), **fields}), flush=True)


class _Holds(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("Holding"):
            tell("holding")


def main(robot: str, transport: str, *overrides: str) -> None:
    logging.getLogger("srb").addHandler(_Holds())
    task, override = _ROBOTS[robot]
    module, hangs = load_module(task), []
    walker = OnnxPolicy(ROOT / "models" / task / "policy.onnx", module.contract) if robot == "go2" else None
    signal.signal(signal.SIGUSR1, lambda *_: hangs.append(HANG_S))
    options = {"transport": transport, "overrides": (override, *overrides), "episode_length_s": 600.0}
    with register(module)(arm=True, **options) as env:
        try:
            observation, _ = env.reset()
            tell("armed")
            while True:
                action = walker.act(observation["vector"].tolist(), NO_ARRAYS) if walker else _CIRCLE
                if hangs:
                    hold_the_gil(hangs.pop())
                observation, _, ended, *_ = env.step(action)
                if ended:
                    observation, _ = env.reset()
        except (Fault, UserError) as error:
            tell("fault", cause=str(error))
        sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
