"""Files past the bounds. Each case writes one, and gives the call that reads it."""

import io
import os
import zipfile
from functools import partial
from pathlib import Path

import numpy as np

from srb.geometry.urdf import read_urdf
from srb.settings.array_file import read_arrays
from srb.settings.bounds import MOST_ARRAY_BYTES, MOST_VALUES
from srb.settings.files import read_json
from srb.settings.tagged_yaml import read_tagged_yaml
from srb.validation.spec import load_spec


def text(read, name, make):
    def write():
        Path(name).write_text(make())
        return partial(read, Path(name))

    return write


def doubling(first, each):
    """Thirty lines, each of which holds the one before many times."""
    return lambda: "\n".join(
        [first, *(each.replace("NEW", f"a{n + 1}").replace("OLD", f"a{n}") for n in range(30))]
    )


def _numbered(text, count):
    return "".join(map(text.format, range(count)))


def huge():
    with open("spec.yaml", "wb") as file:
        file.truncate(10 << 30)
    return partial(load_spec, Path("spec.yaml"))


def pipe():
    os.mkfifo("metrics.json")
    return partial(read_json, Path("metrics.json"))


def arrays(shape, stated_size=None):
    def write():
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
        with zipfile.ZipFile("examples.npz", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("obs.npy", header.getvalue())
            archive.filelist[0].file_size = stated_size or archive.filelist[0].file_size
        return partial(read_arrays, Path("examples.npz"), "Export it again.")

    return write


spec = partial(text, load_spec, "spec.yaml")
json = partial(text, read_json, "metrics.json")
urdf = partial(text, read_urdf, "robot.urdf")
_ALIASES = doubling("a0: &a0 [1, 1]", "NEW: &NEW [*OLD, *OLD, *OLD]")
_ENTITIES = doubling('<!DOCTYPE robot [<!ENTITY a0 "text">', '<!ENTITY NEW "&OLD;&OLD;&OLD;">')

CASES = {
    "YAML: an alias explosion": (spec(_ALIASES), "250,000 values"),
    "YAML: the same, with Python's tags": (
        text(read_tagged_yaml, "env.yaml", lambda: _ALIASES().replace("[", "!!python/tuple [")),
        "250,000 values",
    ),
    "YAML: a merge-key explosion": (
        spec(doubling("a0: &a0 {a: 1}", "NEW: &NEW {<<: [*OLD, *OLD], x: *OLD, y: *OLD, NEW: *OLD}")),
        "250,000 values",
    ),
    "YAML: a long text, aliased": (spec(lambda: f"a: &a {'x' * 10**5}\nb: [{'*a,' * 10**4}]"), "8 MB"),
    "YAML: an alias inside its anchor": (spec(lambda: "a: &a [*a]"), "no anchor that ends before it"),
    "YAML: a million open brackets": (spec(lambda: "[" * 10**6), "64 levels"),
    "YAML: a million values": (spec(lambda: f"[{'a,' * 4 * MOST_VALUES}]"), "250,000 values"),
    "YAML: a million digits": (spec(lambda: "n_episodes: " + "9" * 10**6), "too large"),
    "Spec: an explosion of interpolations": (spec(doubling("a0: ab", "NEW: ${OLD}${OLD}${OLD}")), "8 MB"),
    "Spec: interpolations 100,000 deep": (spec(lambda: "a: " + "${" * 10**5), "64 levels"),
    "Spec: 100,000 unknown keys": (spec(lambda: _numbered("a{}: 1\n", 100_000)), "And 99994 more"),
    "A file of 10 GB": (huge, "8 MB"),
    "A device": (lambda: partial(read_json, Path("/dev/zero")), "a pipe or a device"),
    "A named pipe": (pipe, "a pipe or a device"),
    "JSON: 100,000 open brackets": (json(lambda: "[" * 10**5), "64 levels"),
    "JSON: 100 levels": (json(lambda: "[" * 100 + "]" * 100), "64 levels"),
    "JSON: two million lists": (json(lambda: f"[{'[],' * 2 * 10**6}1]"), "250,000 values"),
    "XML: an entity explosion": (urdf(lambda: _ENTITIES() + "]><robot>&a30;</robot>"), "entities"),
    "XML: a million open tags": (urdf(lambda: "<a>" * 10**6), "64 levels"),
    "XML: 600,000 attributes": (urdf(lambda: f"<a {_numbered('a{}=0 ', 600_000)}/>"), "250,000 values"),
    "NumPy: a header that claims 8 GB": (arrays((10**9,)), "does not open"),
    "NumPy: a header that claims 8 EB": (arrays((10**18,)), "does not open"),
    "NumPy: a member that claims 2 GB": (arrays((1,), 4 * MOST_ARRAY_BYTES - 2), "512 MB"),
}
