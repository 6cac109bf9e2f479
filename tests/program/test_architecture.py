"""What ARCHITECTURE.md says is true of the sources and of the build, and the links of the docs lead somewhere."""

import re
from collections import Counter

import pytest

from rig.run import TOP

ARCHITECTURE = (TOP / "ARCHITECTURE.md").read_text()
ROWS = re.findall(r"^\| `(\w+)` \|.*\| ([\w, ]+) \|$", ARCHITECTURE, re.M)
USES = {layer: set(uses.split(", ")) - {"nothing"} for layer, uses in ROWS}
SOURCES = {str(path.relative_to(TOP / "src")): path.read_text() for path in (TOP / "src").rglob("*.[ch]pp")}
PAGES = [*TOP.glob("*.md"), *TOP.glob("docs/**/*.md"), *TOP.glob("tests/**/*.md")]


def reach(layer):
    return {layer}.union(*(reach(used) for used in USES[layer]))


def included(name, found):
    for header in set(re.findall(r'#include "(.+)"', SOURCES[name])) & set(SOURCES) - found:
        found.add(header)
        included(header, found)
    return found


def test_the_table_lists_every_directory_as_the_build_does():
    assert set(USES) == {path.name for path in (TOP / "src").iterdir() if path.is_dir()}
    built = re.findall(r"^gpuready_layer\((\w+)(?: USES ([a-z ]+))?", (TOP / "CMakeLists.txt").read_text(), re.M)
    assert {layer: set(uses.split()) for layer, uses in built} == USES


@pytest.mark.parametrize("layer", USES)
def test_includes_follow_the_table(layer):
    for name, text in SOURCES.items():
        if name.startswith(f"{layer}/"):
            assert set(re.findall(r'#include "(?:msg/)?(\w+)[/.]', text)) <= reach(layer), name


def test_compiling_needs_no_planner():
    assert "plan" not in reach("compile")


def test_the_planner_reaches_no_header_that_touches_the_system():
    for name in SOURCES:
        if name.startswith("plan/"):
            assert [h for h in included(name, set()) if h.startswith(("host/", "probe/", "remote/"))] == [], name


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        (r"#include <(unistd\.h|windows\.h|fcntl\.h|dlfcn\.h|sys/.*|filesystem|fstream)>", ("host/", "base/encoding_")),
        (r"#include <(iostream|regex)>", "nowhere"),
        (r"#include <nlohmann/", "json/"),
        (r"#include <CLI/", "cli/"),
        (r"\b(fork|posix_spawnp?|CreateProcessW)\(", "host/process/process_"),
        (r"\b(getenv|setenv|unsetenv|putenv)\(", "host/"),
        (r"Environment::of_process", ("host/", "cli/", "main.cpp")),
    ],
)
def test_each_door_to_the_outside_has_one_place(pattern, allowed):
    assert [name for name, text in SOURCES.items() if re.search(pattern, text) and not name.startswith(allowed)] == []


def test_every_phase_uses_the_same_subjects():
    subjects = set(re.findall(r"`(\w+)`", re.search(r"^The subjects are (.*?)\.", ARCHITECTURE, re.M | re.S)[1]))
    for layer in ("machine", "probe", "diagnose", "plan", "changes"):
        assert {path.name for path in (TOP / "src" / layer).iterdir() if path.is_dir()} - {"snapshot"} <= subjects


def test_no_two_types_share_a_name():
    """The linker would mix their inline functions and templates without a word."""
    names = Counter()
    for text in SOURCES.values():
        scope = []
        for line in text.splitlines():
            if opened := re.fullmatch(r"namespace ?([\w:]*) \{", line):
                scope.append(opened[1])
            elif line.startswith("}  // namespace"):
                scope.pop()
            elif (kind := re.match(r"(?:struct|class|enum class|enum) (\w+)(?: final)? (?:\{|: )", line)) and all(
                scope
            ):
                names["::".join([*scope, kind[1]])] += 1
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_the_files_that_the_docs_name_exist():
    for page in PAGES:
        for path in re.findall(r"`((?:src|data|messages|scripts|tests|docs|cmake)/[a-z0-9_./-]+)`", page.read_text()):
            assert (TOP / path).exists() or path == "tests/fuzz/found", f"{page.name}: {path}"


def test_the_links_of_the_docs_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], page
