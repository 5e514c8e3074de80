"""A contract that the user writes, which is a draft as it stands."""

from typing import Any

from srb.importing.draft import Data, Draft, known
from srb.importing.files import Files
from srb.settings.model import parse

TITLE = "a contract of your own"


def recognises(data: dict[str, Any]) -> bool:
    return bool({"joints", "default_pose", "period_s"} & data.keys()) and not (
        {"joint_ids_map", "kps", "sim"} & data.keys()
    )


def read(data: dict[str, Any], files: Files) -> Data:
    parse(Draft, known(data), str(files.main))
    return data
