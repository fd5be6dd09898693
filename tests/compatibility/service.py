"""`rollcall serve` on ports of its own."""

import signal

from support import ROLLCALL, Process

URL = r"(http://127\.0\.0\.1:\d+)\D"


class Service(Process):
    def __init__(self, database):
        # The default retention would prune a release's history 90 days after its capture.
        flags = ("--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--retention=36500d")
        super().__init__(ROLLCALL, "serve", "--db", database, *flags)
        self.server = self.address()
        self.url = self.prints(URL)
        self.env = {"ROLLCALL_SERVER": self.server, "ROLLCALL_DB": database}

    def stop(self):
        self.child.send_signal(signal.SIGTERM)
        assert self.finish() == 0, self.output()
