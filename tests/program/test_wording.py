"""Whole outputs in English. GPUREADY_ACCEPT=1 rewrites them: read the difference before you commit it."""

import os

from rig import elf
from rig.models import LLAMA_8B, llama_folder
from rig.pastes import smi
from rig.profiles import Trace, raw_page
from rig.run import DATA, run
from rig.venv import Venv


def reads_as(name, *arguments, **options):
    result = run(*arguments, words=None, **options)
    path = DATA / f"wording/{name}.txt"
    if os.environ.get("GPUREADY_ACCEPT") == "1":
        path.parent.mkdir(exist_ok=True)
        path.write_text(result.stdout, "utf-8")
    assert result.stdout == path.read_text("utf-8")
    return result.returncode


def test_a_healthy_machine(tree):
    tree.linux().gpu("RTX 4090").driver("580.95.05", "open").toolkit("12.4").gcc()
    assert reads_as("doctor-healthy", "doctor", "--root", tree.root) == 0


def test_a_broken_machine(tree):
    environment = Venv(tree.linux().gpu("RTX 4090").driver("580.95.05").toolkit("12.4").gcc(14))
    environment.cpu_torch()
    assert reads_as("doctor-broken", "doctor", "--root", tree.root, "--python", environment.prefix) == 1


def test_a_plan():
    assert reads_as("plan", "plan", "torch==2.6.0", "toolkit==12.6", "--os", "ubuntu-24.04", "--gpu", "RTX 4090") == 0


def test_a_conflict():
    assert reads_as("conflict", "plan", "toolkit==13.0", "--os", "ubuntu-24.04", "--gpu", "GTX 1080") == 1


def test_a_pasted_error():
    text = smi() + "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
    assert reads_as("explain", "explain", "--text-only", input=text) == 1


def test_a_library(tree):
    tree.linux().gpu("RTX 4090").driver("580.95.05")
    elf.library(tree / "opt/libkernels.so", needs=("libcudart.so.12", "libcuda.so.1"), code=elf.fatbin("sm_75 sm_86"))
    assert reads_as("inspect", "inspect", "--root", tree.root, "/opt/libkernels.so") == 1


def test_a_model(tmp_path):
    llama_folder(tmp_path / "Llama-3.1-8B", **LLAMA_8B)
    assert reads_as("fit", "fit", "Llama-3.1-8B", "--context", "64k", "--gpu", "RTX 4090", cwd=tmp_path) == 1


def test_a_profile(tmp_path):
    trace = Trace().kernel("odd(float *)", 0, 6_000_000).kernel("even(float *)", 7_000_000, 1_000_000)
    trace.copy(8_000_000, 2_000_000).write(tmp_path / "run.sqlite")
    (tmp_path / "run.csv").write_text(raw_page(("odd(float *)", 50, 8, 80), ("even(float *)", 0, 0, 90)))
    assert reads_as("report", "report", "run.sqlite", "run.csv", cwd=tmp_path) == 0
