"""Runs the commands that a release was asked, and compares the answers without their wording."""

import copy
import itertools
import json
import subprocess

import corrections
from support import PATIENCE, ROLLCALL, environment

# Stands for a value of which only the presence is checked.
ANY = "<any>"

_PROSE = {"message", "hint", "summary", "cause", "interruption", "problem"}
_OPAQUE = {"resumeToken", "nextPageToken"}
# Lists of Period, whose label is prose. The label of a wait is the caller's, and is compared.
_PERIODS = {"gaps", "windows", "exclusions"}


def ask(question, env=None, cwd=None):
    """A question has `arguments`, and may have `env` and `view`. Returns the masked answer."""
    done = subprocess.run(
        [ROLLCALL, *question["arguments"]],
        env=environment((env or {}) | question.get("env", {})),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    is_json = "json" in question["arguments"]
    lines = [mask(json.loads(line)) for line in done.stdout.splitlines()] if is_json else []
    if "view" in question:
        lines = _VIEWS[question["view"]](lines)
    return {"exit_code": done.returncode, "output": lines}


def check(questions, env=None, cwd=None):
    """Fails unless each question gets its recorded `answer`."""
    assert questions
    found = []
    for question in questions:
        expected, actual = copy.deepcopy(question["answer"]), ask(question, env, cwd)
        corrections.undo(expected, actual)
        command = " ".join(question["arguments"])
        found += (f"rollcall {command}: {item}" for item in differences(expected, actual))
    assert not found, "\n".join(found[:30])


def mask(value, key=""):
    """Replaces prose and opaque tokens, and undoes any order or grouping that depends on prose."""
    if isinstance(value, dict):
        hidden = _PROSE | _OPAQUE | ({"label"} if key in _PERIODS else set())
        return {name: ANY if name in hidden else mask(item, name) for name, item in value.items()}
    if not isinstance(value, list):
        return value
    items = [mask(item, key) for item in value]
    if key == "reasons":
        return sorted(items, key=lambda r: (r["code"], [o["name"] for o in r["objects"]]))
    if key == "states":
        runs = (list(run) for _, run in itertools.groupby(items, lambda span: span["state"]))
        return [run[0] | {"endTime": run[-1]["endTime"]} for run in runs]
    return items


def differences(expected, actual, path=""):
    """Yields each one. New fields, new warnings and later history entries are allowed."""
    if expected == ANY:
        return
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            if key in actual:
                yield from differences(value, actual[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is missing"
    elif isinstance(expected, list) and isinstance(actual, list):
        if path.endswith(".reasons"):
            known = {reason["code"] for reason in expected}
            actual = [r for r in actual if r["severity"] != "WARNING" or r["code"] in known]
        if path.endswith(".entries"):
            actual = actual[: len(expected)]
        if len(expected) != len(actual):
            yield f"{path} had {_outline(expected)}, and has {_outline(actual)}"
            return
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif expected != actual or type(expected) is not type(actual):
        yield f"{path} was {expected!r}, and is {actual!r}"


def _outline(items):
    codes = [item["code"] for item in items if isinstance(item, dict) and "code" in item]
    return codes or f"{len(items)} items"


def _history(pages):
    return [pages[0] | {"entries": [e for page in pages for e in page["entries"]]}] if pages else []


def _object_history(pages):
    """A change of wording alone is a new verdict, so verdicts and revisions are left out."""
    entries = (entry for page in pages for entry in page["entries"])
    return [entry | {"revision": ANY} for entry in entries if entry["type"] != "VERDICT"]


def _steps(lines):
    """The lines of `replay` at which the state, the counts or the blockers' codes change."""

    def step(line):
        verdict = line["verdict"]
        blockers = {r["code"] for r in verdict["reasons"] if r["severity"] == "BLOCKER"}
        return verdict["state"], verdict["counts"], blockers

    return [next(run) for _, run in itertools.groupby(lines, step)]


_VIEWS = {
    "history": _history,
    "object history": _object_history,
    "steps": _steps,
    "last": lambda lines: lines[-1:],
}
