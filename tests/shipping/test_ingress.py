"""Collectors and waits through a real nginx."""

import json
import re
from pathlib import Path

import pytest

from support import ROLLCALL, Process, blocks, eventually, make_certificate, nginx, run


@pytest.fixture
def backend():
    with Process(ROLLCALL, "serve", "--db=rollcall.db", "--listen=127.0.0.1:0") as server:
        yield server


def plain_proxy(backend, settings=""):
    location = f"location / {{ grpc_pass grpc://{backend.address()}; {settings} }}"
    return nginx(f"server {{ listen ADDRESS http2; {location} }}")


def collect(address, count, env=None, label_count=30, uid_length=36):
    labels = {f"example.com/label-{i}": "some-usual-value" for i in range(label_count)}
    nodes = [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {
                "name": f"n{i}",
                "uid": str(i).zfill(uid_length),
                "labels": labels | {"eks.amazonaws.com/nodegroup": "web"},
            },
            "status": {
                "nodeInfo": {"kubeletVersion": "v1.32.1"},
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        }
        for i in range(count)
    ]
    Path("nodes.json").write_text(json.dumps(nodes))
    return Process(
        ROLLCALL, "collect", "--source=a", "-f", "nodes.json", "--server", address, env=env
    )


def wait(address, *flags):
    return (ROLLCALL, "wait", "nodegroup/web", "--version=1.32", "--server", address, *flags)


def test_a_large_source_arrives_with_the_default_limits(backend):
    with plain_proxy(backend) as address, collect(address, 2000):
        run(*wait(address, "--min-ready=2000", "--timeout=100s"))


def test_a_list_of_uids_over_the_default_limit_arrives_and_shows_deletions(backend):
    def nodes():
        output = run(ROLLCALL, "sources", "-o", "json", "--server", backend.address())
        return [s["nodes"] for s in json.loads(output)["sources"] if s["coverage"]["discovered"]]

    with plain_proxy(backend) as address:
        for count in (3000, 2000):
            with collect(address, count, label_count=0, uid_length=700):
                eventually(lambda count=count: nodes() == [count])


def test_quiet_streams_outlast_the_idle_timeout(backend):
    timeouts = "grpc_read_timeout 12s; grpc_send_timeout 12s; client_body_timeout 12s;"
    with plain_proxy(backend, timeouts) as address, collect(address, 1) as collector:
        output = run(*wait(address, "--min-ready=2", "--timeout=15s"), code=1)
        assert "proxy" not in output + collector.output()
    assert run(ROLLCALL, "waits", "--server", backend.address()).count("nodegroup/web") == 1


def test_a_wait_outlasts_resets_by_the_proxy(backend):
    with plain_proxy(backend, "grpc_read_timeout 1s;") as address, Process(*wait(address)) as gate:
        eventually(lambda: "interrupted" in run(ROLLCALL, "waits", "--server", backend.address()))
        with collect(backend.address(), 1):
            assert gate.finish() == 0, gate.output()


def test_the_manuals_configuration(backend):
    (server,) = blocks("docs/guides/run-the-service.md", "nginx")
    make_certificate(".")
    server = re.sub(r"listen \d+", "listen ADDRESS", server).replace("/etc/rollcall/", "")
    env = {"ROLLCALL_TLS_CA": "tls.crt"}
    server = server.replace("127.0.0.1:7655", backend.address())
    with nginx(server) as address, collect(address, 2000, env) as collector:
        run(*wait(address, "--min-ready=2000", "--timeout=100s"), env=env)
        assert "proxy" not in collector.output()
