"""The live probes, with NVIDIA's real libraries, in a mount namespace that makes this machine look like another."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from rig import elf, real
from rig.run import PROGRAM, doctor, verify
from rig.tree import Tree

pytestmark = pytest.mark.skipif(
    os.path.exists("/proc/driver/nvidia"), reason="these need a machine with no NVIDIA driver"
)


def stubs(tmp_path, name, real_name):
    stub = next(real.conda(name).glob(f"targets/*/lib/stubs/{real_name}"))
    return shutil.copy(stub, tmp_path / f"{real_name}.1")


def with_gpu(tree, gpu="RTX 4090"):
    return ["--ro-bind", tree.gpu(gpu) / "sys/bus/pci/devices", "/sys/bus/pci/devices"]


def test_no_driver(tree):
    assert doctor(wrapper=real.sandbox(*with_gpu(tree)))["cause"] == "driver.missing"


@pytest.mark.parametrize("toolkit", ["c120", "c129"])
@pytest.mark.parametrize("options", [[], ["--no-live"]])
def test_the_real_stub_wherever_it_was_copied(tree, tmp_path, toolkit, options):
    stubs(tmp_path, toolkit, "libcuda.so")
    stubs(tmp_path, "nvml", "libnvidia-ml.so")
    report = doctor(*options, wrapper=real.sandbox(*with_gpu(tree)), env={"LD_LIBRARY_PATH": tmp_path})
    assert report["cause"] == "driver.stub-loaded"


def test_a_real_libcuda_without_its_module(tree):
    report = doctor(
        wrapper=real.sandbox(*with_gpu(tree)), env={"LD_LIBRARY_PATH": real.conda("compat129") / "cuda-compat"}
    )
    assert (report["cause"], report["driver"]["cuda"], report["driver"]["started"]) == (
        "driver.module-not-loaded",
        "12.9",
        False,
    )


@pytest.mark.parametrize("cause", ["driver.missing", "driver.stub-loaded", "driver.module-not-loaded"])
def test_verify_names_what_keeps_it_from_starting(tmp_path, cause):
    if cause == "driver.stub-loaded":
        stubs(tmp_path, "c129", "libcuda.so")
    folder = real.conda("compat129") / "cuda-compat" if cause == "driver.module-not-loaded" else tmp_path
    report = verify("--gpu", "RTX 4090", wrapper=real.sandbox(), env={"LD_LIBRARY_PATH": folder})
    assert (report["cause"], report.checks("passed")) == (cause, [])


def test_a_real_compat_library_on_a_geforce(tree):
    mounts = [*with_gpu(tree), "--ro-bind", tree.module("535.183.01") / "proc/driver", "/proc/driver"]
    report = doctor(wrapper=real.sandbox(*mounts), env={"LD_LIBRARY_PATH": real.conda("compat129") / "cuda-compat"})
    assert report["cause"] == "driver.compat-misuse"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
@pytest.mark.parametrize("mode, denied", [(0o660, True), (0o666, False)])
def test_device_permissions(mode, denied):
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        tree = Tree(Path(scratch) / "root").driver_libraries("580.95.05", "lib").module("580.95.05")
        mounts = [*with_gpu(tree), "--ro-bind", tree / "proc/driver", "/proc/driver"]
        for node in ("nvidiactl", "nvidia0", "nvidia-uvm"):
            shutil.chown(tree / "dev" / node, group="video")
            (tree / "dev" / node).chmod(mode)
            mounts += ["--bind", tree / "dev" / node, f"/dev/{node}"]
        wrapper = real.sandbox(*mounts, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
        variables = {"LD_LIBRARY_PATH": tree / "lib", "USER": "ada"}
        report = doctor("driver", "--no-live", wrapper=wrapper, env=variables, program=shutil.copy(PROGRAM, scratch))
    assert report["cause"] == ("gpu.device-permissions" if denied else None)
    assert not denied or "sudo usermod -aG video ada" in report.fix()


@pytest.mark.parametrize("folder, warned", [("c/work", True), ("cache", False)])
def test_wsl_with_a_project_on_a_windows_drive(tree, folder, warned):
    # /proc/mounts cannot be covered by itself, so the whole of /proc is a prepared folder that links to the real one.
    mount = tree.write(f"mnt/{folder}/main.py") / "mnt/c"
    tree.wsl().write(
        "proc/mounts", f"/dev/sdc / ext4 rw 0 0\nC:\\134 {mount} 9p rw,aname=drvfs;path=C:\\;uid=1000 0 0\n"
    )
    (tree / "realproc").mkdir()
    tree.link("proc/self", tree / "realproc/self")
    wrapper = real.sandbox(
        "--proc", tree / "realproc", "--bind", tree / "proc", "/proc", "--bind", tree / "dev/dxg", "/dev/dxg"
    )
    report = doctor("driver", wrapper=wrapper, env={"LD_LIBRARY_PATH": elf.standin_driver()}, cwd=tree / "mnt" / folder)
    assert ("wsl.project-on-windows-drive" in report.ids("warning")) == warned
    assert [gpu["architecture"] for gpu in report["gpus"]] == ["sm_89"]
