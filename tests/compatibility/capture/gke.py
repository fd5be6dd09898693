"""A stand-in for the GKE API on loopback, with one cluster."""

import contextlib
import http.server
import json
import threading

OLD, NEW = "1.32.9-gke.1108000", "1.33.5-gke.1201000"
_LINK = "https://container.googleapis.com/v1/projects/shop/locations/europe-west1/clusters/checkout"


def _pool(name, version, status="RUNNING", auto_upgrade=True):
    return {
        "name": name,
        "selfLink": f"{_LINK}/nodePools/{name}",
        "status": status,
        "version": version,
        "management": {"autoUpgrade": auto_upgrade},
    }


def replies(control_plane, system, upgrade=None):
    """`upgrade` is the status of the operation on the pool "system", which alone moves."""
    # The exclusion outlasts the tests, so that the answers do not depend on the date.
    exclusion = {"startTime": "2025-01-01T00:00:00Z", "endTime": "2125-01-01T00:00:00Z"}
    cluster = {
        "name": "checkout",
        "location": "europe-west1",
        "selfLink": _LINK,
        "status": "RUNNING",
        "createTime": "2025-01-01T00:00:00Z",
        "currentMasterVersion": control_plane,
        "maintenancePolicy": {"window": {"maintenanceExclusions": {"freeze": exclusion}}},
        "nodePools": [
            _pool("system", system, "RECONCILING" if upgrade == "RUNNING" else "RUNNING"),
            _pool("web", OLD),
            _pool("batch", OLD, auto_upgrade=False),
        ],
    }
    operation = {
        "name": "operation-1",
        "zone": "europe-west1",
        "operationType": "UPGRADE_NODES",
        "status": upgrade,
        "targetLink": f"{_LINK}/nodePools/system",
        "startTime": "2026-01-10T10:00:00Z",
    } | ({"endTime": "2026-01-10T10:20:00Z"} if upgrade == "DONE" else {})
    return {
        "clusters": {"clusters": [cluster]},
        "operations": {"operations": [operation] if upgrade else []},
    }


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        resource = self.path.partition("?")[0].rpartition("/")[2]
        body = json.dumps(self.server.replies.get(resource, {})).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def start():
    """Yields the server. Assign to its `replies` to change the cluster."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.replies = replies(OLD, OLD)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
