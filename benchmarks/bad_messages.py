"""What a lying or a huge message costs to refuse or to read: `python -m benchmarks.bad_messages`."""

import struct
import time
import tracemalloc
from contextlib import suppress
from functools import partial

from srb.teleop.messages import JOY, decode_joy
from srb.transport.codec import decode, encode
from srb.transport.image_message import IMAGE, decode_image
from srb.transport.messages import IMU, decode_imu
from srb.transport.tf_message import TF_MESSAGE, Layout

JOINTS, ARRAY = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"
LINK = {"header": {"frame_id": "odom"}, "child_frame_id": "base_link"}
SMALL = {
    TF_MESSAGE: (Layout, {"transforms": [LINK] * 2}),
    IMAGE: (decode_image, {"height": 1, "width": 4, "step": 4, "data": range(4)}),
    IMU: (decode_imu, {}),
    JOY: (decode_joy, {"axes": [0.5] * 8, "buttons": [1] * 11}),
    JOINTS: (partial(decode, type_name=JOINTS), {"name": ["a", "b"], "position": [1.0, 2.0]}),
    ARRAY: (partial(decode, type_name=ARRAY), {"data": [1.0, 2.0]}),
}


def cost(decoder, data):
    """Milliseconds of CPU, and kilobytes at the peak."""

    def attempt():
        with suppress(struct.error, ValueError):
            decoder(data)

    start = time.process_time()
    attempt()
    took_ms = 1e3 * (time.process_time() - start)
    tracemalloc.start()
    attempt()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return took_ms, peak / 1e3


def claims(data):
    """Each word in turn says that 16 million or 4 billion entries follow."""
    for at in range(4, len(data) - 3, 4):
        for count in (2**24, 2**32 - 1):
            yield data[:at] + struct.pack("<I", count) + data[at + 4 :]


def main():
    cases = {}
    for name, (decoder, fields) in SMALL.items():
        decoder(data := encode(name, fields))
        cases[f"{name}, worst false count"] = decoder, list(claims(data))
    joints = SMALL[JOINTS][0]
    cases["TF, 10,000 links"] = Layout, [encode(TF_MESSAGE, {"transforms": [LINK] * 10_000})]
    cases["TF, past the limit"] = Layout, [encode(TF_MESSAGE, {"transforms": [LINK] * 20_000})]
    cases["JointState, a million names"] = joints, [encode(JOINTS, {"name": ["abc"] * 10**6})]
    cases["JointState, past the limit"] = joints, [encode(JOINTS, {"name": ["a" * 2**24]})]
    for name, (decoder, messages) in cases.items():
        took_ms, peak_kb = map(max, zip(*(cost(decoder, data) for data in messages), strict=True))
        print(f"{name:55} {took_ms:9.2f} ms {peak_kb:9.0f} kB")


if __name__ == "__main__":
    main()
