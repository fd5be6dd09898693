"""A real service that notifies Debian's Alertmanager, and receivers on loopback that misbehave."""

import contextlib
import json
import re
import secrets
import signal
from pathlib import Path

import pytest
import yaml

import blocked_drain
from blocked_drain import REFUSAL
from receivers import EXTERNAL_URL, HANG, Receiver, Service, get, route, write_routes
from support import ROLLCALL, ROOT, Process, blocks, eventually, free_address, run, shell

GUIDE = "docs/guides/notifications.md"
REFERENCE = "docs/reference/notifications.md"
PAGE = (
    f"{EXTERNAL_URL}/pool?source=prod-eu&group=cluster.x-k8s.io&kind=MachineDeployment"
    "&cluster=prod&namespace=site-ee20&name=workers"
)
NOTIFY_TEST = (ROLLCALL, "notify", "test", "--notify=routes.yaml")


class Alertmanager(Process):
    """It passes each alert on to `pager` at once."""

    def __init__(self, pager):
        timers = {"group_wait": "0s", "group_interval": "1s"}
        config = {
            "route": {"receiver": "pager", "group_by": ["..."]} | timers,
            "receivers": [{"name": "pager", "webhook_configs": [{"url": pager.url}]}],
        }
        Path("alertmanager.yaml").write_text(yaml.safe_dump(config))
        address = free_address()
        super().__init__(
            "prometheus-alertmanager",
            "--config.file=alertmanager.yaml",
            "--storage.path=alertmanager",
            f"--web.listen-address={address}",
            "--cluster.listen-address=",
        )
        self.url = f"http://{address}"
        self.prints("Listening on")

    def alerts(self):
        return json.loads(get(f"{self.url}/api/v2/alerts"))


@contextlib.contextmanager
def recovered(service):
    with service.play(blocked_drain.finished()):
        service.ask("wait", "md/site-ee20/workers")
        yield


def names(events):
    return [event["event"] for event in events]


def test_alertmanager_fires_with_the_cause_and_the_link_and_then_resolves():
    with Receiver() as pager, Alertmanager(pager) as alertmanager:
        write_routes(route("pager", alertmanager, type="alertmanager", on=["stalled"]))
        with Service() as service:
            with service.play(blocked_drain.stalled()):
                (alert,) = eventually(alertmanager.alerts)
                assert pager.gets()[0].json()["status"] == "firing"
                assert f'code="MACHINE_DELETING",page="{PAGE}"}} 1' in service.metrics()
            with recovered(service):
                (resolved,) = pager.gets(2)[1].json()["alerts"]
                assert alertmanager.alerts() == []
                assert "rollcall_pool_reason" not in service.metrics()
        assert run(*NOTIFY_TEST) == "pager: delivered\n"
        assert [a["labels"]["alertname"] for a in alertmanager.alerts()] == ["RollcallTest"]

    assert alert["labels"] == {
        "alertname": "RollcallStalled",
        "severity": "warning",
        "cluster": "prod",
        "source": "prod-eu",
        "pool_namespace": "site-ee20",
        "group": "cluster.x-k8s.io",
        "kind": "MachineDeployment",
        "name": "workers",
    } | {name: value for name, value in alert["labels"].items() if name.startswith("label_")}
    assert "is STALLED for" in alert["annotations"]["summary"]
    assert f"Pod site-ee20/db-0: {REFUSAL}" in alert["annotations"]["description"]
    assert alert["annotations"]["hint"].startswith("kubectl get pdb -n site-ee20")
    assert alert["generatorURL"] == alert["annotations"]["dashboard_url"] == PAGE
    assert (resolved["status"], resolved["fingerprint"]) == ("resolved", alert["fingerprint"])


def test_bad_receivers_delay_nothing_else_and_miss_nothing():
    with (
        Receiver() as good,
        Receiver() as elsewhere,
        Receiver(500) as failing,
        Receiver(HANG) as hanging,
        Receiver(307, {"Location": elsewhere.url}) as redirecting,
    ):
        bad = {"failing": failing, "hanging": hanging, "redirecting": redirecting}
        write_routes(*(route(name, each) for name, each in bad.items()), route("good", good))
        with Service() as service:
            with service.play(blocked_drain.stalled()):
                for receiver in (good, *bad.values()):
                    receiver.gets()
            with recovered(service):
                assert names(good.events(2)) == ["stalled", "recovered"]
                # That all happened while one request was still hanging.
                assert service.metric("failures_total", "hanging") == 0
                assert service.metric("failures_total", "failing") > 0
                assert service.metric("delivered_total", "redirecting") == 0
                assert "redirects are not followed" in service.output()

                for receiver in bad.values():
                    receiver.reply = 200
                for name, receiver in bad.items():
                    assert receiver.events(2) == good.events(2)
                    assert receiver.requests[0].body == receiver.accepted[0].body
                    eventually(lambda name=name: service.metric("delivered_total", name) == 2)
                assert service.metric("failures_total", "hanging") == 1
        assert elsewhere.requests == []


def test_a_receiver_that_throttles_is_left_alone_for_as_long_as_it_asks():
    with Receiver(429, {"Retry-After": "3"}) as receiver:
        write_routes(route("busy", receiver))
        with Service() as service, service.play(blocked_drain.stalled()):
            receiver.gets()
            receiver.reply = 200
            first, second = receiver.gets(2)
    assert second.time - first.time >= 3
    assert first.body == second.body


def test_a_queued_message_survives_a_crash_with_its_id():
    with Receiver(503) as receiver:
        write_routes(route("oncall", receiver))
        with Service() as service, service.play(blocked_drain.stalled()):
            refused = receiver.gets()[0].json()
        receiver.reply = 200
        with Service() as service, recovered(service):
            events = receiver.events(2)
    assert names(events) == ["stalled", "recovered"]
    assert events[0]["id"] == refused["id"] != events[1]["id"]


def test_one_replica_sends_and_another_takes_over_its_queue(cluster):
    with Receiver(503) as receiver:
        write_routes(route("oncall", receiver, source="prod-eu", namespace="site-ee20"))
        with Service(cluster.postgres) as first, Service(cluster.postgres) as second:
            with second.play(blocked_drain.stalled()):
                refused = receiver.gets()[0].json()
            assert [each.metric("sender", "oncall") for each in (first, second)] == [1, 0]
            assert second.metric("failures_total", "oncall") == 0
            first.child.send_signal(signal.SIGTERM)
            assert first.finish() == 0
            receiver.reply = 200
            with recovered(second):
                events = receiver.events(2)
    assert names(events) == ["stalled", "recovered"]
    assert events[0]["id"] == refused["id"]


def test_a_webhook_is_a_signed_cloud_event():
    Path("secret").write_text("s3cret\n")
    with Receiver() as receiver:
        write_routes(route("audit", receiver) | {"secret-file": "secret"})
        with Service() as service, service.play(blocked_drain.stalled()):
            (request,) = receiver.gets()
    Path("body").write_bytes(request.body)
    digest = run("openssl", "dgst", "-sha256", "-hmac", "s3cret", "-r", "body").split()[0]
    signature = request.headers["X-Rollcall-Signature"]
    assert signature == f"sha256={digest}"

    manual = {}
    exec(*blocks(REFERENCE, "python"), manual)
    assert manual["is_authentic"](b"s3cret", request.body, signature)
    assert not manual["is_authentic"](b"s3cret", request.body + b" ", signature)

    event, example = request.json(), json.loads(*blocks(REFERENCE, "json"))
    assert request.headers.get_content_type() == "application/cloudevents+json"
    assert event.keys() == example.keys()
    for name in ("specversion", "source", "type", "subject", "datacontenttype"):
        assert event[name] == example[name]
    data = event["data"]
    assert (data["cluster"], data["code"], data["url"]) == ("prod", "MACHINE_DELETING", PAGE)


def test_a_chat_gets_the_cause_and_none_of_a_clusters_markup():
    hostile = "` @channel <!here> <http://evil.test|x> [x](http://evil.test) *b* `"
    with Receiver() as chat:
        write_routes(route("chat", chat, type="slack"))
        with Service() as service, service.play(blocked_drain.stalled({"site-ee20/db-0": hostile})):
            body = chat.gets()[0].json()
    text = body["text"]
    assert [block["text"]["text"] for block in body["blocks"]] == [text]
    assert REFUSAL in text
    assert "evil.test" not in re.sub(r"`[^`\n]*`", "", text)
    assert "@channel" not in text
    assert re.findall(r"<([^|>]*)", text) == [PAGE.replace("&", "&amp;")]
    assert text.count("://") == 1


def test_the_file_is_reloaded_and_a_new_route_does_not_replay_the_past():
    with Receiver(404) as wrong, Receiver() as right, Receiver() as late:
        write_routes(route("oncall", wrong))
        with Service() as service:
            with service.play(blocked_drain.stalled()):
                wrong.gets()
            write_routes(route("oncall", right), route("late", late, on=["stalled", "wait-failed"]))
            assert names(right.events(1)) == ["stalled"]
            eventually(lambda: service.metric("sender", "late") == 1)

            Path("routes.yaml").write_text("- {name: oncall, type: pigeon}\n")
            eventually(lambda: service.metric("file_valid") == 0)
            with recovered(service):
                service.ask("wait", "md/workers", "--version=1.99", "--timeout=1s", code=1)
                assert names(right.events(2)) == ["stalled", "recovered"]
                assert names(late.events(1)) == ["wait-failed"]

            write_routes()
            eventually(lambda: service.metric("sender", "oncall") is None)
            assert service.metric("file_valid") == 1


def test_urls_and_secrets_are_in_neither_the_log_nor_the_database_nor_the_metrics():
    secret = secrets.token_hex(16)
    with Receiver() as good, Receiver(403) as refusing, Receiver() as closed:
        closed.__exit__()
        routes = {"good": good, "refusing": refusing, "closed": closed}
        for receiver in routes.values():
            receiver.url = f"{receiver.url.replace('//', f'//me:{secret}@')}/{secret}?key={secret}"
        write_routes(*(route(name, each, secret=secret) for name, each in routes.items()))
        tried = run(*NOTIFY_TEST, code=3)
        with Service() as service, service.play(blocked_drain.stalled()):
            eventually(lambda: service.metric("delivered_total", "good"))
            for name in ("refusing", "closed"):
                service.prints(f"route {name}: ")
            for mistake in (
                f"- {{name: a, type: slack, on: [held], url-file: '{good.url}'}}",
                f"- {{name: a, type: slack, on: [held], url: '{good.url} x'}}",
                f"- {{name: a, url: '{good.url}",
            ):
                errors = service.output().count("the routes stay")
                Path("routes.new").write_text(mistake)
                Path("routes.new").rename("routes.yaml")
                eventually(lambda errors=errors: service.output().count("the routes stay") > errors)
            metrics = service.metrics()
            service.child.send_signal(signal.SIGTERM)
            assert service.finish() == 0
            assert secret not in tried + service.output() + metrics
    stored = b"".join(file.read_bytes() for file in Path().glob("rollcall.db*"))
    assert b"is STALLED for" in stored  # The queues are there, and can be searched.
    assert secret.encode() not in stored


def test_notify_test_reports_each_route():
    with Receiver() as good, Receiver(404) as gone:
        write_routes(route("good", good), route("gone", gone, type="slack"))
        first, second = run(*NOTIFY_TEST, code=3).splitlines()
        assert first == "good: delivered"
        assert second.startswith("gone: the receiver answered HTTP 404")
        assert run(*NOTIFY_TEST, "good") == "good: delivered\n"
        assert "gone" in run(*NOTIFY_TEST, "other", code=2)
    assert names(good.events(2)) == ["test", "test"]
    assert len(gone.requests) == 1


@pytest.mark.parametrize("number", range(3))
def test_the_guides_routes_deliver(number):
    with Receiver() as receiver:
        for name in ("slack.url", "audit.url"):
            Path(name).write_text(receiver.url + "\n")
        shell("openssl rand -hex 32 >audit.secret")
        text = re.findall(r"^( *)```yaml\n(.*?)^\1```", (ROOT / GUIDE).read_text(), re.S | re.M)[
            number
        ][1]
        Path("routes.yaml").write_text(re.sub(r"https?://\S+", receiver.url, text))
        assert run(*NOTIFY_TEST).endswith(": delivered\n")
    assert len(receiver.requests) == 1
