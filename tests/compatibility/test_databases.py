"""A release's databases open, and give the answers that the release gave."""

import csv
import json

import pytest

from answers import check
from service import Service
from support import ROLLCALL, run

STORES = ("sqlite", "postgres")


def as_reader(release, store, service):
    return service.env | {"ROLLCALL_TOKEN": release.json(f"{store}/tokens.json")["reader"]}


def check_stored_answers(release, store, database):
    with Service(database) as service:
        check(release.json(f"{store}/answers.json.gz"), as_reader(release, store, service))


@pytest.mark.parametrize("store", STORES)
def test_it_gives_the_same_answers(release, store, postgres):
    check_stored_answers(release, store, release.restore(store, postgres))


@pytest.mark.parametrize("store", STORES)
def test_collectors_resume_and_stored_records_get_the_same_verdicts(release, store, postgres):
    tokens = release.json(f"{store}/tokens.json")
    with (
        Service(release.restore(store, postgres)) as service,
        release.collectors(service, store, tokens) as batches_sent,
    ):
        assert set(batches_sent.values()) == {0}
        check(release.json(f"{store}/reconnected.json.gz"), as_reader(release, store, service))


@pytest.mark.parametrize("store", STORES)
def test_rollouts_of_the_first_release_are_reported_without_causes(release, store, postgres):
    if release.folder.name != "0.1.0":
        pytest.skip("later releases record causes")
    with Service(release.restore(store, postgres)) as service:

        def ask(*words):
            return run(ROLLCALL, *words, env=as_reader(release, store, service))

        rows = list(csv.DictReader(ask("rollouts", "-o", "csv").splitlines()))
        assert {(row["lost_seconds"], row["cause_code"]) for row in rows} == {("", "")}

        report = json.loads(ask("report", "--since=2020-01-01", "--until=2029-01-01", "-ojson"))
        counted = sum(report["summary"]["outcomes"].values())
        assert counted >= len(rows) > 0
        assert report["summary"]["providers"]
        assert report["summary"]["causes"] == []
        assert any(f"causes of {counted} rollouts" in text for text in report["omissions"])

        for row in rows:
            target = f"{row['pool_kind']}/{row['pool']}"
            words = ("report", target, "--source", row["source"], "--rollout", row["id"])
            report = json.loads(ask(*words, "-o", "json"))
            assert not any("cause" in total for total in report["postMortem"]["causes"])
            assert any("release 0.1.0" in text for text in report["omissions"])


def test_the_file_gives_the_same_answers_when_copied_to_postgres(release, postgres):
    copy = postgres.create()
    run(ROLLCALL, "db", "copy", release.restore("sqlite", postgres), copy)
    check_stored_answers(release, "sqlite", copy)


def test_the_file_can_be_restored_as_a_backup(release, postgres, tmp_path):
    run(ROLLCALL, "db", "restore", release.restore("sqlite", postgres), "--db", tmp_path / "new.db")
    run(ROLLCALL, "db", "check", "--db", tmp_path / "new.db")
