"""report judges a kernel against the card that it ran on, whatever numbers Nsight Systems gives the cards."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from rig.profiles import SHARED, Trace, needs_shared, page_data, report

BIG, SMALL = ("Big", 132), ("Small", 20)


def recording(path, gpus, kernels, seen=()):
    """`gpus` are (id, cuDevice, name, SMs), `kernels` (process, CUDA's number), `seen` (process, CUDA's number, id)."""
    trace = Trace()
    for at, (_, device) in enumerate(kernels):
        trace.kernel("k", at * 10**6, 10**5, grid=40, device=device)
    with closing(sqlite3.connect(trace.write(path))) as database, database:
        for at, (process, _) in enumerate(kernels):
            update = "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET globalPid = ? WHERE rowid = ?"
            database.execute(update, ((1 << 48) + (process << 24), at + 1))
        database.execute("DROP TABLE TARGET_INFO_GPU")
        database.execute("CREATE TABLE TARGET_INFO_GPU (id, cuDevice, name, smCount)")
        database.executemany("INSERT INTO TARGET_INFO_GPU VALUES (?, ?, ?, ?)", gpus)
        database.execute("CREATE TABLE TARGET_INFO_CUDA_DEVICE (pid, cudaId, gpuId)")
        database.executemany("INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (?, ?, ?)", seen)
    return path


def verdict(*arguments):
    found = report(*arguments)
    return found["gpus"], "speed.small-grid" in found.ids()


@pytest.mark.parametrize(
    ("gpus", "seen"),
    [
        ([(0, 1, *SMALL), (1, 0, *BIG)], []),
        ([(0, 0, *SMALL), (1, 1, *BIG)], [(7, 0, 1)]),
        ([(0, 0, "Intel(R) HD Graphics", 0), (1, 0, *BIG), (2, 0, "Microsoft Basic Render Driver", 0)], []),
    ],
    ids=["another order", "CUDA_VISIBLE_DEVICES", "other adapters"],
)
def test_cudas_number_leads_to_the_card(tmp_path, gpus, seen):
    path = recording(tmp_path / "t", gpus, [(7, 0)], seen)
    assert verdict(path, "--device", "0", "--html", tmp_path / "page") == (["Big"], True)
    assert "<gpu_named name=Big number=0>" in str(page_data(tmp_path / "page")["timeline"])


def test_processes_that_each_see_one_gpu(tmp_path):
    path = recording(tmp_path / "t", [(0, 0, *SMALL), (1, 1, *BIG)], [(7, 0), (8, 0)], [(7, 0, 0), (8, 0, 1)])
    assert verdict(path) == (["Small", "Big"], True)
    assert [verdict(path, "--device", number) for number in "01"] == [(["Small"], False), (["Big"], True)]


def test_one_kernel_on_two_cards_in_either_order(tmp_path):
    for name, kernels in (("a", [(7, 0), (7, 1)]), ("b", [(7, 1), (7, 0)])):
        assert verdict(recording(tmp_path / name, [(0, 0, *SMALL), (1, 1, *BIG)], kernels))[1]


def test_counters_name_the_card_that_was_measured():
    text = "Device,Kernel,Invocations,Metric Name,Min,Max,Avg\nA (0),k(),1,ipc,1,1,1\nB (1),k(),1,ipc,2,2,2\n"
    assert [report("-", *more, input=text)["gpus"] for more in ([], ["--device", "1"])] == [["A", "B"], ["B"]]


@needs_shared
def test_a_real_recording_whose_numbers_differ(tmp_path):
    path = shutil.copyfile(SHARED / "nsys-sqlite/cloverleaf-2024.5.sqlite", tmp_path / "t")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE TARGET_INFO_GPU SET name = busLocation")
    assert report(path)["gpus"] == ["0000:03:00.0"]
