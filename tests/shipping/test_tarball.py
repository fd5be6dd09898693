"""The tarball in a root that holds only BusyBox, and the files that describe it."""

import hashlib
import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest
import yaml

from support import BUILD, ROOT, TARBALL, VERSION, Process, confined, run, shell

PREFIX = "/opt/any where:else"
BUNDLES = {
    "Debian and Alpine": "etc/ssl/certs/ca-certificates.crt",
    "RHEL": "etc/pki/tls/certs/ca-bundle.crt",
    "SUSE": "etc/ssl/ca-bundle.pem",
    "Fedora": "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
}


@pytest.fixture(scope="module")
def unpacked(packages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    folder.chmod(0o755)
    run("tar", "-xzf", packages(TARBALL), "-C", folder, "--strip-components=1")
    return folder


class BusyBox:
    """A root without a C library, in which `rollcall` is a link to the tarball's program."""

    def __init__(self, unpacked):
        self.root = Path("root").resolve()
        self.volumes = {PREFIX: unpacked}
        (self.root / "bin").mkdir(parents=True)
        shutil.copy("/bin/busybox", self.root / "bin")
        for applet in ("sh", "env", "cat"):
            (self.root / "bin" / applet).symlink_to("busybox")
        (self.root / "bin/rollcall").symlink_to(f"{PREFIX}/bin/rollcall")
        # With both address families here, no name server is asked.
        self.write("etc/hosts", "127.0.0.1 api.test rollcall.test\n::1 api.test rollcall.test\n")

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(0o755)

    def run(self, *command, env=None, **options):
        env = {"PATH": "/bin", "HOME": "/", "KUBECONFIG": "/kubeconfig"} | (env or {})
        return run(*confined(self.root, *command, volumes=self.volumes), env=env, **options)


@pytest.fixture
def busybox(unpacked):
    return BusyBox(unpacked)


@pytest.fixture
def kubeconfig(cluster, busybox):
    """The cluster's, under the name that only the root's /etc/hosts has."""
    text = run("kubectl", "config", "view", "--flatten", "-o", "json", env=cluster.env)
    text = text.replace("//127.0.0.1:", "//api.test:")
    assert "https://api.test:" in text
    busybox.write("kubeconfig", text)
    return json.loads(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_it_reads_files(busybox, encoding):
    pool = "é-€-😀"
    labels = {"pool": pool}
    node = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "a", "uid": "a", "labels": labels},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }
    text = "\ufeff" + json.dumps(node, ensure_ascii=False)
    (busybox.root / "node.json").write_bytes(text.encode(encoding))
    assert pool in busybox.run("rollcall", "status", "-f", "/node.json", "--pool-label=pool")


@pytest.mark.parametrize("damage", [b"a", b"\x3d\xd8", b"\x3d\xd8a\x00", b"\x00\xde\x00\xde"])
def test_it_refuses_damaged_utf16(busybox, damage):
    (busybox.root / "node.json").write_bytes("{}".encode("utf-16") + damage)
    assert "UTF-16 text is damaged" in busybox.run("rollcall", "status", "-f", "/node.json", code=2)


@pytest.mark.usefixtures("kubeconfig")
def test_it_waits_on_a_cluster_by_name_over_tls(busybox):
    assert "READY" in busybox.run("rollcall", "wait", "cluster/edge", "-n", "prod")
    stuck = ("rollcall", "wait", "md/workers", "-n", "stuck", "--timeout=0")
    assert "MACHINE_DELETING" in busybox.run(*stuck, code=1)


@pytest.mark.usefixtures("kubeconfig", "worker_pool")
def test_it_runs_jq(busybox):
    shutil.copy("kinds.yaml", busybox.root)
    wait = ("rollcall", "wait", "workerpool/web", "-n", "prod", "--kinds=/kinds.yaml")
    assert "2/2" in busybox.run(*wait)


def test_a_credential_plugin_gets_the_callers_environment(busybox, kubeconfig):
    api = "client.authentication.k8s.io/v1"
    status = {"token": kubeconfig["users"][0]["user"]["token"]}
    reply = json.dumps({"apiVersion": api, "kind": "ExecCredential", "status": status})
    busybox.write("bin/login", f"#!/bin/sh\nenv >&2\necho '{reply}'\n")
    plugin = {"apiVersion": api, "command": "login", "interactiveMode": "Never"}
    kubeconfig["users"][0]["user"] = {"exec": plugin}
    busybox.write("kubeconfig", json.dumps(kubeconfig))

    def variables(*command):
        printed = busybox.run(*command, env={"LD_LIBRARY_PATH": "/theirs"})
        return dict(re.findall(r"^(\w+)=(.*)", printed, re.M))

    inherited = variables("rollcall", "wait", "cluster/edge", "-n", "prod")
    assert inherited.pop("KUBERNETES_EXEC_INFO")
    assert inherited == variables("login")
    assert inherited["LD_LIBRARY_PATH"] == "/theirs"


@pytest.mark.usefixtures("kubeconfig")
def test_it_is_a_kubectl_plugin_as_krew_installs_it(busybox, packages):
    """Follows the manifest, in place of krew."""
    manifest = yaml.safe_load(packages("rollcall.yaml").read_text())
    assert (manifest["metadata"]["name"], manifest["spec"]["version"]) == (
        "rollcall",
        f"v{VERSION}",
    )
    architecture = run("dpkg", "--print-architecture").strip()
    wanted = {"matchLabels": {"os": "linux", "arch": architecture}}
    (entry,) = [entry for entry in manifest["spec"]["platforms"] if entry["selector"] == wanted]
    tarball = packages(entry["uri"])
    assert entry["sha256"] == hashlib.sha256(tarball.read_bytes()).hexdigest()
    with tarfile.open(tarball) as archive:
        assert all(member.isfile() or member.isdir() for member in archive)  # krew takes no other.
        (top,) = {name.split("/")[0] for name in archive.getnames()}
    assert entry["files"] == [{"from": f"{top}/*", "to": "."}]

    (busybox.root / "bin/kubectl-rollcall").symlink_to(f"{PREFIX}/{entry['bin']}")
    shutil.copy(shutil.which("kubectl"), busybox.root / "bin")
    if "interpreter" in run("readelf", "--program-headers", busybox.root / "bin/kubectl"):
        plugin = ["kubectl-rollcall"]  # This kubectl needs a C library.
    else:
        plugin = ["kubectl", "rollcall"]
    assert "READY" in busybox.run(*plugin, "wait", "cluster/edge", "-n", "prod")
    assert "Usage: kubectl rollcall wait" in busybox.run(*plugin, "wait", "--help")


@pytest.mark.parametrize("system", [*BUNDLES, None])
def test_it_finds_the_systems_cas(busybox, kubeconfig, cluster, service, system):
    del kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"]
    busybox.write("kubeconfig", json.dumps(kubeconfig))
    if system:
        files = (
            Path(cluster.env["KUBECONFIG"]).with_name("ca.crt"),
            service.env["ROLLCALL_TLS_CA"],
        )
        busybox.write(BUNDLES[system], "".join(file.read_text() for file in files))
    remote = (
        f"--server={service.env['ROLLCALL_SERVER'].replace('127.0.0.1', 'rollcall.test')}",
        "--tls-server-name=localhost",
    )
    token = {"ROLLCALL_TOKEN": service.env["ROLLCALL_TOKEN"]}
    status = ("rollcall", "status", "md/workers", "-n", "prod")
    code = 0 if system else 3
    for printed in (
        busybox.run(*status, code=code),
        busybox.run(*status, *remote, env=token, code=code),
    ):
        assert re.search("READY" if system else "certificate|CA", printed), printed


def test_it_loads_every_bundled_library_and_none_of_the_hosts(unpacked, tmp_path):
    (tmp_path / "libssl.so.3").write_text("not a library")
    serve = (unpacked / "bin/rollcall", "serve", "--listen=127.0.0.1:0", "--db=rollcall.db")
    with Process(*serve, env={"LD_LIBRARY_PATH": tmp_path}) as server:
        server.address()
        process = Path(f"/proc/{server.child.pid}")
        assert (process / "comm").read_text() == "rollcall\n"
        loaded = set(re.findall(r" r-xp .* (/.*)", (process / "maps").read_text()))
    assert loaded == {str(file) for file in unpacked.glob("lib/rollcall/**/*") if file.is_file()}


def test_a_copy_of_the_launcher_says_what_is_missing(unpacked):
    shutil.copy(unpacked / "bin/rollcall", ".")
    assert "link to bin/rollcall" in run("./rollcall", "version", code=127)


def test_every_library_is_listed_with_its_version_and_licence(packages, unpacked):
    docs = unpacked / "share/doc/rollcall"
    text = packages(TARBALL.replace(".tar.gz", ".libraries.tsv")).read_text()
    assert text == (docs / "libraries.tsv").read_text()
    rows = [line.split("\t") for line in text.splitlines()[1:]]
    installed = run("dpkg-query", "--show", "--showformat=${Package} ${Version}\n").splitlines()
    for package, version, *_ in rows:
        assert f"{package} {version}" in installed
        assert (docs / "licences" / package).stat().st_size > 0

    link = run("ninja", "-C", BUILD, "-t", "commands", "-s", "rollcall")
    archives = {Path(path).name for path in re.findall(r" (/usr/\S+\.a)\b", link)}
    shared = {file.name for file in unpacked.glob("lib/rollcall/*.so*")}
    for how, files in (("static", archives), ("shared", shared)):
        listed = run("dpkg-query", "--listfiles", *(row[0] for row in rows if row[-1] == how))
        assert len(files) > 10
        assert files <= {Path(path).name for path in listed.splitlines()}


def test_the_checksums_cover_every_package(packages):
    folder = packages("SHA256SUMS").parent
    checked = re.findall(r"^(.*): OK$", shell("sha256sum --check SHA256SUMS", cwd=folder), re.M)
    assert {*checked, "SHA256SUMS"} == {file.name for file in folder.iterdir()}


def test_the_krew_manifest_takes_the_url_of_the_tarballs(packages):
    """Packages in a folder of its own, to leave those of the other tests as they are."""
    Path("CMakeLists.txt").symlink_to(ROOT / "CMakeLists.txt")
    Path("build").mkdir()
    for file in ("cmake_install.cmake", "rollcall_launcher"):
        Path("build", file).symlink_to(BUILD / file)
    run(ROOT / "scripts/package.sh", "--url", "https://example.com/v/", "build", "tarball")
    manifest = yaml.safe_load(Path("build/packages/rollcall.yaml").read_text())
    assert [p["uri"] for p in manifest["spec"]["platforms"]] == [f"https://example.com/v/{TARBALL}"]


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("--arch=riscv64", "--arch arm64"),
        ("--url", "needs a value"),
        ("tarball rpm", "no package 'rpm'"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_built(words, error):
    assert error in run(ROOT / "dev", "package", *words.split(), code=2)
