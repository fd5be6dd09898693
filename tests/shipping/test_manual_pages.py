"""The structure of the manual: its links, its index, its headings and its figures."""

import re

import pytest

from support import ROOT

DOCS = ROOT / "docs"
README = ROOT / "README.md"
BENCHMARKS = DOCS / "internals/benchmarks.md"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def prose(page):
    """The text of a page without its code blocks."""
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def headings(page, level="#+"):
    return re.findall(rf"^{level} (.*)", prose(page), re.M)


def anchors(page):
    """The anchors that GitHub gives to the headings."""
    return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings(page)]


def links(page):
    """The file and the anchor of each relative link."""
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert set(PAGES) - {file for file, _ in links(index)} == {README, index}


@pytest.mark.parametrize("page", sorted((DOCS / "providers").glob("*.md")), ids=name_of)
def test_provider_pages_have_the_same_headings(page):
    expected = ["Targets", "Ready when", "Blind spots", "Permissions", "Reason codes"]
    assert headings(page, "##") == expected
    assert page in {file for file, _ in links(DOCS / "reference/tested-against.md")}


def measured(section, row, column):
    """A cell of the table in a section of the benchmarks."""
    text = prose(BENCHMARKS).split(f"\n## {section}\n")[1].split("\n## ")[0]
    header, *rows = (line.split(" | ") for line in re.findall(r"^\| (.*) \|$", text, re.M))
    (cells,) = [cells for cells in rows if cells[0].startswith(row)]
    return cells[header.index(column)]


EARLY = "Recordings with an early answer"
MEMORY = ("An idle fleet", "Memory per machine")


@pytest.mark.parametrize(
    ("claim", "cell"),
    [
        ("too early in {} recorded", ("Accuracy", "Rollcall", EARLY)),
        ("condition was early in {},", ("Accuracy", "The Ready or Available", EARLY)),
        ("counters in {}.", ("Accuracy", "All replica counters", EARLY)),
        ("300 machines, `rollcall wait` takes {}.", ("A direct wait", "300", "Rollcall time")),
        ("same objects takes {}.", ("A direct wait", "300", "Raw list time")),
        ("evaluates {} changes a second", ("Ingest", "SQLite", "Deltas a second")),
        ("uses {} per machine for 100,000 ", (*MEMORY, "SQLite, 100,000 machines")),
        ("and {} per machine for 1,000,000.", (*MEMORY, "SQLite, 1,000,000 machines")),
    ],
)
def test_the_readmes_figures_are_those_of_the_benchmarks(claim, cell):
    figure = measured(*cell)
    assert claim.format(figure) in " ".join(prose(README).split())
    repeated = re.compile(rf"(?<![\d.,]){re.escape(figure)}\b")
    assert {page for page in PAGES if repeated.search(" ".join(prose(page).split()))} == {
        README,
        BENCHMARKS,
    }


def test_the_architecture_names_every_part_of_the_tree():
    named = set(re.findall(r"`([\w/]+)/`", (DOCS / "internals/architecture.md").read_text()))
    parts = {
        f"{top}/{folder.name}"
        for top in ("clients", "deploy", "services", "storage")
        for folder in (ROOT / top).iterdir()
        if folder.is_dir()
    }
    assert parts <= named
    assert [name for name in named if "/" in name and not (ROOT / name).is_dir()] == []
