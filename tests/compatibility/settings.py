"""Shows that `serve` or `collect` reads a setting, by the values with which it starts."""

import contextlib
import json
import re
import socket
import tempfile
from pathlib import Path

from service import URL
from support import ROLLCALL, Process, eventually


@contextlib.contextmanager
def closed_port():
    """An address that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def as_variables(settings):
    return {"ROLLCALL_" + key.upper().replace("-", "_"): value for key, value in settings.items()}


def _write_inputs(folder, closed):
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "uid": "a"}}
    Path(folder, "node.json").write_text(json.dumps(node))
    credentials = dict.fromkeys(("client_id", "client_secret", "refresh_token"), "dummy")
    credentials |= {"type": "authorized_user", "token_uri": f"http://{closed}/token"}
    Path(folder, "credentials.json").write_text(json.dumps(credentials))


def outcome(probe, value, place):
    """Returns "starts", or the exit code. `place` is "environment" or "file"."""
    with tempfile.TemporaryDirectory() as folder, closed_port() as closed:
        _write_inputs(folder, closed)
        settings = probe["others"] | {probe["key"]: value}
        settings = {key: text.replace("{closed}", closed) for key, text in settings.items()}
        command, env = [ROLLCALL, probe["command"]], probe["env"]
        if place == "file":
            Path(folder, "settings.yaml").write_text(json.dumps(settings))
            command.append("--config=settings.yaml")
        else:
            env = env | as_variables(settings)
        with Process(*command, env=env, cwd=folder) as process:
            child = process.child
            eventually(lambda: child.poll() is not None or re.search(URL, process.output()))
            return "starts" if child.poll() is None else child.returncode


def check(probe, place):
    if (probe["key"], place) == ("config", "file"):
        return
    name = f"{probe['command']}'s {probe['key']} in the {place}"
    assert outcome(probe, probe["accepted"], place) == "starts", f"{name} is refused"
    if probe["refused"] is not None:
        assert outcome(probe, probe["refused"], place) == 2, f"{name} is not read"
