"""Describes what the HTTP server offers, leaving out values and wording."""

import json
import re
import urllib.error
import urllib.request

from support import PATIENCE

# Their values are fixed words or bounds, which alerts select by.
_ENUMERATED_LABELS = {"state", "machines", "outcome", "le"}


def get(url, token=None):
    """Returns the status, the media type and the body."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = opener.open(urllib.request.Request(url, headers=headers), timeout=PATIENCE)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.headers.get_content_type(), reply.read().decode()


def describe_route(url):
    status, media_type, body = get(url)
    fields = _fields(json.loads(body)) if media_type == "application/json" else []
    return {"status": status, "type": media_type, "fields": sorted(set(fields))}


def _fields(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, f"{path}.{key}")
    elif isinstance(value, list) and value:
        for item in value:
            yield from _fields(item, path)
    else:
        yield path


def describe_metrics(url):
    """By metric name: its type, its labels, and the values of its enumerated labels."""
    text = get(f"{url}/metrics")[2]
    metrics = {name: {f"TYPE {kind}"} for name, kind in re.findall(r"# TYPE (\w+) (\w+)", text)}
    for name, labels in re.findall(r"^(\w+)(\{.*\})? ", text, re.M):
        metrics.setdefault(name, set()).update(
            f"{label}={value}" if label in _ENUMERATED_LABELS else label
            for label, value in re.findall(r'(\w+)="([^"]*)"', labels)
        )
    return {name: sorted(facts) for name, facts in sorted(metrics.items())}
