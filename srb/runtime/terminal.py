"""The operator's terminal: the question before arming, the stop key and the live status."""

import os
import select
import sys
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from srb.runtime.cycle import Cycle
from srb.runtime.robot import Robot
from srb.safety.gate import Channel
from srb.settings.errors import Fault, UserError
from srb.tasks.legged import starts_fallen

REFRESH_S = 0.25
STOP_KEYS = b" \x1b"
CLEAR_LINE = "\r\x1b[K"


def has_keyboard() -> bool:
    """A background job has none: reading the terminal would freeze it."""
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return os.isatty(0)


def require_operator() -> None:
    if not has_keyboard():
        raise UserError("Arming needs a confirmation, and there is no terminal to ask on. Pass --yes to arm.")


def _agrees(question: str) -> bool:
    termios.tcflush(0, termios.TCIFLUSH)  # A "y" typed before the question is not an answer to it.
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        return sys.stdin.readline().strip().lower() in ("y", "yes")
    except KeyboardInterrupt:
        with suppress(OSError):  # The terminal is gone after a hang-up.
            print("\nNot armed, and nothing was sent.", file=sys.stderr)
        raise


def ask_questions(robot: Robot) -> None:
    for question in robot.questions():
        if not _agrees(question.text):
            raise UserError(
                f"Not armed, and nothing was sent. See to that, then answer y or set {question.setting}."
            )


def confirm_arming(robot: Robot) -> None:
    ask_questions(robot)
    topics = ", ".join(stop.topic.name for stop in robot.rig.stops) or "no topic"
    for term in robot.setup.contract.actions:
        if not robot.rig.relay and (term.kind == "position" or any(term.offsets)):
            print(
                f"An action of zero is not rest: it commands {term.name} to {list(term.offsets)}.",
                file=sys.stderr,
            )
    scale = robot.setup.speed_scale
    what = f", at {scale:.0%} speed{_top_speeds(robot)}.\nSpace, Esc or Ctrl-C stops it."
    if robot.rig.relay:
        velocity = robot.setup.profile.hardware.get("velocity_command", {}).get("velocity")
        steering = f"Its velocity command is at {scale:.0%}."
        if velocity:
            steering = f"It then walks at {[scale * part for part in velocity]}, whatever the sticks say."
        start, warning = "it goes to its starting pose", ""
        if starts_fallen(robot.setup.contract):
            start = "it goes limp"
            steering = "Once it lies still, it is driven with no ramp, and may roll or jump: stand clear."
        elif robot.setup.recovery:
            warning = "RECOVERY IS ON: after a fall it rolls over and gets up BY ITSELF, so stand clear.\n"
        what = (
            f". Its factory controller is released, and {start}.\n"
            f"{steering} Its joints are not slowed.\n{warning}"
            "Ctrl-C brings it to rest. Space, Esc, or L2+B on the remote gives damping, in which it sinks."
        )
    domain = robot.bus.network.domain
    if not _agrees(f"The robot will MOVE: commands go to {topics} on ROS domain {domain}{what}\nArm?"):
        raise UserError("Not armed, and nothing was sent. Answer y, or pass --yes, to arm.")


def _limited(channel: Channel, wanted: float) -> float:
    """Where the gate brings a command that is kept up."""
    return min(max(wanted * channel.scale, channel.low), channel.high)


def _top_speeds(robot: Robot) -> str:
    """The greatest that the action can ask for and the gate lets through, for each unit."""
    gated, most = iter(robot.gate.channels), dict[str, float]()
    for term in robot.setup.contract.actions:
        for unit, asked, channel in zip(term.units, term.command_ranges, gated, strict=False):
            if term.kind == "velocity":
                speeds = (abs(_limited(channel, end)) for end in asked)
                most[unit] = max(most.get(unit, 0.0), *speeds)
    return ": up to " + " and ".join(f"{speed:.2g} {unit}" for unit, speed in most.items()) if most else ""


def status_line(cycle: Cycle, rate_hz: float, now: float) -> str:
    robot = cycle.robot
    unarmed = "OBSERVING" if cycle.observes else "SHADOW"
    stopped = robot.gate.fault and not cycle.observes
    mode = "STOPPED" if stopped else cycle.activity.upper() if robot.gate.armed else unarmed
    command = cycle.ledger.last.get("sent") or ()
    if not robot.gate.armed:
        command = list(map(_limited, robot.gate.channels, cycle.ledger.last.get("wanted", ())))
    relay = robot.rig.relay if robot.gate.armed else None
    moving = cycle.activity == "running" and not cycle.observes and command
    parts = [
        f"{mode} ep {cycle.ledger.episode + 1} {cycle.time_s:.1f} s {rate_hz:.0f} Hz",
        relay.status() if relay else "",  # In place of more targets than a line can show.
        ("sent" if robot.gate.armed else "would send") + "".join(f" {v:+.2f}" for v in command)
        if moving and not relay
        else "",
        "limit: " + ", ".join(robot.gate.biting) if moving and robot.gate.biting else "",
        " ".join(f"{one.name} {(now - one.sampled_at) * 1e3:.0f} ms" for one in robot.rig.inputs),
    ]
    return " | ".join(filter(None, parts))


@contextmanager
def attended(cycle: Cycle, on_key: Callable[[str], None]) -> Iterator[None]:
    """Watch for keys and show the status, given a terminal. A shadow run always shows."""
    keyboard, screen = has_keyboard(), sys.stderr.isatty()
    if not (keyboard or screen or not cycle.robot.gate.armed):
        yield
        return
    with ExitStack() as stack:
        if keyboard:
            stack.callback(_restore, termios.tcgetattr(0))
            tty.setcbreak(0, termios.TCSANOW)
        ended, end = os.pipe()
        stack.callback(os.close, ended)
        # Two threads, so that a terminal that has stopped showing output still takes the key.
        threads = [threading.Thread(target=_show, args=(cycle, ended, screen), daemon=True)]
        if keyboard:
            threads.append(
                threading.Thread(target=_watch_keys, args=(cycle.robot, on_key, ended), daemon=True)
            )
        for thread in threads:
            thread.start()
            stack.callback(thread.join, 1.0)
        stack.callback(os.close, end)
        try:
            yield
        except BaseException as error:
            cycle.fail(error)  # The robot first, then the terminal.
            raise


def _restore(attributes: list[object]) -> None:
    with suppress(termios.error):  # The terminal is gone after a hang-up.
        termios.tcsetattr(0, termios.TCSANOW, attributes)  # type: ignore[arg-type]


def _watch_keys(robot: Robot, on_key: Callable[[str], None], ended: int) -> None:
    with suppress(OSError):
        while ended not in select.select([0, ended], [], [])[0] and (keys := os.read(0, 1024)):
            if any(key in STOP_KEYS for key in keys):
                what = "Emergency stop" if robot.gate.armed else "Ended"
                robot.trip(Fault("operator_abort", f"{what} from the keyboard."))
            else:
                for key in keys.lower():
                    on_key(chr(key))


def _show(cycle: Cycle, ended: int, screen: bool) -> None:
    if not screen and cycle.robot.gate.armed:
        return
    steps, before = cycle.total_steps, time.monotonic()
    rate_hz = 0.0
    with suppress(OSError):
        while not select.select([ended], [], [], REFRESH_S if screen else 1.0)[0]:
            now = time.monotonic()
            if now - before >= 1.0 or not rate_hz:
                rate_hz, steps, before = (cycle.total_steps - steps) / (now - before), cycle.total_steps, now
            line = status_line(cycle, rate_hz, now)
            width = (os.get_terminal_size(2).columns or 80) - 1 if screen else None
            os.write(2, (CLEAR_LINE + line[:width] if screen else line + "\n").encode())
        if screen:
            os.write(2, CLEAR_LINE.encode())
