"""`selftest`, with stand-ins that tell the truth and with stand-ins that lie."""

import json
import signal
import time
import zipfile

import pytest

from rig.run import DATA, doctor, refused, run
from rig.testbed import GpuTestbed, needs_nvcc, selftest, unpack
from rig.workshop import contents

# With no idle GPU, only the checks that need no work are run.
BUSY = {"STANDIN_PROCESSES": 1}
SMI, TABLE = "nvidia-smi: GPUs and driver", "nvidia-smi: its table"
BOTH, TABLES = "driver: CUDA and NVML", "driver: gpuready's tables"
FAILURES = ["hidden GPUs", "no kernel for this GPU", "out of memory", "an illegal address", "a stub first"]


@pytest.fixture
def testbed(tmp_path):
    return GpuTestbed(tmp_path / "testbed")


def details(outcome, result):
    return {name: outcome.check(name)["detail"] for name in outcome.named(result)}


@needs_nvcc
def test_it_passes_where_nothing_lies(testbed):
    testbed.with_profilers().with_torch()
    before = contents(testbed.root, without=["calls"])
    outcome = testbed.selftest(STANDIN_GPUS="89 89")
    assert details(outcome, "disagreed") == {}
    assert set(details(outcome, "skipped")) <= {"verify train with torch", "doctor toolkit"}
    assert outcome["passed"]
    speeds = ["memory", "matrix product", "matrix product against cuBLAS", "nbody"]
    expected = [SMI, TABLE, BOTH, TABLES, "libraries: outside Python", "libraries: torch", "torch: its own answers"]
    expected += ["doctor driver", "doctor torch", "verify nbody on all: all pairs", "verify toolkit: run, GPU 1"]
    expected += ["verify cudnn: cuDNN convolution, GPU 1", "verify train: training, GPU 1", "run: the sample"]
    expected += ["profile: ncu-1", "report: ncu-1 import", "profile: nsys-2", "report: nsys-2 stats"]
    expected += [f"explain: {name}" for name in FAILURES] + [f"speed: {name}, GPU 1" for name in speeds]
    assert set(expected) - set(outcome.named("agreed")) == set()
    assert outcome.check("speed: matrix product, GPU 1")["figures"]["share"] == pytest.approx(0.5)
    assert outcome.check("speed: memory, GPU 0")["figures"]["share"] == pytest.approx(0.5)
    assert "verify-driver" in outcome.log

    assert contents(testbed.root, without=["calls", "result.zip"]) == before
    files = unpack(testbed.archive)
    # An archive is in English, whatever the user's language.
    assert json.loads(files["results.json"])["checks"] == selftest("--from", testbed.archive, words=None)["checks"]
    assert "@gpuready uuid" in files["runs/nvml.output.txt"] and "NVIDIA-SMI" in files["runs/nvidia-smi.output.txt"]
    assert testbed.archive.stat().st_size < 200_000
    for secret in ("secret-project", "someone", "c0ababab", testbed.root.parent.name):
        assert [name for name, text in files.items() if secret in text] == []
    again = selftest("--from", testbed.archive)
    assert (again["passed"], again["checks"]) == (True, outcome["checks"])


@pytest.mark.parametrize(
    "lie, checks",
    [
        ("", []),
        ("name", [SMI]),
        ("memory", [SMI]),
        ("count", [SMI, TABLE]),
        ("driver-version", [SMI, TABLE]),
        ("cuda-version", [TABLE, TABLES]),
        ("cuda-capability", [SMI, BOTH, TABLES]),
        ("cuda-address", [BOTH]),
        ("cuda-memory", [BOTH]),
    ],
)
def test_a_lie_about_the_gpu(testbed, lie, checks):
    outcome = testbed.selftest(STANDIN_LIES=lie, STANDIN_NAME="NVIDIA GeForce RTX 4060", **BUSY)
    assert outcome.named("disagreed") == checks
    assert selftest("--from", testbed.archive).named("disagreed") == checks


@needs_nvcc
def test_lies_about_failures_speeds_profiles_and_the_framework(testbed):
    """Each lie has checks of its own, so one run can hold them all."""
    testbed.with_profilers(grid=2048, nanoseconds=1, occupancy=1)
    testbed.with_torch(cuda="12.6", cudnn="9.99.0", targets="sm_50", mapped="/elsewhere/libcuda.so.535.1")
    lies = "visible no-kernel out-of-memory illegal-address runs-anywhere"
    outcome = testbed.selftest(STANDIN_LIES=lies, STANDIN_FAULT="slow 0 multiply")
    assert set(outcome.named("disagreed")) == {
        *(f"explain: {name}" for name in FAILURES[:4]),
        *(f"explain: {name}, in a compiled program" for name in FAILURES[:2]),
        *("inspect: a build for another GPU", "torch: its own answers", "libraries: torch"),
        *("speed: matrix product, GPU 0", "speed: matrix product against cuBLAS, GPU 0"),
        *("profile: ncu-1", "report: ncu-1 import", "profile: nsys-2", "report: nsys-2 stats"),
    }
    said = outcome.check("torch: its own answers")["detail"]
    assert [word for word in ("12.6", "9.99.0", "sm_50") if word not in said] == []


@needs_nvcc
def test_wrong_values_and_a_wrong_clock(testbed):
    outcome = testbed.with_torch().selftest(
        STANDIN_LIES="sample clock", STANDIN_FAULT="wrong 0 cudnn", PRODUCT="wrong 1 of 2 values are wrong"
    )
    assert set(outcome.named("disagreed")) == {
        *("run: the sample", "speed: matrix product, GPU 0", "speed: nbody, GPU 0"),
        *("verify cudnn: cuDNN convolution, GPU 0", "doctor cudnn", "verify torch: product, GPU 0", "doctor torch"),
    }


@pytest.mark.parametrize("fault", ["wrong", "crash", "lost"])
def test_a_gpu_that_fails_its_first_work(testbed, fault):
    outcome = testbed.selftest(STANDIN_FAULT=f"{fault} 0")
    assert outcome.named("disagreed") == ["verify driver: memory, GPU 0", "doctor driver"]
    assert not outcome["gpu_did_work"]


@pytest.mark.parametrize("state", [BUSY, {"STANDIN_FREE_MIB": 4000}, {"STANDIN_UTILIZATION": 90}])
def test_a_gpu_that_is_in_use_is_left_alone(testbed, state):
    outcome = testbed.selftest(STANDIN_FAULT="crash 0", **state)
    assert (outcome["gpu_did_work"], outcome.named("disagreed")) == (False, [])
    assert outcome.check("GPU 0")["result"] == "skipped"
    assert "doctor driver" in testbed.selftest("--force", STANDIN_FAULT="crash 0", **state).named("disagreed")


@pytest.mark.parametrize("name", [None, "evidence.tar.gz", "no ending"])
def test_with_no_gpu_it_fails_and_leaves_an_archive(tmp_path, name):
    outcome = selftest(*(["-o", name] if name else []), cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": "-1"})
    (archive,) = tmp_path.iterdir()
    assert outcome["archive"] == archive.name
    assert zipfile.is_zipfile(archive) == (name != "evidence.tar.gz")
    assert (outcome["gpu_did_work"], outcome["complete"], outcome.named("disagreed")) == (False, True, [])
    files = unpack(archive)
    assert doctor("--from", "-", input=files["snapshot.json"])["cause"] == json.loads(files["doctor.json"])["cause"]
    assert selftest("--from", archive)["checks"] == outcome["checks"]


def test_the_time_limit_keeps_what_it_has(testbed):
    start = time.monotonic()
    outcome = testbed.selftest("--timeout", "6", STANDIN_FAULT="hang 0")
    assert time.monotonic() - start < 30
    assert (outcome["complete"], outcome.named("disagreed")) == (False, [])
    assert SMI in outcome.named("agreed")
    assert not selftest("--from", testbed.archive)["complete"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_keeps_what_it_has(testbed, how):
    with testbed.start(STANDIN_FAULT="hang 0") as process:
        next(line for line in process.stderr if "verify-driver" in line)
        process.send_signal(how)
        assert process.wait(30) == (-how if how == signal.SIGKILL else 1)
    results = json.loads(unpack(testbed.archive)["results.json"])
    assert (results["complete"], results["checks"][0]["result"]) == (False, "agreed")
    assert how == signal.SIGKILL or list((testbed / "tmp").iterdir()) == []


def test_the_text_gives_the_verdict_and_the_archive(tmp_path):
    result = run("selftest", "-o", "a.zip", cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": "-1"})
    assert result.returncode == 1
    assert "<selftest_without_gpu>" in result.stdout and "a.zip" in result.stdout


def test_an_archive_that_cannot_be_written_or_read(tmp_path):
    assert "no/a.zip" in refused("selftest", "-o", tmp_path / "no/a.zip")
    for name, results in {
        "other": "{}",
        "later": '{"gpuready_selftest": 2}',
        "bare": '{"gpuready_selftest": 1}',
    }.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("results.json", results)
    assert "<archive_not_selftest>" in refused("selftest", "--from", tmp_path / "other")
    assert "<archive_too_new>" in refused("selftest", "--from", tmp_path / "later")
    assert "<archive_lacks file=snapshot.json>" in refused("selftest", "--from", tmp_path / "bare")
    assert "<archive_damaged " in refused("selftest", "--from", DATA / "kernel.cu")


def test_errors_lose_private_names_and_a_hosts_name_may_be_part_of_a_gpus(testbed):
    noise = "gpu7.corp.acmewidgets.com at 10.22.33.44: No module named 'acme_secret_lib'"
    smi = testbed / "bin/nvidia-smi"
    smi.write_text(smi.read_text().replace("import sys\n", f"import sys\nprint({noise!r}, file=sys.stderr)\n"))
    outcome = testbed.selftest(HOSTNAME="laptop", STANDIN_NAME="NVIDIA GeForce RTX 4060 Laptop GPU", **BUSY)
    assert outcome.named("disagreed") == []
    errors = unpack(testbed.archive)["runs/nvidia-smi.errors.txt"]
    assert "No module named" in errors
    assert [word for word in ("acme", "10.22") if word in errors] == []


def test_a_fault_that_doctor_names_does_not_excuse_wrong_values(testbed):
    outcome = testbed.selftest("--force", STANDIN_FAULT="wrong 0", STANDIN_MODE=3, STANDIN_PROCESSES=1)
    assert doctor("--from", "-", input=unpack(testbed.archive)["snapshot.json"])["cause"] == "gpu.busy"
    assert outcome.named("disagreed") == ["verify driver: memory, GPU 0", "doctor driver"]


def test_a_gpu_that_passes_only_some_of_the_drivers_checks_proves_nothing(testbed):
    outcome = testbed.selftest("--force", STANDIN_FAULT="lost 0 multiply", STANDIN_MODE=3, STANDIN_PROCESSES=1)
    assert "verify driver: memory, GPU 0" in outcome.named("agreed")
    assert not outcome["passed"]
