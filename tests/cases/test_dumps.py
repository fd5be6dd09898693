"""Runs the program on other projects' cluster dumps, which are outside this repository."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

DUMPS = Path(__file__).parents[3] / "shared/upstream/dumps"
CHECKS = [
    (table.parent, *line.split("\t"))
    for table in sorted(DUMPS.glob("*/expected.tsv"))
    for line in table.read_text().splitlines()
]


@pytest.mark.parametrize(("folder", "pattern", "target", "expected"), CHECKS)
def test_the_verdict_is_right(folder, pattern, target, expected):
    files = [f"--file={path}" for path in sorted(folder.glob(pattern))]
    result = subprocess.run(
        [os.environ["ROLLCALL"], "status", *shlex.split(target), *files],
        capture_output=True,
        text=True,
    )
    assert result.returncode == {"ready": 0, "not-ready": 1}[expected], (
        result.stdout + result.stderr
    )
