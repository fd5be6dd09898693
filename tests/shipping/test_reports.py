"""--junit and --summary, read back by an XML parser and by GitHub's own Markdown renderer."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import ROLLCALL, Process, run

REPORTS = ("--junit", "out/report.xml", "--summary", "summary.md")
NAME = '<b>|`x`&"]]>\x1b\ufffe@someone'
MESSAGE = "```\n````\n# heading <img src=x> [a](http://b.test) ##[error]x\n::error::x"


def suite():
    return ElementTree.parse("out/report.xml").find("testsuite")


def counts():
    return [int(suite().get(count)) for count in ("tests", "failures", "errors")]


def summary():
    html = run("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "summary.md")
    return ElementTree.fromstring("<body>" + html.replace("\ufffe", "") + "</body>")


def test_each_target_is_a_test_case_and_a_row(cluster):
    Path("summary.md").write_text("An earlier step")
    run(ROLLCALL, "wait", "md", "-A", "--timeout=0", *REPORTS, env=cluster.env, code=1)
    assert counts() == [2, 1, 0]
    failure = suite().find("testcase[@name='machinedeployment/workers in stuck']/failure")
    assert "try: kubectl get pdb -n shop" in failure.text
    assert [part.tag for part in summary()] == ["p", "h3", "table", "pre"]
    rows = [[*row.itertext()] for row in summary().findall("table/tbody/tr")]
    assert "machinedeployment/workers in stuck" in rows[0]
    assert "READY" in rows[1]
    assert "MACHINE_DELETING" in summary().findtext("pre/code")


@pytest.mark.parametrize(
    ("words", "code", "expected"),
    [
        ("md/workers -n prod", 0, [1, 0, 0]),
        ("md/workers -n prod --min-ready 9 --timeout 0", 1, [2, 1, 0]),
        ("md/workers -n prod --stable-for 1h --timeout 3s", 1, [1, 1, 0]),
        ("md/nothing -n prod --timeout 0", 3, [1, 0, 1]),
        ("nonsense/workers", 2, [1, 0, 1]),
    ],
)
def test_the_reports_agree_with_the_exit_code(cluster, words, code, expected):
    run(ROLLCALL, "wait", *words.split(), *REPORTS, env=cluster.env, code=code)
    assert counts() == expected
    heading = "".join(summary().find("h3").itertext())
    assert (": READY" in heading) == (code == 0)


def test_a_wait_that_is_killed_leaves_no_earlier_success(cluster):
    run(ROLLCALL, "wait", "md/prod/workers", *REPORTS, env=cluster.env)
    with Process(ROLLCALL, "wait", "md/stuck/workers", *REPORTS, env=cluster.env) as wait:
        wait.prints("up to date")
    assert counts() == [1, 0, 1]


def test_a_report_that_cannot_be_written_is_found_before_the_wait(cluster):
    printed = run(ROLLCALL, "wait", "md/stuck/workers", "--junit", ".", env=cluster.env, code=2)
    assert printed == "rollcall: cannot write .: Is a directory\n"


def test_text_from_a_cluster_is_escaped(cluster):
    kinds = "md,ms,machines.cluster.x-k8s.io"
    text = run("kubectl", "get", kinds, "-n", "stuck", "-o", "json", env=cluster.env)
    text = text.replace('"workers"', json.dumps(NAME))
    Path("objects.json").write_text(text.replace("* Pod shop", json.dumps(MESSAGE)[1:-1]))
    wait = (ROLLCALL, "wait", "md", "--all", "-f", "objects.json")
    log = run(*wait, *REPORTS, code=1)

    assert suite().find("testcase").get("name").startswith('machinedeployment/<b>|`x`&"]]>\\x1b')
    assert "<img src=x>" in suite().findtext("testcase/failure")
    tags = {element.tag for element in summary().iter()}
    assert tags == {"body", "h3", "code", "table", "thead", "tbody", "tr", "th", "td", "pre"}
    assert "@someone" in summary().findtext("table/tbody/tr/td/code")
    assert "# heading <img src=x>" in summary().findtext("pre/code")

    assert ":error::x" in log
    assert not any(line.lstrip().startswith("::") for line in log.splitlines())
    as_json = run(*wait, "-o", "json", code=1)
    assert "##[" not in log + as_json
    assert "##[error]x" in str(json.loads(as_json.splitlines()[-1]))
