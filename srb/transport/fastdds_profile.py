"""Our settings for Fast DDS, which takes them only from a file, when the first node is made."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from srb.transport.network import ANNOUNCE_MS, LEASE_MS

# Version 2, in Humble and Jazzy, reads only the second, and refuses a file with the settings of version 3.
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_DEFAULT_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
_VERSION_3 = Path(__file__).with_name("fastdds.xml")
_VERSION_2 = (
    '<profiles><participant profile_name="srb" is_default_profile="true">'
    "<rtps><builtin></builtin></rtps></participant></profiles>"
)
_SHORT_LEASE = "".join(
    f"<{name}><sec>{ms // 1000}</sec><nanosec>{ms % 1000 * 10**6}</nanosec></{name}>"
    for name, ms in (("leaseDuration", LEASE_MS), ("leaseAnnouncement", ANNOUNCE_MS))
)


@contextmanager
def our_profile(short_lease: bool) -> Iterator[None]:
    """After the middleware is loaded. One that the user has set up is kept."""
    if any(map(os.environ.__contains__, PROFILE_VARIABLES)) or any(map(os.path.exists, _DEFAULT_FILES)):
        yield
        return
    is_version_2 = _version_2_is_loaded()
    name, profile = PROFILE_VARIABLES[is_version_2], _VERSION_2 if is_version_2 else _VERSION_3.read_text()
    with ExitStack() as stack:
        if short_lease or not is_version_2:
            os.environ[name] = str(_leased(profile, stack) if short_lease else _VERSION_3)
            stack.callback(os.environ.pop, name)
        yield


def _version_2_is_loaded() -> bool:
    """Version 3 renamed the library, and prints errors if it is given both variables."""
    return b"/libfastrtps.so" in Path("/proc/self/maps").read_bytes()


def _leased(profile: str, stack: ExitStack) -> Path:
    path = Path(stack.enter_context(NamedTemporaryFile(suffix=".xml")).name)  # noqa: SIM115 (the stack closes it)
    path.write_text(
        profile.replace("<builtin>", f"<builtin><discovery_config>{_SHORT_LEASE}</discovery_config>")
    )
    return path
