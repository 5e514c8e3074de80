"""Requests to a Unitree robot's own services, and their responses. Decoders raise `struct.error`."""

import json
from struct import Struct, error
from typing import Any, NamedTuple

from srb.transport.messages import (
    LITTLE_ENDIAN,
    append_string,
    both_orders,
    is_little_endian,
    pad,
    read_string,
)
from srb.transport.seam import Topic
from srb.transport.unitree_definitions import unitree_topic


class Service(NamedTuple):
    requests: Topic
    responses: Topic
    """Every client hears every response, and knows its own by the id."""


def _service(name: str) -> Service:
    return Service(
        unitree_topic(f"/api/{name}/request", "unitree_api/msg/Request", depth=16),
        unitree_topic(f"/api/{name}/response", "unitree_api/msg/Response", reliable=False, depth=16),
    )


MOTION_SWITCHER = _service("motion_switcher")
CHECK_MODE, SELECT_MODE, RELEASE_MODE = 1001, 1002, 1003
SPORT = _service("sport")
"""A Go2's factory controller. A G1's has the same topics and other ids."""
DAMP, STOP_MOVE, STAND_DOWN, RECOVERY_STAND = 1001, 1003, 1005, 1006

# A request has no lease, priority 0, and wants a reply.
_REQUEST, _RESPONSE = both_orders("2q13x"), both_orders("2qi")
_NO_BINARY = bytes(4)


class Request(NamedTuple):
    id: int
    api: int
    parameter: str = "{}"


class Response(NamedTuple):
    id: int
    api: int
    code: int = 0
    """Zero for success."""
    data: str = ""


def _encode(header: bytes, text: str) -> bytes:
    return pad(append_string(LITTLE_ENDIAN + header, text), 4) + _NO_BINARY


def _decode(headers: tuple[Struct, Struct], data: bytes) -> tuple[Any, ...]:
    header, start = headers[is_little_endian(data)], len(LITTLE_ENDIAN)
    return (*header.unpack_from(data, start), read_string(data, start + header.size)[0])


def encode_request(request: Request) -> bytes:
    return _encode(_REQUEST[1].pack(request.id, request.api), request.parameter)


def decode_request(data: bytes) -> Request:
    return Request._make(_decode(_REQUEST, data))


def encode_response(response: Response) -> bytes:
    return _encode(_RESPONSE[1].pack(response.id, response.api, response.code), response.data)


def decode_response(data: bytes) -> Response:
    return Response._make(_decode(_RESPONSE, data))


def encode_mode(name: str) -> str:
    """The data of a response to CHECK_MODE."""
    return json.dumps({"form": "0", "name": name})


def decode_mode(data: str) -> str:
    """The name of the factory controller that runs, or "" once it is released."""
    try:
        name = json.loads(data)["name"]
    except (ValueError, TypeError, KeyError, RecursionError):
        name = None
    if not isinstance(name, str):
        raise error("the motion switcher's answer names no mode")
    return name
