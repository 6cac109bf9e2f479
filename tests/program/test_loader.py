"""One small real program for each of the loader's rules, with glibc's own loader as the oracle."""

import os
import random
import re
import subprocess

import pytest

from rig import elf
from rig.run import inspect, run
from rig.tree import LIB

LOADER = "/lib64/ld-linux-x86-64.so.2"


def agreed(path, cwd="/", **variables):
    """gpuready's report, once the real loader is seen to choose the same files."""
    variables = {name: str(value) for name, value in variables.items()}
    trace = subprocess.run(
        [path], env={"LD_TRACE_LOADED_OBJECTS": "1", **variables}, cwd=cwd, capture_output=True, text=True, check=False
    )
    truth = {
        os.path.realpath(os.path.join(cwd, found))
        for found in re.findall(r"(\S+) \(0x", trace.stdout)
        if "vdso" not in found
    }
    report = inspect(path, env=variables, cwd=cwd)
    assert {os.path.realpath(found) for found in report.paths().values() if found} == truth | {os.path.realpath(LOADER)}
    assert {name for name, found in report.paths().items() if not found} == set(
        re.findall(r"(\S+) => not found", trace.stdout)
    )
    return report


@pytest.fixture
def copies(tmp_path):
    for folder in ("r", "env"):
        elf.library(tmp_path / folder / "liba.so")
    return tmp_path


def test_rpath_comes_before_the_variable(copies):
    report = agreed(elf.program(copies / "main", needs=["liba.so"], rpath="$ORIGIN/r"), LD_LIBRARY_PATH=copies / "env")
    assert (report.library("liba.so")["reason"], report.library("liba.so")["shadows"]) == (
        "RPATH",
        [str(copies / "env/liba.so")],
    )
    assert report.library("libc.so.6")["reason"] == "cache"


def test_the_variable_comes_before_runpath(copies):
    main = elf.program(copies / "main", needs=["liba.so"], runpath="${ORIGIN}/r")
    assert agreed(main, LD_LIBRARY_PATH=f"/nowhere;{copies}/env").library("liba.so")["reason"] == "LD_LIBRARY_PATH"
    assert agreed(main).library("liba.so")["reason"] == "RUNPATH"


@pytest.mark.parametrize("kind, own_runpath, status", [("rpath", "", 0), ("runpath", "", 1), ("rpath", "/nowhere", 1)])
def test_only_rpath_is_inherited_and_only_without_a_runpath(copies, kind, own_runpath, status):
    elf.library(copies / "r/libb.so", needs=["liba.so"], runpath=own_runpath)
    assert agreed(elf.program(copies / "main", needs=["libb.so"], **{kind: "$ORIGIN/r"})).status == status


def test_an_empty_entry_is_the_current_folder(copies):
    assert (
        agreed(elf.program(copies / "main", needs=["liba.so"]), cwd=copies / "env", LD_LIBRARY_PATH="/nowhere:").status
        == 0
    )


def test_a_programs_origin_follows_its_link(copies):
    elf.program(copies / "main", needs=["liba.so"], rpath="$ORIGIN/r")
    (copies / "env/link").symlink_to("../main")
    assert agreed(copies / "env/link").status == 0


def test_a_librarys_origin_does_not_follow_its_link(copies):
    elf.library(copies / "real/libb.so", needs=["liba.so"], runpath="$ORIGIN")
    (copies / "r/libb.so").symlink_to("../real/libb.so")
    assert agreed(elf.program(copies / "main", needs=["libb.so"], runpath="$ORIGIN/r")).status == 0


def test_a_library_for_another_processor_is_skipped(copies):
    data = bytearray((copies / "r/liba.so").read_bytes())
    data[18] = 183
    (copies / "r/liba.so").write_bytes(data)
    report = agreed(elf.program(copies / "main", needs=["liba.so"], rpath="$ORIGIN/r:$ORIGIN/env"))
    assert report.paths()["liba.so"] == str(copies / "env/liba.so")


def test_a_preloaded_library_answers_to_its_soname(copies):
    if "sanitize" in os.environ.get("GPUREADY", ""):
        pytest.skip("AddressSanitizer refuses to start behind LD_PRELOAD")
    report = agreed(
        elf.program(copies / "main", needs=["liba.so"], rpath="$ORIGIN/r"), LD_PRELOAD=copies / "env/liba.so"
    )
    assert "preload" in [library["reason"] for library in report["libraries"]]


def test_processor_level_subfolders_come_first(copies):
    elf.library(copies / "r/glibc-hwcaps/x86-64-v2/liba.so")
    assert "x86-64-v2" in agreed(elf.program(copies / "main", needs=["liba.so"], rpath="$ORIGIN/r")).paths()["liba.so"]


@pytest.mark.parametrize("seed", range(12))
def test_random_webs_of_libraries_resolve_as_glibc_does(tmp_path, seed):
    chance = random.Random(seed)
    names, folders = [f"lib{letter}.so" for letter in "abcde"], ["p", "q", "r"]

    def links():
        path = ":".join(f"$ORIGIN/../{folder}" for folder in chance.sample(folders, chance.randint(0, 2)))
        return {"needs": chance.sample(names, chance.randint(1, 2)), chance.choice(["rpath", "runpath"]): path}

    # Every name is in the last folder of the variable: after a first miss the real loader would stop.
    for name in names:
        for folder in [*chance.sample(folders, 2), "last"]:
            elf.library(tmp_path / folder / name, **links())
    agreed(
        elf.program(tmp_path / "bin/main", **links()),
        LD_LIBRARY_PATH=f"{tmp_path / chance.choice(folders)}:{tmp_path}/last",
    )


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_missing_versions_and_cuda_symbols_are_named(tmp_path, style):
    flags = [f"-Wl,--hash-style={style}"]
    new = elf.built(
        "libcublas.so.12", source="void a(void){} void b(void){} void c(void){}", versions="V1 { a; b; }; V2 { c; };"
    )
    elf.library(tmp_path / "libcublas.so.12", source="void a(void){}", versions="V1 { a; };", flags=flags)
    source = "void a(void), b(void), c(void); void f(void) { a(); b(); c(); }"
    main = elf.program(tmp_path / "main", source, needs=[new], rpath="$ORIGIN", flags=flags)
    assert "version `V2' not found" in subprocess.run([main], capture_output=True, text=True, check=False).stderr
    report = inspect(main)
    library = report.library("libcublas.so.12")
    assert (report.status, [gap["name"] for gap in library["missing_versions"]]) == (1, ["V2"])
    assert sorted(gap["name"] for gap in library["missing_symbols"]) == ["b", "c"]
    assert "<library_lacks_version file=main version=V2>" in run("inspect", main).stdout


def test_the_drivers_libraries_may_be_missing(tree):
    elf.library(tree / "libx.so", needs=["libcuda.so.1", "libnvidia-ml.so.1"])
    report = inspect("--root", tree.root, "/libx.so")
    assert (report.status, report.paths()) == (0, {"libcuda.so.1": None, "libnvidia-ml.so.1": None})


@pytest.mark.parametrize("form", ["new", "old", "compat"])
def test_the_cache_comes_before_the_default_folders_in_every_format(tree, form):
    for folder in ("opt/a", "opt/b", LIB):
        elf.library(tree / folder / "liba.so")
    elf.library(tree / LIB / "libb.so")
    elf.library(tree / "libx.so", needs=["liba.so", "libb.so"])
    tree.ldconfig("/opt/a", "/opt/b")
    (tree / LIB / "libb.so").rename(tree / "libb.so")
    subprocess.run(["/sbin/ldconfig", "-X", "-i", "-c", form, "-r", tree.root], check=True, capture_output=True)
    (tree / "libb.so").rename(tree / LIB / "libb.so")
    libraries = inspect("--root", tree.root, "/libx.so")["libraries"]
    assert [(entry["path"], entry["reason"]) for entry in libraries] == [
        ("/opt/a/liba.so", "cache"),
        (f"/{LIB}/libb.so", "default"),
    ]
    assert libraries[0]["shadows"] == ["/opt/b/liba.so", f"/{LIB}/liba.so"]


def test_links_dots_and_rpaths_stay_inside_a_root(tree, tmp_path):
    elf.library(tmp_path / "outside/liba.so")
    elf.library(tree / "real/libb.so")
    tree.link("up", "../outside").link("absolute", tmp_path / "outside").link("inside", "/../../real")
    elf.library(
        tree / "libx.so",
        needs=["liba.so", "libb.so"],
        rpath=f"/up:/absolute:$ORIGIN/../outside:{tmp_path}/outside:/inside",
    )
    assert inspect("--root", tree.root, "/../libx.so").paths() == {"liba.so": None, "libb.so": "/real/libb.so"}
