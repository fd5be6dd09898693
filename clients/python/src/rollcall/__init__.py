"""Waits, through a Rollcall service, until a node rollout is really finished."""

from rollcall._errors import FailedFast, NotReady, Refused, RollcallError, TimedOut
from rollcall._preflight import preflight
from rollcall._server import Server
from rollcall._wait import wait_for_ready
from rollcall.v1.fleet_pb2 import PreflightResponse, WaitForReadyResponse
from rollcall.v1.target_pb2 import Requirements, Target
from rollcall.v1.verdict_pb2 import Reason, State, Verdict

__all__ = [
    "FailedFast",
    "NotReady",
    "PreflightResponse",
    "Reason",
    "Refused",
    "Requirements",
    "RollcallError",
    "Server",
    "State",
    "Target",
    "TimedOut",
    "Verdict",
    "WaitForReadyResponse",
    "preflight",
    "wait_for_ready",
]
