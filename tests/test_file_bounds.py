"""benchmarks/files.py measures what these refusals cost."""

from pathlib import Path

import pytest
from numpy.lib.format import write_array_header_1_0

from srb.geometry.urdf import read_urdf
from srb.hardware.adapters.ros_target_patch import _load_map
from srb.settings.bounds import MOST_LEVELS
from srb.settings.errors import UserError
from srb.settings.files import parse_yaml
from tests.support.hostile_files import CASES


@pytest.mark.parametrize("case", CASES)
def test_a_file_past_a_bound_is_refused_in_a_few_lines(case):
    write, message = CASES[case]
    read = write()
    with pytest.raises(UserError, match=message) as refusal:
        read()
    assert str(read.args[0]) in str(refusal.value)
    assert len(str(refusal.value)) < 3000


def test_a_target_map_that_claims_a_huge_array_is_refused():
    with open("map.npy", "wb") as file:
        write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**9)})
    with pytest.raises(UserError, match=r"map\.npy is not an array"):
        _load_map(Path("map.npy"))


def test_the_deepest_nesting_that_is_stated_is_read():
    deepest = "[" * MOST_LEVELS + "1" + "]" * MOST_LEVELS
    assert str(parse_yaml(deepest, "")) == deepest
    for deeper in (f"[{deepest}]", f"[&a {deepest[1:-1]}, [*a]]"):
        with pytest.raises(UserError, match="levels deep"):
            parse_yaml(deeper, "")


def test_a_chain_of_links_may_be_longer_than_pythons_stack():
    joint = (
        '<link name="{1}"/><joint name="{1}" type="revolute"><parent link="{0}"/><child link="{1}"/></joint>'
    )
    chain = "".join(joint.format(number, number + 1) for number in range(1500))
    Path("snake.urdf").write_text(f'<robot><link name="0"/>{chain}</robot>')
    assert [link.name for link in read_urdf(Path("snake.urdf")).links] == list(map(str, range(1, 1501)))
