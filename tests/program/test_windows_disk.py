"""A Windows drive under --root, seen from Linux. tests/windows has the same probes on a live Windows."""

import pytest

from rig import pe
from rig.cases import Cases, fires_and_nearly_misses
from rig.drive import Drive, WindowsVenv, cudnn
from rig.run import inspect

pytestmark = pytest.mark.extras  # MinGW builds the DLLs
case = Cases()
JUDGED_FOR = ["--gpu", "RTX 4090", "--driver", "581.42"]


@case("windows.dll-missing", says="MSVCP140.dll", fix="vc_redist.x64.exe")
def no_cxx_runtime(drive, broken):
    WindowsVenv(drive.windows(**({"runtime": ""} if broken else {}))).torch()
    return drive.doctor(*JUDGED_FOR)


@case("windows.dll-missing", says=" toolset=14.42 version=14.29>", severity="warning")
def old_cxx_runtime(drive, broken):
    WindowsVenv(drive.windows("14.29.30139.0" if broken else "14.40.33810.0")).torch()
    return drive.doctor(*JUDGED_FOR)


@case("compiler.unsupported", says="<stl_needs_cuda cuda=12.4>", fix="<install_build_tools toolset=14.38 ")
def floor_of_the_standard_library(drive, broken):
    drive.windows().toolkit("11.8").studio("14.39.33519", floor="12.4" if broken else "11.6")
    return drive.doctor(*JUDGED_FOR)


@case("compiler.unsupported", says="<header_accepts_msvc newest=1969 oldest=1930 ")
def toolkit_newer_than_the_tables(drive, broken):
    drive.windows().toolkit("14.0").studio(
        "14.29.30133" if broken else "14.60.1", root="Program Files/Microsoft Visual Studio/19/Community"
    )
    return drive.doctor("--gpu", "RTX 4090", "--driver", "700")


@case("framework.no-kernel-for-gpu", says="torch_cuda.dll", fix="--index-url https://download.pytorch.org/whl/cu132")
def kernels_from_the_dll(drive, broken):
    WindowsVenv(drive.windows()).torch()
    return drive.doctor("--gpu", "RTX 5090" if broken else "RTX 4090", "--driver", "595.10")


@case("cudnn.missing", says="cudnn_heuristic64_9.dll", fix="pip install torch")
def part_of_cudnn_lost(drive, broken):
    venv = WindowsVenv(drive.windows()).torch()
    if broken:
        venv.remove("torch/lib/cudnn_heuristic64_9.dll")
    return drive.doctor(*JUDGED_FOR)


@case("cudnn.version-mismatch", says="9.8.0")
def parts_of_two_cudnns(drive, broken):
    venv = WindowsVenv(drive.windows()).torch()
    pe.dll(venv / "torch/lib/cudnn_cnn64_9.dll", version="9.8.0.1" if broken else "9.1.0.70")
    return drive.doctor(*JUDGED_FOR)


@pytest.mark.parametrize("entry", case)
def test_fires_and_nearly_misses(tmp_path, entry):
    fires_and_nearly_misses(entry, lambda name: Drive(tmp_path / name))


def test_names_ignore_case_and_c_is_the_root(tmp_path):
    drive = Drive(tmp_path).windows()
    WindowsVenv(drive, "/Users/Taro/My Env").torch()
    (drive / "Windows").rename(drive / "WINDOWS")
    drive.python = None
    report = drive.doctor("--python", r"c:\users\taro\my env\scripts\python.exe", *JUDGED_FOR)
    assert (report["findings"], report["python"]["version"], report.framework("torch")["cudnn"]["version"]) == (
        [],
        "3.11",
        "9.1.0",
    )


def test_an_environment_alone_is_judged_as_one_for_windows(tmp_path):
    drive = Drive(tmp_path)
    WindowsVenv(drive).torch().package("mindspore", "2.9.0")
    assert drive.doctor("torch", *JUDGED_FOR).ids("error", "warning") == []
    assert drive.doctor("jax", *JUDGED_FOR)["cause"] == "framework.no-gpu-on-platform"


@pytest.mark.parametrize(
    "folder",
    [
        "Program Files/NVIDIA/CUDNN/v8.9/bin",
        "tools/cuda/bin",
        "Program Files/NVIDIA GPU Computing Toolkit/CUDA/v11.8/bin",
    ],
)
def test_each_layout_of_cudnn(tmp_path, folder):
    drive = Drive(tmp_path).windows().toolkit("11.8")
    cudnn(drive / folder, "8.9.7", "11.8")
    assert [(c["version"], c["cuda_major"]) for c in drive.doctor("cudnn", *JUDGED_FOR)["cudnn"]] == [("8.9.7", 11)]


def test_a_fix_is_quoted_for_powershell(tmp_path):
    drive = Drive(tmp_path).windows()
    WindowsVenv(drive, "/O'Neil’s $(x)").cpu_torch()
    assert (
        drive.doctor(*JUDGED_FOR).finding()["fix"][0]
        == r"& 'C:\O''Neil’’s $(x)\Scripts\python.exe' -m pip uninstall -y torch"
    )


def test_what_only_windows_or_python_has_is_not_missing_on_linux(tmp_path):
    report = inspect(pe.dll(tmp_path / "a.pyd", ["python311.dll", "VCRUNTIME140.dll", "KERNEL32.dll", "nvcuda.dll"]))
    assert (report.status, len(report["libraries"])) == (0, 4)
