"""The exceptions raised when a wait does not end in READY."""

from rollcall.v1.fleet_pb2 import WaitForReadyResponse
from rollcall.v1.verdict_pb2 import DESCRIPTOR, Reason

_MAX_REASONS_SHOWN = 10


class RollcallError(Exception):
    """The base class of this package's errors."""


class Refused(RollcallError):
    """The service rejected the request. `code` is the gRPC code, such as "UNAUTHENTICATED"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {_printable(self.message)}"


class NotReady(RollcallError):
    """The wait ended without READY. `response` is its last message, with each target's verdict."""

    _summary = "not ready"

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
        """The reasons for the request and for every target, blockers first."""
        found = [*self.response.reasons]
        for verdict in self.response.verdicts:
            found += verdict.reasons
        return sorted(found, key=lambda reason: reason.severity != Reason.BLOCKER)

    def __str__(self) -> str:
        reasons = self.reasons
        lines = [f"{self._summary}: {self.state}"]
        for reason in reasons[:_MAX_REASONS_SHOWN]:
            first, *quotes = reason.message.split("\n")
            lines += [f"  {first}  [{reason.code}]", *(f"    > {quote}" for quote in quotes)]
            if reason.hint:
                lines.append(f"    try: {reason.hint}")
        if len(reasons) > _MAX_REASONS_SHOWN:
            lines.append(f"  and {len(reasons) - _MAX_REASONS_SHOWN} more")
        return "\n".join(map(_printable, lines))


class TimedOut(NotReady):
    """The timeout expired. If the service was unreachable, the reason is SERVER_UNREACHABLE."""

    _summary = "timed out"


class FailedFast(NotReady):
    """The state became STALLED or HELD with `fail_fast` set, or `change_within` passed."""

    _summary = "gave up"


def _printable(text: str) -> str:
    """Escapes text from a cluster, so that it cannot inject terminal codes or CI log commands."""
    escaped = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return escaped.replace("##", r"#\x23")
