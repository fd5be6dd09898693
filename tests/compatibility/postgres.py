"""A PostgreSQL server in a temporary folder. It listens on a Unix socket, so it needs no port."""

import contextlib
import itertools
import os
import re
import signal
import tempfile
from pathlib import Path

from support import Process, run


def _program(name):
    """Debian keeps the server's programs off PATH."""
    installed = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    return max(installed, key=lambda path: float(path.parts[-3]), default=name)


def _unprivileged(name):
    """PostgreSQL refuses to run as root."""
    setpriv = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "--pdeathsig=QUIT"]
    return [*(setpriv if os.geteuid() == 0 else []), _program(name)]


class Postgres:
    def __init__(self, folder):
        self._folder = folder
        self._numbers = itertools.count()

    def _url(self, name):
        return f"postgresql:///{name}?host={self._folder}&user=rollcall"

    def create(self, dump=""):
        """Returns the URL of a new database, with the dump restored into it."""
        name = f"test{next(self._numbers)}"
        psql = (_program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1")
        run(*psql, self._url("postgres"), "-c", f"CREATE DATABASE {name}")
        run(*psql, self._url(name), input=dump)
        return self._url(name)

    def dump(self, url):
        text = run(_program("pg_dump"), "--no-owner", "--no-privileges", url)
        return re.sub(r"(?m)^\\(un)?restrict .*\n", "", text)  # Older psql rejects these lines.


@contextlib.contextmanager
def start_postgres():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        options = ("-U", "rollcall", "-A", "trust", "-E", "UTF8", "--no-sync", "--no-locale")
        run(*_unprivileged("initdb"), "-D", "data", *options, cwd=folder)
        command = (*_unprivileged("postgres"), "-D", "data", "-h", "", "-k", folder, "-F")
        with Process(*command, cwd=folder) as server:
            server.prints("ready to accept connections")
            try:
                yield Postgres(folder)
            finally:
                server.child.send_signal(signal.SIGQUIT)
                server.finish()
