"""A legged contract that needs no policy, and a scripted robot whose joints go where they are told."""

import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from srb.contract import ActionTerm, Contract, Leaf
from srb.runtime.modules import CONSTANTS, FOLDER
from srb.tasks import legged
from srb.tasks.legged_robots import GO2, legged_robot
from srb.transport import unitree, unitree_api
from srb.transport.bus import Bus
from srb.transport.unitree_api import MOTION_SWITCHER, SPORT, Response
from srb.transport.unitree_remote import Remote, button_mask, encode_remote
from tests.support.run import until

LOW_LEVEL_LEAVES = (
    *(
        legged.ANGULAR_VELOCITY,
        legged.GRAVITY,
        legged.ORIENTATION,
        legged.ROLL_PITCH_YAW,
        legged.ACCELERATION,
    ),
    *(legged.JOINT_POSITIONS, legged.JOINT_VELOCITIES, legged.JOINT_TORQUES),
)
"""What a robot's low-level state holds."""
STIFFNESS, DAMPING = 25.0, 0.5
ON_ITS_BACK = {
    "quaternion": (0.0, 1.0, 0.0, 0.0),
    "accelerometer": (0.0, 0.0, -9.81),
    "positions": GO2.lying_pose,
}
ON_ITS_FEET = {"torques": (3.5, 0.4, 5.2, -3.5, 0.4, 5.2) * 2}
"""Changes to `state_of`. These torques carry a Go2's weight."""
PATIENT = (
    "safety.guard_silence_s=20",
    "safety.connect_timeout_s=30",
    "hardware.unitree.max_state_age_s=20",
    *(f"hardware.unitree.{ramp}_s=0.2" for ramp in ("stand_up", "settle", "lie_down")),
)


def legged_contract(name="go2", observations=(), held=(), term=(), **facts):
    """Its joints are in Isaac's order, which is not the motors'."""
    robot = legged_robot(name)
    pose = dict(zip(robot.joints, robot.standing_pose, strict=True))
    joints = tuple(joint for joint in robot.isaac_joints if joint not in held)
    each = {
        "units": "rad",
        "scale": 0.25,
        "stiffness": STIFFNESS,
        "damping": DAMPING,
        "clip": (-100.0, 100.0),
    }
    targets = {key: (value,) * len(joints) for key, value in each.items()}
    targets |= {"kind": "position", "channels": joints, "offset": tuple(pose[joint] for joint in joints)}
    angles = Leaf(name=legged.JOINT_POSITIONS, shape=(len(joints),), unit="rad", labels=joints)
    return Contract(
        period_s=0.02,
        observations=observations or (angles,),
        actions=(ActionTerm(name=legged.JOINT_TARGETS, **targets | dict(term)),),
        facts={
            "robot": name,
            "start_pose": {joint: pose[joint] for joint in joints},
            "held_joints": {joint: {"position": 0.1, "stiffness": 11.0, "damping": 1.0} for joint in held},
            **facts,
        },
    )


def write_module(contract, name="legs"):
    constants = {CONSTANTS[field]: value for field, value in contract.model_dump(mode="json").items()}
    constants |= {"MODULE_FORMAT": 1, "OVERRIDES": (), "HARDWARE": ("unitree",), "EPISODE_LENGTH_S": 600.0}
    Path(FOLDER).mkdir(exist_ok=True)
    Path(FOLDER, f"{name}.py").write_text("".join(f"{key} = {value!r}\n" for key, value in constants.items()))


def state_of(name="go2", **changes):
    """Upright, still and healthy, in its standing pose."""
    robot = legged_robot(name)
    zeros = [0.0] * len(robot.joints)
    state = unitree.LowState(
        *(1, (1.0, 0.0, 0.0, 0.0), (0.0,) * 3, (0.0, 0.0, 9.81), (0.0,) * 3),
        *(robot.standing_pose, zeros, zeros, [40] * len(zeros)),
        battery=90,
        mode_machine=unitree.G1_MACHINE,
    )
    return state._replace(**changes)


def pressing(*buttons, **sticks):
    return encode_remote(Remote(button_mask(buttons), **sticks))


class ScriptedRobot:
    """On a thread of the test's process. With `factory`, a controller commands it until it is released."""

    def __init__(self, name="go2", *, factory=False, **changes):
        self.robot, self.wire = legged_robot(name), unitree.wire(name)
        lying = self.robot.lying_pose if not factory else None
        self.positions, self.changes = lying or self.robot.standing_pose, changes
        self.commands, self.requests = [], []
        self.ticks, self.factory, self.intruder, self.obeys = True, factory, False, True
        self.foreign = self.wire.encode_damping(0.125)
        self._has_services, self._done = factory, threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def close(self):
        self._done.set()
        self._thread.join()

    def mode_of(self, command):
        if any(command.stiffness):
            return "ramp" if command.stiffness == self.robot.stand_stiffness else "policy"
        return "damping" if set(command.damping) == {self.robot.damping} else "limp"

    def modes(self):
        """In order, each once for as long as it lasted."""
        modes = list(map(self.mode_of, self.commands.copy()))
        return [mode for before, mode in zip([None, *modes], modes, strict=False) if mode != before]

    def wait_for(self, mode):
        until(lambda: self.commands and self.mode_of(self.commands[-1]) == mode)

    def press(self, *buttons):
        """For long enough that the guard has seen it, and then its end."""
        for remote in (pressing(*buttons), pressing()):
            self.changes["remote"], enough = remote, (self._tick + 50, len(self.commands) + 50)
            until(lambda enough=enough: self._tick > enough[0] and len(self.commands) > enough[1])

    def _run(self):
        with closing(Bus("robot", "cyclone")) as bus:
            states, other = bus.writer(self.wire.state_topic), None
            commands = bus.reader(replace(self.wire.command_topic, depth=1024))
            services = [
                (bus.reader(service.requests), bus.writer(service.responses))
                for service in (MOTION_SWITCHER, SPORT)
                if self._has_services
            ]
            self._tick, began = 0, time.monotonic()
            while not self._done.wait(0.005):
                self._take(commands)
                for requests, responses in services:
                    for data in requests.take():
                        responses.write(self._serve(unitree_api.decode_request(data)))
                if self.factory or self.intruder:
                    other = other or bus.writer(self.wire.command_topic)
                    other.write(self.foreign)
                if self.ticks:
                    self._tick = round((time.monotonic() - began) * 1e3)
                # It starts just short of the counter's wrapping.
                fields = {"tick": self._tick - 600, "positions": self.positions, **self.changes}
                states.write(self.wire.encode_state(state_of(self.robot.name, **fields)))

    def _take(self, reader):
        for data in reader.take():
            if data[4:] != self.foreign[4:]:
                self.commands.append(command := self.wire.decode_command(data))  # Checks the CRC.
                self.positions = command.positions if any(command.stiffness) else self.positions

    def _serve(self, request):
        self.requests.append(request.api)
        if request.api == unitree_api.STAND_DOWN and self.obeys:
            self.positions = self.robot.lying_pose
        if request.api == unitree_api.RELEASE_MODE and self.obeys:
            self.factory = False
        mode = unitree_api.encode_mode("normal" if self.factory else "")
        return unitree_api.encode_response(Response(request.id, request.api, 0, mode))
