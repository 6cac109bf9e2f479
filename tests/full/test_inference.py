"""Engines that setup installs with the real pip, at work on the CPU. The GPU is only described."""

import os
import subprocess
import tomllib

import pytest

from rig import real
from rig.run import TOP, change, doctor, verify
from rig.workshop import MACHINE

ANSWER = """import transformers
chat = transformers.pipeline("text-generation", "HuggingFaceTB/SmolLM2-135M-Instruct", device="cpu")
question = [{"role": "user", "content": "What is the capital of France?"}]
print(chat(question, max_new_tokens=12, do_sample=False)[0]["generated_text"][-1]["content"])"""
CONVERT = """import ctranslate2
converter = ctranslate2.converters.TransformersConverter("openai/whisper-tiny", copy_files=["tokenizer.json"])
converter.convert("whisper", force=True)"""
TRANSCRIBE = """import ctypes, faster_whisper, sys
ctypes.CDLL("libcublas.so.12")
parts, _ = faster_whisper.WhisperModel("whisper", device="cpu").transcribe(sys.argv[1], language="en")
print(*(part.text for part in parts))"""
SAME_AS_PYTORCH = """import torch
from extensions import check_attention, check_rms_norm
attention = torch.nn.functional.scaled_dot_product_attention
check_attention(lambda *three: attention(*(one.transpose(1, 2) for one in three)).transpose(1, 2))
check_rms_norm(lambda rows, weight, epsilon: torch.nn.functional.rms_norm(rows, weight.shape, weight, epsilon))
print("same")
check_attention(attention)"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        passed_on = {name: value for name, value in os.environ.items() if name in real.PASSED_ON or "HF_HUB_" in name}
        variables = {"HOME": folder, "PIP_NO_CACHE_DIR": 1, "PIP_COMPILE": 0, "HF_HOME": real.CACHE / "hub"}
        self.options = {"env": passed_on | variables, "cwd": folder, "timeout": 3000}

    def change(self, command, *goals):
        report = change(command, *goals, *MACHINE, "--no-verify", **self.options)
        assert report["state"] == "done", (report["failures"], report["waiting"], report.log[-3000:])
        assert change(command, *goals, *MACHINE, "--no-verify", **self.options)["state"] == "unchanged"

    def python(self, code, *arguments):
        """In the environment as its own script activates it."""
        variables = {name: str(value) for name, value in self.options["env"].items()} | {"PATH": "/usr/bin:/bin"}
        command = ["bash", "-c", '. .venv/bin/activate; exec python -c "$@"', "-", code, *arguments]
        return subprocess.run(command, env=variables, cwd=self.folder, capture_output=True, text=True, check=False)

    def prints(self, code, *arguments):
        result = self.python(code, *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def works_without_gpu(self, goal):
        """Runs what verify would on a GPU, with the CPU in its place."""
        adapter = tomllib.loads((TOP / f"data/extensions/{goal}.toml").read_text())["verify"]["adapter"]
        programs = {file.name: file.read_text() for file in (TOP / "src/verify/programs").glob("*.py")}
        for name, code in (programs | {"framework_adapter.py": adapter}).items():
            (self.folder / name).write_text(code.replace('"cuda"', '"cpu"'))
        return self.prints("import extensions; extensions.main(['', '0'])").split()[-3:] == [
            "kernel",
            "@gpuready",
            "pass",
        ]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("engines"))
    project.change("setup", "vllm", "bitsandbytes", "faster-whisper")
    return project


def test_they_import_and_have_no_fault(project):
    goals = ["vllm", "bitsandbytes", "faster-whisper"]
    shell = ["bash", "-c", '. .venv/bin/activate; exec "$0" "$@"']
    assert doctor(*goals, *MACHINE, wrapper=shell, **project.options)["cause"] is None
    assert len(verify(*goals, "--device", "cpu", *MACHINE, **project.options).checks("passed")) == 4


def test_a_language_model_answers(project):
    assert "Paris" in project.prints(ANSWER)


def test_whisper_transcribes(project):
    project.prints(CONVERT)
    spoken = real.unpacked("alsa-utils") / "usr/share/sounds/alsa/Front_Center.wav"
    assert "front center" in project.prints(TRANSCRIBE, spoken).lower().replace(",", "")


@pytest.mark.parametrize("goal", ["ctranslate2", "bitsandbytes"])
def test_verifys_work_is_sound(project, goal):
    assert project.works_without_gpu(goal)
    result = project.python(SAME_AS_PYTORCH)
    assert "same" in result.stdout and "values_wrong" in result.stderr, result.stderr
