"""The loops that ours is compared with. They do the waypoint task with no checks, filter, guard or log.

plain        rclpy as usually written: an executor thread, typed messages and NumPy.
floor        About the least rclpy can cost: no executor, raw bytes and `struct`.
floor-waits  Floor, but each step waits for a new sample, as `--sync` does.
"""

import argparse
import contextlib
import math
import struct
import threading
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import rclpy
from geometry_msgs.msg import Transform, Twist
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from tf2_msgs.msg import TFMessage

from benchmarks.pacing import ticks
from benchmarks.plain_policy import Policy, load_policy
from benchmarks.robot import CDR_HEADER, COMMAND_TOPIC, MAX_ANGULAR_RAD_S, MAX_LINEAR_M_S, TWIST

NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# x, y, qz and qw of the robot, then of the target. Floor may assume this robot's frame names and order.
PLANAR_POSES = struct.Struct("<44x2d24x2d32x2d24x2d")


def _yaw(transform: Transform) -> float:
    return 2 * math.atan2(transform.rotation.z, transform.rotation.w)


def plain(node: Node, policy: Policy, steps: Iterator[None]) -> None:
    poses: dict[str, Transform] = {}

    def remember(message: TFMessage) -> None:
        poses.update({stamped.child_frame_id: stamped.transform for stamped in message.transforms})

    node.create_subscription(TFMessage, "/tf", remember, NEWEST_ONLY)
    publisher = node.create_publisher(Twist, COMMAND_TOPIC, 10)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    spinner = threading.Thread(target=executor.spin)
    spinner.start()
    scale, twist = np.array([MAX_LINEAR_M_S, MAX_ANGULAR_RAD_S]), Twist()
    try:
        for _ in steps:
            if not poses:
                continue
            robot, target = poses["robot"], poses["target"]
            yaw = _yaw(robot)
            cos, sin, turn = math.cos(yaw), math.sin(yaw), _yaw(target) - yaw
            dx, dy = target.translation.x - robot.translation.x, target.translation.y - robot.translation.y
            state = [cos * dx + sin * dy, cos * dy - sin * dx, math.sin(turn), math.cos(turn)]
            action = policy(np.array([state], np.float32))[0]
            twist.linear.x, twist.angular.z = (action.clip(-1.0, 1.0) * scale).tolist()
            publisher.publish(twist)
    finally:
        executor.shutdown()
        spinner.join()


def floor(node: Node, policy: Policy, steps: Iterator[None], *, waits: bool = False) -> None:
    inbox = node.create_subscription(TFMessage, "/tf", lambda _: None, NEWEST_ONLY, raw=True).handle
    publish = node.create_publisher(Twist, COMMAND_TOPIC, 10).handle.publish_raw
    wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
    observation = np.zeros((1, 4), np.float32)
    sample = None
    for _ in steps:
        taken = inbox.take_message(TFMessage, True)
        if waits:  # What was queued is already old.
            wait_set.clear_entities()
            wait_set.add_subscription(inbox)
            wait_set.wait(100_000_000)
            taken = inbox.take_message(TFMessage, True)
        if taken:
            sample = taken[0]
        if sample is None:
            continue
        x, y, qz, qw, target_x, target_y, target_qz, target_qw = PLANAR_POSES.unpack_from(sample)
        yaw = 2 * math.atan2(qz, qw)
        cos, sin, turn = math.cos(yaw), math.sin(yaw), 2 * math.atan2(target_qz, target_qw) - yaw
        dx, dy = target_x - x, target_y - y
        observation[0] = cos * dx + sin * dy, cos * dy - sin * dx, math.sin(turn), math.cos(turn)
        [[linear, angular]] = policy(observation).tolist()
        linear, angular = max(-1.0, min(1.0, linear)), max(-1.0, min(1.0, angular))
        publish(TWIST.pack(CDR_HEADER, linear * MAX_LINEAR_M_S, angular * MAX_ANGULAR_RAD_S))


LOOPS: dict[str, Callable[[Node, Policy, Iterator[None]], None]] = {
    "plain": plain,
    "floor": floor,
    "floor-waits": partial(floor, waits=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("loop", choices=LOOPS)
    parser.add_argument("--policy", required=True, help="an .onnx file")
    parser.add_argument("--rate", type=float, required=True, help="steps a second")
    parser.add_argument("--seconds", type=float, required=True)
    args = parser.parse_args()
    policy = load_policy(args.policy)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    # The parameter services would lengthen every turn of Plain's executor.
    node = rclpy.create_node("bench_peer", start_parameter_services=False, enable_rosout=False)
    with contextlib.suppress(KeyboardInterrupt):
        LOOPS[args.loop](node, policy, ticks(1 / args.rate, args.seconds))
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
