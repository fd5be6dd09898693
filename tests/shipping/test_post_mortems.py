"""`rollcall report` and CSV, read back by real parsers, with hostile text from a cluster."""

import csv
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

import blocked_drain
from receivers import Service
from support import ROLLCALL, run

HOSTILE = '<script>x</script>|```"><img src=//evil.test>[a](http://evil.test)@someone'
MACHINE = "workers-gm7hp-n9t2v"
REPORTS = [("md", "--all"), ("--since=2025-12-25", "--until=2025-12-26")]
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "a;=1", '"=1",x', "\uff1d1", "\t=1", "a\n=1"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


def hostile_report(words, output):
    file = Path(blocked_drain.whole({MACHINE: HOSTILE, "db-0": HOSTILE}))
    file.write_text(file.read_text().replace('"workers"', json.dumps(HOSTILE)))
    return run(ROLLCALL, "report", *words, "-f", file, "-o", output)


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text), strict=True))


def assert_no_formula(text):
    # A spreadsheet splits at semicolons where the comma is the decimal mark.
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(text), delimiter=delimiter):
            assert not any(re.match(r"\s*[=+\-@\uff1d]", cell) for cell in row), row


@pytest.mark.parametrize("words", REPORTS, ids=["post-mortem", "summary"])
def test_markdown_keeps_a_clusters_text_as_text(words):
    Path("report.md").write_text(hostile_report(words, "markdown"))
    page = Page(run("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "report.md"))
    assert page.tags == {"h1", "h2", "pre", "code", "table", "thead", "tbody", "tr", "th", "td"}
    text = page.text.replace(r"\x7c", "|").replace(r"\x60", "`")
    assert f"machinedeployment/{HOSTILE}" in text
    assert f"pod site-ee20/{HOSTILE}, budget site-ee20/db" in text


@pytest.mark.parametrize("words", REPORTS, ids=["post-mortem", "summary"])
def test_html_is_self_contained_and_keeps_a_clusters_text_as_text(words):
    html = hostile_report(words, "html")
    page = Page(html)
    text_tags = {"html", "meta", "style", "title", "section", "h1", "h2", "p", "span", "i"}
    assert page.tags == text_tags | {"div", "table", "tr", "th", "td"}
    of_the_head = {"lang", "charset", "name", "content", "http-equiv"}
    assert page.attributes <= of_the_head | {"class", "style", "title", "role", "aria-label"}
    assert not re.search(r"url\(|@import", html)
    assert "default-src 'none'" in html
    assert f"machinedeployment/{HOSTILE}" in page.text
    assert f"pod site-ee20/{HOSTILE}, budget site-ee20/db" in page.text


def test_a_rollouts_row_has_its_cause_and_the_id_of_its_report():
    file = blocked_drain.whole()
    (row,) = read_csv(run(ROLLCALL, "rollouts", "md/workers", "-f", file, "-o", "csv"))
    assert (row["kind"], row["outcome"], row["to_version"]) == ("UPGRADE", "FINISHED", "v1.34.1")
    assert row["cause"].endswith(f"{MACHINE} (draining): pod site-ee20/db-0, budget site-ee20/db")
    assert 55 <= int(row["lost_seconds"]) <= 60  # It drained for a minute, and the others at once.
    assert row["cause"] in run(ROLLCALL, "report", "md/workers", "--rollout", row["id"], "-f", file)
    earlier = run(
        ROLLCALL, "rollouts", "md/workers", "--until", row["started"], "-f", file, "-ocsv"
    )
    assert read_csv(earlier) == []


def test_no_cell_about_a_rollout_is_a_formula():
    file = blocked_drain.whole({"site-ee20": "=cmd|x", MACHINE: "a;@b"})
    text = run(ROLLCALL, "rollouts", "-f", file, "-o", "csv")
    assert {row["namespace"] for row in read_csv(text)} == {"'=cmd|x"}
    assert_no_formula(text)


def test_no_cell_about_a_wait_is_a_formula():
    with Service() as service, service.play(blocked_drain.finished()):
        for label in ('plain, "quoted"', *FORMULAS):
            service.ask("wait", "md/workers", f"--label={label}")
        text = service.ask("waits", "-o", "csv")
    labels = [row["label"] for row in reversed(read_csv(text))]
    assert labels[:3] == ['plain, "quoted"', "'=1+1", "'+1"]
    assert len(labels) == 1 + len(FORMULAS)
    assert_no_formula(text)
