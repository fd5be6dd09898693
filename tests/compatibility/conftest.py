import contextlib

import pytest

from postgres import start_postgres
from release import RELEASES, Release


@pytest.fixture(scope="session", autouse=True)
def _outside_the_checkout(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("home")):
        yield


@pytest.fixture(scope="session", params=sorted(path.name for path in RELEASES.iterdir()))
def release(request):
    return Release(RELEASES / request.param)


@pytest.fixture(scope="session")
def postgres():
    with start_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def service(release):
    """The current service on a new database, with the release's streams replayed to it."""
    with release.replayed_service() as replayed:
        yield replayed
