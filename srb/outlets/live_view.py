"""The live Rerun view. It costs nothing until someone opens it: only then does its process start."""

import logging
import os
import pickle
import select
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any
from urllib.parse import quote

from srb.settings.child import start_child

log = logging.getLogger(__name__)

LAST_STEPS_S = 3.0
"""How long an open view gets to show the end of the run."""


@contextmanager
def live_view(folder: Path, address: str, web_port: int, grpc_port: int) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            local = IPv4Address(address).is_loopback
            doors = [stack.enter_context(_listen(address, port)) for port in (web_port, grpc_port)]
        except (OSError, ValueError) as error:
            log.warning("Warning: there is no live view on rerun.listen_address: %s", error)
        else:
            web_port, grpc_port = (door.getsockname()[1] for door in doors)
            host = socket.gethostname() if address == "0.0.0.0" else address
            url = f"http://{host}:{web_port}/?url=" + quote(f"rerun+http://{host}:{grpc_port}/proxy", safe="")
            log.info("Live view: %s%s", url, "" if local else " (open to the network, with no password)")
            ended, end = os.pipe()
            stack.callback(os.close, ended)
            orders = (folder, address, web_port, grpc_port)
            keeper = threading.Thread(target=_keep, args=(doors, ended, orders, url), daemon=True)
            keeper.start()
            stack.callback(keeper.join, LAST_STEPS_S + 1.0)
            stack.callback(os.close, end)
        yield


def _listen(address: str, port: int) -> socket.socket:
    """On a free port if another run has this one."""
    try:
        return socket.create_server((address, port))
    except OSError:
        return socket.create_server((address, 0))


def _readable(*sources: Any) -> list[Any]:
    return select.select(sources, [], [])[0]


def _keep(doors: list[socket.socket], ended: int, orders: tuple[object, ...], url: str) -> None:
    """Wait for the first visitor, hand the ports to the view's process, and send the visitor there."""
    knocked = _readable(*doors, ended)
    if ended in knocked:
        return
    visitor = doors[0].accept()[0] if doors[0] in knocked else socket.socket()
    for door in doors:
        door.close()
    with start_child("srb.outlets.live_process") as process:
        assert process.stdin
        assert process.stdout
        with visitor, suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, 19)
            process.stdin.write(pickle.dumps(orders))
            if ended not in _readable(process.stdout, ended) and process.stdout.read(1):
                visitor.settimeout(1.0)
                visitor.recv(1 << 16)
                visitor.sendall(
                    f"HTTP/1.1 307 Ready\r\nLocation: {url}\r\nConnection: close\r\n\r\n".encode()
                )
        _readable(ended)
        process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(LAST_STEPS_S)
        process.kill()
