import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from srb.generate.declaration import declaration_text
from srb.settings.files import dump_yaml, parse_yaml
from srb.settings.json_dialect import parse_json
from tests.support.fuzz_files import READERS, fuzz

LOOKALIKES = [
    "1e3",
    "-.5",
    "08",
    "010",
    "0xA",
    "1_0",
    "1:30",
    "no",
    "~",
    "",
    "<<",
    "2027-01-02",
    '\\"//',
    "/*,]",
]
# PyYAML writes a next-line character as a space.
texts = st.text(st.characters(codec="utf-8", exclude_characters="\x85")) | st.sampled_from(LOOKALIKES)
trees = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats(allow_nan=False) | texts,
    lambda parts: st.lists(parts) | st.dictionaries(texts, parts),
    max_leaves=8,
)


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused_with_a_message(name):
    assert fuzz(name, 100) > 0


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.dictionaries(texts, trees, min_size=1, max_size=3))
def test_what_we_write_reads_back_the_same_here_and_in_pyyaml(data):
    for text in (dump_yaml(data), declaration_text(data)):
        assert parse_yaml(text.encode(), "") == yaml.safe_load(text) == data


@settings(derandomize=True, deadline=None, max_examples=50)
@given(trees)
def test_comments_change_nothing_in_json(data):
    commented = json.dumps(data, indent=1).replace("\n", ' /* " */ // "\\\n') + "# the end"
    assert parse_json(commented.encode(), "") == data
