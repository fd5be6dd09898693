"""Calls Preflight."""

import random
from collections.abc import Iterable

import grpc

from rollcall._errors import Refused
from rollcall._server import Dialer, Server
from rollcall._wait import as_target, is_retryable
from rollcall.v1.fleet_pb2 import PreflightRequest, PreflightResponse
from rollcall.v1.target_pb2 import Target

_DEADLINE_SECONDS = 360


def preflight(
    *targets: str | Target,
    server: str | Server | None = None,
    namespace: str = "",
    source: str = "",
    version: str = "",
    ignore: Iterable[str] = (),
    block_on: Iterable[str] = (),
) -> PreflightResponse:
    """Returns what would stop or hurt a rollout of the targets to `version`.

    The response's state is READY if nothing blocks, HELD if something does, and UNKNOWN if that
    cannot be told. The other arguments are as for `wait_for_ready`.

    Raises Refused if the request is bad or no replica can be reached, and ValueError or OSError for
    arguments or files that cannot be used.
    """
    if not isinstance(server, Server):
        server = Server.from_environment(server)
    request = PreflightRequest(
        targets=[as_target(target, namespace, source) for target in targets],
        version=version,
        ignore=ignore,
        block_on=block_on,
    )
    dialer = Dialer(server)
    untried = random.sample(dialer.addresses, len(dialer.addresses))
    while True:
        with dialer.open_channel(untried.pop()) as channel:
            call = channel.unary_unary(
                "/rollcall.v1.FleetService/Preflight",
                PreflightRequest.SerializeToString,
                PreflightResponse.FromString,
            )
            try:
                response: PreflightResponse = call(
                    request, timeout=_DEADLINE_SECONDS, metadata=dialer.metadata
                )
            except grpc.RpcError as error:
                if not untried or not is_retryable(error.code().name, error.details()):
                    raise Refused(error.code().name, error.details()) from None
            else:
                return response
