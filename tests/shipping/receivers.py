"""Receivers of notifications on loopback, and a service that sends to them."""

import contextlib
import http.server
import json
import threading
import time
import urllib.request
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

import yaml

from support import ROLLCALL, Process, eventually, run

EXTERNAL_URL = "https://rollcall.test"
HANG = object()


@dataclass
class Request:
    path: str
    headers: Message
    body: bytes
    time: float

    def json(self):
        return json.loads(self.body)


class Receiver(http.server.ThreadingHTTPServer):
    """Keeps each request. Its `reply` is a status, or HANG, and a test may change it."""

    def __init__(self, reply=200, headers=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.reply_headers = reply, headers or {}
        self.requests, self.accepted = [], []
        self.released = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def gets(self, count=1):
        """Waits for that many requests, and returns all."""
        eventually(lambda: len(self.requests) >= count)
        return self.requests

    def events(self, count):
        """Waits until it has accepted that many CloudEvents, and returns their data."""
        eventually(lambda: len(self.accepted) >= count)
        return [request.json()["data"] for request in self.accepted]


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, reply = self.server, self.server.reply
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, self.headers, body, time.monotonic())
        receiver.requests.append(request)
        if reply is HANG:
            receiver.released.wait()
            return
        if reply == 200:
            receiver.accepted.append(request)
        self.send_response(reply)
        for name, value in receiver.reply_headers.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(self.path.encode())  # As an error page might.

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


def route(name, receiver, **more):
    entry = {"name": name, "type": "webhook", "url": receiver.url, "on": ["stalled", "recovered"]}
    return entry | more


def write_routes(*routes):
    Path("routes.new").write_text(yaml.safe_dump(list(routes)))
    Path("routes.new").rename("routes.yaml")


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return response.read().decode()


class Service(Process):
    """`rollcall serve`, with routes.yaml if there is one."""

    def __init__(self, database="rollcall.db"):
        flags = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0", f"--external-url={EXTERNAL_URL}"]
        flags += ["--notify=routes.yaml"] if Path("routes.yaml").exists() else []
        super().__init__(ROLLCALL, "serve", f"--db={database}", *flags)
        self.env = {"ROLLCALL_SERVER": self.address()}
        self.url = self.prints(r"dashboard at (http://[\d.]+:\d+)\D")

    def ask(self, *words, **options):
        return run(ROLLCALL, *words, env=self.env, **options)

    def play(self, file):
        return Process(ROLLCALL, "collect", "--source=prod-eu", "-f", file, env=self.env)

    def metrics(self):
        return get(f"{self.url}/metrics")

    def metric(self, name, route=None):
        """The value of rollcall_notify_NAME, or None."""
        series = f"rollcall_notify_{name}" + (f'{{route="{route}"}} ' if route else " ")
        lines = (line for line in self.metrics().splitlines() if line.startswith(series))
        return next((float(line.removeprefix(series)) for line in lines), None)
