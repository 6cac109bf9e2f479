"""`verify`, with a stand-in driver that runs the kernels' own source on the CPU."""

import gzip
import random
import shutil
import struct
import subprocess

import pytest

from rig import elf, work
from rig.run import TOP, refused, run, verify
from rig.venv import Venv


def on_standin(*arguments, **variables):
    return verify(*arguments, env={"LD_LIBRARY_PATH": elf.standin_driver()} | variables)


@pytest.mark.parametrize(
    "scenario", [work.the_drivers_checks_pass, work.nbody_passes_on_five, work.training_agrees_with_the_cpu]
)
def test_work_passes(scenario):
    scenario(on_standin)


@pytest.mark.parametrize("kind", work.FAULTS)
def test_a_fault_names_its_gpu(kind):
    work.fault_names_its_gpu(on_standin, kind)


@pytest.mark.parametrize("kernel", ["multiply", "descend", "score_errors"])
def test_training_with_a_wrong_kernel_fails(kernel):
    report = on_standin("train", *work.SMALL, STANDIN_FAULT=f"wrong 0 {kernel}")
    assert (report["cause"], report.checks("failed")) == ("gpu.wrong-result", [("training", 0)])


def test_a_wrong_product_is_found_after_sound_memory():
    assert on_standin("driver", STANDIN_FAULT="wrong 0 multiply").checks("failed") == [("product", 0)]


def test_the_work_fits_the_free_memory():
    report = on_standin("driver", "nbody", "train", "--samples", "3000", "--epochs", "1", STANDIN_ROOM_MIB=7)
    assert (report["cause"], report["checks"][0]["figures"]["bytes"]) == (None, 1 << 20)


def test_a_long_step_is_launched_in_slices():
    assert on_standin("nbody", "--bodies", "39000", "--iterations", "1")["passed"]


def torch_that_runs(tree, script):
    """An environment whose Python is a shell script."""
    venv = Venv(tree).torch()
    for python in (tree / "opt/env/bin").glob("python*"):
        python.unlink()
        tree.write(python.relative_to(tree.root), f'#!/bin/sh\necho "@gpuready begin product"\n{script}\n', 0o755)
    return tree / venv.prefix.lstrip("/")


def test_a_frameworks_own_error_names_the_cause(tree):
    error = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
    report = on_standin("torch", "--python", torch_that_runs(tree, f"echo '{error}' >&2; echo stopped >&2; exit 1"))
    assert report["cause"] == "framework.no-kernel-for-gpu"
    assert error in report.finding()["evidence"]  # with no line number, since the user has not seen that output


@pytest.mark.parametrize("variables, shown", [({}, "1"), ({"CUDA_VISIBLE_DEVICES": "3, 2"}, "2")])
def test_a_framework_is_shown_only_its_gpu(tree, variables, shown):
    python = torch_that_runs(tree, 'echo "@gpuready pass $4 of $CUDA_VISIBLE_DEVICES"')
    report = on_standin("torch", "--device", "1", "--python", python, STANDIN_GPUS="89 " * 4, **variables)
    assert [(check["gpu"], check["detail"]) for check in report["checks"]] == [(1, f"0 of {shown}")]


def test_one_gpu_by_its_number():
    report = on_standin("driver", "--device", "1", STANDIN_GPUS="89 89", STANDIN_FAULT="crash 0")
    assert (report["cause"], {gpu for _, gpu in report.checks("passed")}) == (None, {1})
    assert "<no_such_gpu last=0 number=1>" in refused(
        "verify", "--device", "1", env={"LD_LIBRARY_PATH": elf.standin_driver()}
    )


@pytest.mark.parametrize(
    "variables, cause",
    [
        ({}, "gpu.too-few"),
        ({"STANDIN_GPUS": "86 " * 5, "STANDIN_OFFERED": 1, "CUDA_VISIBLE_DEVICES": 0}, "gpu.hidden-by-env"),
    ],
)
def test_more_gpus_than_are_visible(variables, cause):
    assert on_standin("nbody", "--devices", "5", **variables)["cause"] == cause


def test_a_driver_that_does_not_start_skips_the_rest():
    report = on_standin("driver", "toolkit", "nbody", STANDIN_CUDA=803)
    assert report["cause"] == "driver.version-mismatch"
    assert [check["status"] for check in report["checks"]] == ["failed", "skipped", "skipped"]


@pytest.mark.parametrize("fault, failed", [("", []), ("cublas", ["cuBLAS product"]), ("cudnn", ["cuDNN convolution"])])
def test_the_libraries_that_the_loader_picks(tmp_path, fault, failed):
    for name in ("libcuda.so.1", "libnvidia-ml.so.1", "libcublas.so.13", "libcudnn.so.9"):
        (tmp_path / name).hardlink_to(elf.standin_driver() / "libcuda.so.1")  # one copy, so they share its memory
    report = on_standin("libraries", LD_LIBRARY_PATH=tmp_path, STANDIN_FAULT=f"wrong 0 {fault}" if fault else "")
    assert report.checks("failed") == [(name, 0) for name in failed]
    passed = [check["detail"] for check in report["checks"] if check["status"] == "passed"]
    assert len(passed) == 2 - len(failed) and all(path.startswith(str(tmp_path)) for path in passed)


@pytest.mark.parametrize(
    "arguments", [["jax"], ["jax", "--device", "cpu"], ["train", "--framework", "jax", *work.SMALL]]
)
def test_a_framework_that_is_named_and_absent(arguments):
    assert on_standin(*arguments)["cause"] == "framework.missing"


def test_the_cpu_is_labelled_and_a_skip_is_no_pass():
    assert "<proves_nothing_about_gpu>" in run("verify", "driver", "nbody", "--device", "cpu").stdout
    report = verify("toolkit", "--device", "cpu")
    assert (report["passed"], report.checks("passed"), len(report.checks("skipped"))) == (False, [], 1)
    assert (report.status, report["cause"]) == (1, "program.nothing-checked")
    assert run("verify", "toolkit", "libraries", "--device", "cpu").returncode == 1


@pytest.mark.parametrize(
    "arguments, says",
    [
        (["drivr"], "<unknown_check "),
        (["--devices", "2"], "<only_for_nbody>"),
        (["--device", "x"], "<device_not_gpu_or_cpu value=x>"),
        (["train", "--framework", "cupy"], "<framework_cannot_train "),
        (["train", "--data", "/no/such"], "<data_not_a_directory directory=/no/such>"),
    ],
)
def test_a_command_line_that_cannot_be_used(arguments, says):
    assert says in refused("verify", *arguments)


def idx(sizes, values, kind=8):
    return struct.pack(f">HBB{len(sizes)}I", 0, kind, len(sizes), *sizes) + bytes(values)


def bars(tree):
    """Three classes of 3 by 5 pixels, each with one bright row, sorted by class."""
    labels = sorted(i % 3 for i in range(600))
    pixels = [255 * (i // 5 == label) for label in labels for i in range(15)]
    for part, pack, ending in (("train", gzip.compress, ".gz"), ("t10k", bytes, "")):
        tree.write(f"{part}-images-idx3-ubyte{ending}", pack(idx([600, 3, 5], pixels)))
        tree.write(f"{part}-labels-idx1-ubyte{ending}", pack(idx([600], labels)))
    return tree


def test_training_on_files(tree):
    report = on_standin("train", "--data", bars(tree).root)
    assert [check["figures"]["accuracy"] for check in report["checks"]] == [1, 1]


@pytest.mark.parametrize(
    "name, content, says",
    [
        ("t10k-images-idx3-ubyte", b"", "<idx_empty>"),
        ("t10k-images-idx3-ubyte", b"<html>404 Not Found</html>", "<not_idx>"),
        ("t10k-images-idx3-ubyte", idx([600, 3, 5], [0] * 100), "<idx_too_short found=100 promised=9000>"),
        ("t10k-images-idx3-ubyte", idx([2**32 - 1] * 3, []), "<idx_too_large "),
        ("t10k-images-idx3-ubyte", idx([600, 5, 3], [0] * 9000), "<sizes_differ "),
        ("t10k-images-idx3-ubyte", idx([600, 3, 5], [0] * 9000, kind=13), "<idx_not_bytes>"),
        ("t10k-labels-idx1-ubyte", idx([2, 1, 1], [0, 1]), "<label_dimensions found=3>"),
        ("t10k-labels-idx1-ubyte", idx([2], [0, 1]), " labels=2>"),
        ("train-labels-idx1-ubyte.gz", gzip.compress(idx([600], [0] * 600))[:-9], "<gzip_cut_short>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_named(tree, name, content, says):
    message = refused("verify", "train", "--device", "cpu", "--data", bars(tree).write(name, content).root)
    assert says in message and name in message


def test_a_damaged_header_is_refused_or_trained_on(tree):
    chance, sound = random.Random(1), (bars(tree) / "t10k-images-idx3-ubyte").read_bytes()
    for _ in range(20):
        damaged = bytearray(sound)
        damaged[chance.randrange(16)] = chance.choice([0, 1, 3, 8, 255])
        tree.write("t10k-images-idx3-ubyte", bytes(damaged))
        result = run("verify", "train", "--device", "cpu", "--data", tree.root)
        assert result.returncode == (0 if damaged == sound else 2), result.stdout


@pytest.mark.extras
def test_ptx_that_is_behind_its_source_is_noticed(tmp_path):
    for folder in ("scripts", "src/verify/programs"):
        shutil.copytree(TOP / folder, tmp_path / folder)
    command = [tmp_path / "scripts/kernels", "--check"]
    assert subprocess.run(command, check=False).returncode == 0
    with (tmp_path / "src/verify/programs/kernels.cu").open("a") as source:
        source.write("// changed\n")
    assert subprocess.run(command, check=False).returncode == 1
