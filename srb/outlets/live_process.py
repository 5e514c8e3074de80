"""The process of the live view. It follows the run's log, so the loop does nothing for it."""

import os
import pickle
import select
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import rerun as rr

from srb.recording.rerun_file import Side, draw_log, identity, layout_for
from srb.recording.run_log import HANDOVER_S, LOG_NAME, Record, parse_record
from srb.recording.tracks import in_blocks


def follow(path: Path) -> Iterator[Record]:
    """Until our input closes. An `idle` event marks each time that there is no more for now."""
    with path.open("rb") as file:
        line, last_look = b"", False
        while True:
            line += file.readline()
            if line.endswith(b"\n"):
                yield parse_record(line) or {"event": "damaged"}
                line = b""
            elif last_look:
                return
            else:
                yield {"event": "idle"}
                last_look = bool(select.select([0], [], [], HANDOVER_S)[0])


def main() -> None:
    answers = os.dup(1)
    os.dup2(2, 1)
    folder, address, web_port, grpc_port = pickle.load(sys.stdin.buffer)
    records = follow(folder / LOG_NAME)
    header = next(record for record in records if record["event"] == "run_start")
    app_id, name = identity(header, "real")
    stream = rr.RecordingStream(app_id, recording_id=name)
    try:
        stream.serve_relay(
            bind_ip=address,
            grpc_port=grpc_port,
            default_blueprint=layout_for(header, ["real"]),
            server_memory_limit="256MiB",
            cors_allow_origin=[f"http://*:{web_port}"] if not address.startswith("127.") else None,
        )
        rr.serve_web_viewer(bind_ip=address, web_port=web_port, open_browser=False)
    except RuntimeError as error:
        sys.exit(f"Warning: there is no live view: {error}")
    os.write(answers, b".")
    draw_log(Side(stream, "real", header), in_blocks(chain([header], records)))
    stream.flush()
    time.sleep(2 * HANDOVER_S)  # The relay sends on what it has.
