"""For each setting, a value with which its command starts and one with which it exits 2.

{closed} stands for an address that refuses connections. An empty value counts as none.
"""

_SERVE = {"db": "new.db", "listen": "127.0.0.1:0", "http": "127.0.0.1:0"}
_COLLECT = {"server": "{closed}", "source": "test", "http": "127.0.0.1:0"}
_FILE = _COLLECT | {"file": "node.json"}
_GKE = _COLLECT | {"gke": "projects/test", "gke-endpoint": "http://{closed}"}
# The token command fails, so no request is sent, wherever the endpoint is.
_GKE_COMMAND = _GKE | {"gke-token-command": "false"}

_SPECIAL = {
    "db": {"refused": ""},
    "source": {"refused": ""},
    "pool-label": {"refused": None},  # Any value starts. test_settings.py checks its effect.
    "tls-server-name": {"others": _FILE | {"plaintext": "true"}},
    "gke": {"others": _GKE_COMMAND, "accepted": "projects/test"},
    "gke-interval": {"others": _GKE_COMMAND},
    "gke-endpoint": {"others": _GKE_COMMAND, "accepted": "http://{closed}"},
    "gke-token-command": {"others": _GKE, "accepted": "false", "refused": ""},
    "gke-metadata-server": {"others": _GKE, "accepted": "{closed}", "refused": ""},
    "gke-token-endpoint": {
        "others": _GKE,
        "env": {"GOOGLE_APPLICATION_CREDENTIALS": "credentials.json"},
    },
}


def probes(commands):
    """Every flag of `serve` and `collect` is a setting."""
    found = []
    for command, others in (("serve", _SERVE), ("collect", _FILE)):
        for names in commands[command]["flags"]:
            key = names.rpartition("--")[2]
            probe = {"command": command, "key": key, "others": others, "env": {}}
            probe |= {"accepted": others.get(key, ""), "refused": "malformed"}
            found.append(probe | _SPECIAL.get(key, {}))
    return found
