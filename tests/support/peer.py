"""A ROS 2 node in another process, steered by the test.

On "rclpy" it is an ordinary typed node that shares no code with ours. Messages cross the pipe as CDR that
rosbags makes and reads, so our codecs are never on both ends.
"""

import os
import subprocess
import sys
import time
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from tests.support import ros

ROOT = Path(__file__).parents[2]


class Peer:
    def __init__(self, kind, env=None):
        self._pipe, far = Pipe()
        command = [sys.executable, "-m", __name__, kind, str(far.fileno())]
        self._process = subprocess.Popen(command, cwd=ROOT, env=env or os.environ, pass_fds=[far.fileno()])
        far.close()
        self._types = {}

    def publish(self, topic, message, *, rate_hz=100.0, clock_offset_s=0.0, **qos):
        """Repeats at `rate_hz`, with each `ros.NOW` stamp filled in. Rate 0 sends once; None never."""
        self._ask("publish", topic, message.__msgtype__, ros.serialize(message), rate_hz, clock_offset_s, qos)

    def send_bytes(self, topic, data):
        """Once and unchecked, on a topic that it publishes through rclpy."""
        self._ask("send_bytes", topic, data)

    def pose_as(self, node, parameters, services):
        """A second node, with these parameters and with Trigger services that note their calls."""
        self._ask("pose_as", node, parameters, services)

    def calls(self):
        return self._ask("calls")

    def silence(self, topic):
        self._ask("silence", topic)

    def subscribe(self, topic, type_name, **qos):
        self._types[topic] = type_name
        self._ask("subscribe", topic, type_name, qos)

    def received(self, topic):
        return [ros.deserialize(data, self._types[topic]) for data in self._ask("received", topic)]

    def publishers(self, topic):
        return self._ask("publishers", topic, self._types[topic])

    def call(self, service):
        return self._ask("call", service)

    def send_signal(self, number):
        self._process.send_signal(number)

    def close(self):
        self._pipe.close()
        self._process.wait(30)

    def _ask(self, *request):
        self._pipe.send(request)
        return self._pipe.recv()


class Cyclone:
    def __init__(self):
        from srb.transport.bus import Bus
        from srb.transport.seam import Topic

        self._bus, self._topic = Bus("peer", "cyclone"), Topic
        self.close = self._bus.close

    def writer(self, name, type_name, qos):
        return self._bus.writer(self._topic(name, type_name, depth=100, **qos)).write

    def listen(self, name, type_name, qos, callback):
        self._bus.listen(self._topic(name, type_name, depth=1000, **qos), callback)

    def publishers(self, name, type_name):
        return sum(endpoint.publishes for endpoint in self._bus.endpoints(self._topic(name, type_name)))

    def spin(self):
        time.sleep(0.002)


class Rclpy:
    def __init__(self):
        import rclpy
        from rclpy import qos, serialization

        rclpy.init()
        self._rclpy, self._qos_module, self._cdr = rclpy, qos, serialization
        self._node = rclpy.create_node("peer")
        self._executor = rclpy.get_global_executor()
        self._executor.add_node(self._node)
        self.close, self.publishers_by_topic = rclpy.shutdown, {}

    def writer(self, name, type_name, qos):
        publisher = self._node.create_publisher(self._class(type_name), name, self._qos(**qos))
        self.publishers_by_topic[name] = publisher
        return lambda data: publisher.publish(self._cdr.deserialize_message(data, self._class(type_name)))

    def listen(self, name, type_name, qos, callback):
        def heard(message):
            callback(self._cdr.serialize_message(message))

        self._node.create_subscription(self._class(type_name), name, heard, self._qos(**qos))

    def publishers(self, name, type_name):
        return self._node.count_publishers(name)

    def call(self, name):
        from std_srvs.srv import Trigger

        client = self._node.create_client(Trigger, name)
        assert client.wait_for_service(30)
        future = client.call_async(Trigger.Request())
        self._executor.spin_until_future_complete(future, 30)
        return future.result().success

    def pose_as(self, name, parameters, services, calls):
        from std_srvs.srv import Trigger

        def answer(service, _, response):
            calls.append(service)
            response.success = True
            return response

        node = self._rclpy.create_node(name)
        node.declare_parameters("", list(parameters.items()))
        for service in services:
            node.create_service(Trigger, f"~/{service}", partial(answer, service))
        self._executor.add_node(node)
        self._posed = node  # The executor holds it only weakly.

    def spin(self):
        self._executor.spin_once(0.002)

    def _class(self, type_name):
        package, _, name = type_name.split("/")
        return getattr(__import__(f"{package}.msg").msg, name)

    def _qos(self, reliable=True, latched=False):
        qos = self._qos_module
        return qos.QoSProfile(
            depth=1000,
            reliability=qos.ReliabilityPolicy.RELIABLE if reliable else qos.ReliabilityPolicy.BEST_EFFORT,
            durability=qos.DurabilityPolicy.TRANSIENT_LOCAL if latched else qos.DurabilityPolicy.VOLATILE,
        )


class Server:
    def __init__(self, node):
        self._node, self._writers, self._streams, self._inboxes = node, {}, {}, {}
        self.publishers, self._calls = node.publishers, []

    def pose_as(self, *description):
        self._node.pose_as(*description, self._calls)

    def calls(self):
        return self._calls

    def publish(self, topic, type_name, data, rate_hz, offset_s, qos):
        if topic not in self._writers:
            self._writers[topic] = self._node.writer(topic, type_name, qos)
        self.silence(topic)
        if rate_hz is not None:
            self._streams[topic] = [data, rate_hz, offset_s, 0.0]

    def send_bytes(self, topic, data):
        self._node.publishers_by_topic[topic].publish(data)

    def silence(self, topic):
        self._streams.pop(topic, None)

    def subscribe(self, topic, type_name, qos):
        self._node.listen(topic, type_name, qos, self._inboxes.setdefault(topic, []).append)

    def received(self, topic):
        return self._inboxes[topic][:]

    def call(self, service):
        return self._node.call(service)

    def send_due(self):
        for topic, stream in list(self._streams.items()):
            data, rate_hz, offset_s, due = stream
            if time.monotonic() >= due:
                stamp = divmod(time.time_ns() + round(offset_s * 1e9), 10**9)
                self._writers[topic](ros.stamped(data, stamp))
                stream[3] = time.monotonic() + 1 / rate_hz if rate_hz else float("inf")


def serve(node, pipe):
    server = Server(node)
    while True:
        while pipe.poll():
            try:
                method, *arguments = pipe.recv()
            except EOFError:
                return node.close()
            pipe.send(getattr(server, method)(*arguments))
        server.send_due()
        node.spin()


if __name__ == "__main__":
    serve({"cyclone": Cyclone, "rclpy": Rclpy}[sys.argv[1]](), Connection(int(sys.argv[2])))
