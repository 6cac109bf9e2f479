"""How findings are weighed against each other, and how the report reads."""

import os
import pty
import subprocess

import pytest

from rig import elf
from rig.run import PROGRAM, doctor, run
from rig.tree import LIB, cudnn
from rig.venv import Venv


@pytest.fixture
def machine(tree):
    return tree.linux().gpu("RTX 4090").driver("580.95.05")


@pytest.mark.parametrize(
    "gpu, driver, cuda, targets",
    [
        ("RTX 4090", "535.183.01", "12.4", None),
        ("RTX 4090", "580.95.05", "12.4", "sm_86"),
        ("GTX 1050 Ti", "580.95.05", "12.4", "sm_60"),
        ("RTX 4090", "580.65.06", "13.0", None),
    ],
)
def test_healthy_machines_get_no_finding(tree, gpu, driver, cuda, targets):
    report = Venv(tree.linux().gpu(gpu).driver(driver)).torch(cuda, targets).tree.doctor()
    assert (report.ids(), report["unknown"]) == (["gpu.small-memory"] if "1050" in gpu else [], [])


@pytest.mark.parametrize("framework", ["tensorflow", "jax", "cupy"])
def test_other_healthy_frameworks_get_no_finding(machine, framework):
    getattr(Venv(machine), framework)()
    report = machine.doctor(framework)
    assert report["findings"] == []
    assert report["goals"][0]["ready"] is True


def test_clean_wsl_is_fine_though_no_gpu_can_be_seen(tree):
    report = Venv(tree.wsl()).torch().tree.doctor()
    assert (report["findings"], report["gpus"]) == ([], None)


def test_a_cpu_build_under_wsl_is_an_error_though_no_gpu_can_be_seen(tree):
    assert Venv(tree.wsl()).cpu_torch().tree.doctor()["cause"] == "framework.cpu-build"


def test_an_unpacked_image_has_unknown_hardware_until_it_is_named(tree):
    Venv(tree.image(), "/opt/venv").torch("13.0")
    tree.python = None
    assert tree.doctor()["findings"] == []
    assert tree.doctor("--gpu", "T4")["findings"] == []
    assert tree.doctor("--gpu", "T4", "--driver", "535")["cause"] == "driver.too-old"
    assert tree.doctor("--gpu", "T4", "--driver", "none")["cause"] == "driver.missing"


def test_no_gpu_is_one_error_and_the_software_is_still_listed(tree):
    Venv(tree.linux().toolkit("12.4")).cpu_torch().cupy().package("cupy-cuda13x", "14.2.0")
    report = tree.doctor("torch", "cudnn")
    assert report.ids("error") == ["gpu.none"]
    assert "framework.packages-mismatch" in report.ids("warning")
    assert report.framework("torch")["version"] == "2.6.0+cpu"
    assert report["toolkits"][0]["version"] == "12.4"


def test_missing_kernels_outrank_an_old_driver_since_no_driver_would_help(tree):
    assert Venv(tree.linux().gpu("GTX 1050 Ti").driver("535.183.01")).torch("13.0").tree.doctor().ids(
        "error", "warning"
    ) == ["framework.no-kernel-for-gpu"]


def test_a_cpu_build_is_no_error_beside_a_framework_that_uses_the_gpu(machine):
    Venv(machine).torch().jax(None)
    assert machine.doctor().ids("error", "warning") == []
    assert machine.doctor("jax")["cause"] == "framework.cpu-build"


def test_a_broken_gpu_build_is_the_cause_ahead_of_a_cpu_build(machine):
    Venv(machine).cpu_torch().jax("0.9.0")
    assert machine.doctor().ids("error") == ["framework.packages-mismatch", "framework.cpu-build"]


def test_an_unsuitable_toolkit_beside_a_working_framework_is_a_warning_unless_asked_for(machine):
    Venv(machine.toolkit("12.4").gcc(14)).torch()
    assert machine.doctor().ids("error") == []
    assert machine.doctor().ids("warning") == ["compiler.unsupported"]
    answers = machine.doctor("toolkit", "cudnn", "pytorch")["goals"]
    assert [(a["goal"], a["ready"]) for a in answers] == [("toolkit", False), ("cudnn", True), ("torch", True)]


def test_a_goal_is_not_failed_by_what_it_does_not_need(machine):
    Venv(machine.toolkit("12.4").gcc()).cpu_torch()
    assert machine.doctor("toolkit")["cause"] is None


def test_an_installed_toolkit_that_suits_is_preferred_to_a_download(tree):
    report = tree.linux().gpu("GTX 1050 Ti").driver("580.95.05").gcc().toolkit("12.4").toolkit("13.0").doctor()
    assert "export CUDA_HOME=/usr/local/cuda-12.4" in report.fix()


def test_a_gpu_left_out_by_the_driver_is_a_warning_beside_one_that_works(machine):
    report = Venv(machine.gpu("GTX 670")).torch().tree.doctor()
    assert (report["cause"], report.ids("warning")) == (None, ["driver.dropped-gpu"])
    assert [gpu["visible"] for gpu in report["gpus"]] == [True, False]


def test_what_is_newer_than_the_tables_is_no_error(tree):
    tree.linux().gpu("future").driver("700.10", "open").gcc(17).toolkit("14.0", newest_gcc=17)
    Venv(tree).torch("13.9", "sm_130", "3.0.0")
    assert tree.doctor("toolkit", "torch").ids("error") == []
    assert tree.doctor("torch", "--gpu", "NVIDIA GeForce RTX 7090")["cause"] is None
    assert tree.doctor("toolkit", "torch", "--gpu", "sm_130")["cause"] is None


def test_what_is_newer_than_the_tables_is_still_judged_from_its_files(machine):
    machine.gcc(18).toolkit("14.0", newest_gcc=17)
    assert machine.doctor("--gpu", "T4", "--driver", "700")["cause"] == "toolkit.dropped-gpu"
    assert machine.doctor("--driver", "700")["cause"] == "compiler.unsupported"
    assert machine.doctor()["cause"] == "driver.too-old"


def test_three_cuda_versions_are_explained_in_one_line(tree):
    report = Venv(tree.linux().gpu("T4").driver("575.57.08").gcc().toolkit("12.4")).torch("12.1").tree.doctor()
    assert report["findings"] == []
    assert all(version in report["versions_note"] for version in ("12.9", "12.4", "12.1"))


def test_with_variables_unknown_a_library_in_a_toolkit_may_be_found(machine):
    Venv(machine).torch().remove("nvidia/cuda_runtime")
    assert machine.doctor()["cause"] == "library.missing"
    elf.library(machine / "usr/local/cuda/lib64/libcudart.so.12")
    assert machine.doctor().ids("warning") == ["library.missing"]


def test_the_variables_of_this_shell_do_not_affect_a_root(machine):
    Venv(machine).torch()
    variables = {"CUDA_VISIBLE_DEVICES": "", "LD_LIBRARY_PATH": "/other", "PYTHONPATH": "/other"}
    cudnn(machine / "other", "9.0.0")
    assert machine.doctor(env=variables)["findings"] == []


def test_onnxruntime_is_told_to_preload_its_wheels(machine):
    report = Venv(machine).onnxruntime().tree.doctor()
    assert report["cause"] is None
    assert "<call_preload function=onnxruntime.preload_dlls" in report.fix("library.missing")


def test_mindspore_takes_the_newest_plugin_that_loads(machine):
    venv = Venv(machine).package("mindspore", "2.2.14")
    elf.library(venv / "mindspore/lib/plugin/libmindspore_gpu.so.11.6", needs=["libnvrtc.so.11.2"])
    elf.library(venv / "mindspore/lib/plugin/libmindspore_gpu.so.11.1", needs=["libnvrtc.so.11.1"])
    assert "libnvrtc.so.11.2" in machine.doctor().evidence()
    elf.library(machine / LIB / "libnvrtc.so.11.1")
    report = machine.doctor()
    assert (report["cause"], report.framework("mindspore")["cuda"]) == (None, "11.1")


def test_debians_toolkit_is_found_behind_its_wrapper_with_the_compiler_that_it_picks(machine):
    folder = "usr/lib/nvidia-cuda-toolkit"
    machine.gcc(12).toolkit("11.8", 11, default=False, folder=folder)
    (machine / folder / "include").rename(machine / "usr/include")
    machine.write("usr/bin/nvcc", f'#!/bin/sh\nexec /{folder}/bin/nvcc "$@"\n', 0o755)
    machine.write(f"{folder}/bin/gcc", "#!/bin/sh\nprog=false\nif x; then\n\tprog=gcc-11\nfi\n", 0o755)
    assert machine.doctor()["cause"] == "compiler.missing"
    report = machine.gcc(11, default=False).link("usr/bin/gcc-11", "x86_64-linux-gnu-gcc-11").doctor()
    assert report["findings"] == []
    assert [(t["origin"], t["compiler"]["version"]) for t in report["toolkits"]] == [("distribution", "11")]


def test_the_live_driver_lists_gpus_that_the_bus_does_not(tree):
    variables = {"LD_LIBRARY_PATH": elf.standin_driver(), "STANDIN_GPUS": "89 130"}
    report = doctor("driver", env=variables)
    assert report["cause"] is None
    assert [(g["architecture"], g["memory_bytes"]) for g in report["gpus"] if g["visible"]] == [
        ("sm_89", 8 << 30),
        ("sm_130", 8 << 30),
    ]
    assert (report["driver"]["cuda"], report["driver"]["started"]) == ("13.0", True)


def test_no_live_and_root_never_start_the_driver(tree):
    marker = tree / "started"
    source = f'int creat(const char*, int); __attribute__((constructor)) void f(void) {{ creat("{marker}", 0600); }}'
    variables = {"LD_LIBRARY_PATH": elf.library(tree / "lib/libcuda.so.1", source=source).parent}
    doctor("--no-live", env=variables)
    doctor("--root", "/", env=variables)
    assert not marker.exists()
    doctor(env=variables)
    assert marker.exists()


@pytest.mark.parametrize("cuda, status", [("12.4", 0), ("13.0", 1)])
def test_text_json_and_status_agree(tree, cuda, status):
    Venv(tree.linux().gpu("T4").driver("535.183.01")).torch(cuda)
    text = run("--root", tree.root, "--python", "/opt/env", words=None)
    report = tree.doctor(words=None)
    assert text.returncode == report.status == status
    assert ("<no_problem_found>" in run("--root", tree.root, "--python", "/opt/env").stdout) == (status == 0)
    for line in [layer["summary"] for layer in report["layers"]] + [x for f in report["findings"] for x in f["fix"]]:
        assert line in text.stdout


@pytest.mark.parametrize(
    "variables, colour, unicode",
    [
        ({"LANG": "C.UTF-8"}, True, True),
        ({"LANG": "C"}, True, False),
        ({"LANG": "C.UTF-8", "NO_COLOR": "1"}, False, True),
    ],
)
def test_colour_and_unicode_follow_the_terminal(machine, variables, colour, unicode):
    ours, theirs = pty.openpty()
    subprocess.run([PROGRAM, "--root", machine.root], stdout=theirs, env=variables, check=True)
    output = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert ("\x1b[" in output, "✓" in output) == (colour, unicode)


def test_a_printed_fix_survives_the_shell_whatever_the_path(machine):
    prefix = "/home/山田 $(touch x) 'a'\x1b[2J"
    Venv(machine, prefix).cpu_torch()
    line = machine.doctor().finding()["fix"][0]
    words = subprocess.run(["bash", "-c", f"printf '%s\\0' {line}"], capture_output=True, text=True, check=True)
    assert words.stdout.split("\0")[0] == prefix + "/bin/python3"
    assert "\x1b" not in run("--root", machine.root, "--python", prefix).stdout
