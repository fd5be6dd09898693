"""Kubeconfigs and proxy settings, given to Rollcall and to the real kubectl."""

import http.server
import json
import subprocess
import threading
from pathlib import Path

import pytest
import yaml

from support import PATIENCE, ROLLCALL, environment, nginx

PROGRAMS = {
    "kubectl": ("kubectl", "get", "machinedeployment/workers", "-n", "prod"),
    "rollcall": (ROLLCALL, "status", "md/workers", "-n", "prod"),
}


@pytest.fixture(params=PROGRAMS)
def attempt(request, cluster):
    """Runs one of the programs, with other fields in the kubeconfig's cluster and user."""
    original = Path(cluster.env["KUBECONFIG"])
    config = yaml.safe_load(original.read_text())
    server = config["clusters"][0]["cluster"]
    server["certificate-authority"] = str(original.with_name("ca.crt"))

    def run_program(user=None, env=None, **fields):
        config["clusters"][0]["cluster"] = server | fields
        if user is not None:
            config["users"] = [{"name": "u", "user": user}] if user else []
        Path("config").write_text(json.dumps(config))
        return subprocess.run(
            (*PROGRAMS[request.param], "--kubeconfig=config"),
            env=environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    run_program.server = server["server"]
    run_program.folder = original.parent
    return run_program


@pytest.fixture
def proxy():
    """Refuses every tunnel, and notes where each was to go."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_CONNECT(self):
            server.targets.add(self.path)
            self.send_error(403)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.targets = set()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_oidc_provider_sends_its_id_token(attempt):
    # kubectl sends it without a refresh only if it is a JWT that has not expired.
    token = "e30.eyJleHAiOjQxMDI0NDQ4MDB9.c2ln"
    provider = {"id-token": token, "client-id": "x", "idp-issuer-url": "https://127.0.0.1:1"}
    user = {"auth-provider": {"name": "oidc", "config": provider}}
    admit = f'if ($http_authorization != "Bearer {token}") {{ return 401; }}'
    with front(attempt, f"location / {{ {admit} {as_admin(attempt)} }}") as address:
        done = attempt(user, server=f"https://{address}")
    assert done.returncode == 0, done.stderr


def test_an_undefined_user_is_anonymous(attempt):
    # Over TLS, kubectl would prompt for a password.
    with nginx(
        f"server {{ listen ADDRESS; proxy_buffering off; location / {{ {as_admin(attempt)} }} }}"
    ) as address:
        done = attempt({}, server=f"http://{address}")
    assert done.returncode == 0, done.stderr


def test_a_redirect_within_the_host_is_followed(attempt):
    moved = "location / { return 307 /moved$request_uri; }"
    with front(attempt, f"{moved} location /moved/ {{ {as_admin(attempt, '/')} }}") as address:
        done = attempt(server=f"https://{address}")
    assert done.returncode == 0, done.stderr


def test_a_login_plugins_prompt_is_shown(attempt):
    version = "client.authentication.k8s.io/v1"
    reply = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": "admin"}}
    script = f"echo 'open this page' >&2; echo '{json.dumps(reply)}'"
    plugin = {"apiVersion": version, "interactiveMode": "Never", "command": "sh"}
    done = attempt({"exec": plugin | {"args": ["-c", script]}})
    assert (done.returncode, "open this page" in done.stderr) == (0, True), done.stderr


# 0.0.0.0 reaches this machine, but does not count as loopback, which would bypass every proxy.
@pytest.mark.parametrize(
    ("variable", "no_proxy", "is_proxied"),
    [
        ("HTTPS_PROXY", "", True),
        ("https_proxy", "0.0.0.0:1", True),
        ("HTTPS_PROXY", "0.0.0.0:PORT", False),
        ("HTTPS_PROXY", "0.0.0.0/8", False),
        ("HTTPS_PROXY", "api.test", True),
        ("HTTP_PROXY", "", False),
        ("ALL_PROXY", "", False),
    ],
)
def test_the_proxy_is_chosen_by_the_servers_address(attempt, proxy, variable, no_proxy, is_proxied):
    port = attempt.server.rpartition(":")[2]
    env = {variable: proxy.url, "NO_PROXY": no_proxy.replace("PORT", port)}
    done = attempt(env=env, server=f"https://0.0.0.0:{port}", **{"tls-server-name": "api.test"})
    assert (bool(proxy.targets), done.returncode == 0) == (is_proxied, not is_proxied), done.stderr


def front(attempt, locations):
    """An nginx that has the API server's certificate."""
    tls = f"ssl_certificate {attempt.folder}/ca.crt; ssl_certificate_key {attempt.folder}/ca.key;"
    return nginx(f"server {{ listen ADDRESS ssl; {tls} proxy_buffering off; {locations} }}")


def as_admin(attempt, path=""):
    return f'proxy_set_header Authorization "Bearer admin"; proxy_pass {attempt.server}{path};'
