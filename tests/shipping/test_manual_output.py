"""Runs each `console` block of the manual, and compares the output shown with the real output.

In the output shown, `...` matches any text within a line, and a line of only `...` matches any
number of lines. Times of day are ignored. A command must succeed unless `echo $?` follows it.
"""

import re
import socket
from pathlib import Path

import pytest

from support import BUILD, ROLLCALL, ROOT, Process, blocks, run

SELF_CONTAINED = [
    "README.md",
    "docs/getting-started.md",
    "docs/guides/check-before-and-after.md",
    "docs/guides/history.md",
    "docs/guides/reports.md",
    "docs/providers/karpenter.md",
    "docs/providers/workloads.md",
    "docs/reference/drains.md",
]
API = "docs/reference/api.md"
FLEET = "docs/guides/upgrade-a-fleet.md"


def examples(text):
    """Each command, with the output shown under it."""
    for example in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, *shown = example.splitlines()
        while command.endswith("\\") or command.count("'") % 2:
            command += "\n" + shown.pop(0)
        yield command, "".join(line + "\n" for line in shown)


def matches(shown, printed):
    shown, printed = (re.sub(r"\b\d\d:\d\d:\d\d\b", "TIME", text) for text in (shown, printed))
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, printed) is not None


def check(text, env=None):
    """Runs the commands in one shell, in a directory that looks like a built checkout."""
    Path("build").symlink_to(BUILD)
    for folder in ("deploy", "tests"):
        Path(folder).symlink_to(ROOT / folder)
    commands, outputs = zip(*examples(text), strict=True)
    # The subshell restores $? for the next command.
    report = '\ncode=$?; echo "@exit $code"; (exit $code)\n'
    script = "trap 'kill $(jobs -p) 2>/dev/null' EXIT\n" + report.join(commands) + report
    with Process("bash", "-c", script, env={"TMPDIR": Path.cwd()} | (env or {})) as shell:
        shell.finish()
        results = re.findall(r"(.*?)@exit (\d+)\n", shell.output(), re.S)
    for command, shown, (printed, code), following in zip(
        commands, outputs, results, [*commands[1:], ""], strict=True
    ):
        assert matches(shown, printed), f"$ {command}\n{printed}"
        assert code == "0" or following == "echo $?", f"$ {command}\n{printed}"


def free_addresses():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in (a, b)]


@pytest.mark.parametrize("page", SELF_CONTAINED)
def test_the_output_shown_is_the_real_output(page):
    grpc, http = free_addresses()
    text = "".join(blocks(page, "console"))
    check(text.replace("127.0.0.1:7655", grpc).replace("127.0.0.1:7656", http))


def test_upgrading_a_fleet(demo_fleet):
    check("".join(blocks(FLEET, "console")), demo_fleet.env)


@pytest.mark.needs("grpcurl")
def test_the_grpcurl_request():
    upgrade = ROOT / "tests/data/recordings/cluster-api/v1beta2-drain-blocked.jsonl.gz"
    with Process(ROLLCALL, "serve", "--db=rollcall.db", "--listen=127.0.0.1:0") as server:
        env = {"ROLLCALL_SERVER": server.address()}
        with Process(ROLLCALL, "collect", "--source=demo", "-f", upgrade, env=env):
            run(ROLLCALL, "wait", "md/workers", "--version=1.34", env=env)
            check("".join(blocks(API, "console")).replace("127.0.0.1:7655", server.address()))


def test_every_console_block_is_run():
    pages = [str(page.relative_to(ROOT)) for page in (ROOT / "docs").rglob("*.md")]
    with_examples = {page for page in ["README.md", *pages] if blocks(page, "console")}
    assert with_examples == {*SELF_CONTAINED, API, FLEET}


@pytest.mark.parametrize(
    "example",
    [
        "$ echo new\nold\n",
        "$ echo one; echo two\none\n",
        "$ echo one; echo two\no...o\n",
        "$ echo one\n...\ntwo\n...\n",
        "$ false\n",
        "$ false\n$ echo $?\n0\n",
    ],
)
def test_a_stale_example_fails(example):
    with pytest.raises(AssertionError):
        check(example)
