"""Runs the program on each input in tests/data/cases, whose README describes the format."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

CASES = sorted(
    path for path in (Path(__file__).parents[1] / "data/cases").iterdir() if path.suffix != ".md"
)
EXIT_CODES = {"ready": {0}, "not-ready": {1}, "never-ready": {1, 2, 3}}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_the_verdict_is_right(case):
    header = case / "expect" if case.is_dir() else case
    expected = dict(re.findall(r"^# (\w+): (.*)$", header.read_text(), re.MULTILINE))
    arguments = shlex.split(expected.get("command", f"status {expected['target']}"))
    arguments += shlex.split(expected.get("flags", ""))
    if "now" in expected:
        arguments.append(f"--now={expected['now']}")
    inputs = sorted(set(case.iterdir()) - {header}) if case.is_dir() else [case]
    arguments += [f"--file={path}" for path in inputs]

    result = subprocess.run([os.environ["ROLLCALL"], *arguments], capture_output=True, text=True)

    assert result.returncode in EXIT_CODES[expected["expect"]], result.stdout + result.stderr
    # The table of machines follows a blank line, and names every machine.
    explanation = result.stdout.partition("\n\n")[0]
    assert expected.get("state", "") in explanation.partition("\n")[0]
    assert expected.get("mention", "") in explanation
