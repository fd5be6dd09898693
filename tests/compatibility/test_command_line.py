"""A release's commands, flags, kinds, reason codes and exit codes are still there."""

import re

import pytest

from answers import ask, check
from settings import closed_port
from support import ROLLCALL, run

_UNKNOWN = "--no-such-flag"


def check_flags(command, operands, flags):
    """The parser names the first argument that it does not know, and the command never runs."""
    for spelling in (0, -1):
        arguments = ["operand"] * operands
        for names, values in flags.items():
            arguments += [names.split(",")[spelling], *["1"] * values]
        complaint = run(ROLLCALL, *command.split(), *arguments, _UNKNOWN, code=2)
        assert _UNKNOWN in complaint, f"rollcall {command}: {complaint}"


def exit_code(release, *arguments):
    question = {"arguments": ["status", "-f", "files/recording.jsonl.gz", *arguments]}
    return ask(question, cwd=release.folder)["exit_code"]


def test_commands_take_the_same_flags(release):
    for command, grammar in release.json("commands.json").items():
        check_flags(command, **grammar)


def test_short_flags_stand_for_the_same_long_ones(release):
    for command, grammar in release.json("commands.json").items():
        text = run(ROLLCALL, *command.split(), "--help")
        for names in grammar["flags"]:
            if not names.startswith("--"):
                assert re.search(names.replace(",", ", ?") + r"\s", text), f"{command} {names}"


@pytest.mark.parametrize(
    ("command", "flags"),
    [("gone", {}), ("wait", {"-z,--all": 0}), ("wait", {"--gone": 1}), ("wait", {"--timeout": 0})],
)
def test_a_changed_command_or_flag_is_detected(command, flags):
    with pytest.raises(AssertionError):
        check_flags(command, 0, flags)


def test_kinds_are_still_targets(release):
    kinds = release.json("kinds.json")
    assert [kind for kind in kinds if exit_code(release, f"{kind}/a") == 2] == []
    assert exit_code(release, "no-such-kind/a") == 2


def test_reason_codes_are_still_known(release):
    codes = release.json("reason_codes.json")
    offered = run(ROLLCALL, "__complete", "wait", "--ignore", "").split()
    assert set(codes.pop("all")) - set(offered) == set()
    for flag, accepted in codes.items():
        assert exit_code(release, "nodegroup/web", flag, ",".join(accepted)) != 2
        assert exit_code(release, "nodegroup/web", flag, "NO_SUCH_CODE") == 2


def test_exit_codes_are_the_same(release):
    with closed_port() as closed:
        check(release.json("exit_codes.json"), {"ROLLCALL_SERVER": closed}, release.folder)
