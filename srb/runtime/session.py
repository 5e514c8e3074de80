"""The life of one run: connect, check, confirm, arm, and stop whichever way it ends."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

from srb.recording.folders import utc_stamp, versions
from srb.recording.run_log import RunLog, require_room
from srb.runtime.cycle import Cycle
from srb.runtime.robot import Robot
from srb.safety.preflight import Preflight
from srb.settings.own_code import files_run
from srb.tasks.own import own_task_sha256

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    place: Path
    """Where the folder will be."""
    make_folder: Callable[[], Path]
    """Called only once the robot is ready, so that a refusal leaves nothing behind."""
    header: dict[str, Any] = field(default_factory=dict)


class Link(Protocol):
    """What a source of actions has to open besides the robot, such as input devices."""

    def open(self, robot: Robot) -> None: ...

    def check(self) -> None:
        """Before arming. A `UserError` refuses the run."""

    def start(self, cycle: Cycle) -> None: ...

    def close(self) -> None:
        """After the robot's stop, while the bus is still open; also if `open` failed."""


@contextmanager
def session(
    robot: Robot,
    *,
    arm: bool,
    confirm: Callable[[], None] | None = None,
    recording: Recording | None = None,
    link: Link | None = None,
) -> Iterator[Cycle]:
    """`confirm` asks the operator, and raises on a no. Unless `arm`, nothing is ever published."""
    with ExitStack() as stack:
        stack.callback(robot.close)
        if arm and not confirm:
            robot.refuse_unanswered()
        if recording:
            require_room(recording.place)
        robot.connect(guarded=arm)
        if link:
            stack.callback(link.close)
            link.open(robot)
        preflight = _examine(robot, arm, link)
        for finding in preflight.findings:
            log.warning("%s: %s", "Waived" if finding.level == "waived" else "Warning", finding)
        if arm and confirm:
            confirm()
            preflight = _examine(robot, arm, link)  # The operator may have taken minutes.
        if arm and robot.take_over():
            preflight = _examine(robot, arm, link)
        if arm:
            robot.arm()
        run_log = _open_log(robot, recording, preflight, arm) if recording else None
        if run_log:
            stack.callback(run_log.close)
        cycle = Cycle(robot, run_log)
        try:
            if link:
                link.start(cycle)
            yield cycle
            cycle.finish()
        except BaseException as error:
            cycle.fail(error)
            raise
        finally:
            if run_log:
                run_log.event("run_end", ended_at=utc_stamp(), not_hardware=robot.not_hardware())


def _examine(robot: Robot, arm: bool, link: Link | None) -> Preflight:
    if link:
        link.check()  # First, since it may wait, and the robot's checks must be fresh at arming.
    preflight = robot.examine(commands=arm)
    if robot.setup.only_listens and robot.rig.relay and not arm:
        preflight = preflight.for_listening()
    robot.refuse_unless_fit(preflight)
    return preflight


def _open_log(robot: Robot, recording: Recording, preflight: Preflight, arm: bool) -> RunLog:
    setup = robot.setup
    header = {
        "session_id": str(uuid4()),
        "started_at": utc_stamp(),
        "task": setup.task,
        "task_sha256": own_task_sha256(setup.contract.scored_as or setup.task),
        "own_code": files_run,
        "contract": setup.contract.model_dump(mode="json"),
        "hardware": [adapter.NAME for adapter in robot.rig.adapters],
        "profile": setup.profile.model_dump(mode="json", exclude_none=True),
        "carriers": dict(robot.bus.carriers),
        "domain": robot.bus.network.domain,
        "inputs": [
            {"name": one.name, "topic": one.topic, "rate_hz": preflight.input_rates_hz.get(one.name)}
            for one in robot.rig.inputs
        ],
        "command_topics": [stop.topic.name for stop in robot.rig.stops],
        "transport": setup.transport,
        "sync": setup.sync,
        "speed_scale": setup.speed_scale,
        "simulated_time": robot.time.is_followed,
        "armed": arm,
        "findings": [asdict(finding) for finding in preflight.findings],
        "not_hardware": robot.not_hardware(),
        "versions": versions(),
    }
    if policy := setup.recovery:
        contract = policy.contract.model_dump(mode="json")
        header["recovery"] = {"model": policy.path, "policy_sha256": policy.sha256, "contract": contract}
    return RunLog(recording.make_folder(), robot.trip, header | recording.header)
