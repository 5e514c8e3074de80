"""A rover's simulator on a thread, whose time the test steers."""

import threading
import time

from srb.hardware.simulated_time import CLOCK_TOPIC, encode_clock
from srb.transport.bus import Bus
from srb.transport.messages import decode_twist
from srb.transport.seam import Topic
from tests.support import ros
from tests.support.rover import COMMANDS, LINKS


class Simulator:
    """Until `until_s` it makes a step each few milliseconds, and publishes /tf and /clock."""

    def __init__(self, step_s=0.01, stamp_offset_s=0.0):
        self.now_ms, self.until_s, self.step_s = 100_000, float("inf"), step_s
        self.publishes_clock = self.publishes_tf = self._running = True
        self.commands, self._offset_s = [], stamp_offset_s
        self._bus = Bus("simulator", "cyclone")
        # No listener: in the writer's own process, its wait for the GIL can deadlock with a write.
        self._inbox = self._bus.reader(Topic(COMMANDS, ros.TWIST, depth=100))
        self._tf, self._clock = self._bus.writer(Topic("/tf", ros.TF)), self._bus.writer(CLOCK_TOPIC)
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    @property
    def moving(self):
        return any(map(any, self.commands[-1:]))

    def close(self):
        self._running = False
        self._thread.join()
        self._bus.close()

    def _run(self):
        message = ros.serialize(ros.tf(*LINKS))
        while self._running:
            time.sleep(0.004)
            self.commands += map(decode_twist, self._inbox.take())
            if self.now_ms / 1e3 >= self.until_s:
                continue
            self.now_ms += round(1e3 * self.step_s)
            if self.publishes_tf:
                stamp = divmod(self.now_ms * 10**6 + round(self._offset_s * 1e9), 10**9)
                self._tf.write(ros.stamped(message, stamp))
            if self.publishes_clock:
                self._clock.write(encode_clock(self.now_ms / 1e3))
