"""The generated pages and schemas follow their sources."""

import subprocess
import sys

from pydantic import Field

from scripts.reference.tables import settings_table
from srb.settings.model import Positive, Settings
from tests.support.manual import ROOT


def test_nothing_is_out_of_date():
    # A process of its own, since descriptions are read only as the models are first imported.
    command = [sys.executable, "-m", "scripts.generate_reference", "--check"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_table_has_nested_keys_with_their_bounds_and_the_defaults_in_force():
    class Limit(Settings):
        max: Positive = 1.0

    class Outer(Settings):
        name: str = Field(description="a | b")
        own: Limit = Limit(max=2.0)
        others: dict[str, Limit] = Field(default_factory=dict)

    assert settings_table(Outer, "x.").splitlines()[2:] == [
        "| `x.name` | text | required | a \\| b |",
        "| `x.own.max` | number > 0 | `2.0` |  |",
        "| `x.others` | map to keys | none |  |",
        "| `x.others.NAME.max` | number > 0 | `1.0` |  |",
    ]
