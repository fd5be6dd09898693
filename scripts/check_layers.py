#!/usr/bin/python3
"""Checks that each library includes only what it links, and links only lower layers.

usage: check_layers.py SOURCE_FOLDER LIBRARIES_FILE

The compiler cannot check this, because every include path starts at the project's root. CMake
writes LIBRARIES_FILE to the build folder, as libraries.txt.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# The layers that each layer may link, apart from itself.
API = {"include", "proto"}
MAY_LINK: dict[str, set[str]] = {
    "proto": set(),
    "include": {"proto"},
    "common": API,
    "storage": API | {"common"},
    "fleet": API | {"common"},
    "providers": API | {"common", "fleet"},
    "engine": API | {"common", "fleet", "providers"},
    "collector": API | {"common", "fleet", "providers"},
    "server": API | {"common", "fleet", "providers", "engine", "storage"},
    "clients": API | {"common", "fleet", "providers", "engine", "collector", "server", "storage"},
}
PROVIDERS = Path("services/providers")


@dataclass
class Library:
    name: str
    folder: Path
    files: list[str]
    public: set[str]
    private: set[str]

    @property
    def layer(self) -> str:
        parts = self.folder.parts
        return parts[1] if parts[0] == "services" else parts[0]

    @property
    def is_provider(self) -> bool:
        return self.folder.parent == PROVIDERS and self.folder.name != "common"

    def paths(self) -> set[Path]:
        """Its sources and their headers, which need not all exist."""
        listed = [self.folder / file for file in self.files if file.endswith((".cc", ".h"))]
        paths = [path for path in listed if not path.is_absolute()]  # Those are generated.
        return {*paths, *(path.with_suffix(".h") for path in paths)}

    def include_names(self) -> set[str]:
        """How its files are written in an #include."""
        protos = [file.removesuffix(".proto") for file in self.files if file.endswith(".proto")]
        generated = {stem + suffix for stem in protos for suffix in (".pb.h", ".grpc.pb.h")}
        return generated | {str(path).removeprefix("include/") for path in self.paths()}


def read_libraries(path: Path) -> dict[str, Library]:
    def ours(names: str) -> set[str]:
        return set(re.findall(r"rollcall::(\w+)", names))

    libraries = {}
    for line in path.read_text().splitlines():
        name, folder, files, public, private = line.split("|")
        if not folder.startswith("tests"):
            library = Library(name, Path(folder), files.split(";"), ours(public), ours(private))
            libraries[name] = library
    return libraries


def visible_to(library: Library, libraries: dict[str, Library]) -> set[str]:
    visible = {library.name}
    pending = list(library.public | library.private)
    while pending:
        if (name := pending.pop()) not in visible:
            visible.add(name)
            pending += libraries[name].public
    return visible


def check_links(library: Library, libraries: dict[str, Library]) -> Iterator[str]:
    where = f"{library.folder}/CMakeLists.txt: {library.name}"
    if library.layer not in MAY_LINK:
        yield f"{where} is in no layer; move it into one of the folders of services/"
        return
    for name in sorted(library.public | library.private):
        other = libraries[name]
        if other.layer not in MAY_LINK[library.layer] | {library.layer}:
            yield f"{where} links {name}, but {library.layer} may not depend on {other.layer}"
        if other.is_provider and library.folder not in (other.folder, PROVIDERS):
            yield f"{where} links {name}, which is private to its provider"
    is_rules = library.is_provider and library.name == library.folder.name
    if is_rules and "http_client" in visible_to(library, libraries):
        yield f"{where} holds rules, which may do no I/O; move that to {library.name}_client"


def check_includes(root: Path, libraries: dict[str, Library]) -> Iterator[str]:
    owners = {name: each.name for each in libraries.values() for name in each.include_names()}
    for library in libraries.values():
        visible = visible_to(library, libraries)
        for path in sorted(path for path in library.paths() if (root / path).exists()):
            for name in re.findall(r'^#include "(.*\.h)"', (root / path).read_text(), re.M):
                if name not in owners:
                    yield f"{path}: includes {name}, which is in no library's SOURCES"
                elif (owner := owners[name]) not in visible:
                    yield f"{path}: includes {name}, but {library.name} does not link {owner}"


def main(root: Path, libraries_file: Path) -> int:
    libraries = read_libraries(libraries_file)
    problems = [problem for each in libraries.values() for problem in check_links(each, libraries)]
    problems += check_includes(root, libraries)
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
