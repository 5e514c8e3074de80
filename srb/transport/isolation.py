"""A place on the ROS network where no robot is: loopback, on a domain of its own."""

import fcntl
import os
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import gettempdir

from srb.settings.errors import UserError
from srb.transport.network import Network

# 0 is every robot's default, and above 101 the ports reach Linux's ephemeral range.
DOMAINS = range(1, 102)
_FIRST_PORT, _PORTS_PER_DOMAIN = 7400, 250
# Each of these can lead discovery to another computer.
OUTWARD_VARIABLES = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS_LOCALHOST_ONLY",
)


def busy_domains() -> set[int]:
    """The domains that have a DDS participant on this computer, going by the bound UDP ports."""
    rows = [row for table in Path("/proc/net").glob("udp*") for row in table.read_text().splitlines()[1:]]
    ports = (int(row.split()[1].rpartition(":")[2], 16) for row in rows)
    return {(port - _FIRST_PORT) // _PORTS_PER_DOMAIN for port in ports}


@contextmanager
def isolated(domain: int | None = None) -> Iterator[dict[str, str]]:
    """Keep this process and its children to loopback and a free domain. Yields the variables that do so."""
    with ExitStack() as stack:
        variables = {
            "ROS_DOMAIN_ID": str(_claim(domain, stack)),
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        }
        if os.environ.get("ROS_DISTRO") == "humble":
            variables["ROS_LOCALHOST_ONLY"] = "1"
        for name in {*OUTWARD_VARIABLES, *variables}:
            stack.callback(_set, name, os.environ.get(name))
            _set(name, variables.get(name))
        yield variables


def _set(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def _claim(wanted: int | None, stack: ExitStack) -> int:
    if wanted is None:
        # The shell's own domain is likely that of a robot, even if that robot is off now.
        candidates = list(set(DOMAINS) - {Network.from_environment().domain})
        random.SystemRandom().shuffle(candidates)
    else:
        candidates = [wanted]
    busy = busy_domains()
    for domain in candidates:
        if domain in busy:
            continue
        # The lock keeps apart twins that start together, or that share memory across network namespaces.
        lock = os.open(Path(gettempdir(), f"srb-domain-{os.getuid()}-{domain}.lock"), os.O_CREAT, 0o600)
        stack.callback(os.close, lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            continue
        return domain
    if wanted is None:
        raise UserError("Every ROS domain is in use on this computer. End some ROS processes.")
    raise UserError(f"ROS domain {wanted} is in use on this computer. Leave out --domain to get a free one.")
