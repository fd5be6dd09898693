"""What the comparison of answers allows, and what it detects."""

import pytest

from answers import differences, mask


def reason(code, severity="BLOCKER", message="old wording"):
    return {"code": code, "severity": severity, "objects": [], "message": message}


BLOCKER, WARNING = reason("MACHINE_DELETING"), reason("NODE_CORDONED", "WARNING")
RELEASED = {
    "state": "STALLED",
    "counts": {"ready": 1},
    "since": "2026-01-10T10:00:00Z",
    "label": "deploy",
    "reasons": [BLOCKER, WARNING],
    "gaps": [{"label": "old wording"}],
    "entries": [{"type": "ADDED"}],
}


def compare(change):
    return list(differences(mask(RELEASED), mask(RELEASED | change)))


@pytest.mark.parametrize(
    "change",
    [
        {"newField": 1},
        {"reasons": [reason("MACHINE_DELETING", message="new wording"), WARNING]},
        {"reasons": [BLOCKER, reason("A_NEW_WARNING", "WARNING"), WARNING]},
        {"gaps": [{"label": "new wording"}]},
        {"entries": [{"type": "ADDED"}, {"type": "VERDICT"}]},
    ],
)
def test_it_allows(change):
    assert compare(change) == []


@pytest.mark.parametrize(
    "change",
    [
        {"state": "PROGRESSING"},
        {"counts": {"ready": 2}},
        {"counts": {"ready": "1"}},
        {"counts": {}},
        {"since": "2026-01-10T10:00:01Z"},
        {"label": ""},
        {"reasons": [BLOCKER]},
        {"reasons": [BLOCKER, WARNING, reason("A_NEW_BLOCKER")]},
        {"reasons": [reason("MACHINE_DELETING", "WARNING"), WARNING]},
        {"reasons": [reason("MACHINE_DRAINING"), WARNING]},
        {"gaps": [{}]},
        {"entries": []},
    ],
)
def test_it_detects(change):
    assert compare(change)
