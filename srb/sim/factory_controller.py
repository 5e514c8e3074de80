"""A stand-in for the controller that a Unitree robot boots with. It only damps, until it is released."""

import struct
from contextlib import suppress

from srb.sim.wire import Wire
from srb.transport import unitree, unitree_api
from srb.transport.unitree_api import MOTION_SWITCHER, SPORT, Request, Response

_MODE = "normal"
_DAMPING = 2.125  # No other controller's, so that its messages can be told from theirs.
_UNKNOWN_API = 3203
_POLL_S = 0.02


class FactoryController:
    def __init__(self, wire: Wire, codec: unitree.Wire, *, lies_down: bool) -> None:
        self._wire, self.is_running = wire, True
        self._damping = codec.encode_damping(_DAMPING, unitree.G1_MACHINE)
        self._commands = wire.bus.writer(codec.command_topic)
        services = {MOTION_SWITCHER: self._switch} | ({SPORT: self._move} if lies_down else {})
        self._services = [
            (wire.bus.reader(service.requests), wire.bus.writer(service.responses), answer)
            for service, answer in services.items()
        ]

    def wrote(self, command: bytes) -> bool:
        return command.startswith(self._damping[4:], 4)  # A middleware may rewrite the header.

    def tick(self) -> None:
        if self._wire.is_due("requests", _POLL_S):
            for requests, responses, answer in self._services:
                for data in requests.take():
                    with suppress(struct.error):
                        responses.write(unitree_api.encode_response(answer(unitree_api.decode_request(data))))
        if self.is_running:
            self._commands.write(self._damping)

    def _switch(self, request: Request) -> Response:
        if request.api == unitree_api.CHECK_MODE:
            return Response(request.id, request.api, data=unitree_api.encode_mode(_MODE * self.is_running))
        if request.api not in (unitree_api.SELECT_MODE, unitree_api.RELEASE_MODE):
            return Response(request.id, request.api, _UNKNOWN_API)
        self.is_running = request.api == unitree_api.SELECT_MODE
        return Response(request.id, request.api)

    def _move(self, request: Request) -> Response:
        """It grants what a robot that lies in damping has done already."""
        done = request.api in (unitree_api.DAMP, unitree_api.STOP_MOVE, unitree_api.STAND_DOWN)
        return Response(request.id, request.api, 0 if done and self.is_running else _UNKNOWN_API)
