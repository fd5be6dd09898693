"""The files of one release, and services that are started from them."""

import contextlib
import functools
import gzip
import json
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

import streams
from service import Service

RELEASES = Path(__file__).resolve().parent / "releases"


class Release:
    def __init__(self, folder):
        self.folder = folder

    def read(self, name):
        data = (self.folder / name).read_bytes()
        return gzip.decompress(data) if name.endswith(".gz") else data

    def json(self, name):
        return json.loads(self.read(name))

    def descriptors(self, name):
        return descriptor_pb2.FileDescriptorSet.FromString(self.read(f"proto/{name}.binpb.gz"))

    @functools.cached_property
    def _pool(self):
        pool = descriptor_pool.DescriptorPool()
        for file in self.descriptors("api").file:
            pool.Add(file)
        return pool

    def message(self, name):
        """The class of a message, as this release defined it."""
        descriptor = self._pool.FindMessageTypeByName(name)
        if hasattr(message_factory, "GetMessageClass"):  # From protobuf 4.22.
            return message_factory.GetMessageClass(descriptor)
        return message_factory.MessageFactory(self._pool).GetPrototype(descriptor)

    def restore(self, store, postgres):
        """Returns the path or URL of a new copy of its database."""
        if store == "postgres":
            return postgres.create(self.read("postgres/dump.sql.gz").decode())
        path = Path(tempfile.mkdtemp(dir=Path.cwd())) / "rollcall.db"
        path.write_bytes(self.read("sqlite/rollcall.db.gz"))
        return str(path)

    @contextlib.contextmanager
    def collectors(self, service, store="sqlite", tokens=None):
        """Replays the streams that filled a database. Yields how many batches each had to send."""
        with contextlib.ExitStack() as stack:
            sent = {}
            for path in sorted(self.folder.glob(f"{store}/streams/*.bin.gz")):
                source = path.name.removesuffix(".bin.gz")
                token = tokens[source] if tokens else None
                collector = streams.ReplayedCollector(
                    self, streams.read(path), service.server, token
                )
                sent[source] = collector.last_batch - stack.enter_context(collector).send()
            yield sent

    @contextlib.contextmanager
    def replayed_service(self):
        """A service on a new database, with every captured collector connected."""
        with (
            tempfile.TemporaryDirectory() as folder,
            Service(f"{folder}/rollcall.db") as service,
            self.collectors(service),
        ):
            yield service
