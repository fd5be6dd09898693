"""Files made from a recorded upgrade, in which a budget blocks the drain of the last old machine.

The pool is md/workers, of the cluster prod in the namespace site-ee20.
"""

import gzip
import json
from pathlib import Path

from support import ROOT

RECORDING = ROOT / "tests/data/recordings/cluster-api/v1beta2-drain-blocked.jsonl.gz"
REFUSAL = "cannot evict pod as it would violate the pod's disruption budget"


def _lines(replacements):
    """Its events, moved into the past."""
    text = gzip.decompress(RECORDING.read_bytes()).decode().replace("2026-12-25T", "2025-12-25T")
    for old, new in (replacements or {}).items():
        text = text.replace(old, json.dumps(new)[1:-1])
    return text.splitlines()


def _write_snapshot(name, lines):
    events = {event["object"]["metadata"]["uid"]: event for event in map(json.loads, lines)}
    items = [event["object"] for event in events.values() if event["type"] != "DELETED"]
    Path(name).write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return name


def stalled(replacements=None):
    """The objects while the drain is blocked, which it has been for long enough to stall."""
    lines = _lines(replacements)
    blocked = next(number for number, line in enumerate(lines) if REFUSAL in line)
    return _write_snapshot("stalled.json", lines[: blocked + 1])


def finished():
    """The objects after the upgrade."""
    return _write_snapshot("finished.json", _lines(None))


def whole(replacements=None):
    """The recording."""
    Path("upgrade.jsonl").write_text("\n".join(_lines(replacements)) + "\n")
    return "upgrade.jsonl"
