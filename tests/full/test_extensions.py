"""Real extensions and engines from PyPI, healthy and mismatched, against a real dlopen."""

import subprocess

import pytest

from rig import real
from rig.run import doctor

HARDWARE = ["--gpu", "RTX 4090", "--driver", "595.45.04"]
LOAD = "import ctypes, glob, sys, torch; [ctypes.CDLL(path) for path in glob.glob(sys.argv[1])][0]"
BITSANDBYTES = """import torch
torch.cuda.is_available = lambda: False
from bitsandbytes import cextension, cuda_specs
specs = cuda_specs.CUDASpecs((8, 9), "130", (13, 0))
import ctypes; ctypes.CDLL(cextension.get_cuda_bnb_library_path(specs))"""


def python(venv, code, *arguments, **variables):
    """The real libcuda is there, with no device."""
    driver = next(real.conda("compat129").rglob("libcuda.so.1")).parent
    variables = {"PATH": "/usr/bin:/bin", "LD_PRELOAD": f"{driver}/libcuda.so.1", **variables}
    command = [*real.sandbox(), venv / "bin/python", "-B", "-c", code, *arguments]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


def faults(venv, **variables):
    report = doctor("--python", venv, *HARDWARE, env=variables)
    own = [one for one in report["findings"] if one["severity"] != "note" and one["layer"] not in ("toolkit", "system")]
    return report, [finding["id"] for finding in own]


def beside_vllm(tmp_path, requirement):
    real.uv(real.venv("vllm"), "install", "--no-deps", "--target", tmp_path, requirement)
    return {"PYTHONPATH": str(tmp_path)}


def test_a_whole_vllm_environment_has_no_fault():
    venv = real.venv("vllm")
    assert python(venv, LOAD, f"{real.site(venv)}/vllm/*.so").returncode == 0
    assert python(venv, BITSANDBYTES).returncode == 0
    report, found = faults(venv)
    assert (found, report["unknown"]) == ([], [])
    assert "sm_89" in report.layer("vllm")


@pytest.mark.parametrize(
    ("requirement", "files", "cause", "says"),
    [
        ("torchtext==0.18.0", "torchtext/lib/libtorchtext.so", "framework.packages-mismatch", "<wants_old_abi "),
        ("torchdata==0.7.1", "torchdata/_torchdata.so", None, ""),
        ("fairseq2n==0.5.2", "fairseq2n/lib/libfairseq2n.so*", "library.missing", "libcudart.so.12"),
        ("autoawq-kernels==0.0.9", "awq_ext*.so", "library.missing", "libcudart.so.12"),
        ("vllm==0.8.5", "vllm/_C.abi3.so", "library.missing", "libcudart.so.12"),
        ("vllm==0.20.0", "vllm/_C.abi3.so", "framework.packages-mismatch", "requirement=torch==2.11"),
    ],
)
def test_a_build_for_another_pytorch(tmp_path, requirement, files, cause, says):
    variables = beside_vllm(tmp_path, requirement)
    truth = python(real.venv("vllm"), LOAD, f"{tmp_path}/{files}", **variables)
    report, found = faults(real.venv("vllm"), **variables)
    assert (found, truth.returncode == 0) == ([cause] * bool(cause), not cause), truth.stderr
    if cause:
        assert says in report.evidence(cause)
        assert ("undefined symbol" in truth.stderr) == (cause == "framework.packages-mismatch")


@pytest.mark.parametrize(
    ("release", "forced", "works"),
    [
        ("0.45.5", "", False),
        ("0.48.2", "", True),
        ("0.51.0", "121", False),
        ("0.51.0", "128", False),
        ("0.51.0", "132", True),
    ],
)
def test_bitsandbytes_picks_the_library_that_is_judged(tmp_path, release, forced, works):
    variables = beside_vllm(tmp_path, f"bitsandbytes=={release}") | ({"BNB_CUDA_VERSION": forced} if forced else {})
    truth = python(real.venv("vllm"), BITSANDBYTES, **variables)
    assert (truth.returncode == 0, faults(real.venv("vllm"), **variables)[1] == []) == (works, works), truth.stderr
    assert works or "cannot open shared object" in truth.stderr


def test_the_fix_for_an_old_bitsandbytes(tmp_path):
    venv = real.new_venv(tmp_path / "venv", "pip", "torch==2.14.0", "bitsandbytes==0.45.5")
    report, found = faults(venv)
    assert found == ["extension.no-variant"]
    real.apply_fix(report, venv)
    assert faults(venv)[1] == [] and python(venv, BITSANDBYTES).returncode == 0


def test_the_fix_for_faster_whisper(tmp_path):
    venv = real.new_venv(tmp_path / "venv", "pip", "faster-whisper", "ctranslate2==4.9.5")
    code = "import ctypes, faster_whisper; ctypes.CDLL('libcublas.so.12')"
    report, found = faults(venv)
    assert found == ["library.missing"] and "libcublas.so.12: cannot open" in python(venv, code).stderr
    variables = real.apply_fix(report, venv)
    assert faults(venv, **variables)[1] == [] and python(venv, code, **variables).returncode == 0
    assert "<copy_off_path " in faults(venv)[0].evidence("library.missing")
