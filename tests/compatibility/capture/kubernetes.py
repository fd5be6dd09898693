"""A real kube-apiserver, with Nodes that have no kubelet."""

import contextlib
import json
import socket
import ssl
import tempfile
import urllib.request
from pathlib import Path

from support import Process, eventually, make_certificate


def _free_port():
    """kube-apiserver does not take port 0."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, folder, port):
        self._url = f"https://127.0.0.1:{port}"
        tls = ssl.create_default_context(cafile=folder / "tls.crt")
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
        )
        self.kubeconfig = folder / "kubeconfig"
        cluster = {"server": self._url, "certificate-authority": "tls.crt"}
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "users": [{"name": "test", "user": {"token": "dummy"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def _call(self, method, path, body=None):
        media_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": "Bearer dummy", "Content-Type": media_type}
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(self._url + path, data, headers, method=method)
        with self._opener.open(request) as reply:
            return reply.read()

    def is_ready(self):
        try:
            return self._call("GET", "/readyz")
        except OSError:
            return False

    def add_node(self, name, group, minors_behind=0):
        minor = int(json.loads(self._call("GET", "/version"))["minor"]) - minors_behind
        labels = {"eks.amazonaws.com/nodegroup": group, "topology.kubernetes.io/zone": "zone-a"}
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-10T10:00:00Z"}
        node = {
            "metadata": {"name": name, "labels": labels},
            "status": {"nodeInfo": {"kubeletVersion": f"v1.{minor}.1"}, "conditions": [ready]},
        }
        self._call("POST", "/api/v1/nodes", node)

    def cordon(self, name):
        self._call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"unschedulable": True}})

    def delete_node(self, name):
        self._call("DELETE", f"/api/v1/nodes/{name}")


@contextlib.contextmanager
def start():
    with tempfile.TemporaryDirectory() as name:
        folder, port, etcd_url = Path(name), _free_port(), f"http://127.0.0.1:{_free_port()}"
        make_certificate(folder)
        (folder / "tokens.csv").write_text("dummy,admin,1,system:masters\n")
        etcd = (
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={etcd_url}",
            f"--advertise-client-urls={etcd_url}",
            "--listen-peer-urls=http://127.0.0.1:0",
        )
        api_server = (
            "kube-apiserver",
            f"--etcd-servers={etcd_url}",
            f"--secure-port={port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=tls.key",
            "--service-account-signing-key-file=tls.key",
            "--feature-gates=WatchList=false",  # Debian's etcd is too old for it.
            "--disable-admission-plugins=TaintNodesByCondition",
        )
        with Process(*etcd, cwd=folder), Process(*api_server, cwd=folder):
            cluster = Cluster(folder, port)
            eventually(cluster.is_ready)
            yield cluster
