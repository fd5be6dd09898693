"""Completions and the man page, as installed, in the real programs that read them."""

import re

import pytest

from support import ROLLCALL, run

CASES = [
    ("wa", ["wait", "waits"]),
    ("db ", ["backup", "check", "copy", "restore"]),
    ("wait md/a --fa", ["--fail-fast"]),
    ("wait --for r", ["ready", "rolled-out"]),
    ("wait --fail-fast nodep", ["nodepool/"]),
    ("status --ignore MACHINE_SL", ["MACHINE_SLOW"]),
    ("token create -v --ro", ["--role"]),
    ("wait --label ", []),
]


@pytest.mark.parametrize(("typed", "offered"), CASES)
def test_bash(installed, typed, offered):
    script = """source "$1"; shift
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _rollcall rollcall; echo "${COMPREPLY[@]}" """
    file = installed / "share/bash-completion/completions/rollcall"
    assert run("bash", "-c", script, "-", file, "rollcall", *typed.split(" ")).split() == offered


@pytest.mark.parametrize(("typed", "offered"), CASES)
def test_zsh(installed, typed, offered):
    # _describe works only at a prompt, so this one prints what it is given.
    script = """fpath=($1); shift; words=("$@") CURRENT=$#
        _describe() { print -l -- ${${(P)2}%%:*} }; autoload _rollcall; _rollcall"""
    folder = installed / "share/zsh/vendor-completions"
    assert run("zsh", "-fc", script, "-", folder, "rollcall", *typed.split(" ")).split() == offered


@pytest.mark.parametrize(("typed", "offered"), [*CASES, ("status -f sav", ["saved.yaml"])])
def test_fish(installed, tmp_path, typed, offered):
    (tmp_path / "saved.yaml").touch()
    file = installed / "share/fish/vendor_completions.d/rollcall.fish"
    lines = run("fish", "-Nc", f"source {file}; complete -C 'rollcall {typed}'").splitlines()
    assert [line.split("\t")[0] for line in lines] == offered


def test_the_man_page_has_every_command_and_flag(installed):
    page = re.sub(".\b", "", run("mandoc", "-Werror", installed / "share/man/man1/rollcall.1.gz"))
    commands = re.findall(r"^  (\w+)  ", run(ROLLCALL, "--help"), re.M)
    assert len(commands) > 10
    for command in commands:
        section = "".join(
            re.findall(rf"^   rollcall {command}\b.*?(?=^ ?\S|^   \S)", page, re.S | re.M)
        )
        flags = set(re.findall(r"^  \S*?(--[\w-]+)", run(ROLLCALL, command, "--help"), re.M))
        assert section
        assert flags - {"--help"} <= set(re.findall(r"--[\w-]+", section)), command
