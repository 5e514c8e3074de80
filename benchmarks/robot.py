"""A robot process that publishes /tf and notes when each velocity command arrives.

`Robot` starts and steers it. Every time is `time.monotonic()`, which all processes on a machine share.
The target's distance ahead of the robot carries a sample counter, and `write_probe_policy` makes a policy
that copies it into the command. So latency is measured without any help from the loop under test.
"""

import contextlib
import gc
import math
import struct
import subprocess
import sys
import threading
import time
from bisect import bisect_right
from collections.abc import Sequence
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from benchmarks.harness import BenchmarkError, Child, Environment, with_tf2_msgs

COMMAND_TOPIC = "/srb/cmd_vel"
SENSOR_RATE_HZ = 197.0  # Shares no factor with a loop's rate, so samples fall at every phase of a period.
MAX_LINEAR_M_S, MAX_ANGULAR_RAD_S = 0.4, math.pi / 4

# The counter spans 1 cm, so even its wrap stays far below any limit on speed or acceleration at 50 Hz.
_COUNTER_PERIOD, _METRES_PER_COUNT = 1000, 1e-5
# Away from the origin and turned, so that a loop which gets the geometry wrong cannot be decoded.
_X, _Y, _YAW = 1.0, 2.0, 0.5

CDR_HEADER = b"\x00\x01\x00\x00"
TWIST = struct.Struct("<4sd32xd")  # Header, linear.x, angular.z.
_TF_MESSAGE = struct.Struct("<4sI iII6s2xI6s6x7d iII6s2xI7s1x7d")

Mode = Literal["normal", "silent", "frozen", "remote-stop"]


class Command(NamedTuple):
    time: float
    linear: float  # m/s
    angular: float  # rad/s

    @property
    def moves(self) -> bool:
        return self.linear != 0.0 or self.angular != 0.0


class Robot:
    """Publishing starts with `start()` or the `with` block. Reading the records delays the robot a little."""

    MODULE = "benchmarks.robot"

    def __init__(self, env: Environment, rate_hz: float = SENSOR_RATE_HZ) -> None:
        self._env, self._rate_hz = self._prepared(env), rate_hz

    def _prepared(self, env: Environment) -> Environment:
        return with_tf2_msgs(env)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self._pipe, far_end = Pipe()
        with far_end:
            command = [sys.executable, "-m", self.MODULE, str(self._rate_hz), str(far_end.fileno())]
            self._child = Child(command, self._env, pass_fds=[far_end.fileno()])
        self.set_mode("normal")  # The answer comes once the robot is on the wire.

    def stop(self) -> None:
        self._pipe.close()  # The robot exits when it sees this.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.process.wait(5.0)
        self._child.stop()

    def set_mode(self, mode: Mode) -> float:
        """Go "silent", repeat one sample and its stamp ("frozen"), or recover. Returns when it changed."""
        return float(self._ask("set_mode", mode))

    def wait_for_motion(self, timeout_s: float) -> float | None:
        """When the first command other than a stop arrived, or None if none has by the timeout."""
        arrived: float | None = self._ask("wait_for_motion", timeout_s)
        return arrived

    def wait_for_motion_of(self, loop: Child, timeout_s: float) -> float:
        while (arrived := self.wait_for_motion(0.2)) is None:
            loop.require_running()
            if time.monotonic() - loop.started > timeout_s:
                raise loop.failure("never moved the robot")
        return arrived

    def commands(self) -> list[Command]:
        return [Command(*command) for command in self._ask("commands")]

    def forget(self) -> None:
        """Drop the commands so far."""
        self._ask("forget")

    def samples(self) -> list[float]:
        """When each new sample was published, by sample number. Frozen repeats are not new."""
        return list(self._ask("samples"))

    def _ask(self, method: str, *arguments: object) -> Any:
        try:
            self._pipe.send((method, arguments))
            return self._pipe.recv()
        except (EOFError, OSError):
            raise self._child.failure("stopped answering") from None


def write_probe_policy(path: Path) -> None:
    """A 4-64-64-2 tanh network, as costly as the shipped one, with action = (tanh(tanh(x)), 0)."""
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper, save

    nodes, weights, source = [], [], "obs"
    for layer, shape in enumerate([(4, 64), (64, 64), (64, 2)]):
        weight, bias = np.zeros(shape, np.float32), np.zeros(shape[1], np.float32)
        weight[0, 0] = 1.0
        weights += [numpy_helper.from_array(weight, f"w{layer}"), numpy_helper.from_array(bias, f"b{layer}")]
        result = "action" if layer == 2 else f"sum{layer}"
        nodes.append(helper.make_node("Gemm", [source, f"w{layer}", f"b{layer}"], [result]))
        if layer < 2:
            source = f"hidden{layer}"
            nodes.append(helper.make_node("Tanh", [result], [source]))
    inputs = [helper.make_tensor_value_info("obs", TensorProto.FLOAT, [1, 4])]
    outputs = [helper.make_tensor_value_info("action", TensorProto.FLOAT, [1, 2])]
    graph = helper.make_graph(nodes, "probe", inputs, outputs, weights)
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


def latency_s(command: Command, samples: Sequence[float]) -> float:
    """From the publication of the sample that the probe policy saw, to the arrival of its command."""
    # For inputs this small, tanh is the identity to within a tenth of a count.
    count = command.linear / MAX_LINEAR_M_S / _METRES_PER_COUNT - 1
    newest = bisect_right(samples, command.time) - 1
    number = newest - (newest - round(count)) % _COUNTER_PERIOD
    if abs(count - round(count)) > 0.2 or not 0 <= round(count) < _COUNTER_PERIOD or number < 0:
        raise BenchmarkError(f"{command} names no sample. Is the loop filtering or scaling its actions?")
    return command.time - samples[number]


def _tf_message(number: int) -> bytes:
    """world→robot and world→target, stamped now."""
    ahead = (1 + number % _COUNTER_PERIOD) * _METRES_PER_COUNT  # Never zero, which would read as a stop.
    sway = math.sin(time.monotonic())
    left, yaw = 0.05 * sway, _YAW + 0.2 * sway
    x = _X + math.cos(_YAW) * ahead - math.sin(_YAW) * left
    y = _Y + math.sin(_YAW) * ahead + math.cos(_YAW) * left
    header = (*divmod(time.time_ns(), 10**9), 6, b"world")
    robot = (*header, 6, b"robot", _X, _Y, 0, 0, 0, math.sin(_YAW / 2), math.cos(_YAW / 2))
    target = (*header, 7, b"target", x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
    return _TF_MESSAGE.pack(CDR_HEADER, 2, *robot, *target)


class RobotProcess:
    """The far side of `Robot`. One thread is on the wire; another sleeps until it is asked something."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._mode: Mode = "normal"
        self._commands: list[tuple[float, ...]] = []
        self._samples: list[float] = []
        self._first_motion: float | None = None
        self._moved = threading.Event()

    def set_mode(self, mode: Mode) -> float:
        self._mode = mode
        return time.monotonic()

    def wait_for_motion(self, timeout_s: float) -> float | None:
        self._moved.wait(timeout_s)
        return self._first_motion

    def commands(self) -> list[tuple[float, ...]]:
        return self._commands[:]

    def forget(self) -> None:
        self._commands.clear()
        self._moved.clear()
        self._first_motion = None

    def samples(self) -> list[float]:
        return self._samples[:]

    def _answer(self) -> None:
        try:
            while True:
                method, arguments = self._pipe.recv()
                self._pipe.send(getattr(self, method)(*arguments))
        except (EOFError, OSError):
            return  # The benchmark is gone, and the robot follows it.

    def _begin_answering(self) -> threading.Thread:
        answering = threading.Thread(target=self._answer, daemon=True)
        answering.start()
        gc.disable()  # A collection would show up as the loop's jitter.
        return answering

    def _note(self, arrived: float, values: Sequence[float], moves: bool) -> None:
        self._commands.append((arrived, *values))
        if self._first_motion is None and moves:
            self._first_motion = arrived
            self._moved.set()

    def serve(self, period_s: float) -> None:
        import rclpy
        from geometry_msgs.msg import Twist
        from rclpy.impl.implementation_singleton import rclpy_implementation
        from rclpy.signals import SignalHandlerOptions
        from tf2_msgs.msg import TFMessage

        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node("bench_robot", start_parameter_services=False, enable_rosout=False)
        tf = node.create_publisher(TFMessage, "/tf", 100).handle  # A bare depth means reliable and volatile.
        inbox = node.create_subscription(Twist, COMMAND_TOPIC, lambda _: None, 1000, raw=True).handle
        wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
        answering = self._begin_answering()
        due, message = time.monotonic(), _tf_message(0)
        while answering.is_alive():
            wait_set.clear_entities()
            wait_set.add_subscription(inbox)
            wait_set.wait(max(0, int((due - time.monotonic()) * 1e9)))
            while taken := inbox.take_message(Twist, True):
                arrived, (_, *twist) = time.monotonic(), TWIST.unpack_from(taken[0])
                self._note(arrived, twist, any(twist))
            if (late := time.monotonic() - due) < 0:
                continue
            due += (late // period_s + 1) * period_s
            mode = self._mode
            if mode == "normal":
                message = _tf_message(len(self._samples))
                self._samples.append(time.monotonic())
            if mode != "silent":
                tf.publish_raw(message)


if __name__ == "__main__":
    RobotProcess(Connection(int(sys.argv[2]))).serve(1 / float(sys.argv[1]))
