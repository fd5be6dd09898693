"""Calls WaitForReady, and reconnects if the service restarts."""

import contextlib
import itertools
import random
import time
from collections.abc import Callable
from datetime import timedelta

import grpc

from rollcall._errors import FailedFast, Refused, TimedOut
from rollcall._server import Dialer, Server
from rollcall.v1.fleet_pb2 import WaitForReadyRequest, WaitForReadyResponse
from rollcall.v1.target_pb2 import Requirements, Target
from rollcall.v1.verdict_pb2 import READY, UNKNOWN, Reason

Progress = Callable[[WaitForReadyResponse], object]

# A service that is stopping may cancel a call, and one that hangs lets the deadline expire.
_RETRYABLE_CODES = {"UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED"}
# gRPC's words for a stream that a proxy has reset, or answered with an HTTP error.
_PROXY_ERRORS = ("RST_STREAM", "Stream removed", "http2 header")
# A service of release 0.1.0 drops these fields, and could say READY without them.
_CONDITIONS = ("no_taints", "node_labels", "node_conditions", "daemon_sets", "workloads")
_TOO_OLD = "the service is too old for conditions, change_within or ready_for; upgrade it"
_GRACE_SECONDS = 3
_SINGLE_CHECK_DEADLINE_SECONDS = 60


def wait_for_ready(
    *targets: str | Target,
    server: str | Server | None = None,
    namespace: str = "",
    source: str = "",
    requirements: Requirements | None = None,
    timeout: float | timedelta = timedelta(hours=1),
    stable_for: float | timedelta = 0,
    fail_fast: bool = False,
    label: str = "",
    on_progress: Progress | None = None,
) -> WaitForReadyResponse:
    """Returns only if all the targets are ready at the same time, and otherwise raises.

    A target is "KIND/NAME", to which `namespace` and `source` apply, or a Target. Unless `server`
    is a Server, the rest of its settings come from the environment. Times are in seconds, and a
    timeout of 0 checks once. `on_progress` is called with each change, on the calling thread; an
    exception from it ends the wait. While the service is unreachable, the state is reported as
    UNKNOWN, and the call is retried about every 2 seconds.

    Raises TimedOut or FailedFast, which carry the reasons; Refused, for a bad request or token;
    and ValueError or OSError, for arguments or files that cannot be used.
    """
    if not isinstance(server, Server):
        server = Server.from_environment(server)
    request = WaitForReadyRequest(
        targets=[as_target(target, namespace, source) for target in targets],
        requirements=requirements,
        fail_fast=fail_fast,
        label=label,
    )
    request.timeout.FromTimedelta(_as_timedelta(timeout))
    request.stable_for.FromTimedelta(_as_timedelta(stable_for))

    last = _wait(server, request, on_progress or (lambda _: None))
    if last.outcome == WaitForReadyResponse.OUTCOME_READY and last.state == READY:
        return last
    if last.outcome == WaitForReadyResponse.OUTCOME_FAILED_FAST:
        raise FailedFast(last)
    raise TimedOut(last)


def as_target(target: str | Target, namespace: str, source: str) -> Target:
    if isinstance(target, Target):
        return target
    kind, _, name = target.partition("/")
    if not kind or not name or "/" in name:
        raise ValueError(f"{target!r} is not a target; write KIND/NAME, or give a rollcall.Target")
    return Target(kind=kind, name=name, namespace=namespace, source=source)


def _as_timedelta(duration: float | timedelta) -> timedelta:
    return duration if isinstance(duration, timedelta) else timedelta(seconds=duration)


class _CallLost(Exception):
    """A call failed and can be retried. `responded` is whether it had received a response."""

    def __init__(self, cause: str, responded: bool) -> None:
        super().__init__(cause)
        self.responded = responded


def _wait(server: Server, request: WaitForReadyRequest, progress: Progress) -> WaitForReadyResponse:
    timeout = request.timeout.ToTimedelta().total_seconds()
    deadline = time.monotonic() + timeout
    dialer = Dialer(server)
    replicas = len(dialer.addresses)
    addresses = itertools.cycle(random.sample(dialer.addresses, replicas))
    failures = 0  # Since the last response from the service.
    while True:
        address = next(addresses)
        try:
            return _call(dialer, address, request, progress)
        except _CallLost as lost:
            failures = 1 if lost.responded else failures + 1
            unreachable = _unreachable(f"cannot reach the service at {address}: {lost}")
        if timeout == 0 and failures < replicas:
            continue
        if failures == replicas + 1:
            progress(unreachable)
        # Retry quickly at first: another replica may be available, even behind the same address.
        has_untried = failures <= replicas or failures % replicas != 0
        pause = random.uniform(0.02, 0.1) if has_untried else random.uniform(1.5, 2)
        time.sleep(max(0, min(pause, deadline - time.monotonic())))
        remaining = deadline - time.monotonic()
        if remaining < 0.01:
            unreachable.outcome = WaitForReadyResponse.OUTCOME_TIMED_OUT
            return unreachable
        request.timeout.FromTimedelta(timedelta(seconds=remaining))
        with contextlib.suppress(OSError, ValueError):  # The files may be mid-renewal.
            dialer = Dialer(server)


def _call(
    dialer: Dialer, address: str, request: WaitForReadyRequest, progress: Progress
) -> WaitForReadyResponse:
    timeout = request.timeout.ToTimedelta().total_seconds()
    deadline = timeout + _GRACE_SECONDS if timeout > 0 else _SINGLE_CHECK_DEADLINE_SECONDS
    with dialer.open_channel(address) as channel:
        stream = channel.unary_stream(
            "/rollcall.v1.FleetService/WaitForReady",
            WaitForReadyRequest.SerializeToString,
            WaitForReadyResponse.FromString,
        )(request, timeout=deadline, metadata=dialer.metadata)
        responded = False
        while True:
            try:
                response: WaitForReadyResponse = next(stream)
            except StopIteration:
                raise _CallLost("it ended the wait without an outcome", responded) from None
            except grpc.RpcError as error:
                if is_retryable(error.code().name, error.details()):
                    raise _CallLost(error.details(), responded) from None
                raise Refused(error.code().name, error.details()) from None
            if _has_conditions(request) and not response.conditions_checked:
                raise Refused("UNIMPLEMENTED", _TOO_OLD)
            if response.outcome != WaitForReadyResponse.OUTCOME_UNSPECIFIED:
                return response
            responded = True
            request.resume_token = response.resume_token or request.resume_token
            if not response.unchanged:
                progress(response)


def _has_conditions(request: WaitForReadyRequest) -> bool:
    given = [request.requirements, *(target.requirements for target in request.targets)]
    return (
        request.requirements.HasField("change_within")
        or any(requirements.ready_for.ToNanoseconds() > 0 for requirements in given)
        or any(getattr(requirements, name) for requirements in given for name in _CONDITIONS)
    )


def is_retryable(code: str, details: str) -> bool:
    from_proxy = code in {"INTERNAL", "UNKNOWN"} and any(text in details for text in _PROXY_ERRORS)
    return from_proxy or code in _RETRYABLE_CODES


def _unreachable(message: str) -> WaitForReadyResponse:
    reason = Reason(
        code="SERVER_UNREACHABLE",
        severity=Reason.BLOCKER,
        state=UNKNOWN,
        message=message,
        hint="check the address and TLS, and that 'rollcall serve' is running",
    )
    response = WaitForReadyResponse(state=UNKNOWN, reasons=[reason])
    response.time.GetCurrentTime()
    return response
