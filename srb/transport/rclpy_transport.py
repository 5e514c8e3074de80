"""The transport over rclpy, on whichever middleware the ROS installation uses."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.context import Context
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, LivelinessPolicy, QoSProfile, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from srb.settings.imports import hidden
from srb.transport.fastdds_profile import our_profile
from srb.transport.network import Network
from srb.transport.seam import ENDLESS_NS, NAMESPACE, Endpoint, Topic
from srb.transport.shared_memory import no_shared_memory

# Every message class imports this package, which loads its code generator too where it can.
with hidden("rosidl_generator_py.generate_py_impl"):
    import_module("rosidl_generator_py")

_NO_NODE = ("_NODE_NAME_UNKNOWN_", "_CREATED_BY_BARE_DDS_APP_")
_CYCLONE_VENDOR = bytes((1, 16))


class _NeverExecuted(ReentrantCallbackGroup):  # type: ignore[misc]
    """Keeps the executor away from endpoints that the cycle serves itself."""

    def can_execute(self, entity: Any) -> bool:
        return False


def _interface(type_name: str) -> Any:
    package, kind, name = type_name.split("/")
    return getattr(import_module(f"{package}.{kind}"), name)


def _qos(topic: Topic) -> Any:
    return QoSProfile(
        depth=topic.depth,
        reliability=ReliabilityPolicy.RELIABLE if topic.reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE,
    )


def _endpoint(publishes: bool, info: Any) -> Endpoint:
    qos, is_named = info.qos_profile, info.node_name not in _NO_NODE
    timed = any(0 < one.nanoseconds < ENDLESS_NS for one in (qos.deadline, qos.liveliness_lease_duration))
    return Endpoint(
        publishes,
        info.topic_type,
        qos.reliability == ReliabilityPolicy.RELIABLE,
        qos.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        timed or qos.liveliness == LivelinessPolicy.MANUAL_BY_TOPIC,
        f"{info.node_namespace.rstrip('/')}/{info.node_name}" if is_named else "",
    )


class _Reader:
    def __init__(self, node: Any, topic: Topic) -> None:
        self._node, self._type, self._slots = node, _interface(topic.type), range(topic.depth)
        self._subscription = node.create_subscription(
            self._type, topic.name, lambda _: None, _qos(topic), callback_group=_NeverExecuted(), raw=True
        )
        self._take = self._subscription.handle.take_message
        self.matched = partial(node.count_publishers, topic.name)
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)

    def take(self) -> list[bytes]:
        messages = []
        for _ in self._slots:
            taken = self._take(self._type, True)
            if taken is None:
                break
            messages.append(taken[0])
        return messages

    def wait(self, timeout_s: float) -> None:
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._subscription.handle)
        self._wait_set.wait(max(int(timeout_s * 1e9), 0))  # Below zero, it would wait for ever.

    def close(self) -> None:
        self._wait_set.destroy_when_not_in_use()
        self._node.destroy_subscription(self._subscription)


class _Writer:
    def __init__(self, node: Any, topic: Topic) -> None:
        self._publisher = node.create_publisher(
            _interface(topic.type), topic.name, _qos(topic), callback_group=_NeverExecuted()
        )
        self.write = self._publisher.handle.publish_raw
        self.matched = self._publisher.handle.get_subscription_count

    def flush(self, timeout_s: float) -> bool:
        return bool(self._publisher.wait_for_all_acked(Duration(nanoseconds=int(timeout_s * 1e9))))


class RclpyTransport:
    name = "rclpy"

    def __init__(self, node_name: str, network: Network, shared_memory: bool) -> None:
        # A context of our own installs no signal handlers; rclpy's would close it before the stop is sent.
        self._context = Context()
        self._context.init(args=[], domain_id=network.domain, initialize_logging=False)
        with (
            our_profile(network.short_lease),
            nullcontext() if shared_memory else no_shared_memory(),
        ):
            self._node = Node(
                node_name,
                namespace=NAMESPACE,
                context=self._context,
                enable_rosout=False,
                start_parameter_services=False,
            )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._open = True
        self._clients: dict[str, Any] = {}
        self._thread = threading.Thread(target=self._spin, name="srb-rclpy", daemon=True)

    @staticmethod
    def middleware() -> str:
        return str(get_rmw_implementation_identifier())

    def reader(self, topic: Topic) -> _Reader:
        return _Reader(self._node, topic)

    def writer(self, topic: Topic) -> _Writer:
        return _Writer(self._node, topic)

    def listen(self, topic: Topic, callback: Callable[[bytes], None]) -> None:
        from rclpy import subscription

        # The default events print QoS mismatches, which the checks before arming explain better.
        quiet = subscription.SubscriptionEventCallbacks(use_default_callbacks=False)
        self._node.create_subscription(
            _interface(topic.type),
            topic.name,
            lambda data: callback(data),
            _qos(topic),
            event_callbacks=quiet,
            raw=True,
        )
        self._start()

    def serve(self, name: str, type_name: str, fill: Callable[[Any, Any], None]) -> None:
        """`fill` gets the request and the response."""

        def respond(request: Any, response: Any) -> Any:
            fill(request, response)
            return response

        self._node.create_service(_interface(type_name), name, respond)
        self._start()

    def call(self, name: str, type_name: str, timeout_s: float, request: Mapping[str, Any]) -> Any:
        service, deadline = _interface(type_name), time.monotonic() + timeout_s
        # Kept, since destroying a client under the executor's feet makes that raise.
        client = self._clients[name] = self._clients.get(name) or self._node.create_client(service, name)
        self._start()
        while not client.service_is_ready():
            if time.monotonic() > deadline:
                return None
            time.sleep(0.01)
        answered, future = threading.Event(), client.call_async(service.Request(**request))
        future.add_done_callback(lambda _: answered.set())
        return future.result() if answered.wait(max(deadline - time.monotonic(), timeout_s / 2)) else None

    def endpoints(self, name: str) -> list[Endpoint]:
        publishers = [_endpoint(True, info) for info in self._node.get_publishers_info_by_topic(name)]
        return publishers + [
            _endpoint(False, info) for info in self._node.get_subscriptions_info_by_topic(name)
        ]

    def cyclone_subscribes(self, name: str) -> bool:
        subscribers = self._node.get_subscriptions_info_by_topic(name)
        return any(bytes(info.endpoint_gid).startswith(_CYCLONE_VENDOR) for info in subscribers)

    def topics(self) -> list[str]:
        return [name for name, _ in self._node.get_topic_names_and_types()]

    def close(self) -> None:
        self._open = False
        if self._thread.ident is not None:
            self._executor.create_task(lambda: None)  # `spin_once` returns only after some work.
            self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()
        self._context.destroy()

    def _start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def _spin(self) -> None:
        while self._open:
            self._executor.spin_once()
