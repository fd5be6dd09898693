"""`buf breaking` against a release's API and payloads."""

import json

import pytest

import schemas
from support import require, run

# Given here, so that an exception in buf.yaml cannot weaken the check. FILE is the strictest
# category: the C++ and Python clients expose the names of the generated files.
_CONFIG = json.dumps({"version": "v2", "breaking": {"use": ["FILE"]}})
_BREAKING_CHANGES_FOUND = 100


@pytest.fixture(params=schemas.MODULES)
def module(request):
    require("buf")
    return request.param


def breaking(module, released, folder, code):
    schemas.build(module, folder / "current.binpb")
    (folder / "released.binpb").write_bytes(released.SerializeToString())
    arguments = ("current.binpb", "--against=released.binpb", "--error-format=json")
    return run("buf", "breaking", *arguments, "--config", _CONFIG, cwd=folder, code=code)


def test_nothing_breaks(release, module, tmp_path):
    breaking(module, release.descriptors(module), tmp_path, code=0)


def test_a_renumbered_field_is_detected(release, module, tmp_path):
    released = release.descriptors(module)
    own = (file for file in released.file if file.package.startswith("rollcall."))
    next(file for file in own if file.message_type).message_type[0].field[0].number = 999
    assert "FIELD_NO_DELETE" in breaking(module, released, tmp_path, _BREAKING_CHANGES_FOUND)
