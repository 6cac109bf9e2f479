"""A machine for `selftest`: the stand-in driver, runtime, nvidia-smi and profilers, around the real nvcc."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from rig import elf
from rig.compiled import compiled
from rig.profiles import EFFICIENCY, OCCUPANCY, Trace, raw_page, standin_profilers
from rig.run import PROGRAM, TOP, run
from rig.tree import Tree
from rig.venv import TURING_ON, Venv

NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
needs_nvcc = pytest.mark.skipif(not NVCC, reason="there is no nvcc")
KERNELS = {"divergent(float *)": (2000, 99.5, 4096, 80), "uniform(float *)": (1000, 100, 0, 90)}
# A PyTorch that passes its checks, and says of itself what the variable ANSWERS holds.
PYTHON = """#!/bin/sh
touch "$HOME/.framework-cache" left-here
case $2 in *answers.py) printf '%s\\n' "$ANSWERS" | sed 's/^/@gpuready /' ;;
*) echo "@gpuready begin product"; echo "@gpuready ${PRODUCT:-pass}" ;; esac
"""


def runtime():
    return compiled("g++", "-std=c++20", "-c", "-fPIC", f"-I{TOP}/src", TOP / "tests/standin/runtime.cpp")


def unpack(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}
    with tarfile.open(path, "r:gz") as archive:
        return {entry.name: archive.extractfile(entry).read().decode() for entry in archive}


class Outcome(dict):
    def named(self, result):
        return [check["name"] for check in self["checks"] if check["result"] == result]

    def check(self, name):
        return next(check for check in self["checks"] if check["name"] == name)


def selftest(*arguments, **options):
    result = run("selftest", "--json", *arguments, **{"timeout": 500} | options)
    assert result.returncode in (0, 1), result.stderr
    outcome = Outcome(json.loads(result.stdout))
    assert outcome["passed"] == (result.returncode == 0)
    assert outcome["passed"] == (outcome["gpu_did_work"] and outcome["complete"] and not outcome.named("disagreed"))
    assert all(
        c["name"] and c["detail"] and c["result"] in ("agreed", "disagreed", "skipped") for c in outcome["checks"]
    )
    outcome.log = result.stderr
    return outcome


class GpuTestbed(Tree):
    def __init__(self, root):
        super().__init__(root)
        self.project, self.archive = self / "home/secret-project", self / "result.zip"
        for folder in (self.project, self / "tmp", self / "lib"):
            folder.mkdir(parents=True)
        for name in ("libcuda.so.1", "libnvidia-ml.so.1", "libcublas.so.13", "libcudnn.so.9"):
            (self / "lib" / name).hardlink_to(elf.standin_driver() / "libcuda.so.1")  # one copy shares its memory
        smi = (TOP / "tests/standin/nvidia_smi.py").read_text()
        self.write("bin/nvidia-smi", f"#!{sys.executable} -IS\n{smi}", 0o755)
        self.environment = self / Venv(self).prefix
        self.variables = {
            "PATH": f"{self / 'bin'}:{Path(NVCC or '/usr/bin/nvcc').parent}:/usr/bin:/bin",
            "HOME": self / "home",
            "TMPDIR": self / "tmp",
            "LD_LIBRARY_PATH": self / "lib",
            "NVCC_APPEND_FLAGS": f"-cudart none -cudadevrt none {runtime()}",
            "STANDIN_PROFILES": self.root,
        }

    def with_profilers(self, grid=4096, nanoseconds=0, occupancy=0):
        """nsys is on PATH, and ncu only in a toolkit. The arguments put errors into what they leave and print."""
        standin_profilers(self / "bin", "nsys")
        standin_profilers(self.toolkit("12.4", folder="cuda", default=False) / "cuda/nsight-compute-2025.5.1", "ncu")
        self.variables["CUDA_PATH"] = self / "cuda"
        trace = Trace()
        stats = ["Processing...", "Time (%),Total Time (ns),Instances,Name"]
        details = ['"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"']
        for at, (name, (time, efficiency, _, occupied)) in enumerate(KERNELS.items()):
            trace.kernel(name, at * 5000, time, grid=grid)
            stats.append(f'50.0,{time + nanoseconds},1,"{name}"')
            metrics = {"gpu__time_duration.sum": 999, EFFICIENCY: efficiency, OCCUPANCY: occupied + occupancy}
            details += [f'"{at}","{name}","{metric}","","{value}"' for metric, value in metrics.items()]
        trace.write(self / "timeline")
        counters = raw_page(*((name, *values[1:]) for name, values in KERNELS.items()))
        self.write("counters", counters.replace("(80, 1, 1)", f"({grid}, 1, 1)"))
        return self.write("stats", "\n".join(stats) + "\n").write("details", "\n".join(details) + "\n")

    def with_torch(self, **answers):
        Venv(self).torch("13.0", version="2.16.0")
        for python in (self.environment / "bin").glob("python*"):
            python.unlink()
            self.write(python.relative_to(self.root), PYTHON, 0o755)
        told = {"version": "2.16.0+cu130", "cuda": "13.0", "capability": "8.9", "targets": TURING_ON}
        told |= {"mapped": os.path.realpath(self / "lib/libcuda.so.1")} | answers
        self.variables["ANSWERS"] = "\n".join(f"{key} {value}" for key, value in told.items())
        return self

    def options(self, **variables):
        return {"env": self.variables | variables, "cwd": self.project}

    def selftest(self, *arguments, **variables):
        return selftest("-o", self.archive, "--python", self.environment, *arguments, **self.options(**variables))

    def start(self, **variables):
        return subprocess.Popen(
            ["env", "--default-signal=INT", PROGRAM, "selftest", "-o", self.archive],
            env={name: str(value) for name, value in (self.variables | variables).items()},
            cwd=self.project,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
