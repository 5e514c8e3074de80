"""The ROS 2 environment variables that say whom a node may talk to."""

import os
from dataclasses import dataclass

from srb.settings.errors import UserError

MAX_DOMAIN = 232
LEASE_MS, ANNOUNCE_MS = 1000, 100


@dataclass(frozen=True)
class Network:
    domain: int
    discovery: str
    """OFF, LOCALHOST, SUBNET or SYSTEM_DEFAULT."""
    peers: tuple[str, ...]
    short_lease: bool = False
    """Whether a node that has not heard us for `LEASE_MS` is to forget us, and so send us no more.

    Nothing else shows that commands are lost while sensors still come.
    """

    @property
    def reaches_out(self) -> bool:
        return bool(self.peers) or self.discovery not in ("LOCALHOST", "OFF")

    @classmethod
    def from_environment(cls) -> "Network":
        domain = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
        if not domain.isdecimal() or int(domain) > MAX_DOMAIN:
            raise UserError(f"ROS_DOMAIN_ID is '{domain}'. Set it to the robot's, from 0 to {MAX_DOMAIN}.")
        if os.environ.get("ROS_LOCALHOST_ONLY") == "1":  # Humble's switch, which overrides the newer ones.
            return cls(int(domain), "LOCALHOST", ())
        discovery = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") or "SUBNET"
        if discovery not in ("OFF", "SUBNET", "SYSTEM_DEFAULT"):
            discovery = "LOCALHOST"  # As rcl reads any value that it does not know.
        peers = tuple(filter(None, os.environ.get("ROS_STATIC_PEERS", "").split(";")))
        return cls(int(domain), discovery, () if discovery == "OFF" else peers)
