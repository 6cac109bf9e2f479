"""Every command gives one verdict on a compiler, a GPU's name and a framework's build."""

import random

import pytest

from rig import tree as trees
from rig.run import check, doctor, explain, plan, refused, run


@pytest.fixture
def jammy(tree, monkeypatch):
    for release in ("9.1", "11.5", "11.6"):
        monkeypatch.setitem(trees.NVCC_TARGETS, release, "35 50 60 61 70 75")
    return tree.linux(release="22.04", glibc="2.35").gpu("T4").driver("535.183.01")


def test_ubuntus_own_nvcc_and_gcc_do_not_work_together(jammy):
    report = jammy.gcc(11).toolkit("11.5", 11).doctor("toolkit")
    assert report["cause"] == "compiler.unsupported"
    assert "parameter packs not expanded" in report.evidence()
    assert "install g++-10" in report.fix()
    assert report.through_a_snapshot()["cause"] == "compiler.unsupported"
    assert plan("toolkit==11.5", "--from", "-", input=jammy.doctor_snapshot())["stack"]["compiler"] == "GCC 10"
    assert jammy.gcc(10).doctor("toolkit")["cause"] is None


def test_cuda_9_1_and_gcc_6_do_not_either(jammy):
    assert "<tuple>" in jammy.gcc(6).toolkit("9.1", 6).doctor("toolkit").evidence()
    assert jammy.gcc(5).doctor("toolkit")["cause"] is None


def test_build_and_env_take_the_gcc_that_works(jammy):
    jammy.gcc(11).toolkit("11.5", 11, patched=True).write("old/g++-10", "\x7fELF", 0o755)
    nvcc = jammy / "usr/local/cuda-11.5/bin"
    (nvcc / "gcc").symlink_to(jammy / "usr/bin/x86_64-linux-gnu-gcc-11")
    variables = {"PATH": f"{nvcc}:{jammy / 'old'}", "HOME": jammy.root}
    machine = ["--gpu", "sm_35", "--driver", "470.82.01"]
    assert f"-ccbin {jammy / 'old/g++-10'}" in run("env", *machine, env=variables).stdout
    source = jammy.write("a.cu", "int main() {}\n") / "a.cu"
    assert "compiler=g++-10" in run("build", source, *machine, env=variables, cwd=jammy.root).stderr


@pytest.mark.parametrize("system", ["ubuntu-22.04", "debian-12", "rhel-9"])
def test_no_plan_pairs_an_nvcc_before_11_6_with_gcc_11(system):
    stack = plan("toolkit", "--os", system, "--gpu", "K80", "--driver", "470.256.02")["stack"]
    assert stack["cuda"] >= "11.6" or stack["compiler"] == "GCC 10"


@pytest.mark.parametrize("nvcc, cause", [("11.5.119", True), ("11.6.55", True), ("11.6.124", False)])
def test_pasted_versions_tell_the_updates_apart(nvcc, cause):
    text = f"Cuda compilation tools, release {nvcc[:4]}, V{nvcc}\ngcc (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0\n"
    assert explain(text)["cause"] == ("compiler.unsupported" if cause else None)


def gpu_line(tree, name):
    return doctor("--root", tree.root, "--gpu", name, "--driver", "580").layer("gpu")


@pytest.mark.parametrize(
    "name, shown",
    [
        ("NVIDIA A100-SXM4-80GB", "A100 SXM4 80GB (Ampere, sm_80), 80 GiB"),
        ("a100", "A100 (Ampere"),
        ("NVIDIA H100 80GB HBM3", "H100 80GB HBM3 (Hopper, sm_90), 80 GiB"),
        ("Tesla V100-PCIE-32GB", "Tesla V100 PCIe 32GB (Volta"),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "GeForce RTX 4090 Laptop GPU (Ada"),
        ("gtx1060", "GeForce GTX 1060 (Pascal"),
        ("GTX 1060 6 GB", "GeForce GTX 1060 6GB (Pascal, sm_61), 6 GiB"),
        ("Quadro RTX 8000", "Quadro RTX 8000 (Turing"),
        ("NVIDIA A16", "A16 (Ampere"),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "(Ampere, sm_80), 5 GiB"),
    ],
)
def test_a_named_gpu_stays_that_variant(tree, name, shown):
    line = gpu_line(tree.linux(), name)
    assert shown in line
    assert "/" not in line


@pytest.mark.parametrize("name", ["RTX 6000", "RTX 5000", "rtx4000", "RTX 3000", "TITAN X", "GeForce 820M"])
def test_a_name_of_several_architectures_is_asked_about(name):
    for command in (["doctor"], ["plan", "torch"], ["container", "check", "ubuntu"]):
        assert refused(*command, "--gpu", name).count("(sm_") >= 2


def test_a_pasted_name_that_is_cut_short_is_not_guessed():
    row = "|   0  {}  Off  | 00000000:01:00.0 Off |   Off |\ntorch 2.6.0+cu124\n"
    for name, turing in (("Quadro RTX 6000    ", True), ("NVIDIA RTX 6000 ...", False)):
        line = doctor("--from", "-", input=row.format(name)).layer("gpu")
        assert ("Turing" in line, "<gpu_of_unknown_architecture " in line) == (turing, not turing)


# A goal, an image or a pip install that holds it, and what `pip list` shows there.
BUILDS = [
    *((f"tensorflow=={v}", f"tensorflow/tensorflow:{v}-gpu", None) for v in ("2.10.0", "2.13.0", "2.17.0", "2.22.0")),
    ("mindspore==1.8.1", "swr.cn-south-1.myhuaweicloud.com/mindspore/mindspore-gpu-cuda11.1:1.8.1", None),
    ("torch==2.4.0+cu124", "pytorch/pytorch:2.4.0-cuda12.4-cudnn9-runtime", "torch 2.4.0+cu124"),
    ("torch==2.8.0+cu128", "pytorch/pytorch:2.8.0-cuda12.8-cudnn9-runtime", "torch 2.8.0+cu128"),
    ("cupy==12.3.0", "pip install cupy-cuda102==12.3.0", "cupy-cuda102 12.3.0"),
    ("onnxruntime==1.32.0", "pip install onnxruntime-gpu[cuda,cudnn]==1.32.0", None),
    ("toolkit==12.4", "nvidia/cuda:12.4.1-devel-ubuntu22.04", None),
    ("toolkit==11.7", "nvidia/cuda:11.7.1-devel-ubuntu22.04", None),
]
GPUS = ["GTX 1050 Ti", "V100", "T4", "RTX 4090", "H100", "B200", "RTX 5060"]
CHANCE = random.Random(13)


@pytest.mark.parametrize(
    "goal, image, listed, gpu", [(*build, gpu) for build in BUILDS for gpu in [CHANCE.choice(GPUS[:-1]), GPUS[-1]]]
)
def test_every_command_gives_the_same_verdict(tmp_path, goal, image, listed, gpu):
    machine = ["--gpu", gpu, "--driver", "580.95.05"]
    fits = plan(goal, "--os", "ubuntu-22.04", *machine)["conflict"] is None
    if image.startswith("pip"):
        (tmp_path / "other.Dockerfile").write_text(f"FROM someone/base\nRUN {image}\n")
        image = tmp_path / "other.Dockerfile"
    assert (check(image, *machine, "--no-live")["cause"] is None) == fits
    if listed:
        assert (explain(f"Package Version\n------- -------\n{listed}\n", *machine)["cause"] is None) == fits
    written = run("container", "init", goal, *machine, "--no-live", cwd=tmp_path).returncode == 0
    # NVIDIA has no image of CUDA 10.2 any more.
    assert written == (fits and "cupy" not in goal)
    if written:
        assert check(tmp_path / "Dockerfile", *machine, "--no-live")["confirmed"]
