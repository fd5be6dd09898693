"""Lists the commands, flags, kinds and reason codes, by asking the binary."""

import re

from answers import ask
from support import ROLLCALL, run


def _completions(*words):
    lines = run(ROLLCALL, "__complete", *words).splitlines()[:-1]
    return [line.split("\t")[0] for line in lines]


def commands(path=()):
    """By command: how many operands it needs, and each flag's spellings and number of values."""
    text = run(ROLLCALL, *path, "--help")
    found = {}
    if path:
        flags = re.findall(r"^  (?!-h,)(-[\w,-]+)( \S)?", text, re.M)
        # The help of `record` shows no placeholder for --file.
        flags = {names: int(bool(value) or names == "-f,--file") for names, value in flags}
        usage = re.search(r"^Usage: (.*)", text, re.M)[1].split()
        operands = [word for word in usage if word.isalpha() and word.isupper()]
        if "SUBCOMMAND" not in operands:
            found[" ".join(path)] = {"operands": len(operands), "flags": flags}
    for word in _completions(*path, ""):
        if not word.endswith("/"):
            found |= commands((*path, word))
    return found


def _accepted(folder, candidates, arguments):
    def is_accepted(candidate):
        question = ["status", "-f", "files/recording.jsonl.gz", *arguments(candidate)]
        return ask({"arguments": question}, cwd=folder)["exit_code"] != 2

    return [candidate for candidate in candidates if is_accepted(candidate)]


def kinds(folder):
    names = [word.rstrip("/") for word in _completions("wait", "")]
    # Completion does not offer short names.
    short_names = ["cl", "cpms", "deploy", "kcp", "ma", "mcp", "md", "mp", "ms", "no"]
    return _accepted(folder, names + short_names, lambda kind: [f"{kind}/a"])


def reason_codes(folder):
    codes = _completions("wait", "--ignore", "")
    return {"all": codes} | {
        flag: _accepted(folder, codes, lambda code, flag=flag: ["nodegroup/web", flag, code])
        for flag in ("--ignore", "--block-on")
    }
