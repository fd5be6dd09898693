import contextlib
import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from support import (
    BUILD,
    ROLLCALL,
    ROOT,
    TARBALL,
    VERSION,
    Process,
    blocks,
    make_certificate,
    require,
    run,
)


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): programs that Debian lacks")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        require(*marker.args)


@pytest.fixture(scope="session", autouse=True)
def _fixtures_outside_the_checkout(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("home")):
        yield


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def cluster():
    """See cluster.cc. `env` is for an administrator."""
    require("kube-apiserver", "kubectl")
    program = BUILD / "tests/rollcall_test_cluster"
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        kubeconfig, postgres = (child.stdout.readline().decode().strip() for _ in range(2))
        assert postgres, "the cluster did not start"
        yield SimpleNamespace(env={"KUBECONFIG": kubeconfig}, postgres=postgres)


@pytest.fixture(scope="session")
def service(cluster, tmp_path_factory):
    """With TLS, tokens and a collector of the cluster. `env` is for a reader."""
    folder = tmp_path_factory.mktemp("service")
    make_certificate(folder)
    env = {"ROLLCALL_DB": folder / "rollcall.db"}
    create = (ROLLCALL, "token", "create")
    reader, collector = (
        run(*create, role, "--role", role, "--scope", scope, env=env).split("rollcall_")[1][:64]
        for role, scope in (("reader", "*"), ("collector", "test"))
    )
    tls = ("--tls-cert", folder / "tls.crt", "--tls-key", folder / "tls.key")
    with Process(ROLLCALL, "serve", "--listen", "127.0.0.1:0", *tls, env=env) as server:
        env = {"ROLLCALL_SERVER": server.address(), "ROLLCALL_TLS_CA": folder / "tls.crt"}
        collecting = env | cluster.env | {"ROLLCALL_TOKEN": f"rollcall_{collector}"}
        with Process(ROLLCALL, "collect", "--source", "test", env=collecting):
            env["ROLLCALL_TOKEN"] = f"rollcall_{reader}"
            run(ROLLCALL, "wait", "md/workers", "-n", "prod", env=env)
            yield SimpleNamespace(env=env)


@pytest.fixture(scope="module")
def demo_fleet(tmp_path_factory):
    """The fleet of `./dev demo`, in mid-upgrade. `env` is for a client."""
    env = {"TMPDIR": tmp_path_factory.mktemp("demo")}
    with Process(ROOT / "scripts/demo_fleet.sh", ROLLCALL, env=env) as fleet:
        yield SimpleNamespace(env={"ROLLCALL_SERVER": fleet.prints(r"ROLLCALL_SERVER=(\S+)\n")})


@pytest.fixture
def worker_pool(cluster):
    """The finished pool of the guide to pool kinds, with its definition in kinds.yaml."""

    def kubectl(*words, **options):
        return run("kubectl", "-n", "prod", *words, env=cluster.env, **options)

    def set_status(name, **status):
        patch = json.dumps({"status": status})
        kubectl("patch", name, "--subresource=status", "--type=merge", "-p", patch)

    pool, definition = blocks("docs/guides/add-a-pool-kind.md", "yaml")
    Path("kinds.yaml").write_text(definition)
    crd_and_nodes = ROOT / "tests/data/manual/worker-pool.yaml"
    kubectl("create", "-f", crd_and_nodes)
    kubectl("wait", "crd/workerpools.example.com", "--for=condition=Established")
    kubectl("create", "-f", "-", input=pool)
    set_status("workerpool/web", **yaml.safe_load(pool)["status"])
    yield SimpleNamespace(set_status=set_status)
    kubectl("delete", "-f", crd_and_nodes)


@pytest.fixture(scope="session")
def packages():
    """Finds one by its pattern. They are made as the manual says."""
    home = {"HOME": os.environ.get("HOME", "")}
    run("./dev", "package", cwd=ROOT, env=home)
    return lambda pattern: next((ROOT / "build/packages").glob(pattern))


@pytest.fixture
def image(packages, tmp_path):
    """The OCI image, unpacked in `root`, and its `config`."""
    layout = tmp_path / "layout"
    layout.mkdir()
    run("tar", "-xf", packages(TARBALL.replace(".tar.gz", ".oci.tar")), "-C", layout)
    rootless = ["--rootless"] if os.geteuid() != 0 else []
    run("umoci", "unpack", *rootless, "--image", f"{layout}:{VERSION}", tmp_path / "bundle")

    def blob(descriptor):
        return json.loads((layout / "blobs" / descriptor["digest"].replace(":", "/")).read_text())

    (manifest,) = json.loads((layout / "index.json").read_text())["manifests"]
    config = blob(blob(manifest)["config"])["config"]
    return SimpleNamespace(root=tmp_path / "bundle/rootfs", config=config)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The prefix of a `cmake --install`, which has since been moved."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "before", "--strip")
    return (folder / "before").rename(folder / "prefix")
