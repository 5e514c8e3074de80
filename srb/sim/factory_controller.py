"""A stand-in for the controller that a Unitree robot boots with. It damps, until it is released.

A Go2's also gets up, with the scripted get-up. As that happens inside the robot, /lowcmd shows none of it.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from srb.policies.scripted.get_up import GetUpRoutine
from srb.sim.legged_plant import LeggedPlant
from srb.sim.wire import Wire
from srb.tasks.legged_robots import GO2, LeggedRobot
from srb.tasks.recovery import recovery_contract
from srb.transport import unitree, unitree_api
from srb.transport.unitree_api import MOTION_SWITCHER, SPORT, Request, Response

_MODE = "normal"
_DAMPING = 2.125  # No other controller's, so that its messages can be told from theirs.
_UNKNOWN_API = 3203
_PERIOD_S, _LIE_DOWN_S = 0.02, 1.5


class FactoryController:
    def __init__(self, wire: Wire, robot: LeggedRobot, plant: LeggedPlant) -> None:
        self._wire, self._plant, self.is_running = wire, plant, True
        self._codec = codec = unitree.wire(robot.name)
        self._damping = codec.encode_damping(_DAMPING, unitree.G1_MACHINE)
        self._commands = wire.bus.writer(codec.command_topic)
        services = {MOTION_SWITCHER: self._switch} | ({SPORT: self._move} if robot.lying_pose else {})
        self._services = [
            (wire.bus.reader(service.requests), wire.bus.writer(service.responses), answer)
            for service, answer in services.items()
        ]
        self._moves: Iterator[bytes] | None = None

    def wrote(self, command: bytes) -> bool:
        return command.startswith(self._damping[4:], 4)  # A middleware may rewrite the header.

    def tick(self) -> bytes | None:
        """Returns a command that goes straight to the motors."""
        command = None
        if self._wire.is_due("factory", _PERIOD_S):
            for requests, responses, answer in self._services:
                for data in requests.take():
                    with suppress(struct.error):
                        responses.write(unitree_api.encode_response(answer(unitree_api.decode_request(data))))
            if self._moves and not (command := next(self._moves, None)):
                self._moves, command = None, self._damping
        if self.is_running and not self._moves:
            self._commands.write(self._damping)
        return command

    def get_up(self) -> None:
        """It then stands, and gets up again whenever it falls."""
        self._moves = self._getting_up()

    def go_limp(self) -> None:
        self._moves = self._moves and iter(())

    def _getting_up(self) -> Iterator[bytes]:
        routine, plant = GetUpRoutine(_PERIOD_S), self._plant
        (gains,) = recovery_contract(GO2.name, _PERIOD_S).actions
        while True:
            targets = routine.targets(plant.down, plant.angles).tolist()
            yield self._codec.encode_command(targets, gains.stiffness, gains.damping)

    def _lying_down(self) -> Iterator[bytes]:
        assert GO2.lying_pose
        for targets in np.linspace(self._plant.angles, GO2.lying_pose, round(_LIE_DOWN_S / _PERIOD_S)):
            yield self._codec.encode_command(targets.tolist(), GO2.stand_stiffness, GO2.stand_damping)

    def _switch(self, request: Request) -> Response:
        if request.api == unitree_api.CHECK_MODE:
            return Response(request.id, request.api, data=unitree_api.encode_mode(_MODE * self.is_running))
        if request.api not in (unitree_api.SELECT_MODE, unitree_api.RELEASE_MODE):
            return Response(request.id, request.api, _UNKNOWN_API)
        self.is_running = request.api == unitree_api.SELECT_MODE
        if not self.is_running:
            self.go_limp()
        return Response(request.id, request.api)

    def _move(self, request: Request) -> Response:
        moves = {
            unitree_api.DAMP: self.go_limp,
            unitree_api.STOP_MOVE: lambda: None,  # It never walks.
            unitree_api.STAND_DOWN: self._lie_down,
            unitree_api.RECOVERY_STAND: self.get_up,
        }
        if not (self.is_running and request.api in moves):
            return Response(request.id, request.api, _UNKNOWN_API)
        moves[request.api]()
        return Response(request.id, request.api)

    def _lie_down(self) -> None:
        """A robot in damping lies already."""
        self._moves = self._moves and self._lying_down()
