"""Real nvcc and real GCCs: what gpuready accepts compiles, and what it refuses fails."""

import re
import subprocess

import pytest

from rig import real
from rig.run import DATA, TOP, doctor, inspect


def toolkit(name):
    return real.conda(name) if name != "wheels" else next(real.site(real.venv("nvcc13")).glob("nvidia/cu13"))


def compiler(name):
    return "/usr/bin/g++" if name == "system" else real.conda(name) / "bin/x86_64-conda-linux-gnu-g++"


@pytest.mark.parametrize("name", ["c120", "c129", "wheels"])
def test_version_and_targets_agree_with_nvcc(name):
    nvcc = toolkit(name) / "bin/nvcc"
    found = next(entry for entry in doctor("--no-live", env={"PATH": nvcc.parent})["toolkits"] if entry["selected"])
    assert (
        found["version"] == re.search(r"release ([\d.]+),", subprocess.check_output([nvcc, "--version"], text=True))[1]
    )
    assert set(found["targets"]) == set(subprocess.check_output([nvcc, "--list-gpu-code"], text=True).split())


@pytest.mark.parametrize("host", ["system", "g15"])
@pytest.mark.parametrize("gpu", ["sm_61", "sm_89", "sm_120"])
@pytest.mark.parametrize("name", ["c120", "c129", "wheels"])
def test_the_verdict_agrees_with_a_real_compile(tmp_path, name, gpu, host):
    variables = {"PATH": f"{toolkit(name)}/bin:/usr/bin:/bin", "NVCC_PREPEND_FLAGS": f"-ccbin {compiler(host)}"}
    command = [toolkit(name) / "bin/nvcc", "-c", f"-arch={gpu}", DATA / "kernel.cu", "-o", tmp_path / "k.o"]
    compiled = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    report = doctor("toolkit", "--gpu", gpu, "--driver", "580", env=variables)
    assert (report["cause"] is None) == (compiled.returncode == 0), (compiled.stderr, report["findings"])
    assert (report["cause"] == "compiler.unsupported") == ("unsupported GNU version" in compiled.stderr)


@pytest.mark.parametrize(
    "name, options",
    [
        # Not linked: the empty cubin that 12.0's linker adds is sm_90a by its entry, and sm_90 by its own header.
        ("c120", "-c -gencode arch=compute_50,code=sm_52 -gencode arch=compute_90a,code=[sm_90a,compute_90a]"),
        ("c120", "-arch=all-major -rdc=true"),
        (
            "c129",
            "-gencode arch=compute_100f,code=[sm_100f,compute_100f] -gencode arch=compute_61,code=sm_61"
            " -Xfatbin -compress-all",
        ),
        ("c129", "-arch=all -shared -Xcompiler -fPIC"),
        ("wheels", "-arch=sm_120a -c"),
        ("wheels", "-arch=compute_75 -lib"),
        ("wheels", "-arch=sm_90a -cubin"),
    ],
)
def test_real_builds_agree_with_cuobjdump(tmp_path, name, options):
    output = tmp_path / "out"
    subprocess.run(
        [toolkit(name) / "bin/nvcc", "-ccbin", "/usr/bin/g++", *options.split(), DATA / "kernel.cu", "-o", output],
        check=True,
    )
    report = inspect(output)
    assert real.without_f(report) == real.cuobjdump_targets(output)
    assert ("sm_100f" in report["cubins"]) == ("sm_100f" in options)


def test_cublaslt_agrees_with_cuobjdump():
    library = real.site(real.venv("torch")) / "nvidia/cu13/lib/libcublasLt.so.13"
    assert real.without_f(inspect(library)) == real.cuobjdump_targets(library)


def test_our_declarations_agree_with_the_real_headers(tmp_path):
    names = re.findall(r"^using ((?:cu|nvml)\w+) =", (TOP / "src/cuda/api.hpp").read_text(), re.M)
    assert len(names) > 20
    checks = "".join(f'static_assert(alike(static_cast<api::{n}*>(nullptr), &::{n}), "{n}");\n' for n in names)
    (tmp_path / "check.cpp").write_text((TOP / "tests/full/declarations.inc").read_text() + checks)
    includes = [TOP / "src", toolkit("wheels") / "include", real.conda("nvml") / "targets/x86_64-linux/include"]
    includes += real.site(real.venv("torch")).glob("nvidia/cu*/include")  # cuBLAS and cuDNN
    command = [
        "g++",
        "-std=c++20",
        "-fsyntax-only",
        "-w",
        *(f"-I{folder}" for folder in includes),
        tmp_path / "check.cpp",
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
