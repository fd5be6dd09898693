"""An installed copy of the wheel, against a real service."""

import importlib
import pickle
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from support import ROLLCALL, VERSION, Process, blocks, make_certificate, nginx, run


@pytest.fixture(scope="module")
def site_packages(packages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    wheel = packages(f"rollcall_client-{VERSION}-*.whl")
    run(
        sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", folder, wheel
    )
    return folder


@pytest.fixture(scope="module")
def rollcall(site_packages):
    sys.path.insert(0, str(site_packages))
    return importlib.import_module("rollcall")


@pytest.fixture
def _reader(service, monkeypatch):
    for name, value in service.env.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def closed_address():
    """An address that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def codes(reasons):
    return [reason.code for reason in reasons]


def test_the_manuals_example(site_packages, service):
    (example,) = blocks("docs/reference/api.md", "python")
    env = service.env | {"PYTHONPATH": site_packages}
    run(sys.executable, "-c", example, env=env)
    unready = example.replace("1.31", "1.32").replace("prod", "stuck").replace("45 * 60", "0")
    assert "MACHINE_DELETING kubectl get pdb" in run(sys.executable, "-c", unready, env=env, code=1)
    assert (site_packages / "rollcall/py.typed").exists()


@pytest.mark.usefixtures("_reader")
def test_it_returns_the_confirmed_verdicts(rollcall):
    pool = rollcall.Target(kind="nodepool", name="general")
    last = rollcall.wait_for_ready("md/workers", pool, namespace="prod")
    assert [verdict.evidence.confirmed for verdict in last.verdicts] == [True, True]


@pytest.mark.usefixtures("_reader")
def test_errors_carry_the_reasons(rollcall):
    with pytest.raises(rollcall.TimedOut, match="try: kubectl get pdb -n shop") as raised:
        rollcall.wait_for_ready("md/workers", namespace="stuck", timeout=0)
    assert codes(pickle.loads(pickle.dumps(raised.value)).reasons)[0] == "MACHINE_DELETING"

    quick_stall = rollcall.Requirements(stall_after={"seconds": 1})
    with pytest.raises(rollcall.FailedFast) as raised:
        rollcall.wait_for_ready(
            "md/workers", namespace="stuck", requirements=quick_stall, fail_fast=True
        )
    assert raised.value.state == "STALLED"
    with pytest.raises(rollcall.Refused, match="INVALID_ARGUMENT"):
        rollcall.wait_for_ready("nonsense/workers")


def test_an_error_escapes_text_from_a_cluster(rollcall):
    reason = rollcall.Reason(code="X", message="a\x1b[2J##[error]\n::error::b", hint="c\nd")
    error = rollcall.TimedOut(rollcall.WaitForReadyResponse(state=77, reasons=[reason]))
    assert str(error).splitlines() == [
        "timed out: UNKNOWN",
        r"  a\x1b[2J#\x23[error]  [X]",
        "    > ::error::b",
        r"    try: c\nd",
    ]


@pytest.mark.usefixtures("_reader")
def test_a_callback_can_end_the_wait(rollcall):
    with pytest.raises(ZeroDivisionError):
        rollcall.wait_for_ready("md/workers", namespace="stuck", on_progress=lambda _: 1 / 0)


def test_tokens_and_cas_are_verified(rollcall, service):
    address, token, ca = (service.env[f"ROLLCALL_{v}"] for v in ("SERVER", "TOKEN", "TLS_CA"))

    def wait(**options):
        server = rollcall.Server(address, **options)
        assert token not in repr(server) or "token_file" in options
        return rollcall.wait_for_ready("md/workers", namespace="prod", server=server, timeout=0)

    Path("token").write_text(token + "\r\n", encoding="utf-16")
    wait(token_file="token", ca_file=ca, server_name="localhost")
    with pytest.raises(rollcall.Refused, match="UNAUTHENTICATED"):
        wait(token="wrong", ca_file=ca)
    make_certificate(".")
    for untrusted in ({}, {"ca_file": "tls.crt"}, {"ca_file": ca, "server_name": "other"}):
        with pytest.raises(rollcall.TimedOut, match="SERVER_UNREACHABLE"):
            wait(token=token, **untrusted)
    with pytest.raises(OSError, match="token file") as raised:
        wait(token_file=token)
    assert token not in str(raised.value)


def test_a_client_certificate_replaces_a_token(rollcall):
    make_certificate(".")
    Path("grants.yaml").write_text("- {name: me, role: reader, scope: '*', certificate: localhost}")
    tls = ("--tls-cert=tls.crt", "--tls-key=tls.key", "--client-ca=tls.crt", "--grants=grants.yaml")
    with Process(ROLLCALL, "serve", "--db=a.db", "--listen=127.0.0.1:0", *tls) as service:
        files = {"ca_file": "tls.crt", "certificate_file": "tls.crt", "key_file": "tls.key"}
        with pytest.raises(rollcall.TimedOut) as raised:
            rollcall.wait_for_ready(
                "md/a", server=rollcall.Server(service.address(), **files), timeout=0
            )
    assert "SERVER_UNREACHABLE" not in codes(raised.value.reasons)


@pytest.mark.usefixtures("_reader")
def test_it_skips_a_replica_that_is_down(rollcall, service, closed_address):
    server = f"{closed_address}, {service.env['ROLLCALL_SERVER']}, {closed_address}"
    for _ in range(5):  # The order is random.
        last = rollcall.wait_for_ready("md/workers", namespace="prod", server=server, timeout=0)
        assert last.state == rollcall.State.Value("READY")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_it_survives_a_restart_of_the_service(rollcall, cluster, stop):
    serve = (ROLLCALL, "serve", "--db=rollcall.db", "--listen")
    processes = [Process(*serve, "127.0.0.1:0")]
    address = processes[0].address()
    seen = []

    def restart_service(response):
        seen.extend(codes(response.reasons))
        if processes[0].child.poll() is None:
            processes[0].child.send_signal(stop)
            processes[0].finish()
        elif "SERVER_UNREACHABLE" in seen and len(processes) == 1:
            collect = (ROLLCALL, "collect", "--source=test", "--server", address)
            processes.extend([Process(*serve, address), Process(*collect, env=cluster.env)])

    try:
        rollcall.wait_for_ready(
            "md/workers", namespace="prod", server=address, timeout=120, on_progress=restart_service
        )
    finally:
        for process in processes:
            process.kill()
    assert seen.count("SERVER_UNREACHABLE") == 1


@pytest.mark.parametrize(
    ("target", "server"),
    [
        ("workers", "127.0.0.1:1"),
        ("md/prod/workers", "127.0.0.1:1"),
        ("md/a", "https://a:1"),
        ("md/a", "a"),
    ],
)
def test_bad_arguments_are_refused_before_connecting(rollcall, target, server):
    with pytest.raises(ValueError, match=r"KIND/NAME|HOST:PORT"):
        rollcall.wait_for_ready(target, server=server)


def test_it_outlasts_resets_by_a_proxy(rollcall):
    with Process(ROLLCALL, "serve", "--db=rollcall.db", "--listen=127.0.0.1:0") as server:
        location = f"location / {{ grpc_pass grpc://{server.address()}; grpc_read_timeout 1s; }}"
        proxy = nginx(f"server {{ listen ADDRESS http2; {location} }}")
        with proxy as address, pytest.raises(rollcall.TimedOut):
            rollcall.wait_for_ready("md/a", server=address, timeout=3)
        assert "interrupted" in run(ROLLCALL, "waits", "--server", server.address())


@pytest.mark.usefixtures("_reader")
def test_preflight_returns_its_findings(rollcall):
    response = rollcall.preflight("md/workers", namespace="stuck")
    assert response.state == rollcall.State.Value("HELD")
    assert "ALREADY_UNREADY" in codes(response.verdicts[0].reasons)
    with pytest.raises(rollcall.Refused, match="INVALID_ARGUMENT"):
        rollcall.preflight("md/workers", namespace="stuck", ignore=["NO_SUCH_CODE"])


@pytest.mark.usefixtures("_reader")
def test_it_passes_conditions_on(rollcall):
    gpu = rollcall.Requirements(node_labels=["gpu"])
    with pytest.raises(rollcall.TimedOut, match="NODE_LABEL_MISSING"):
        rollcall.wait_for_ready("nodepool/general", requirements=gpu, timeout=0)


def test_neither_client_trusts_a_service_that_drops_conditions(rollcall):
    class OldService(grpc.GenericRpcHandler):
        def service(self, _details):
            ready = rollcall.WaitForReadyResponse(state="READY", outcome="OUTCOME_READY")
            replies = iter([ready.SerializeToString()])
            return grpc.unary_stream_rpc_method_handler(lambda *_: replies)

    server = grpc.server(ThreadPoolExecutor(1), [OldService()])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        rollcall.wait_for_ready("md/a", server=address)
        with pytest.raises(rollcall.Refused, match="too old"):
            rollcall.wait_for_ready(
                "md/a", server=address, requirements=rollcall.Requirements(workloads=True)
            )
        wait = (ROLLCALL, "wait", "md/a", "--server", address)
        run(*wait)
        assert "too old" in run(*wait, "--workloads", code=3)
    finally:
        server.stop(None)
