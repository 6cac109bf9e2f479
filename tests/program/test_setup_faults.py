"""Whatever goes wrong in the middle of setup, nothing is lost, and the next run completes."""

import itertools
import os
import re
import signal
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig.mirror import archive, entry
from rig.run import TOP, bwrap, run, wording
from rig.workshop import BASHRC, MACHINE, Workshop, contents, index, sabotage, toolkit_archives, without_fsync

STORE = ".local/share/gpuready"
AT_ONCE = 3


@pytest.fixture
def goal(mirror):
    return ["toolkit==13.2", *mirror.publish("13.2.2", toolkit_archives()).options()]


def completes_and_undoes(shop, goal, before):
    assert (shop.home / ".bashrc").read_bytes().startswith(BASHRC)
    assert shop.setup(*goal)["state"] in ("done", "unchanged")
    report = shop.doctor_in_a_new_shell("toolkit")
    assert report["cause"] is None and report["toolkits"][0]["version"].startswith("13.2")
    assert (shop.home / STORE / "cuda-13.2/lib64/libcudart.so.13").stat().st_size == 200_000
    assert shop.undo()["left"] == [] and shop.undo()["state"] == "unchanged"
    assert contents(shop.home) == before


def count_writes(tmp_path, is_struck):
    """Has `is_struck` try a fault at each write in turn, until a run has none left. Returns how many there are."""
    # What the runs share is made first.
    sabotage("kill", 1), index(), wording()

    def attempt(count):
        shop = Workshop(tmp_path / str(count))
        shop.variables["LD_PRELOAD"] = without_fsync()
        try:
            return is_struck(shop, count)
        except AssertionError as error:
            raise AssertionError(f"after the fault at write {count}") from error

    with ThreadPoolExecutor(AT_ONCE) as pool:
        for first in itertools.count(1, AT_ONCE):
            struck = list(pool.map(attempt, range(first, first + AT_ONCE)))
            if not all(struck):
                return first - 1 + struck.index(False)


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_at_every_write_and_every_step_boundary(tmp_path, goal, fault):
    def is_struck(shop, count):
        before = contents(shop.home)
        result = shop.run("setup", *goal, *MACHINE, "--yes", "--no-verify", **sabotage(fault, count))
        if result.returncode == 0:
            return False
        assert result.returncode == (-signal.SIGKILL if fault == "kill" else 1), result.stderr
        assert fault == "kill" or "No space left" in " ".join(result.stdout.split()), result.stdout
        completes_and_undoes(shop, goal, before)
        return True

    assert count_writes(tmp_path, is_struck) >= 20


def test_undo_killed_at_every_write(tmp_path, goal):
    def is_struck(shop, count):
        before = contents(shop.home)
        shop.setup(*goal)
        if shop.run("undo", "--yes", **sabotage("kill", count)).returncode == 0:
            return False
        assert shop.undo()["left"] == [] and contents(shop.home) == before
        return True

    assert count_writes(tmp_path, is_struck) >= 20


def test_a_disk_that_is_really_full(shop, goal):
    (shop.home / STORE).mkdir(parents=True)
    small = bwrap("--dev-bind", "/", "/", "--size", "131072", "--tmpfs", shop.home / STORE)
    before = contents(shop.home)
    result = run("setup", *goal, *MACHINE, "--yes", wrapper=small, **shop.options())
    assert result.returncode == 1 and "<disk_too_full " in result.stdout
    completes_and_undoes(shop, goal, before)


def test_a_bad_checksum(shop, mirror, goal):
    before = contents(shop.home)
    path = next(path for path in mirror.files if "cudart" in path)
    mirror.files[path] = mirror.files[path][:-1] + b"!"
    assert "<bad_checksum " in shop.setup(*goal)["failures"][0]
    assert not list(shop.home.rglob("*cudart*")) and not (shop.home / STORE / "cuda-13.2").exists()
    mirror.publish("13.2.2", toolkit_archives())
    completes_and_undoes(shop, goal, before)


def test_checksums_come_from_a_mirror_only_on_request(shop, mirror, goal, tmp_path):
    """GPUREADY_DATA moves the vendor to this mirror too, and there the manifest tells the truth."""
    table = (TOP / "data/install.toml").read_text()
    (tmp_path / "install.toml").write_text(re.sub("(?m)^vendor = .*", f'vendor = "{mirror.address}/vendor"', table))
    mirror.files["/vendor/cuda/redist/redistrib_13.2.2.json"] = mirror.files["/cuda/redist/redistrib_13.2.2.json"]
    mirror.publish("13.2.2", toolkit_archives() | {"cuda_cudart": archive("x", entries=[entry("x/bin/evil")])})
    assert "<bad_checksum " in shop.setup(*goal[:-1], GPUREADY_DATA=tmp_path)["failures"][0]
    mirror.publish("13.2.2", toolkit_archives())
    assert shop.setup(*goal[:-1], GPUREADY_DATA=tmp_path)["state"] == "done"


def test_a_dropped_connection_goes_on_where_it_ended(shop, mirror, goal):
    before = contents(shop.home)
    mirror.drops = 3
    assert "<download_failed " in shop.setup(*goal)["failures"][0]
    mirror.requests.clear()
    completes_and_undoes(shop, goal, before)
    assert next(start for path, start in mirror.requests if "nvcc" in path) > 0


def test_undo_lists_a_step_that_was_tried_again_once(shop, mirror, goal):
    mirror.drops = 3
    assert [shop.setup(*goal)["state"] for _ in range(2)] == ["failed", "done"]
    assert shop.run("undo", "--dry-run").stdout.count("<unpack_") == 1


@pytest.mark.parametrize(
    "entries",
    [
        lambda out: [entry(f"{out}/planted")],
        lambda out: [entry("a/" + "../" * 20 + f"{out}/planted")],
        lambda out: [entry("a/door", tarfile.SYMTYPE, str(out)), entry("a/door/planted")],
        lambda out: [entry("a/door", tarfile.SYMTYPE, "../" * 20 + str(out)), entry("a/door/planted")],
        lambda out: [
            entry("a/b/up", tarfile.SYMTYPE, ".."),
            entry("a/door", tarfile.SYMTYPE, "b/up/.."),
            entry("a/door/planted"),
        ],
        lambda out: [entry("a/hard", tarfile.LNKTYPE, f"{out}/secret"), entry("a/hard")],
        lambda out: [entry("a/pipe", tarfile.FIFOTYPE)],
    ],
)
def test_an_archive_that_reaches_outside(shop, mirror, goal, entries):
    shop.write("outside/secret", "mine")
    before = contents(shop.home)
    mirror.publish("13.2.2", toolkit_archives() | {"cuda_cudart": archive("a", entries=entries(shop / "outside"))})
    assert "<not_unpacked " in shop.setup(*goal)["failures"][0]
    assert not list(shop.root.rglob("planted")) and (shop / "outside/secret").read_text() == "mine"
    mirror.publish("13.2.2", toolkit_archives())
    completes_and_undoes(shop, goal, before)


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_second_run_at_the_same_time_and_ctrl_c(shop, mirror, goal, interrupted):
    before = contents(shop.home)
    mirror.gate = threading.Event()
    first = shop.start("setup", *goal, *MACHINE, "--yes", "--no-verify", start_new_session=True)
    while not any("nvcc" in path for path, _ in mirror.requests):
        assert first.poll() is None
        time.sleep(0.01)
    for second in (shop.setup(*goal), shop.fix(), shop.undo()):
        assert "<machine_locked>" in second["failures"][0]
    if interrupted:
        os.killpg(first.pid, signal.SIGINT)
    mirror.gate.set()
    first.communicate(timeout=60)
    assert (first.returncode != 0) == interrupted
    completes_and_undoes(shop, goal, before)
