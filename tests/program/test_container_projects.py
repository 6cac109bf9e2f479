"""`container check` follows a project as pip, Compose and an editor would."""

import json

import pytest

from rig.run import check, refused

CUDA = "nvidia/cuda:12.4.1-devel-ubuntu22.04"
RUNTIME = "nvidia/cuda:12.8.1-runtime-ubuntu22.04"
TORCH = "pytorch/pytorch:2.4.0-cuda12.4-cudnn9-runtime"
INDEX = "--index-url https://download.pytorch.org/whl/"
APP = f"services:\n  app:\n    image: {CUDA}\n    ipc: host\n"
RESERVED = "    deploy: {resources: {reservations: {devices: [{capabilities: [gpu]}]}}}\n"


def judge(*paths, gpu="RTX 4090", **options):
    return check(*paths, "--gpu", gpu, "--driver", "580.95.05", "--no-live", **options)


@pytest.mark.parametrize(
    "base, command, gpu, can_use",
    [
        (RUNTIME, "pip install torch==2.4.0", "RTX 5090", False),
        (RUNTIME, "pip install torch==2.8.0", "RTX 5090", True),
        (RUNTIME, "pip install torch==2.9.0", "GTX 1060", False),
        (RUNTIME, "pip install torch==2.7.1", "GTX 1060", True),
        (RUNTIME, "pip install torch", "GTX 1060", False),
        (RUNTIME, "pip install torch==2.4.0 -i https://mirror.example/simple", "RTX 5090", None),
        (TORCH, f"pip install torch {INDEX}cu128", "RTX 5090", False),
        (TORCH, f"pip install -U torch {INDEX}cu128", "RTX 5090", True),
        (TORCH, f"pip install 'torch>=2.7' {INDEX}cu128", "RTX 5090", True),
        (TORCH, f"pip uninstall -y torch && pip install torch {INDEX}cu128", "RTX 5090", True),
        (TORCH, f"pip install --upgrade --pre torch {INDEX}nightly/cu128", "RTX 5090", None),
        (TORCH, "conda install pytorch=2.8", "RTX 5090", None),
        (RUNTIME, f"if true; then pip3 install torch {INDEX}cu128; else pip3 install torch {INDEX}cpu; fi", "T4", None),
        (RUNTIME, "nvcc --version || true", "T4", True),
        (RUNTIME, f"true\nCOPY --from={CUDA} /usr/local/cuda /usr/local/cuda\nRUN nvcc a.cu", "T4", True),
        (RUNTIME, "sh NVIDIA-Linux-x86_64-580.95.05.run --extract-only", "T4", True),
        (RUNTIME, "sh NVIDIA-Linux-x86_64-580.95.05.run -s", "T4", False),
        ("nvidia/cuda:13.0.1-tensorrt-devel-ubuntu24.04", "nvcc a.cu", "T4", True),
        ("nvidia/cuda:12.4.1-${FLAVOUR}-ubuntu22.04", "true", "T4", None),
    ],
)
def test_what_a_build_leaves_in_the_image(tree, base, command, gpu, can_use):
    report = judge(tree.write("Dockerfile", f"FROM {base}\nRUN {command}\n") / "Dockerfile", gpu=gpu)
    assert (report["services"][0]["can_use_gpu"], report["cause"] is None) == (can_use, can_use is not False)


@pytest.mark.parametrize(
    "change, gets",
    [
        ("deploy: !reset {}", False),
        ("deploy: !reset null", False),
        ("deploy: !override {replicas: 1}", False),
        ("deploy: {resources: {reservations: {devices: !reset []}}}", False),
        ("deploy: {replicas: 1}", True),
        ("ports: !reset []", True),
    ],
)
def test_a_later_file_can_take_the_gpu_away(tree, change, gets):
    tree.write("a.yaml", APP + RESERVED).write("b.yaml", f"services:\n  app:\n    {change}\n")
    report = judge(tree / "a.yaml", tree / "b.yaml")
    assert (report["faults"], report["services"][0]["gets_gpu"]) == ([], gets)


def test_env_files_use_variables(tree):
    tree.write(".env", "V=12.4.1\nIMAGE=nvidia/cuda:${V}-base-ubuntu22.04\nKEPT='$V'\n")
    tree.write("app.env", "GPU=0\nCUDA_VISIBLE_DEVICES=${GPU}\n")
    tree.write("compose.yaml", "services:\n  app: {image: $IMAGE, gpus: all, env_file: app.env}\n  b: {image: $KEPT}\n")
    report = judge(tree.root)
    images = [service["image"] for service in report["services"]]
    assert (report["cause"], images) == (None, ["nvidia/cuda:12.4.1-base-ubuntu22.04", "$V"])


def test_paths_start_at_the_first_file_and_at_each_included_one(tree):
    tree.write("compose.yaml", "include: [sub/more.yaml]\n" + APP + RESERVED).write("sub/.env", "TAG=16\n")
    tree.write("sub/more.yaml", "services:\n  db: {image: 'postgres:${TAG:?}', env_file: db.env}\n").write("sub/db.env")
    tree.write("dev/extra.yaml", "services:\n  app: {env_file: dev/dev.env}\n").write("dev/dev.env")
    tree.write("dev/off.yaml", "services:\n  tool: {image: debian, profiles: [x], env_file: absent.env}\n")
    report = judge(tree / "compose.yaml", tree / "dev/extra.yaml", tree / "dev/off.yaml")
    assert (report["faults"], report["cause"]) == ([], None)
    assert "postgres:16" in [service["image"] for service in report["services"]]
    assert "<only_compose_together>" in refused("container", "check", tree.write("Dockerfile") / "Dockerfile", "a.yaml")


def test_a_dev_container_in_a_folder_of_its_own_with_the_users_variables(tree):
    settings = {
        "image": "nvidia/cuda:${localEnv:TAG:12.4.1}-devel-ubuntu22.04",
        "runArgs": ["--gpus=all"],
        "containerEnv": {"CUDA_VISIBLE_DEVICES": "${containerEnv:WHICH}"},
    }
    tree.write(".devcontainer/gpu/devcontainer.json", json.dumps(settings))
    report = judge(tree.root)
    assert (report["cause"], report["services"][0]["image"]) == (None, CUDA)
    assert judge(tree.root, env={"TAG": "12.1.1"})["services"][0]["holds"] == "CUDA 12.1"
    assert "<several_dev_containers " in refused(
        "container", "check", tree.write(".devcontainer/cpu/devcontainer.json").root
    )
