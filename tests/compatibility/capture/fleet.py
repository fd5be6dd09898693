"""Runs real collectors of every provider against a service, with tokens and waits.

Each source ends in a state that the passing of time does not change.
"""

import contextlib
import gzip
import signal
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from answers import ask
from capture import gke, kubernetes, openshift, proxy
from service import Service
from support import ROLLCALL, ROOT, Process, eventually, run

# By source. The first target of each is the one whose history is asked for.
TARGETS = {
    "capi-v1beta1": ["md/workers"],
    "capi-v1beta2": ["md/workers", "clusters --all"],
    "karpenter-drift": ["nodepool/general"],
    "karpenter-limits": ["nodepool/general", "deployments --all"],
    "openshift": ["mcp/worker", "machineset.machine.openshift.io --all", "clusterversion/version"],
    "nodes": ["nodegroup/web", "nodegroup/batch"],
    "gke": ["gkenodepool/checkout/system", "gkecluster/checkout"],
}
LIVE_SOURCES = ("nodes", "gke")


@dataclass
class Captured:
    tokens: dict  # By name. A collector's is named after its source.
    streams: dict = field(default_factory=lambda: {source: [] for source in TARGETS})
    files: dict = field(default_factory=dict)  # What `record` and `export` wrote.
    last_connected: str = ""  # A time at which every collector was still connected.


def _recordings():
    def lines(name):
        with gzip.open(ROOT / f"tests/data/recordings/{name}.jsonl.gz", "rt") as file:
            return file.readlines()

    # Two end before their fault is repaired.
    drain = lines("cluster-api/v1beta2-drain-blocked")
    blocked = next(index for index, line in enumerate(drain) if "disruption budget" in line)
    return {
        "capi-v1beta1": "".join(lines("cluster-api/v1beta1-rolling-upgrade")),
        "capi-v1beta2": "".join(drain[: blocked + 1]),
        "karpenter-drift": "".join(lines("karpenter/drift")),
        "karpenter-limits": "".join(lines("karpenter/limits")[:66]),
        "openshift": openshift.recording(),
    }


def _create_tokens(database):
    def create(name, *flags):
        output = run(ROLLCALL, "token", "create", name, "--db", database, *flags)
        return next((word for word in output.split() if word.startswith("rollcall_")), None)

    tokens = {name: create(name, "--role=collector", "--source", name) for name in TARGETS}
    for name, scope in (("reader", "*"), ("scoped", "capi-*/site-ee20,gke"), ("revoked", "*")):
        tokens[name] = create(name, "--role=reader", "--scope", scope)
    create("certificate", "--role=reader", "--scope=*", "--certificate=noc.example.com")
    run(ROLLCALL, "token", "revoke", "revoked", "--db", database)
    return tokens


class _Fleet:
    def __init__(self, service, captured, stack):
        self._service, self._captured, self._stack = service, captured, stack
        self.env = service.env | {"ROLLCALL_TOKEN": captured.tokens["reader"]}

    def collect(self, source, *flags):
        messages = self._captured.streams[source]
        address = self._stack.enter_context(proxy.start(self._service.server, messages))
        env = {"ROLLCALL_SERVER": address, "ROLLCALL_TOKEN": self._captured.tokens[source]}
        self._stack.enter_context(Process(ROLLCALL, "collect", "--source", source, *flags, env=env))

    def ask(self, *arguments):
        return ask({"arguments": [*arguments, "-o", "json"]}, self.env)["output"]

    def reach(self, source, target, *states):
        """Waits for a confirmed verdict, which also puts a confirmation into the stream."""

        def reached():
            (reply,) = self.ask("status", target, "--source", source)
            return reply["state"] in states and reply["verdicts"][0]["evidence"]["confirmed"]

        eventually(reached)


def _upgrade_nodes(fleet, cluster):
    """Returns a recording of the upgrade."""
    for name, group in (("web-old-0", "web"), ("web-old-1", "web"), ("batch-0", "batch")):
        cluster.add_node(name, group, minors_behind=1)
    path = Path("recording.jsonl")
    path.unlink(missing_ok=True)
    with Process(ROLLCALL, "record", path, "--kubeconfig", cluster.kubeconfig) as recorder:
        eventually(lambda: path.exists() and "web-old-1" in path.read_text())
        fleet.collect("nodes", "--kubeconfig", cluster.kubeconfig)
        fleet.reach("nodes", "nodegroup/web", "PROGRESSING")
        for index in range(2):
            cluster.add_node(f"web-new-{index}", "web")
            cluster.cordon(f"web-old-{index}")
            fleet.reach("nodes", "nodegroup/web", "PROGRESSING")
            cluster.delete_node(f"web-old-{index}")
        fleet.reach("nodes", "nodegroup/web", "READY")
        eventually(lambda: path.read_text().count('"DELETED"') == 2)
        recorder.child.send_signal(signal.SIGINT)
        assert recorder.finish() == 0
    return path.read_bytes()


def _upgrade_gke(fleet, api):
    endpoint = f"--gke-endpoint=http://127.0.0.1:{api.server_port}"
    fleet.collect("gke", "--gke=projects/shop", endpoint, "--gke-token-command=echo dummy")
    for state, replies in (
        ("READY", gke.replies(gke.OLD, gke.OLD)),
        ("HELD", gke.replies(gke.NEW, gke.OLD)),
        ("PROGRESSING", gke.replies(gke.NEW, gke.NEW, "RUNNING")),
        ("READY", gke.replies(gke.NEW, gke.NEW, "DONE")),
    ):
        api.replies = replies
        fleet.reach("gke", "gkenodepool/checkout/system", state)


def _wait_for_each(fleet):
    for source, targets in TARGETS.items():
        for target in targets:
            wait = ("wait", *target.split(), "--source", source)
            fleet.ask(*wait, "--timeout=0", "--label", f"deploy {source}")
    fleet.ask("wait", "md/workers", "--source=capi-v1beta2", "--fail-fast")
    fleet.ask("wait", "gkenodepool/checkout/system", "--source=gke", "--version=1.33")


def fill(database):
    captured = Captured(_create_tokens(database))
    with Service(database) as service, kubernetes.start() as cluster, gke.start() as api:
        with contextlib.ExitStack() as collectors:
            fleet = _Fleet(service, captured, collectors)
            for source, text in _recordings().items():
                Path(f"{source}.jsonl").write_text(text)
                fleet.collect(source, "-f", f"{source}.jsonl")
                fleet.reach(source, TARGETS[source][0], "READY", "HELD", "STALLED")
            captured.files["recording"] = _upgrade_nodes(fleet, cluster)
            _upgrade_gke(fleet, api)
            _wait_for_each(fleet)
            for source, (target, *_) in TARGETS.items():
                path = Path(f"export-{source}.jsonl")
                run(ROLLCALL, "export", target, "--source", source, "--to", path, env=fleet.env)
                captured.files[path.stem] = path.read_bytes()
                path.unlink()
            captured.last_connected = datetime.now(timezone.utc).isoformat()

        # Whenever the database is opened later, its sources will be silent. So they are now.
        def silent():
            return all(pool["state"] == "UNKNOWN" for pool in fleet.ask("status")[0]["pools"])

        eventually(silent)
        service.stop()
    return captured
