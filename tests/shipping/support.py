"""Processes and documents, for the tests of what is shipped."""

import contextlib
import os
import platform
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ROLLCALL_TEST_BUILD", ROOT / "build"))
ROLLCALL = BUILD / "rollcall"
VERSION = re.search(r"Rollcall VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
TARBALL = f"rollcall-{VERSION}-linux-{platform.machine()}.tar.gz"
PATIENCE = 120  # Only keeps a failure from hanging.


def require(*programs):
    for program in programs:
        if shutil.which(program) is None:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"{program} is not on PATH; ./dev test says how to get it")


def environment(more=None):
    """Nothing of the machine's but PATH, so no kubeconfig, proxy or credentials."""
    base = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(Path.cwd())}
    return base | {name: str(value) for name, value in (more or {}).items()}


def run(*command, code=0, env=None, **options):
    """Returns all that it printed."""
    done = subprocess.run(
        command,
        env=environment(env),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=5 * PATIENCE,
        **options,
    )
    assert done.returncode == code, done.stdout
    return done.stdout


def shell(script, **options):
    return run("bash", "-euo", "pipefail", "-c", script, **options)


def eventually(happened):
    deadline = time.monotonic() + PATIENCE
    while not (result := happened()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Process:
    """One that runs beside the test, until the end of a `with`."""

    def __init__(self, *command, env=None, **options):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.child = subprocess.Popen(
            command,
            env=environment(env),
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
            **options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        if self.child.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()

    def output(self):
        return Path(self._log.name).read_text()

    def prints(self, pattern):
        """Waits for it, and returns its last group."""
        eventually(lambda: self.child.poll() is not None or re.search(pattern, self.output()))
        found = re.search(pattern, self.output())
        assert found, self.output()
        return found[found.re.groups]

    def address(self):
        return self.prints(r"listening on (\S+)\n")

    def finish(self):
        return self.child.wait(PATIENCE)


def blocks(page, language):
    """The code blocks of a page of the manual."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def make_certificate(folder, name="IP:127.0.0.1"):
    """tls.crt, which is its own authority, and tls.key."""
    shell(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=test "
        f"-addext subjectAltName=DNS:localhost,{name}",
        cwd=folder,
    )


def free_address():
    """For a program that cannot bind port 0."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextlib.contextmanager
def nginx(server):
    """Runs Debian's nginx with this `server` block, in which ADDRESS is a free address."""
    address = free_address()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    Path("nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}\n"
        f"http {{ access_log off; {paths} {server.replace('ADDRESS', address)} }}"
    )
    with Process("nginx", "-e", "stderr", "-p", Path.cwd(), "-c", "nginx.conf") as process:
        process.prints("getrlimit")
        yield address


def confined(root, *command, volumes=None, user="65532:65532"):
    """The command line that runs `command` with a folder as its read-only root.

    `volumes` maps paths in the root to writable folders outside. The root has no /proc, and no
    device but /dev/null. Only root can change to `user`, so anyone else gets a user namespace.
    """
    root = Path(root).resolve()
    (root / "dev").mkdir(exist_ok=True)
    (root / "dev/null").touch()
    for path in volumes or {}:
        Path(f"{root}{path}").mkdir(parents=True, exist_ok=True)
    is_root = os.geteuid() == 0
    mounts = {"/dev/null": "/dev/null"} | (volumes or {})
    steps = [
        ["mount", "--bind", "-o", "ro", root, root],
        *(["mount", "--bind", source, f"{root}{path}"] for path, source in mounts.items()),
        ["exec", "/usr/sbin/chroot", *([f"--userspec={user}"] if is_root else []), root, *command],
    ]
    script = "\n".join(
        # The caller's PATH is the one for inside the root.
        ("PATH=/usr/bin:/bin " if step[0] == "mount" else "") + shlex.join(map(str, step))
        for step in steps
    )
    namespaces = ["--mount"] if is_root else ["--mount", "--map-root-user"]
    return ["/usr/bin/unshare", *namespaces, "/bin/sh", "-ec", script]
