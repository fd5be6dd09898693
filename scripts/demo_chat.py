"""A stand-in for a chat's incoming webhook, for the demo.

Prints its own address and another that is free, and then each message's text followed by a NUL.
"""

import html
import json
import re
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response_only(200)
        self.end_headers()
        text = re.sub(r"<(\S+)\|([^>]+)>", r"\2: \1", message["text"])
        print(html.unescape(text), end="\0", flush=True)


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Webhook)
    with socket.create_server(("127.0.0.1", 0)) as other:
        free_port = other.getsockname()[1]
    print(f"127.0.0.1:{server.server_port} 127.0.0.1:{free_port}", flush=True)
    server.serve_forever()
