"""Replacing a framework never leaves the user without one, and undo restores it with no index."""

import json
import os
import re
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pytest

from rig.replace import CPU_TORCH, Replacement, first_release_run, sdist
from rig.run import change
from rig.workshop import MACHINE, contents, wheel

REPLACED = ["nvidia_nccl-2.0", "sympy-2.0", "torch-2.16.0"]


@pytest.fixture
def place(shop):
    return Replacement(shop)


def test_a_dependency_that_cannot_be_had_changes_nothing(shop, place):
    before = place.files(), contents(shop.home, ["project"])
    (place.index / "nvidia_nccl-2.0-py3-none-any.whl").unlink()
    report = shop.fix(CUDA_VISIBLE_DEVICES="-1")
    assert (report["state"], report["taken"]) == ("failed", [])
    assert (place.files(), contents(shop.home, ["project"])) == before


def test_a_later_steps_source_package_that_does_not_build_changes_nothing(shop, place):
    before = place.files()
    sdist(place.index, "kernels", "1.0")
    assert shop.setup("torch==2.16", "--with", "kernels")["state"] == "failed"
    assert place.files() == before


def test_the_old_build_stays_during_the_downloads_and_after_a_kill_there(shop, place, mirror):
    before = place.files()
    name = "plotter-3.1-py3-none-any.whl"
    mirror.files["/" + name], mirror.gate = (place.index / name).read_bytes(), threading.Event()
    (shop.project / "requirements.txt").write_text(f"{mirror.address}/{name}\n")
    goals = "torch==2.16", "-r", "requirements.txt"
    process = shop.start("setup", *goals, *MACHINE, "--yes", "--no-verify", start_new_session=True)
    while not mirror.requests:
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, 9)
    process.communicate()
    mirror.gate.set()
    assert before.items() <= place.files().items()
    assert place.undo_without_an_index()["state"] == "done" and place.files() == before


def test_undo_needs_no_index_and_a_failed_one_can_be_repeated(shop, place):
    before = place.files()
    assert shop.setup("torch==2.16")["state"] == "done" and shop.packages() == REPLACED
    assert subprocess.check_output([place.env / "bin/python", place.env / "bin/torchrun"], text=True)
    assert (place.env / "bin/torchrun").read_text().startswith(f"#!{place.env}/bin/python")

    place.pip("install", "-f", place.index, "trainer")
    report = place.undo_without_an_index()
    assert (
        report.status == 1 and "<package_needs name=torch package=trainer 1.0 versions=>=2.16>" in report["failures"][0]
    )
    assert shop.packages() == [*REPLACED, "trainer-1.0"]
    place.pip("uninstall", "-y", "trainer")

    (place.env / "gpuready-kept").rename(shop / "away")
    assert place.undo_without_an_index().status == 1 and shop.packages() == REPLACED
    assert json.loads(shop.run("undo", "--list", "--json").stdout)["runs"][0]["state"] == "done"
    (shop / "away").rename(place.env / "gpuready-kept")

    report = place.undo_without_an_index()
    assert (report["state"], report["left"], place.files()) == ("done", [], before)


def test_clean_deletes_what_is_kept(shop, place):
    assert "<packages_are_kept number=1 " in shop.run("setup", "torch==2.16", *MACHINE, "--yes", "--no-verify").stdout
    kept = json.loads(shop.run("undo", "--list", "--json").stdout)["runs"][0]["kept_bytes"]
    assert kept == sum(path.stat().st_size for path in place.env.glob("gpuready-kept/*/*")) > 0
    assert shop.run("undo", "--clean").returncode == 2
    assert shop.undo("--clean", "--dry-run")["state"] == "planned"
    assert shop.undo("--clean")["freed_bytes"] == kept and not list(place.env.glob("gpuready-*"))
    assert shop.undo("--clean")["state"] == "unchanged"
    assert "<cleaned_packages_stay " in shop.undo()["left"][0] and shop.packages() == REPLACED


def test_a_run_that_kept_no_files_is_undone_only_once_the_old_build_can_be_had(shop, place):
    lists = ["sympy==1.0\ntorch==2.6.0+cpu\n", "sympy==1.0\n", "sympy==1.0\ntorch==2.16.0\n"]
    place.pip("install", "--no-deps", "-f", place.index, "torch==2.16.0")
    record = ["pip", str(place.env / "bin/python")]
    first_release_run(shop, [(record, *lists[:2]), (record, *lists[1:])])
    report = shop.undo()
    assert report.status == 1 and re.match(
        r"<old_package_unavailable .* package=torch .* version=2.6.0\+cpu>", report["failures"][0]
    )
    assert shop.packages() == ["sympy-1.0", "torch-2.16.0"]
    shutil.rmtree(place.index)
    wheel(shop / "tmp", "torch", "2.6.0+cpu", files=CPU_TORCH)
    assert change("undo", **shop.options(PIP_FIND_LINKS=shop / "tmp"))["state"] == "done"
    assert shop.packages() == ["sympy-1.0", "torch-2.6.0+cpu"]


def test_the_original_of_a_file_that_cannot_be_restored_is_saved(shop):
    shop.write("daemon.json", "edited since")
    first_release_run(shop, [(["whole", str(shop / "daemon.json"), "changed"], "original", "changed")])
    note = shop.undo()["left"][0]
    assert Path(re.match("<edited_file_saved copy=(.*) path=", note)[1]).read_text() == "original"


def test_a_change_of_an_unknown_kind_is_not_counted_as_undone(shop):
    first_release_run(shop, [(["firmware"], "", "")])
    assert [shop.undo().status for _ in range(2)] == [1, 1]


def test_a_package_folder_that_is_linked_elsewhere_is_not_overwritten(shop, place):
    (folder,) = place.env.glob("lib/*/site-packages/torch")
    folder.symlink_to(folder.rename(shop / "other-disk"))
    before = contents(shop / "other-disk")
    report = shop.setup("torch==2.16")
    assert (report["state"], contents(shop / "other-disk")) == ("failed", before)
    assert str(folder) in report["failures"][0]


def test_undo_skips_a_run_that_changed_nothing_and_waits_for_a_moved_environment(shop, place):
    before = place.files()
    assert shop.setup("torch==2.16")["state"] == "done"
    assert shop.setup("torch==2.16", "--with", "nosuch")["state"] == "failed"
    place.env.rename(shop / "moved")
    report = shop.undo()
    assert report.status == 1 and report["failures"] == [f"<environment_missing directory={place.env} run=1>"]
    (shop / "moved").rename(place.env)
    assert (shop.undo()["state"], place.files()) == ("done", before)
