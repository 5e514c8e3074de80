"""Everything that decides how a robot is driven."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from srb.contract import Contract
from srb.hardware.adapter import Adapter
from srb.hardware.profile import Profile
from srb.policies.sources import Source


@dataclass(frozen=True)
class RecoveryPolicy:
    contract: Contract
    source: Source
    path: str
    sha256: str


@dataclass(frozen=True)
class Setup:
    task: str
    contract: Contract
    hardware: Sequence[str | Adapter]
    profile: Profile = field(default_factory=Profile)
    transport: str = "auto"
    sync: bool = False
    """Whether a step waits for the next sample after its deadline."""
    speed_scale: float = 1.0
    only_listens: bool = False
    """Whether another controller drives, and we merely record it."""
    recovery: RecoveryPolicy | None = None
    """With one, a walker that falls gets up by itself."""
