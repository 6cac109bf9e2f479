"""Requirements in images: what `container check` reads of them, and what `container init` gives a build."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from rig.run import check, refused, run
from rig.workshop import MACHINE, wheel

RUNTIME = "nvidia/cuda:12.8.1-runtime-ubuntu22.04"
WHL = "https://download.pytorch.org/whl"
TOKEN = "s3cr3t-t0ken"
INIT = ["container", "init", "torch", "--gpu", "T4", "--driver", "580", "--no-live"]


def judge(tree, lines, files=(), base=RUNTIME, gpu="RTX 5090"):
    for name, text in dict(files).items():
        tree.write(name, text)
    tree.write("Dockerfile", f"FROM {base}\n{lines}\n")
    return check(tree / "Dockerfile", "--gpu", gpu, "--driver", "580.95.05", "--no-live")


# {} stands for a release of PyTorch. 2.4.0 has no code for an RTX 5090, and 2.8.0 has.
WAYS = {
    "copied": ("COPY r.txt .\nRUN pip install -r r.txt", {"r.txt": "numpy\ntorch=={}  # pinned\n"}),
    "renamed": ("COPY a/b.txt /tmp/c\nRUN python3 -m pip install -qr/tmp/c", {"a/b.txt": "torch=={}"}),
    "included": (
        'WORKDIR /app\nCOPY --chown=1 [".", "src/"]\nRUN cd src && pip3 install --requirement=r/dev.txt',
        {"r/dev.txt": "-r ../base.txt\npytest\n", "base.txt": "Torch == {} \\\n  --hash=sha256:00\n"},
    ),
    "constrained": (
        "ADD *.txt /r/\nRUN pip install -r /r/a.txt",
        {"a.txt": "-c b.txt\nlightning\n", "b.txt": "torch=={}\ntensorflow==2.10.0\n"},
    ),
    "mounted": ("RUN --mount=type=bind,source=r.txt,target=/r.txt uv pip sync /r.txt", {"r.txt": "torch=={}"}),
    "here-document": ("COPY <<END /r.txt\ntorch=={}\nEND\nRUN pip install -r /r.txt", {}),
    "script": ("COPY . .\nRUN bash ./go.sh", {"go.sh": "#!/bin/sh\n# if so\npip install \\\n torch=={}\n"}),
    "marker": (
        "COPY r.txt .\nRUN pip install -r r.txt",
        {"r.txt": 'torch==2.2.2; sys_platform == "darwin"\ntorch=={}; sys_platform != "darwin"\n'},
    ),
    "project": (
        "COPY . /p\nRUN pip install -e '/p[gpu]'",
        {"pyproject.toml": '[project]\nx = 1.5\ndependencies = []\noptional-dependencies.gpu = ["torch=={}"]\n'},
    ),
    "lock file": ("COPY . .\nRUN uv sync --frozen", {"uv.lock": '[[package]]\nname = "torch"\nversion = "{}"\n'}),
    "conda": (
        "COPY . .\nRUN conda env create -f env.yml",
        {"env.yml": "dependencies:\n- python=3.11\n- pip:\n  - -r r.txt\n", "r.txt": "torch=={}"},
    ),
    "earlier stage": (
        f"COPY r.txt .\nRUN python3 -m venv /env && pip install -r r.txt\nFROM {RUNTIME}\nCOPY --from=0 /env /env",
        {"r.txt": "torch=={}"},
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_framework_is_found_however_the_build_installs_it(tree, way):
    lines, files = WAYS[way]
    for release, cause in (("2.4.0", "framework.no-kernel-for-gpu"), ("2.8.0", None)):
        filled = {name: text.replace("{}", release) for name, text in files.items()}
        report = judge(tree, lines.replace("{}", release), filled)
        assert (report["cause"], report["services"][0]["can_use_gpu"]) == (cause, cause is None), report["unknown"]


@pytest.mark.parametrize(
    "text, gpu, verdict",
    [
        (f"--index-url {WHL}/cpu\ntorch\n", "T4", "framework.cpu-build"),
        (f"--extra-index-url {WHL}/cu128\r\ntorch==2.7.1\r\n".encode("utf-16"), "RTX 5090", True),
        (f"--extra-index-url {WHL}/cu118\ntorch==2.7.1\n", "RTX 5090", "framework.no-kernel-for-gpu"),
        (
            f"torch @ {WHL}/cu121/torch-2.4.0%2Bcu121-cp310-cp310-linux_x86_64.whl",
            "B200",
            "framework.no-kernel-for-gpu",
        ),
        ("torchvision==0.19.0\n", "RTX 5090", "framework.no-kernel-for-gpu"),
        ("torch>=2.1,<2.7\n", "RTX 5090", "framework.no-kernel-for-gpu"),
        ("torch\nonnxruntime\n", "RTX 5090", True),
        ("tensorflow==2.10.0\n", "RTX 5060", "framework.no-kernel-for-gpu"),
        ("tensorflow==2.13.0\n", "T4", "library.missing"),
        ("tensorflow[and-cuda]==2.17.0\n", "T4", True),
        ("jax\n", "T4", "framework.cpu-build"),
        ("jax[cuda13]\n", "GTX 1060", None),
        ("jax[cuda12]\n", "GTX 1060", True),
        ("cupy-cuda13x\n", "GTX 1060", "framework.no-kernel-for-gpu"),
        ("onnxruntime\n", "T4", "framework.cpu-build"),
        ("vllm\n", "T4", None),
        ("torch @ git+https://example.org/pytorch\n", "T4", None),
        ("torch==2.99.0\n", "T4", None),
    ],
)
def test_what_a_requirements_file_brings(tree, text, gpu, verdict):
    report = judge(tree, "COPY r.txt .\nRUN pip install -r r.txt", {"r.txt": text}, gpu=gpu)
    assert (report["cause"] or report["services"][0]["can_use_gpu"]) == verdict
    assert (report["confirmed"], bool(report["unknown"])) == (verdict is True, verdict is None)


@pytest.mark.parametrize(
    "lines",
    [
        "COPY absent.txt .\nRUN pip install -r absent.txt",
        "RUN git clone https://example.org/a && pip install -r a/r.txt",
        "COPY r.txt .\nRUN sed -i s/2.8/2.4/ r.txt && pip install -r r.txt",
        "COPY r.txt .\nRUN pip install $(cat r.txt)",
        "RUN pip install -r https://example.org/r.txt",
        "RUN poetry install",
    ],
)
def test_requirements_that_cannot_be_read_are_no_success(tree, lines):
    report = judge(tree, lines, {"r.txt": "torch==2.8.0\n"})
    assert (report["cause"], report["services"][0]["can_use_gpu"]) == ("container.requirements-unread", None)


def test_compose_and_dev_containers_have_their_own_context(tree):
    tree.write("docker/Dockerfile", f"FROM {RUNTIME}\nCOPY r.txt .\nRUN pip install -r r.txt\n")
    tree.write("r.txt", "torch==2.4.0\n").write("docker/r.txt", "torch==2.8.0\n")
    tree.write("compose.yaml", "services: {a: {gpus: all, build: {context: ., dockerfile: docker/Dockerfile}}}")
    settings = {"build": {"dockerfile": "Dockerfile", "context": ".."}, "runArgs": ["--gpus=all"]}
    for name in ("compose.yaml", "docker/devcontainer.json"):
        tree.write("docker/devcontainer.json", json.dumps(settings))
        report = check(tree / name, "--gpu", "RTX 5090", "--driver", "580", "--no-live")
        assert report["cause"] == "framework.no-kernel-for-gpu"


@pytest.mark.parametrize(
    "tag",
    [
        "12.4.1-devel-ubuntu24.04",
        "11.7.0-devel-ubuntu22.04",
        "12.4.7-base-ubuntu22.04",
        "12.7.0-base-ubuntu22.04",
        "12.4.1-cudnn8-devel-ubuntu22.04",
        "12.1.1-cudnn-runtime-ubuntu22.04",
        "12.6.3-cudnn-base-ubuntu22.04",
        "12.6.3-base-debian12",
    ],
)
def test_a_well_formed_tag_that_does_not_exist(tree, tag):
    assert judge(tree, "", base="nvidia/cuda:" + tag, gpu="T4")["cause"] == "container.image-tag-missing"


@pytest.mark.parametrize(
    "base", ["nvidia/cuda:13.0.9-base-ubuntu24.04", "pytorch/pytorch:2.4.0-cuda12.8-cudnn9-runtime", "me/app:cuda12.1"]
)
def test_an_image_that_the_tables_do_not_know_is_not_confirmed(tree, base):
    assert judge(tree, "", base=base, gpu="T4")["services"][0]["can_use_gpu"] is None
    assert "<no_problem_" not in run("container", "check", tree / "Dockerfile", *INIT[3:]).stdout


def test_a_build_has_every_file_that_pip_reads(tree, tmp_path):
    """The real pip resolves the Dockerfile's last install among the copied files alone."""
    tree.write(
        "req/dev.txt", "-r ../base.txt\n-c pins.txt\n--no-index\n--find-links wheels\n./vendor/b-1-py3-none-any.whl"
    )
    tree.write("base.txt", "a\n").write("req/pins.txt", "a==1\n").write("wheels/.keep").write("vendor/.keep")
    tree.write(".env", TOKEN)
    for folder, name, version in (("wheels", "a", "1"), ("wheels", "a", "2"), ("vendor", "b", "1")):
        wheel(tree / folder, name, version)
    assert run(*INIT, "-r", tree / "req/dev.txt", cwd=tree.root).returncode == 0
    dockerfile = (tree / "Dockerfile").read_text()
    for source, target in re.findall(r"^COPY ([^-]\S*) /(\S+)$", dockerfile, re.M):
        (tmp_path / target).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (tree / source).is_dir() else shutil.copy)(tree / source, tmp_path / target)
    arguments = shlex.split(re.search("--constraint /tmp/kept.txt (.*)", dockerfile)[1])
    command = [sys.executable, "-m", "pip", "install", "--dry-run", "--isolated", *arguments]
    assert "Would install a-1 b-1" in subprocess.check_output(command, cwd=tmp_path / "workspace", text=True)
    assert not (tmp_path / "workspace/.env").exists()


@pytest.mark.parametrize("text", ["-e .\n", f"--extra-index-url https://me:{TOKEN}@example.org/simple\ntqdm\n"])
def test_the_project_and_its_tokens_are_mounted_and_never_copied(tree, text):
    tree.write("r.txt", "-r more.txt\n").write("more.txt", text).write("pyproject.toml", "[project]\ndependencies = []")
    result = run(*INIT, "-r", "r.txt", cwd=tree.root)
    dockerfile = (tree / "Dockerfile").read_text()
    assert "--mount=type=bind,source=.,target=/workspace" in dockerfile
    assert not re.search("^COPY [^-]", dockerfile, re.M)
    assert TOKEN not in dockerfile + result.stdout
    assert check(tree / "Dockerfile", *INIT[3:])["confirmed"]


def test_a_variable_in_a_requirements_file_becomes_a_build_secret(tree):
    tree.write("r.txt", "a @ git+https://${GH_TOKEN}@example.org/a.git\n")
    assert run(*INIT, "-r", "r.txt", cwd=tree.root, env={"GH_TOKEN": TOKEN}).returncode == 0
    assert "--mount=type=secret,id=GH_TOKEN" in (tree / "Dockerfile").read_text()
    assert 'environment: "GH_TOKEN"' in (tree / "compose.yaml").read_text()
    assert check(tree / "compose.yaml", *INIT[3:])["faults"] == []
    assert (
        "--secret=id=GH_TOKEN,env=GH_TOKEN"
        in run("plan", *INIT[2:], "--in", "container", "-r", "r.txt", cwd=tree.root).stdout
    )


@pytest.mark.parametrize(
    "options, text, says",
    [
        (["--with", f"a @ git+https://me:{TOKEN}@example.org/a.git"], "", "<image_keeps_password "),
        (["--with", f"https://example.org/a-1-py3-none-any.whl?token={TOKEN}"], "", "<image_keeps_token "),
        (["-r", "r.txt"], "-r ../outside.txt\n", "<image_path_outside "),
        (["-r", "r.txt"], "-c link.txt\n", "<image_path_outside "),
    ],
)
def test_what_no_image_can_safely_have_is_refused(tree, options, text, says):
    tree.write("outside.txt").write("p/r.txt", text).link("p/link.txt", "../outside.txt")
    for command in (INIT, ["setup", *INIT[2:7], "--in", "container", "--yes"]):
        message = refused(*command, *options, cwd=tree / "p", env={"HOME": tree.root})
        assert says in message
        assert TOKEN not in message
    assert not (tree / "p/Dockerfile").exists()


def test_a_token_reaches_pip_and_is_neither_shown_nor_stored(shop, mirror, tmp_path):
    wheel(tmp_path, "private", "1")
    mirror.files["/private-1-py3-none-any.whl"] = (tmp_path / "private-1-py3-none-any.whl").read_bytes()
    url = mirror.address.replace("://", f"://me:{TOKEN}@") + "/private-1-py3-none-any.whl"
    for options in ([], ["--json"]):
        assert TOKEN not in shop.run("plan", "torch", "--with", url, *MACHINE, *options).stdout
    result = shop.run("setup", "torch", "--with", url, *MACHINE, "--yes", "--no-verify")
    assert "private-1" in shop.packages()
    assert TOKEN not in result.stdout + result.stderr
    assert [p for p in (shop / "state").rglob("*") if p.is_file() and TOKEN.encode() in p.read_bytes()] == []
