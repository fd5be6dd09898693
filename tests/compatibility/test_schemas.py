"""`buf breaking` against a release's API and payloads."""

import json

import pytest

import schemas
from support import require, run

# Given here, so that an exception in buf.yaml cannot weaken the check. The API gets FILE, the
# strictest category, because the clients expose the names of its generated files. Payloads are only
# stored and sent, so a message may move to another file of its package.
_CATEGORY = {"api": "FILE", "payloads": "PACKAGE"}
_BREAKING_CHANGES_FOUND = 100


@pytest.fixture(params=schemas.MODULES)
def module(request):
    require("buf")
    return request.param


def breaking(module, released, folder, code):
    schemas.build(module, folder / "current.binpb")
    (folder / "released.binpb").write_bytes(released.SerializeToString())
    arguments = ("current.binpb", "--against=released.binpb", "--error-format=json")
    config = json.dumps({"version": "v2", "breaking": {"use": [_CATEGORY[module]]}})
    return run("buf", "breaking", *arguments, "--config", config, cwd=folder, code=code)


def move_event(released):
    """The providers now share Karpenter's Event. A payload does not store its type's name."""
    karpenter = next(file for file in released.file if file.package == "rollcall.karpenter")
    (event,) = (message for message in karpenter.message_type if message.name == "Event")
    shared = released.file.add(name="common/event.proto", package="rollcall", syntax="proto3")
    shared.message_type.append(event)
    karpenter.message_type.remove(event)


def test_nothing_breaks(release, module, tmp_path):
    released = release.descriptors(module)
    if module == "payloads":
        move_event(released)
    breaking(module, released, tmp_path, code=0)


def test_a_renumbered_field_is_detected(release, module, tmp_path):
    released = release.descriptors(module)
    own = (file for file in released.file if file.package.startswith("rollcall."))
    next(file for file in own if file.message_type).message_type[0].field[0].number = 999
    assert "FIELD_NO_DELETE" in breaking(module, released, tmp_path, _BREAKING_CHANGES_FOUND)
