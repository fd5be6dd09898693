"""A release's recording and exports are read, and give the same verdicts."""

from answers import check


def test_they_give_the_same_verdicts(release):
    check(release.json("files/answers.json.gz"), cwd=release.folder)
