"""Real installs from PyPI, checked against the frameworks themselves and against cuobjdump, and then broken."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from rig import real
from rig.run import doctor

HARDWARE = ["--gpu", "RTX 4090", "--driver", "580.95.05"]
# cuDNN opens its parts on first use, which needs no GPU for these calls.
CUDNN = """
import ctypes
if any("libcudnn.so" in line for line in open("/proc/self/maps")):
    cudnn = ctypes.CDLL(next(line.split()[-1] for line in open("/proc/self/maps") if "libcudnn.so" in line))
    for name in ("cudnnGetVersion", "cudnnOpsVersionCheck", "cudnnCnnVersionCheck", "cudnnAdvVersionCheck",
                 "cudnnOpsInferVersionCheck", "cudnnCnnInferVersionCheck"):
        getattr(cudnn, name, int)()
    facts["cudnn"] = cudnn.cudnnGetVersion()
"""
# What TensorFlow calls once it has found a GPU, before it registers any.
TENSORFLOW = """
import ctypes, subprocess, tensorflow as tf
library = tf.sysconfig.get_lib() + "/libtensorflow_framework.so.2"
listing = subprocess.check_output(["nm", "-D", library], text=True).split()
status = ctypes.c_uint64()
symbol = next(s for s in listing if "TryDlopenCUDALibraries" in s).split("@")[0]
getattr(ctypes.CDLL(library), symbol)(ctypes.byref(status))
facts = {"version": tf.__version__, "loaded": status.value == 1}
"""
IMPORTS = {
    "torch": """
import ctypes, torch
ctypes.CDLL(torch.__path__[0] + "/lib/libtorch_cuda_linalg.so")
facts = {"version": torch.__version__, "cuda": torch.version.cuda}""",
    "tensorflow": TENSORFLOW,
    "jax": """
import jax, jax_plugins.xla_cuda12 as plugin
plugin._load_nvidia_libraries()
facts = {"version": jax.__version__}""",
    "cupy": """
import cupy
from cupy_backends.cuda.libs import cublas, curand, cusolver, cusparse, nvrtc
from cupy.cuda import cufft
nvrtc.getVersion(), cusparse.getVersion
facts = {"version": cupy.__version__}""",
    "onnxruntime": """
import ctypes, os, onnxruntime
capi = onnxruntime.__path__[0] + "/capi/libonnxruntime_providers_"
try:
    dynamic = os.popen("readelf -d " + capi + "cuda.so").read().splitlines()
    names = [line.split("[")[1][:-1] for line in dynamic if "NEEDED" in line]
    [ctypes.CDLL(name) for name in [*names, "libcudnn.so.9"] if name != "libcuda.so.1"]
except OSError:
    onnxruntime.preload_dlls()
facts = {"version": onnxruntime.__version__, "cuda": onnxruntime.cuda_version}""",
}


def really(venv, framework, **variables):
    """What the framework says of itself, and the files that its process maps."""
    ending = (
        'import json; print(json.dumps(facts | {"maps": sorted({l.split()[-1] for l in open("/proc/self/maps")})}))'
    )
    code = IMPORTS[framework] + CUDNN + ending
    variables = {"PATH": "/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE": "1", **{k: str(v) for k, v in variables.items()}}
    result = subprocess.run(
        [venv / "bin/python", "-c", code], env=variables, capture_output=True, text=True, check=False
    )
    return (
        json.loads(result.stdout.splitlines()[-1])
        if result.returncode == 0
        else {"error": result.stderr + result.stdout}
    )


def assert_same_files(facts, truth):
    libraries = facts["libraries"] + (facts["cudnn"]["parts"] if facts["cudnn"] else [])
    predicted = {os.path.realpath(library["path"]) for library in libraries if library["path"]}
    predicted |= {os.path.realpath(facts["cudnn"]["path"])} if facts["cudnn"] else set()
    stem = lambda path: Path(path).name.split(".so")[0]  # noqa: E731
    # cuDNN's engines are opened only for a real convolution.
    on_first_use = ("libcudnn_",)
    assert {path for path in predicted if not stem(path).startswith(on_first_use)} <= set(truth["maps"])
    assert {path for path in truth["maps"] if stem(path) in map(stem, predicted)} <= predicted
    assert len(predicted) >= 5


@pytest.mark.parametrize(
    "name, framework",
    [
        ("torch", "torch"),
        ("torch124", "torch"),
        ("torch121", "torch"),
        ("tf", "tensorflow"),
        ("jax", "jax"),
        ("cupy", "cupy"),
        ("ort", "onnxruntime"),
    ],
)
def test_a_real_install_is_read_correctly(name, framework):
    venv = real.venv(name)
    report = doctor(framework, "--python", venv, *HARDWARE)
    facts, truth = report.framework(framework), really(venv, framework)
    assert report["cause"] is None
    assert "error" not in truth, truth["error"]
    assert (facts["version"], facts["cuda"]) == (truth["version"], truth.get("cuda", facts["cuda"]))
    assert real.without_f(facts) == real.cuobjdump_targets(facts["kernels_file"])
    assert_same_files(facts, truth)
    if facts["cudnn"]:
        major, minor, patch = map(int, facts["cudnn"]["version"].split("."))
        assert truth["cudnn"] == major * (10000 if major >= 9 else 1000) + minor * 100 + patch


@pytest.mark.parametrize(
    "name, gpus, driver, cause",
    [
        ("torch124", ["RTX 4090"], "535.183.01", None),
        ("torch124", ["GTX 1050 Ti"], "580.95.05", None),
        ("torch", ["RTX 4090"], "535.183.01", "driver.too-old"),
        ("torch", ["GTX 1050 Ti"], "580.95.05", "framework.no-kernel-for-gpu"),
        ("torch", ["RTX 4090", "GTX 1050 Ti"], "580.95.05", "framework.no-kernel-for-gpu"),
        ("torch121", ["RTX 5090"], "580.95.05", "framework.no-kernel-for-gpu"),
        ("tf", ["GTX 1050 Ti"], "580.95.05", "cudnn.dropped-gpu"),
        ("ort", ["B200"], "580.95.05", "framework.no-kernel-for-gpu"),
        ("ms", ["T4"], "580.95.05", "framework.packages-mismatch"),
        ("ms_sound", ["T4"], "580.95.05", "library.missing"),
    ],
)
def test_real_installs_on_named_hardware(name, gpus, driver, cause):
    named = [word for gpu in gpus for word in ("--gpu", gpu)]
    assert doctor("--python", real.venv(name), "--driver", driver, *named)["cause"] == cause


@pytest.fixture
def copy_of():
    """A copy made of hard links: remove or replace its files, and never write into one."""
    with tempfile.TemporaryDirectory(dir=real.CACHE) as folder:
        yield lambda name: shutil.copytree(real.venv(name), Path(folder) / name, symlinks=True, copy_function=os.link)


@pytest.mark.parametrize(
    "name, part",
    [
        ("torch", "cnn"),
        ("torch", "ext"),
        ("torch124", "graph"),
        ("torch121", "ops_infer"),
        ("jax", "engines_precompiled"),
    ],
)
def test_a_removed_cudnn_part_and_its_fix(copy_of, name, part):
    venv = copy_of(name)
    next(real.site(venv).glob(f"nvidia/cudnn/lib/libcudnn_{part}.so.*")).unlink()
    report = doctor("--python", venv, *HARDWARE)
    assert (report["cause"], f"libcudnn_{part}" in report.evidence()) == ("cudnn.missing", True)
    assert doctor("--python", venv, *HARDWARE, env=real.apply_fix(report, venv))["cause"] is None


def test_tensorflow_2_21_misses_its_own_cusolver_and_the_fix_works():
    venv = real.venv("tf21")
    report = doctor("--python", venv, *HARDWARE)
    assert (report["cause"], "libcusolver" in report.evidence(), really(venv, "tensorflow")["loaded"]) == (
        "library.missing",
        True,
        False,
    )
    variables = real.apply_fix(report, venv)
    assert (
        doctor("--python", venv, *HARDWARE, env=variables)["cause"],
        really(venv, "tensorflow", **variables)["loaded"],
    ) == (None, True)


@pytest.mark.parametrize(
    "name, framework, older, component, cause",
    [
        ("jax", "jax", "old", "nvjitlink", "library.shadowed"),
        ("jax", "jax", "old", "cublas", None),
        ("tf", "tensorflow", "old", "cublas", "library.shadowed"),
        ("tf", "tensorflow", "torch124", "cudnn", "cudnn.version-mismatch"),
        ("torch124", "torch", "old", "cublas", None),
        ("torch124", "torch", "old", "nvjitlink", None),
        ("torch124", "torch", "tf", "cudnn", "cudnn.version-mismatch"),
    ],
)
def test_another_copy_put_first(name, framework, older, component, cause):
    venv = real.venv(name)
    with tempfile.TemporaryDirectory(dir=real.CACHE) as folder:
        # Away from its wheel, so that nothing but the files themselves tells its version.
        copy = shutil.copytree(
            real.site(real.venv(older)) / f"nvidia/{component}/lib", Path(folder) / "lib", copy_function=os.link
        )
        report = doctor(framework, "--python", venv, *HARDWARE, env={"LD_LIBRARY_PATH": copy})
        truth = really(venv, framework, LD_LIBRARY_PATH=copy)
    assert report["cause"] == cause
    if cause is None:
        assert_same_files(report.framework(framework), truth)
    elif "error" not in truth:
        # It either maps the other copy, or gives up on a library that needs the right one.
        own = {os.path.realpath(entry["path"]) for entry in report.framework(framework)["libraries"]}
        assert any(path.startswith(folder) for path in truth["maps"]) or not own <= set(truth["maps"])


def test_cudnn_takes_its_engines_from_the_variable_even_behind_an_rpath():
    venv, older = real.venv("torch"), real.site(real.venv("torch124")) / "nvidia/cudnn/lib"
    # The engines are opened only on a GPU. Their names show who opens them, and its RUNPATH cancels every RPATH.
    graph = real.site(venv) / "nvidia/cudnn/lib/libcudnn_graph.so.9"
    assert b"libcudnn_engines_precompiled.so" in graph.read_bytes()
    assert b"libcudnn_engines" not in graph.with_name("libcudnn.so.9").read_bytes()
    assert "(RUNPATH)" in subprocess.check_output(["readelf", "-d", graph], text=True)
    for path, cause in ((older, "cudnn.version-mismatch"), ("/nowhere", None)):
        assert doctor("--python", venv, *HARDWARE, env={"LD_LIBRARY_PATH": path})["cause"] == cause


def test_two_cupy_builds_and_their_fix(copy_of):
    venv = copy_of("cupy")
    real.uv(venv, "install", "--no-deps", "cupy-cuda13x==14.2.0")
    report = doctor("--python", venv, *HARDWARE)
    assert report["cause"] == "framework.packages-mismatch"
    assert doctor("--python", venv, *HARDWARE, env=real.apply_fix(report, venv))["cause"] is None


def test_the_cpu_onnxruntime_over_the_gpu_one_and_its_fix(copy_of):
    venv = copy_of("ort")
    real.uv(venv, "install", "--no-deps", "onnxruntime")
    report = doctor("--python", venv, *HARDWARE)
    assert report["cause"] == "framework.packages-mismatch"
    assert doctor("--python", venv, *HARDWARE, env=real.apply_fix(report, venv))["cause"] is None


def test_the_cudnn_wheel_for_cuda_13_over_the_one_for_12_and_its_fix(copy_of):
    venv = copy_of("torch124")
    real.uv(venv, "install", "--no-deps", "nvidia-cudnn-cu13==9.28.1.4")
    report = doctor("--python", venv, *HARDWARE)
    assert report["cause"] == "cudnn.version-mismatch"
    assert doctor("--python", venv, *HARDWARE, env=real.apply_fix(report, venv))["cause"] is None


def test_a_torchvision_for_another_torch(copy_of):
    venv = copy_of("torch124")
    real.uv(venv, "install", "--no-deps", "torchvision==0.18.1")
    assert doctor("--python", venv, *HARDWARE)["cause"] == "framework.packages-mismatch"
    assert (
        subprocess.run(
            [venv / "bin/python", "-B", "-c", "import torchvision"], capture_output=True, check=False
        ).returncode
        != 0
    )
