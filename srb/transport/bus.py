"""Chooses the transport for each topic, and starts each transport when it is first needed."""

import ctypes
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from srb.settings.errors import UserError, require, unknown
from srb.transport.matching_reader import MatchingReader
from srb.transport.network import Network
from srb.transport.seam import Endpoint, Reader, Topic, Transport, Writer

if TYPE_CHECKING:
    from srb.transport.rclpy_transport import RclpyTransport

TRANSPORTS = ("auto", "rclpy", "cyclone")
_GET_PARAMETERS = "rcl_interfaces/srv/GetParameters"
_DDS_MIDDLEWARES = ("fastrtps", "fastdds", "cyclonedds", "connext", "gurumdds")
_FASTDDS_SET_UP = (
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
    "ROS_SECURITY_ENABLE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
)


class Bus:
    """rclpy carries services and every topic whose message package is installed; Cyclone DDS the rest.

    Where it can, Cyclone DDS also reads images, and under a short lease writes to its own kind.
    """

    def __init__(
        self,
        node_name: str,
        choice: str = "auto",
        interface: str | None = None,
        shared_memory: bool = True,
        short_lease: bool = False,
    ) -> None:
        if choice not in TRANSPORTS:
            raise unknown("transport", choice, TRANSPORTS)
        if choice == "rclpy":
            require("rclpy", "ros", "--transport rclpy")
        self.choice, self.interface = choice, interface
        network = Network.from_environment()
        self.network = replace(network, short_lease=short_lease and network.reaches_out)
        self.carriers: dict[str, str] = {}
        """The transport of each topic and service that was opened."""
        self._node_name, self._shared_memory = node_name, shared_memory
        self._rclpy: RclpyTransport | None = None
        self._cyclone: Transport | None = None

    def reader(self, topic: Topic) -> Reader:
        transport = self.transport(topic)
        return MatchingReader(transport, topic) if topic.large else transport.reader(topic)

    def writer(self, topic: Topic) -> Writer:
        transport, rclpy = self.transport(topic), self._rclpy
        # Once our lease has run out, a node on Cyclone DDS never finds our Fast DDS endpoints again.
        is_at_risk = self.network.short_lease and transport is rclpy and rclpy.cyclone_subscribes(topic.name)
        if is_at_risk and self._cyclone_may_stand_in():
            transport = self._open_cyclone(topic, topic.type.partition("/")[0])
            self.carriers[topic.name] = transport.name
        return transport.writer(topic)

    def listen(self, topic: Topic, callback: Callable[[bytes], None]) -> None:
        self.transport(topic).listen(topic, callback)

    def endpoints(self, topic: Topic) -> list[Endpoint]:
        return self.transport(topic).endpoints(topic.name)

    def can_serve(self) -> bool:
        return self._rclpy_has("std_srvs")

    def serve(self, name: str, callback: Callable[[], str | None]) -> bool:
        """Serve a std_srvs/Trigger from another thread. False where there is no rclpy to do it.

        `callback` refuses a call by returning the reason.
        """
        if not self.can_serve():
            return False

        def respond(_: Any, response: Any) -> None:
            response.message = callback() or ""
            response.success = not response.message

        self._open_rclpy().serve(name, "std_srvs/srv/Trigger", respond)
        self.carriers[name] = "rclpy"
        return True

    def call(self, name: str, type_name: str, timeout_s: float, **request: Any) -> Any:
        """The response; None if there is none in time, or rclpy lacks the service's package."""
        if not self._rclpy_has(type_name.partition("/")[0]):
            return None
        self.carriers[name] = "rclpy"
        return self._open_rclpy().call(name, type_name, timeout_s, request)

    def ask(self, node: str, parameters: Sequence[str], timeout_s: float) -> list[Any]:
        """Another node's parameters that are numbers, strings or lists of strings; None for any not told."""
        response = self.call(f"{node}/get_parameters", _GET_PARAMETERS, timeout_s, names=list(parameters))
        if not (response and response.values):
            return [None] * len(parameters)
        return [
            value.double_value or value.string_value or list(value.string_array_value) or None
            for value in response.values
        ]

    def ask_names(self, node: str, parameter: str, timeout_s: float) -> list[str] | None:
        (names,) = self.ask(node, [parameter], timeout_s)
        return names if isinstance(names, list) else None

    def offer_names(self, node: str, parameter: str, names: Sequence[str]) -> None:
        """Answer `ask_names` as that node would, where there is rclpy to do it."""
        if self._rclpy_has("rcl_interfaces"):
            from rcl_interfaces.msg import ParameterType, ParameterValue

            ours = ParameterValue(type=ParameterType.PARAMETER_STRING_ARRAY, string_array_value=list(names))

            def respond(request: Any, response: Any) -> None:
                response.values = [ours if name == parameter else ParameterValue() for name in request.names]

            self._open_rclpy().serve(f"{node}/get_parameters", _GET_PARAMETERS, respond)

    def transport(self, topic: Topic) -> Transport:
        package = topic.type.partition("/")[0]
        by_rclpy = self._rclpy_has(package) and not (topic.large and self._cyclone_may_stand_in())
        transport = self._open_rclpy() if by_rclpy else self._open_cyclone(topic, package)
        self.carriers[topic.name] = transport.name
        return transport

    def close(self) -> None:
        for transport in (self._cyclone, self._rclpy):
            if transport:
                transport.close()
        self._rclpy = self._cyclone = None

    def _rclpy_has(self, package: str) -> bool:
        if self.choice == "cyclone" or not (find_spec("rclpy") and find_spec(package)):
            return False
        if not self._rclpy and (middleware := os.environ.get("RMW_IMPLEMENTATION")):
            try:
                ctypes.CDLL(f"lib{middleware}.so")  # Where this fails, importing rclpy ends the process.
            except OSError:
                raise UserError(
                    f"RMW_IMPLEMENTATION is {middleware}, which this rclpy does not have. "
                    "Unset it, install that middleware, or pass --transport cyclone."
                ) from None
        return True

    def _cyclone_may_stand_in(self) -> bool:
        """For Fast DDS as it comes, which drops large messages in shared memory. Cyclone DDS uses UDP."""
        if self.choice != "auto" or not find_spec("cyclonedds") or any(map(os.environ.get, _FASTDDS_SET_UP)):
            return False
        from srb.transport.rclpy_transport import RclpyTransport

        return "fast" in RclpyTransport.middleware()

    def _open_rclpy(self) -> "RclpyTransport":
        from srb.transport.rclpy_transport import RclpyTransport

        self._rclpy = self._rclpy or RclpyTransport(self._node_name, self.network, self._shared_memory)
        return self._rclpy

    def _open_cyclone(self, topic: Topic, package: str) -> Transport:
        if self._cyclone:
            return self._cyclone
        lacking = f"{topic.name} needs the ROS package {package}, which rclpy does not have here"
        remedy = f"Source a ROS 2 installation that has {package}"
        if self.choice == "rclpy":
            raise UserError(f"{lacking}. {remedy}, or leave out --transport.")
        if not find_spec("cyclonedds"):
            raise UserError(f"{lacking}, and cyclonedds is not installed. {remedy}.")
        if self._rclpy_has("rclpy"):
            from srb.transport.rclpy_transport import RclpyTransport

            middleware = RclpyTransport.middleware()
            if not any(name in middleware for name in _DDS_MIDDLEWARES):
                raise UserError(f"{lacking}, and Cyclone DDS cannot reach nodes on {middleware}. {remedy}.")
        from srb.transport.cyclone_transport import CycloneTransport

        self._cyclone = CycloneTransport(self.network, self.interface)
        return self._cyclone
