"""No output replaces an input, another output, or a file that gpuready names by itself and did not write."""

import json
import os
import shutil

import pytest

from rig.lab import GPU, Lab
from rig.profiles import Trace, page_data
from rig.run import DATA, bwrap, run
from rig.workshop import contents

WAYS = {
    "path": lambda file: f"./../{file.parent.name}/{file.name}",
    "symbolic link": lambda file: os.symlink(file.name, file.with_name("link")) or "link",
    "hard link": lambda file: os.link(file, file.with_name("link")) or "link",
}


def shell(line):
    return ["sh", "-c", line, "sh"]


def read_only(folder):
    return bwrap("--bind", "/", "/", "--dev", "/dev", "--ro-bind", folder, folder)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture
def files(tmp_path):
    shutil.copy(DATA / "snapshot-1.json", tmp_path / "s.json")
    Trace().kernel("k", 0, 5).write(tmp_path / "t.sqlite")
    (tmp_path / "t.txt").write_text("Start,Duration,Name\nms,ms,\n1,1,cudaMalloc\n")
    return tmp_path


def loses_nothing(folder, *arguments, **options):
    before = contents(folder)
    result = run(*arguments, cwd=folder, **options)
    assert result.returncode == 2 and contents(folder) == before, result.stderr
    return result.stderr


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "line",
    [
        "doctor --from s.json -o",
        "snapshot --from s.json -o",
        "report t.sqlite --compare t.txt --log-file",
        "report t.txt --html",
    ],
)
def test_an_input_is_safe_by_any_name(files, line, way):
    name = WAYS[way](files / line.split()[-2])
    assert "<output_is_input " in loses_nothing(files, *line.split(), name)


@pytest.mark.parametrize(
    "line", ["doctor --from - -o s.json", "snapshot --from - -o s.json", "report - --log-file t.txt"]
)
def test_redirected_input_is_safe(files, line):
    assert "<output_is_input " in loses_nothing(files, *line.split(), wrapper=shell(f'"$@" < {line.split()[-1]}'))


@pytest.mark.parametrize("command", ["doctor", "snapshot"])
def test_a_file_that_was_examined_is_safe(tree, command):
    root = tree.linux().root
    assert "<output_is_input " in loses_nothing(root, command, "--root", root, "-o", "etc/os-release")
    assert [run(command, "--root", root, "-o", root / "new").stderr for _ in range(2)] == ["", ""]


def test_text_does_not_replace_a_program_or_a_source(files):
    (files / "a.cu").write_text("int x;")
    for name in ("a.cu", "t.sqlite"):
        assert "<output_not_a_report " in loses_nothing(files, "doctor", "--from", "s.json", "-o", name)


def test_html_replaces_only_its_own_page(files):
    (files / "index.html").write_text("<!doctype html><title>Mine</title>")
    assert "<output_not_ours " in loses_nothing(files, "report", "t.sqlite", "--html", "index.html")
    for source in ("t.sqlite", "t.txt"):
        run("report", source, "--html", "own.html", cwd=files)
        assert page_data(files / "own.html")["title"] == source


def test_two_outputs_cannot_share_a_name(files):
    os.symlink("out", files / "link")
    for name in ("out", "./out", "link"):
        assert "<output_twice " in loses_nothing(files, "report", "t.sqlite", "--html", "out", "--log-file", name)
    (files / "log").write_text("earlier\n")
    assert "<output_twice " in loses_nothing(
        files, "report", "t.txt", "--log-file", "log", wrapper=shell('"$@" >> log')
    )
    run("report", "t.sqlite", "--open", "--log-file", "t.html", cwd=files, env={"PATH": "/absent"})
    assert page_data(files / "t-2.html") and "t-2.html" in (files / "t.html").read_text()


def test_a_stream_is_added_to(files):
    (files / "log").write_text("earlier\n")
    run("report", "t.txt", "--table", "api", "--log-file", "/dev/stdout", cwd=files, wrapper=shell('"$@" >> log'))
    assert (files / "log").read_text() == "earlier\n" + run("report", "t.txt", "--table", "api", cwd=files).stdout


def test_new_writes_all_or_nothing(tmp_path):
    (tmp_path / ".vscode").mkdir()
    view = bwrap("--bind", "/", "/", "--ro-bind", tmp_path, tmp_path, "--bind", *[tmp_path / ".vscode"] * 2)
    assert "<output_unwritable " in loses_nothing(tmp_path, "new", ".", wrapper=view)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("db.sqlite", []), ("db.nsys-rep", []), ("db.counters.csv", ["--counters"]), ("db.ncu-rep", ["--counters"])],
)
def test_profile_replaces_no_file_of_anothers(lab, name, arguments):
    shutil.copy(lab.folder / "timeline", lab.project / name)
    line = ["profile", *GPU, "-o", "db", *arguments, "--", "true"]
    assert f"<output_not_ours file={name}>" in loses_nothing(lab.project, *line, env=lab.variables) and not lab.calls()


@pytest.mark.parametrize("labels", [True, False])
def test_profile_replaces_its_own_recording_whole_and_only_while_unchanged(lab, labels):
    lab.variables["HOME"] = lab.folder / "home"
    script = '"$@" --counters -- true; "$@" -- true; ls >&3; echo mine >> x.sqlite; "$@" -- true; tail -c5 x.sqlite >&3'
    # ramfs has no extended attributes.
    mount = "" if labels else 'mount -t ramfs none . && cd "$PWD" || exit; '
    view = bwrap("--bind", "/", "/", "--dev", "/dev", "--unshare-user", "--uid", "0", "--cap-add", "ALL")
    result = lab.run("profile", *GPU, "-o", "x", wrapper=[*view, *shell(f"exec 3>&1 >/dev/null; {mount}{script}")])
    assert result.stdout == "x.sqlite\nmine\n" and len(lab.calls()) == 3, result.stderr
    assert labels or len(list((lab.folder / "home").rglob("outputs/*"))) >= 1


def test_profile_keeps_what_the_command_reads(lab):
    lab.profile("-o", "x")
    (lab.project / "job").write_text("#!/bin/sh\n")
    (lab.project / "job").chmod(0o755)
    variables = lab.variables | {"PATH": f"{lab.project}:{lab.variables['PATH']}"}
    for line in ("-o x -- cat x.sqlite", "-o x -- true --data=x.sqlite", f"--log-file {lab.project}/job -- job"):
        result = run("profile", *GPU, *line.split(), env=variables, cwd=lab.folder if "job" in line else lab.project)
        assert result.returncode == 2 and "<output_is_input " in result.stderr
    assert "<output_twice " in loses_nothing(
        lab.project, "profile", *GPU, "-o", "y", "--log-file", "y.sqlite", "--", "true", env=variables
    )
    assert len(lab.calls()) == 1


@pytest.mark.parametrize("line", ["", "-o x", "--no-keep --html x", "--no-keep --open", "--no-keep --log-file x"])
def test_a_read_only_folder_is_refused_before_the_run(lab, line):
    result = lab.run("profile", *GPU, *line.split(), "--", "true", wrapper=read_only(lab.project))
    assert result.returncode == 2 and "Read-only" in result.stderr and not lab.calls()


def test_a_read_only_folder_will_do_if_nothing_is_kept(lab):
    assert lab.profile("--no-keep", wrapper=read_only(lab.project))["status"] == 0
    assert "<recording_is_directory " in lab.run("profile", *GPU, "-o", "./", "--", "true").stderr


def test_a_name_that_is_taken_during_the_run_costs_neither_file(lab):
    lab.variables["TMPDIR"] = lab.folder
    found = lab.profile(command=["sh", "-c", "echo mine > profile-1.sqlite"])
    assert (found["status"], found["files"]) == (0, ["profile-2.sqlite"])
    result = lab.run("profile", "--json", *GPU, "-o", "db", "--", "sh", "-c", "echo mine > db.sqlite")
    (kept,) = json.loads(result.stdout)["files"]
    assert result.returncode == 1 and os.path.dirname(kept) in result.stderr
    assert (lab.folder / kept).read_bytes() == (lab.folder / "timeline").read_bytes()
    assert (lab.project / "db.sqlite").read_text() == (lab.project / "profile-1.sqlite").read_text() == "mine\n"
