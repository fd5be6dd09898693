"""A release's databases open, and give the answers that the release gave."""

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


def test_the_file_gives_the_same_answers_when_copied_to_postgres(release, postgres):
    copy = postgres.create()
    run(ROLLCALL, "db", "copy", release.restore("sqlite", postgres), copy)
    check_stored_answers(release, "sqlite", copy)


def test_the_file_can_be_restored_as_a_backup(release, postgres, tmp_path):
    run(ROLLCALL, "db", "restore", release.restore("sqlite", postgres), "--db", tmp_path / "new.db")
    run(ROLLCALL, "db", "check", "--db", tmp_path / "new.db")
