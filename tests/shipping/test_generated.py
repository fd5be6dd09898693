"""The committed files that `./dev generate` writes are up to date."""

from pathlib import Path

from support import ROLLCALL, ROOT, run


def test_generated_files_match_their_sources(tmp_path):
    run("scripts/generate.sh", ROLLCALL, tmp_path, cwd=ROOT)
    generated = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    assert Path("docs/reference/commands.md") in generated
    for path in generated:
        assert (ROOT / path).read_text() == (tmp_path / path).read_text(), "run ./dev generate"
