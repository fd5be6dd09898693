"""Writes releases/VERSION from the checkout and its build. See ../README.md."""

import contextlib
import gzip
import json
import shutil
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import schemas
import settings
import streams
import web
from answers import ask
from capture import command_line, fleet, questions, setting_probes
from postgres import start_postgres
from release import RELEASES, Release
from service import Service
from support import ROOT, VERSION

INPUTS = Path(__file__).resolve().parent / "inputs"
release = Release(RELEASES / VERSION)


def write(name, data):
    if not isinstance(data, bytes):
        data = (json.dumps(data, indent=1) + "\n").encode()
    path = release.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


def record_answers(name, asked, start):
    """`start` is a context manager that yields the environment for one run."""
    runs = []
    for _ in range(2):
        time.sleep(1.1)  # Some times are in whole seconds, and must differ between the runs.
        with start() as env:
            runs.append([ask(question, env, release.folder) for question in asked])
    write(name, questions.with_answers(asked, *runs))


def capture_database(store, postgres):
    database = postgres.create() if store == "postgres" else "rollcall.db"
    captured = fleet.fill(database)
    if store == "postgres":
        write("postgres/dump.sql.gz", postgres.dump(database).encode())
    else:
        assert not Path(f"{database}-wal").exists()
        write("sqlite/rollcall.db.gz", Path(database).read_bytes())
    write(f"{store}/tokens.json", captured.tokens)

    @contextlib.contextmanager
    def restored():
        with Service(release.restore(store, postgres)) as service:
            yield service.env | {"ROLLCALL_TOKEN": captured.tokens["reader"]}

    with restored() as env:
        asked = questions.of_a_database(captured, env)
    record_answers(f"{store}/answers.json.gz", asked, restored)
    for source, messages in captured.streams.items():
        write(f"{store}/streams/{source}.bin.gz", streams.encode(messages))

    @contextlib.contextmanager
    def reconnected():
        with (
            Service(release.restore(store, postgres)) as service,
            release.collectors(service, store, captured.tokens),
        ):
            yield service.env | {"ROLLCALL_TOKEN": captured.tokens["reader"]}

    record_answers(f"{store}/reconnected.json.gz", questions.of_the_present(), reconnected)
    return captured


def capture_replay():
    @contextlib.contextmanager
    def replayed():
        with release.replayed_service() as service:
            yield service.env

    record_answers("replayed.json.gz", questions.of_streams(), replayed)


def capture_http():
    pool = {"source": "capi-v1beta1", "kind": "md", "name": "workers"}
    requests = {
        "GetVerdict": {"targets": [pool]},
        "GetTimeline": {"target": pool, "startTime": "2020-01-01T00:00:00Z"},
        "ListRollouts": {"target": pool},
        "ListWaits": {},
        "ListLag": {},
        "ListSources": {},
    }
    paths = ["/", "/pool", "/lag", "/sources", "/healthz", "/readyz", "/metrics", "/data/Overview"]
    paths += [f"/data/{m}?{urlencode({'request': json.dumps(r)})}" for m, r in requests.items()]
    wait = ["wait", "md/workers", "--source=capi-v1beta1", "--timeout=0"]
    with release.replayed_service() as service:
        ask({"arguments": wait}, service.env)
        routes = {path: web.describe_route(service.url + path) for path in paths}
        assert {route["status"] for route in routes.values()} == {200}
        metrics = web.describe_metrics(service.url)
    write("http.json", {"after": wait, "routes": routes, "metrics": metrics})


def capture_command_line():
    commands = command_line.commands()
    write("commands.json", commands)
    write("kinds.json", command_line.kinds(release.folder))
    write("reason_codes.json", command_line.reason_codes(release.folder))
    write("settings/probes.json", setting_probes.probes(commands))
    with settings.closed_port() as closed:
        offline = {"ROLLCALL_SERVER": closed}
        for name, asked in (
            ("files/answers.json.gz", questions.of_files()),
            ("exit_codes.json", questions.of_exit_codes()),
        ):
            record_answers(name, asked, lambda: contextlib.nullcontext(offline))


def main():
    if release.folder.exists():
        raise SystemExit(f"{release.folder} exists, and a release is captured only once")
    shutil.copytree(INPUTS, release.folder)
    shutil.copytree(ROOT / "clients/cpp/example", release.folder / "cpp_example")
    for module in schemas.MODULES:
        schemas.build(module, Path("image.binpb").resolve())
        write(f"proto/{module}.binpb.gz", Path("image.binpb").read_bytes())
    with start_postgres() as postgres:
        captured = capture_database("sqlite", postgres)
        capture_database("postgres", postgres)
    for name, data in captured.files.items():
        write(f"files/{name}.jsonl.gz", data)
    capture_replay()
    capture_http()
    capture_command_line()


with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    main()
