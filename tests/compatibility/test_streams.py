"""The bytes that a release's collectors sent are accepted, and give the same answers."""

import pytest

import streams
from answers import ask, check


def test_they_give_the_same_answers(release, service):
    check(release.json("replayed.json.gz"), service.env)
    # The last of those waits had its label from ROLLCALL_LABEL.
    (page,) = ask({"arguments": ["waits", "--limit=1", "-o", "json"]}, service.env)["output"]
    assert page["waits"][0]["request"]["label"] == "from the environment"


def test_a_refused_stream_is_detected(release, service):
    hello, *rest = streams.read(release.folder / "sqlite/streams/gke.bin.gz")
    request = release.message("rollcall.v1.SyncRequest").FromString(hello)
    request.hello.ClearField("run")
    messages = [request.SerializeToString(), *rest]
    with (
        streams.ReplayedCollector(release, messages, service.server) as collector,
        pytest.raises(AssertionError, match="INVALID_ARGUMENT"),
    ):
        collector.send()
