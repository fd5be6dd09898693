"""A release's HTTP routes, their JSON fields, and its metrics are still there."""

import pytest

import web
from support import ROLLCALL, run


@pytest.fixture(scope="module")
def released(release, service):
    described = release.json("http.json")
    run(ROLLCALL, *described["after"], env=service.env)  # Some series exist only after a wait.
    return described


def test_routes_answer_with_the_same_fields(released, service):
    for path, expected in released["routes"].items():
        actual = web.describe_route(service.url + path)
        assert (actual["status"], actual["type"]) == (expected["status"], expected["type"]), path
        # A list that was empty may now have items.
        lists = {field.rpartition(".")[0] for field in actual["fields"]}
        missing = set(expected["fields"]) - set(actual["fields"]) - lists
        # Totals have a key for each state that some pool is in, and an idle node group is HELD.
        assert missing <= {".totals.PROGRESSING"}, path


def test_metrics_keep_their_names_types_and_labels(released, service):
    actual = web.describe_metrics(service.url)
    for name, facts in released["metrics"].items():
        assert name in actual
        assert set(facts) - set(actual[name]) == set(), name
