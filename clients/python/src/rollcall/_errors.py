"""The ways in which a wait ends other than ready."""

from rollcall.v1.fleet_pb2 import WaitForReadyResponse
from rollcall.v1.verdict_pb2 import DESCRIPTOR, Reason

_MOST_REASONS_SHOWN = 10


class RollcallError(Exception):
    """The base of this package's errors."""


class Refused(RollcallError):
    """The service will not take the request. `code` is gRPC's, such as "UNAUTHENTICATED"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {_printable(self.message)}"


class NotReady(RollcallError):
    """The wait ended unready. `response` is its last message, with each target's verdict."""

    _ending = "not ready"

    def __init__(self, response: WaitForReadyResponse) -> None:
        super().__init__(response)
        self.response = response

    @property
    def state(self) -> str:
        """PROGRESSING, HELD, STALLED or UNKNOWN."""
        known = DESCRIPTOR.enum_types_by_name["State"].values_by_number.get(self.response.state)
        return "UNKNOWN" if known is None else str(known.name)

    @property
    def reasons(self) -> list[Reason]:
        """Those of the request and of every target, blockers first."""
        found = [*self.response.reasons]
        for verdict in self.response.verdicts:
            found += verdict.reasons
        return sorted(found, key=lambda reason: reason.severity != Reason.BLOCKER)

    def __str__(self) -> str:
        reasons = self.reasons
        lines = [f"{self._ending}: {self.state}"]
        for reason in reasons[:_MOST_REASONS_SHOWN]:
            first, *quotes = reason.message.split("\n")
            lines += [f"  {first}  [{reason.code}]", *(f"    > {quote}" for quote in quotes)]
            if reason.hint:
                lines.append(f"    try: {reason.hint}")
        if len(reasons) > _MOST_REASONS_SHOWN:
            lines.append(f"  and {len(reasons) - _MOST_REASONS_SHOWN} more")
        return "\n".join(map(_printable, lines))


class TimedOut(NotReady):
    """The timeout passed. If the service was away, the reason is SERVER_UNREACHABLE."""

    _ending = "timed out"


class FailedFast(NotReady):
    """`fail_fast` met STALLED or HELD."""

    _ending = "gave up"


def _printable(text: str) -> str:
    """Text from a cluster must act neither on a terminal nor on a CI runner that reads the log."""
    escaped = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return escaped.replace("##", r"#\x23")
