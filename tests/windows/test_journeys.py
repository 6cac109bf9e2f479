"""The guides for Windows, from the first command to the last. tests/program has the other two."""

import json
import shutil

import pytest

from rig import pe, vendors
from rig.drive import WindowsVenv, cudnn
from rig.guide import Guide
from rig.installers import as_linux, journey_e, serves_installers, with_features, with_prompt
from rig.run import run
from rig.tree import Tree
from rig.ubuntu import Ubuntu
from rig.venv import Venv
from rig.wine import RELAY

pytestmark = pytest.mark.usefixtures("users_registry")


@pytest.fixture
def inside(pc, tmp_path):
    box = Ubuntu(tmp_path / "root", gpus="").in_wsl()

    def wsl(arguments):
        if arguments[0] == "--install":
            pc.distribution().apply()
        return box.wsl_exe(arguments)

    with_features(pc).wsl_exe(wsl)
    yield box
    shutil.rmtree(tmp_path / "root")


def guide_on(pc, letter, **options):
    return Guide(letter, lambda *arguments: run(*arguments, **pc.options(), **options))


def restart(pc):
    pc.features("vmcompute", "HNS", "LxssManager")


def choose_password(guide, inside):
    """The tests have no terminal to ask at, so the run stops there, and goes on once the password is set."""
    guide.lines.insert(0, guide.lines[0])
    assert "<no_password_no_terminal distribution=Ubuntu-24.04 user=taro>" in guide.type(1)
    inside.sh("echo taro:Tsukue-42 | chpasswd")


def test_a_mindspore_in_docker_in_wsl(pc, inside):
    pc.gpu("GTX 1050 Ti", memory=4 << 30).variables["STANDIN_GPUS"] = inside.variables["STANDIN_GPUS"] = "61"
    image = Venv(Tree(inside.files / "srv"), "/image").package("mindspore-gpu", "1.8.1")
    image.write("mindspore/__init__.py", vendors.FRAMEWORK)
    guide = guide_on(pc, "A")
    assert guide.lines[1] in guide.type(1)
    restart(pc)
    choose_password(guide, inside)
    text = guide.type()
    assert " ".join(guide.take(3)) in text and "a stand-in" in text and guide.lines == []
    project = inside.files / "home/taro/gpu-project"
    assert "mindspore-gpu-cuda11.1:1.8.1" in (project / "Dockerfile").read_text()
    answer = inside.sh("STANDIN_GPUS=61 gpuready container check /home/taro/gpu-project --json")
    assert json.loads(answer)["services"][0]["gets_gpu"]
    assert "nvidia" in inside.sh("cat /var/lib/docker/settings") and "nvidia-driver" not in inside.sh("dpkg -l")


def test_b_five_gpus_on_windows_server(pc, inside):
    for _ in range(5):
        pc.system(20348, server=True).gpu("RTX 4090")
    pc.variables |= {"STANDIN_GPUS": "89 " * 5, "STANDIN_TCC": 5}
    inside.variables["STANDIN_GPUS"] = "89 " * 5
    guide = guide_on(pc.tool("nvidia-smi.exe", lambda _: (0, b"")), "B")
    blocked = run("setup", "torch", "docker", "--in", "wsl", "--yes", **pc.options())
    assert blocked.stdout.startswith("<blocked_label>") and "<gpu_in_tcc_mode " in blocked.stdout and pc.calls == []
    assert "<restart_windows>" in guide.type(1) and sum(call.endswith("-dm 0") for call in pc.calls) == 5
    pc.variables["STANDIN_TCC"] = 0
    assert guide.lines[1] in guide.type(1)
    restart(pc)
    choose_password(guide, inside)
    assert "source .venv/bin/activate" in guide.type()
    guide.lines[0] += " --bodies 1500"  # the stand-in computes on the CPU
    assert "<nbody_on_gpus bodies=1500 count=5 " in guide.type() and guide.lines == []
    assert "nvidia" in inside.sh("docker info") and "docker" in inside.sh("id taro")


def test_e_chainer_on_a_gtx_670(pc):
    def toolkit(_):
        libraries = [f"{name}64_10.dll" for name in ("cublas", "cufft", "curand", "cusolver", "cusparse")]
        pc.toolkit("10.2", [*libraries, "cudart64_102.dll", "nvrtc64_102_0.dll"])
        return 0, b""

    def pythons_installer(arguments):
        folder = as_linux(pc, arguments[-1].removeprefix("TargetDir=")).relative_to(pc.root)
        pc.write(folder / "python.exe", RELAY.read_bytes()).write(folder / "Lib/ensurepip/__init__.py")
        pc.write(folder / "python38.dll")
        return 0, b""

    def python(arguments):
        if "venv" in arguments:
            WindowsVenv(pc, "/tools/project/.venv", "3.8")
            pc.write("tools/project/.venv/Scripts/python.exe", RELAY.read_bytes())
        elif "install" in arguments:
            for name, _, version in (word.partition("==") for word in arguments[3:] if not word.startswith("-")):
                pc.python.package(name.split("<")[0], version or "1.21.6")
            for folder in (pc.python / "").glob("*-info"):
                (folder / "INSTALLER").touch()
            if "chainer==7.8.1" in arguments:
                pc.python.write("chainer/__init__.py").write("cupy/__init__.py")
                pe.dll(pc.python / "cupy/cuda/cudnn.cp38-win_amd64.pyd", ["cudnn64_7.dll"])
                cudnn(pc.python / "cupy/.data/lib", "7.6.5")
        elif "list" in arguments:
            return 0, "\n".join("==".join(path.stem.split("-")) for path in (pc.python / "").glob("*-info")).encode()
        elif "chainer" in arguments:
            figures = ["figure accuracy 0.9", f"figure seconds {6 if 'cpu' in arguments else 2}"]
            return 0, "".join(f"@gpuready {line}\n" for line in ["begin work", *figures, "pass with_cudnn"]).encode()
        return 0, b""

    with_prompt(journey_e(pc, "30.0.14.7514"), "14.0")
    del pc.variables["VIRTUAL_ENV"]
    pc.variables |= {"STANDIN_BRANCH": 474, "STANDIN_CUDA_VERSION": 11040}
    serves_installers(
        pc, {"cuda": "NVIDIA Corporation", "python": "Python Software Foundation", "vc14": "Microsoft Corporation"}
    )
    programs = {"cuda_10.2.89_win10_network.exe": toolkit, "python-3.8.10-amd64.exe": pythons_installer}
    programs |= {"vc_redist.x64.exe": lambda _: (0, b""), "python.exe": python}
    for name, answer in programs.items():
        pc.tool(name, answer, None)
    guide = guide_on(pc, "E", cwd=pc.write("tools/project/train.py") / "tools/project")
    text = guide.type(1)
    assert "<toolset_too_new cuda=7.5 " in text and text.endswith("gpuready fix chainer")
    text = guide.type()
    assert (
        "<subject_compiler> Visual Studio 2015" in text
        and "<checks_passed count=4>" in text
        and not any("BuildTools" in call for call in pc.calls)
    )
    assert "<speedup factor=3.00>, <with_cudnn>" in guide.type() and guide.lines == []
