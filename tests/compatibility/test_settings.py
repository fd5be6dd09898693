"""A release's environment variables, settings files and grants file are still read."""

import shutil

import pytest
import yaml

import settings
import web
from service import URL
from support import ROLLCALL, Process, run

PLACES = ("environment", "file")


@pytest.mark.parametrize("place", PLACES)
def test_every_setting_is_read(release, place):
    for probe in release.json("settings/probes.json"):
        settings.check(probe, place)


@pytest.mark.parametrize("place", PLACES)
def test_a_setting_that_is_gone_is_detected(release, place):
    probe = release.json("settings/probes.json")[0] | {"key": "gone"}
    with pytest.raises(AssertionError, match="gone"):
        settings.check(probe, place)


@pytest.mark.parametrize("place", PLACES)
def test_a_service_and_a_collector_run_on_the_releases_files(release, place, tmp_path):
    shutil.copytree(release.folder / "files", tmp_path / "files")
    folder = shutil.copytree(release.folder / "settings", tmp_path / "settings")

    def start(command, **env):
        path = folder / f"{command}.yaml"
        if place == "file":
            return Process(ROLLCALL, command, "--config", path, env=env)
        values = yaml.safe_load(path.read_text())
        values = {key: ",".join(v) if isinstance(v, list) else v for key, v in values.items()}
        return Process(ROLLCALL, command, env=env | settings.as_variables(values), cwd=folder)

    def wait(name, *flags, code):
        env = {"ROLLCALL_SERVER": server, "ROLLCALL_TOKEN_FILE": folder / f"{name}.token"}
        # The group exists only if `pool-label` was read.
        run(ROLLCALL, "wait", "nodegroup/zone-a", "--source=prod-eu", *flags, env=env, code=code)

    with start("serve") as service:
        server, url = service.address(), service.prints(URL)
        with start("collect", ROLLCALL_SERVER=server) as collector:
            ready = ("--ignore=MACHINES_OUTDATED", "--timeout=60s")
            wait("reader", *ready, code=0)
            wait("scoped", *ready, code=3)
            wait("collector", *ready, code=3)
            for root in (url, collector.prints(URL)):
                assert [web.get(root + path)[0] for path in ("/healthz", "/readyz")] == [200, 200]
        token = (folder / "reader.token").read_text().strip()
        assert [web.get(f"{url}/metrics", t)[0] for t in (None, token)] == [401, 200]
