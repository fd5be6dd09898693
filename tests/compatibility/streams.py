"""Stores the messages that a collector sent, and sends them again in its place."""

import gzip
import queue
import threading

import grpc

from support import PATIENCE

SYNC = "/rollcall.v1.CollectorService/Sync"
_HEARTBEAT_SECONDS = 10


def encode(messages):
    """Each message follows its length, which is four bytes, big-endian."""
    return b"".join(len(message).to_bytes(4, "big") + message for message in messages)


def read(path):
    messages = []
    with gzip.open(path) as file:
        while length := file.read(4):
            messages.append(file.read(int.from_bytes(length, "big")))
    return messages


class ReplayedCollector:
    """Connects, and until the end of a `with` sends heartbeats and answers confirmation requests.

    All that it sends is the captured bytes, except the round number of a confirmation.
    """

    def __init__(self, release, messages, server, token=None):
        self._request = release.message("rollcall.v1.SyncRequest")
        self._hello, *rest = messages
        self._messages = [(raw, self._request.FromString(raw)) for raw in rest]
        self._heartbeat = self._last("heartbeat")[0]
        self.last_batch = self._last("batch")[1].batch.number

        self._outbox = queue.Queue()
        self._inbox = queue.Queue()
        self._channel = grpc.insecure_channel(server, [("grpc.enable_http_proxy", 0)])
        parse = release.message("rollcall.v1.SyncResponse").FromString
        self._call = self._channel.stream_stream(SYNC, None, parse)(
            self._requests(), metadata=[("authorization", f"Bearer {token}")] if token else []
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._outbox.put(None)
        self._call.cancel()
        self._reader.join()
        self._channel.close()

    def send(self):
        """Sends what the service lacks. Returns the number of the last batch that it had."""
        stored = self._receive("welcome").last_batch
        if stored < self.last_batch:
            for raw, message in self._messages:
                if not message.HasField("confirmation"):
                    self._outbox.put(raw)
            while self._receive("acknowledgement").batch < self.last_batch:
                pass
        # A heartbeat gets no reply. A repeated batch does, and messages take effect in order.
        self._outbox.put(self._heartbeat)
        self._outbox.put(self._last("batch")[0])
        assert self._receive("acknowledgement").batch == self.last_batch
        return stored

    def _last(self, field):
        return next(pair for pair in reversed(self._messages) if pair[1].HasField(field))

    def _requests(self):
        yield self._hello
        while True:
            try:
                message = self._outbox.get(timeout=_HEARTBEAT_SECONDS)
            except queue.Empty:
                message = self._heartbeat
            if message is None:
                return
            yield message

    def _read(self):
        try:
            for response in self._call:
                if response.HasField("confirm"):
                    reply = self._request.FromString(self._last("confirmation")[0])
                    reply.confirmation.round = response.confirm.round
                    self._outbox.put(reply.SerializeToString())
                else:
                    self._inbox.put(response)
        except grpc.RpcError:
            pass
        self._inbox.put(None)

    def _receive(self, field):
        response = self._inbox.get(timeout=PATIENCE)
        assert response, f"the stream ended: {self._call.code().name}: {self._call.details()}"
        assert response.HasField(field), response
        return getattr(response, field)
