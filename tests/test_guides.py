"""Follows each guide as its reader would. CONTRIBUTING.md has the conventions."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from tests.support.manual import GUIDES, ROOT, commands, tokens
from tests.support.run import PATIENT, SRB, until

DONE = "== exit code"
FILE_NAME = re.compile(r"(?:#|<!--) ([\w./-]+\.\w+)(?: -->)?\n")
NUMBER = r"[-−]?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"
ARMING = "zero|rand|eval|teleop|ros|train|collect|validate|rehearse|identify(?=.* --excite)"


class Reader:
    """One bash, and the twin that it started last."""

    def __init__(self, bash, patience, twin_log):
        self.bash, self.patience, self.twin_log = bash, patience, twin_log

    def follow(self, script):
        return "".join(self._follow(line) for line in commands(script))

    def _follow(self, line):
        if line.startswith("export ROS_DOMAIN_ID="):
            return ""
        if line.startswith("srb real_agent twin"):
            return self._start_twin(line)
        line = re.sub(rf"srb real_agent ({ARMING}) ", r"\g<0>--yes ", line)
        patience = " ".join(word for word in self.patience if word.partition("=")[0] + "=" not in line)
        line = re.sub(rf"srb real_agent ({ARMING}|doctor) ", rf"\g<0>{patience} ", line)
        line = re.sub(r"srb real_agent (validate|rehearse) ", r"\g<0>--no-rerun-web ", line)
        code = re.search(r"#.*exits with (\d+)", line, re.IGNORECASE)
        return self._run(line, int(code[1]) if code else 0)

    def _run(self, line, expected_code=0):
        print(f"$ {line}")
        print(f"{{ {line}\n}} </dev/null; printf '\\n{DONE} %s\\n' $?", file=self.bash.stdin, flush=True)
        output = ""
        while not (latest := self.bash.stdout.readline()).startswith(DONE):
            assert latest, f"bash ended at: {line}"
            print(latest, end="")
            output += latest
        assert "Traceback" not in output
        assert int(latest.removeprefix(DONE)) == expected_code, line
        return output

    def _start_twin(self, line):
        self.end_twin()
        self.twin_log.write_text("")
        self._run(f"{{ exec {line}\n}} >'{self.twin_log}' 2>&1 & TWIN=$!")
        joining = until(lambda: re.search(r"(export ROS_DOMAIN_ID|Error).*\n", self.twin_log.read_text()))
        assert joining[1] != "Error", joining.string
        self._run(joining[0].strip())
        return joining.string

    def end_twin(self):
        self._run('if [ "$TWIN" ]; then kill $TWIN; wait $TWIN; TWIN=; fi')


def shows(output, expected_line):
    """Any number stands for any other, and three dots for anything."""
    parts = re.split(rf"(\.\.\.|\s+|{NUMBER})", expected_line.strip())
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (".*" if part == "..." else r"\s+" if part.isspace() else NUMBER for part in parts[1::2])
    return re.search("".join(parts), output)


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_reader_can_follow(guide, start, tmp_path_factory):
    aid_file = ROOT / "tests" / "guides" / f"{guide.stem}.yaml"
    aids = yaml.safe_load(aid_file.read_text()) if aid_file.exists() else {}
    blocks = [(token.info, token.content) for token in tokens(guide) if token.type == "fence"]
    assert any(language == "sh" for language, _ in blocks)
    for old, new in aids.get("replace", {}).items():
        assert any(old in text for _, text in blocks), f"{aid_file.name} replaces what is not there: {old}"
        blocks = [(kind, text if kind == "text" else text.replace(old, str(new))) for kind, text in blocks]

    env = os.environ | {"PATH": f"{Path(SRB).parent}:{os.environ['PATH']}", "REPO": str(ROOT)}
    bash = start("bash", "-o", "pipefail", stdin=subprocess.PIPE, stderr=subprocess.STDOUT, env=env)
    reader = Reader(bash, aids.get("patience", PATIENT), tmp_path_factory.mktemp("twin") / "log")
    try:
        reader.follow(aids.get("before", ""))
        output = None
        for language, text in blocks:
            if language == "text" and output is not None:
                assert [line for line in text.splitlines() if not shows(output, line)] == []
            elif language not in ("sh", "bash") and (name := FILE_NAME.match(text)):
                path = Path(bash.cwd(), name[1])
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
            output = reader.follow(text) if language == "sh" else None
        reader.end_twin()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(bash.pid, signal.SIGKILL)


def test_only_numbers_spaces_and_dots_are_loose():
    assert shows("  error   0.04 m, -3e-05 rad (fine)", "error 12 m, ... rad (fine)")
    assert not shows("error unmeasured m", "error 12 m")
    assert not shows("PASS: met", "FAIL: ...")
