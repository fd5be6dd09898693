"""Results that release 0.1.0 got wrong, and that are meant to differ."""


def undo(expected, actual):
    """Removes each correction from a recorded answer and a current one, in place."""
    for value in _objects(actual):
        _undo_idle_group_is_held(value)
    for value in _objects(expected):
        # A pool whose version or control plane version is unknown was counted as not lagging.
        value.pop("unknownPools", None)
        # An idle node group was counted as rolling out, which skewed its estimates.
        if value.get("object", {}).get("kind") == "NodeGroup":
            value.pop("estimatedFinish", None)


def _undo_idle_group_is_held(value):
    """A node group that lags, and that nothing is upgrading, was PROGRESSING."""
    reasons = value.get("reasons", [])
    others = [reason for reason in reasons if reason["code"] != "UPGRADE_NOT_STARTED"]
    if others != reasons:
        value["reasons"] = others
        parts = [reason["state"] for reason in others]
    else:
        parts = [verdict["state"] for verdict in value.get("verdicts", [])]
    if value.get("state") == "HELD" and parts and "HELD" not in parts:
        value["state"] = "PROGRESSING"


def _objects(value):
    """Each JSON object within `value`, innermost first."""
    if isinstance(value, dict):
        for item in value.values():
            yield from _objects(item)
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _objects(item)
