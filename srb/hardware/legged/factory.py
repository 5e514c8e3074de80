"""Releases a Unitree robot's factory controller, which otherwise commands the motors too."""

import logging
import struct
import time
from collections.abc import Callable
from contextlib import closing, suppress

from srb.settings.errors import UserError
from srb.transport.bus import Bus
from srb.transport.unitree_api import (
    CHECK_MODE,
    MOTION_SWITCHER,
    RELEASE_MODE,
    SPORT,
    STAND_DOWN,
    Request,
    Response,
    Service,
    decode_mode,
    decode_response,
    encode_request,
)

log = logging.getLogger(__name__)

ANSWERS_WITHIN_S = OBEYS_WITHIN_S = 10.0
_ASK_AGAIN_S = 1.0
_POLL_S = 0.01
_BY_HAND = "Turn the factory controller off by hand, then start again."


def has_switcher(bus: Bus) -> bool:
    """By discovery alone, so nothing is sent."""
    return any(not endpoint.publishes for endpoint in bus.endpoints(MOTION_SWITCHER.requests))


def release(bus: Bus, is_down: Callable[[], bool] | None) -> None:
    """With `is_down`, the controller lies the robot down first, since its motors then go limp."""
    with closing(_Client(bus, MOTION_SWITCHER)) as switcher:
        if not (name := _running(switcher)):
            return
        if is_down and not is_down():
            log.info("The factory controller lies the robot down.")
            with closing(_Client(bus, SPORT)) as sport:
                sport.call(STAND_DOWN)
            if not _comes_true(is_down, _POLL_S):
                raise UserError(
                    "The robot did not lie down, so its factory controller was not released. "
                    "Lie it down with the remote, then start again."
                )
        log.info("Releasing the factory controller '%s'.", name)
        switcher.call(RELEASE_MODE)
        if not _comes_true(lambda: not _running(switcher), _ASK_AGAIN_S / 4):
            raise UserError(f"The factory controller '{name}' still runs after its release. {_BY_HAND}")


def _comes_true(condition: Callable[[], bool], every_s: float) -> bool:
    deadline = time.monotonic() + OBEYS_WITHIN_S
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(every_s)
    return met


def _running(switcher: "_Client") -> str:
    try:
        return decode_mode(switcher.call(CHECK_MODE))
    except struct.error as error:
        raise UserError(f"Nothing was armed: {error}. {_BY_HAND}") from None


class _Client:
    def __init__(self, bus: Bus, service: Service) -> None:
        self._name = service.requests.name
        self._reader, self._writer = bus.reader(service.responses), bus.writer(service.requests)

    def call(self, api: int) -> str:
        """The response's data. It asks again and again: the robot may not have discovered us yet."""
        request = Request(time.monotonic_ns(), api)
        deadline, again_at = time.monotonic() + ANSWERS_WITHIN_S, 0.0
        while not (response := self._response_to(request)):
            if (now := time.monotonic()) > deadline:
                raise UserError(f"The robot does not answer request {api} on {self._name}. {_BY_HAND}")
            if now > again_at and self._writer.matched() and self._reader.matched():
                self._writer.write(encode_request(request))
                again_at = now + _ASK_AGAIN_S
            time.sleep(_POLL_S)
        if response.code:
            raise UserError(
                f"The robot refused request {api} on {self._name}, with code {response.code}. {_BY_HAND}"
            )
        return response.data

    def _response_to(self, request: Request) -> Response | None:
        for data in self._reader.take():
            with suppress(struct.error):
                if (response := decode_response(data)).id == request.id:
                    return response
        return None

    def close(self) -> None:
        self._reader.close()
