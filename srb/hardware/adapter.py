"""What an adapter is. It moves a robot or reads it; it does not judge, limit or record.

An adapter is built with no I/O and says what it can do. `connect` lets it read. It never publishes a
command itself: it describes an `Output`, and the cycle writes to that once the gate is armed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator

from srb.contract import ActionTerm, Contract, Leaf
from srb.contract.geometry import Pose
from srb.hardware.freshness import Freshness
from srb.hardware.relay import Relay
from srb.settings.model import Settings
from srb.transport.bus import Bus
from srb.transport.seam import Reader, Topic, resolve
from srb.transport.stop import StopMessage

RosName = Annotated[str, AfterValidator(resolve)]
LeafReader = Callable[[], Any]
"""Gives floats; or for an image or a map, an array of the leaf's shape that is never changed afterwards."""


@dataclass(frozen=True)
class Finding:
    """One result of the checks before arming."""

    check: str
    level: Literal["error", "warning", "waived"]
    topic: str
    problem: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.topic}: {self.problem}. {self.remedy}."


@dataclass(frozen=True)
class Question:
    """What only the operator can vouch for. `--yes` does not answer it."""

    text: str
    setting: str
    """The override that answers it beforehand."""


@dataclass
class Signals:
    """What the world outside asks of the run."""

    paused: bool = False
    """By the operator."""
    waiting: bool = False
    """By an adapter, for something that it needs. It holds the robot as a pause does."""
    terminated: bool = False
    speed_scale: float = 1.0
    """For an adapter that gives the policy a speed to follow."""
    reward: float | None = None
    """None until a reward has come from outside; from then on it replaces the task's."""


@dataclass
class Output:
    """The way from one action term to its actuator."""

    term: ActionTerm
    stop: StopMessage | None
    """With the topic of all commands; None where nothing is published. With a `measure`, it has no data."""
    encode: Callable[[Sequence[float]], bytes]
    """Gives no bytes where there is nothing to send."""
    filtered: bool = True
    measure: Callable[[], Sequence[float]] | None = None
    """For a position or a switch: where it is now. Its stop is the last command, which stays in force."""
    rest: Sequence[float] = field(default_factory=list)
    """The command that keeps the actuator as it is; by default zeros."""
    decode: Callable[[bytes], Sequence[float]] | None = None
    """The inverse of `encode`, for recording what another controller commands."""
    relay: Relay | None = None
    """Where the guard writes the commands. Only the stop then goes out from the loop."""

    is_following: bool = False
    """Whether `rest` has been measured, and so a position's commands start from there."""

    def __post_init__(self) -> None:
        if self.stop and not isinstance(self.stop.data, bytes):
            raise TypeError("a stop's data must be bytes, as srb.transport.codec.encode gives them")
        if self.stop and not (self.stop.data or self.measure):
            raise ValueError("nothing would stop this output. Give its StopMessage the data of a stop")
        self.rest = self.rest or [0.0] * len(self.term.channels)

    def stop_now(self) -> StopMessage:
        """A message that moves nothing, with which to see that the robot hears us."""
        assert self.stop
        return replace(self.stop, data=self.encode(self.rest)) if self.measure else self.stop


class Adapter:
    NAME: ClassVar[str]
    SETTINGS: ClassVar[type[Settings]] = Settings
    IS_HARDWARE: ClassVar[bool] = True
    NEEDS: ClassVar[tuple[str, ...]] = ()
    """The adapters that it builds on. They are added if they are not chosen, and are polled before it."""
    CLAIMS: ClassVar[tuple[str, ...]] = ()
    """Capability tags: what its author vouches for beyond names and shapes."""

    def __init__(self, settings: Any = None) -> None:
        self.settings = settings or self.SETTINGS()
        self.inputs: list[Freshness] = []
        """The streams that must stay fresh for the robot to move."""
        self.topics: list[Topic] = []
        """All that it subscribes to."""
        self.reader: Reader | None = None
        """What a step waits on with `--sync`."""
        self.poses: dict[str, Pose] = {}
        """Frames in the world, for the replay. Replaced, never changed, since the log keeps it."""
        self.joints: Sequence[float] = ()
        """Likewise, a legged robot's angles in the order of its motors."""

    @classmethod
    def is_implied_by(cls, settings: Mapping[str, Any]) -> bool:
        """Whether giving it these settings chooses it too."""
        return False

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        """First of all. `others` has every adapter of the rig, by name."""

    def supply(self, leaf: Leaf) -> LeafReader | None:
        return None

    def drive(self, term: ActionTerm) -> Output | None:
        return None

    def drive_recovery(self, contract: Contract) -> Output | None:
        """Before `connect`: the way for a second policy, which gets the robot up after a fall."""
        return None

    def connect(self, bus: Bus, signals: Signals) -> None:
        pass

    def poll(self, now: float) -> bool:
        """Take what has arrived, without blocking. True if one of `inputs` has a new sample."""
        return False

    def raw(self) -> Mapping[str, Sequence[float]]:
        """The newest readings as the robot gave them, for a dataset. A name keeps its length."""
        return {f"poses/{frame}": pose for frame, pose in self.poses.items()}

    def settle(self) -> None:
        """The checks before arming have seen all that they will."""

    def findings(self) -> list[Finding]:
        """What only this adapter can tell about the robot, while the robot stands still."""
        return []

    def questions(self) -> list[Question]:
        """Each needs a yes before arming."""
        return []

    def will_release(self) -> list[str]:
        """The command topics whose other writer may be one that `take_over` turns off."""
        return []

    def take_over(self, bus: Bus) -> bool:
        """After the confirmation, before any command. True to have the checks made again."""
        return False

    def activate(self, bus: Bus) -> None:
        """On arming, after the robot has acknowledged a stop. A `UserError` refuses the run."""

    def begin_episode(self) -> None:
        """Every input has a new sample. Forget whatever came of the episode before."""

    def end_episode(self) -> None:
        pass

    def close(self) -> None:
        """After the last stop, while the bus is still open; also if it never connected."""
