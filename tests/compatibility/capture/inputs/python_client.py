"""Uses every public name of the Python client. ROLLCALL_SERVER has the captured streams."""

import os
from datetime import timedelta

import rollcall
from rollcall.v1 import fleet_pb2, target_pb2, verdict_pb2


def raised(error_type, *targets, **options):
    try:
        rollcall.wait_for_ready(*targets, **options)
    except error_type as error:
        return error
    raise AssertionError(f"{error_type.__name__} was not raised")


address = os.environ["ROLLCALL_SERVER"]
server = rollcall.Server(
    address,
    token=None,
    token_file=None,
    tls=False,
    ca_file=None,
    server_name=None,
    certificate_file=None,
    key_file=None,
)
assert rollcall.Server.from_environment().address == address
assert rollcall.Target is target_pb2.Target
assert rollcall.Verdict is verdict_pb2.Verdict
assert rollcall.WaitForReadyResponse is fleet_pb2.WaitForReadyResponse

last = rollcall.wait_for_ready(
    "md/workers",
    rollcall.Target(source="karpenter-drift", kind="nodepool", name="general"),
    server=server,
    namespace="site-bbbf",
    source="capi-v1beta1",
    requirements=rollcall.Requirements(min_ready=3),
    timeout=timedelta(minutes=1),
    stable_for=0,
    fail_fast=False,
    label="python",
)
assert last.outcome == rollcall.WaitForReadyResponse.OUTCOME_READY
assert rollcall.State.Name(last.state) == "READY"
assert sorted(verdict.object.name for verdict in last.verdicts) == ["general", "workers"]

blocked = {"source": "capi-v1beta2", "server": address}
progress = []
error = raised(rollcall.TimedOut, "md/workers", timeout=1, on_progress=progress.append, **blocked)
assert isinstance(error, rollcall.NotReady)
assert isinstance(progress[0], rollcall.WaitForReadyResponse)
assert error.response.outcome == rollcall.WaitForReadyResponse.OUTCOME_TIMED_OUT
assert (error.reasons[0].code, error.reasons[0].severity) == (
    "MACHINE_DELETING",
    rollcall.Reason.BLOCKER,
)

error = raised(rollcall.FailedFast, "md/workers", fail_fast=True, **blocked)
assert isinstance(error, rollcall.NotReady)
assert error.state == "STALLED"

error = raised(rollcall.Refused, "no-such-kind/workers")
assert error.code == "INVALID_ARGUMENT"
assert error.message

assert issubclass(rollcall.Refused, rollcall.RollcallError)
assert issubclass(rollcall.NotReady, rollcall.RollcallError)
raised(ValueError, "workers")
