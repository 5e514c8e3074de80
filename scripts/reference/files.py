"""How files are read, and their formats. The prose is in files.md.j2."""

from pathlib import Path

from jinja2 import StrictUndefined, Template

from scripts.reference.tables import NOTICE, settings_table
from srb.hardware.profile import Profile
from srb.settings import bounds
from srb.tasks.quadrupeds import QuadrupedProfile
from srb.teleop.registry import TeleopSettings
from srb.validation.spec import Spec


def pages() -> dict[str, str]:
    text = Path(__file__).with_suffix(".md.j2").read_text(encoding="utf-8")
    page = Template(text, undefined=StrictUndefined, keep_trailing_newline=True).render(
        notice=NOTICE,
        bounds=bounds,
        spec=settings_table(Spec),
        profile=settings_table(Profile),
        teleop=settings_table(TeleopSettings, "teleop."),
        quadruped=settings_table(QuadrupedProfile),
    )
    return {"docs/reference/files.md": page}
