"""The layering check passes on the tree, and fails for each kind of violation."""

import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, run


@pytest.fixture(autouse=True)
def copy_of_the_tree():
    for folder in ("include", "services", "storage", "clients"):
        shutil.copytree(ROOT / folder, folder)
    shutil.copy(BUILD / "libraries.txt", ".")


def check(code):
    return run(ROOT / "scripts/check_layers.py", ".", "libraries.txt", code=code)


def test_the_tree_passes():
    assert check(0) == ""


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("services/collector/collector.cc", "services/engine/engine.h"),
        ("services/engine/engine.h", "services/collector/feed.h"),
        ("services/fleet/view.cc", "services/providers/common/codes.h"),
        ("services/engine/verdicts/evaluate.cc", "services/engine/waits/waits.h"),
        ("services/providers/gke/rules.cc", "services/providers/gke/client/api.h"),
        ("clients/cli/backend.cc", "gke/payload.pb.h"),
        ("storage/database.cc", "services/no/such.h"),
    ],
)
def test_an_include_of_what_is_not_linked_fails(file, header):
    with Path(file).open("a") as source:
        source.write(f'#include "{header}"\n')
    (problem,) = check(1).splitlines()
    assert problem.startswith(f"{file}: includes {header}")


@pytest.mark.parametrize(
    ("library", "linked", "complaint"),
    [
        ("collector", "engine", "collector may not depend on engine"),
        ("fleet", "provider", "fleet may not depend on providers"),
        ("cli", "gke_client", "private to its provider"),
        ("karpenter", "cluster_api", "private to its provider"),
        ("gke", "http_client", "may do no I/O"),
    ],
)
def test_a_link_against_the_layers_fails(library, linked, complaint):
    lines = Path("libraries.txt").read_text().splitlines()
    edited = [f"{it};rollcall::{linked}" if it.startswith(f"{library}|") else it for it in lines]
    Path("libraries.txt").write_text("\n".join(edited))
    assert complaint in check(1)
