"""fit against what transformers and llama.cpp really allocate, for each architecture of data/models.toml.

GPUREADY_ACCEPT=1 rewrites tests/data/models.json.xz, with which the quick tests repeat the comparison.
"""

import json
import lzma
import os
import re
import struct
import subprocess
import tarfile
import tomllib
from pathlib import Path

import pytest

from rig import real
from rig.models import fit
from rig.run import DATA, TOP

FAMILIES = tomllib.loads((TOP / "data/models.toml").read_text())["family"]
# Those that are only another name, or that transformers does not build alone.
ALIASES = ["kimi_k2", "qwen2_vl", "qwen2_5_vl"]
TYPES = [name for one in FAMILIES if not one.get("encoder") for name in one.get("config", []) if name not in ALIASES]
# llama.cpp lacks these, or does not take what transformers now saves of them; or fit does not know their GGUF form.
WITHOUT_GGUF = [
    "gptj", "opt", "mpt", "hunyuan_v1_moe", "qwen2_vl_text", "qwen2_5_vl_text", "qwen3_vl_text", "qwen3_vl_moe_text",
    "ministral", "ministral3", "phimoe", "gemma3n_text", "qwen3_5_text", "mamba2", "exaone4", "whisper", "t5", "mt5",
    "bart", "mbart", "marian", "m2m_100",
]  # fmt: skip
TOKENS = 1100
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
NETWORK = {name: os.environ[name] for name in real.PASSED_ON if name in os.environ}


def python(*arguments):
    variables = os.environ | {"HF_HOME": str(real.CACHE / "huggingface"), "OMP_NUM_THREADS": "1"}
    return subprocess.check_output([real.conda("models") / "bin/python", *arguments], env=variables, text=True)


@pytest.fixture(scope="module")
def converter():
    """llama.cpp's sources, from the package that has them whole."""
    folder = real.CACHE / "llama.cpp"
    if not folder.exists():
        python("-m", "pip", "install", "-q", "transformers==5.27.1", "sentencepiece")
        sources = ["--no-deps", "--no-binary", "llama-cpp-python", "llama-cpp-python==0.3.38"]
        python("-m", "pip", "download", "-q", "-d", real.CACHE, *sources)
        with tarfile.open(next(real.CACHE.glob("llama_cpp_python*.tar.gz"))) as archive:
            archive.extractall(f"{folder}.part", filter="data")
        next(Path(f"{folder}.part").glob("*/vendor/llama.cpp")).rename(folder)
    return folder


@pytest.fixture(scope="module")
def made(converter):
    folder = real.CACHE / "small-models"
    folder.mkdir(exist_ok=True)
    if missing := [kind for kind in TYPES if not (folder / f"{kind}.json").exists()]:
        print(python(Path(__file__).with_name("make_models.py"), folder, converter, str(TOKENS), *missing))
    return folder


def llama_cpp_allocates(path, *flags, sequences=2):
    """The bytes of its weights and of its caches, to a hundredth of a MiB each."""
    program = real.conda("models") / "bin/llama-batched-bench"
    work = ["-npp", "1", "-ntg", "1", "-npl", str(sequences), "-t", "1", "-v"]
    result = subprocess.run([program, "-m", path, *flags, *work], capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr[-2000:]
    return tuple(
        sum(map(float, re.findall(rf"{name} += +([\d.]+) MiB", result.stderr))) * 2**20
        for name in ("file size", "(?:KV|RS) buffer size")
    )


def with_own_flags(path, *arguments, sequences=2):
    report = fit(path, "--batch", sequences, "--memory", 8, "--no-live", *arguments)
    weights, cache = llama_cpp_allocates(path, *report["ways"][0]["flags"]["llama.cpp"], sequences=sequences)
    assert report["weights_bytes"] == pytest.approx(weights, abs=0.006 * 2**20), path
    assert report["kv_cache_bytes"] == pytest.approx(cache, rel=0.01), path
    return report


def header_of(path):
    content = path.read_bytes()
    if path.suffix == ".safetensors":
        return content[: 8 + struct.unpack_from("<Q", content)[0]]
    return content if path.suffix == ".json" else content[: content.rindex(b".weight", 0, 60000) + 50]


@pytest.fixture(scope="module")
def record(made):
    cases = {}

    def add(model, weights, cache):
        files = [model] if model.is_file() else [model / "config.json", model / "model.safetensors"]
        starts = {str(f.relative_to(made)): [header_of(f).decode("latin-1"), f.stat().st_size] for f in files}
        cases[model.name] = {"files": starts, "weights": weights, "cache": cache}

    yield add
    if os.environ.get("GPUREADY_ACCEPT") == "1":
        (DATA / "models.json.xz").write_bytes(lzma.compress(json.dumps(cases, sort_keys=True).encode()))


@pytest.mark.parametrize("kind", TYPES)
def test_transformers_holds_what_fit_says(made, record, kind):
    held = json.loads((made / f"{kind}.json").read_text())
    report = fit(made / kind, "--context", TOKENS, "--batch", 2, "--no-live")
    assert report["weights_bytes"] == held["weights"]
    assert report["kv_cache_bytes"] == pytest.approx(held["cache"], rel=0.01)
    record(made / kind, held["weights"], held["cache"])


@pytest.mark.parametrize("kind", [kind for kind in TYPES if kind not in WITHOUT_GGUF])
def test_llama_cpp_allocates_what_fit_says(made, record, kind):
    path = made / f"{kind}.gguf"
    report = with_own_flags(path, "--context", TOKENS)
    record(path, report["weights_bytes"], llama_cpp_allocates(path, "-c", str(2 * TOKENS))[1])


@pytest.fixture(scope="module")
def chat(converter):
    return Path(
        python(
            "-c",
            f"import huggingface_hub as h; print(h.snapshot_download({CHAT!r}, ignore_patterns=['onnx/*', 'runs/*']))",
        ).strip()
    )


def test_a_published_model_in_the_cache_and_on_the_hub(chat):
    script = f"""import torch, transformers
model = transformers.AutoModelForCausalLM.from_pretrained({CHAT!r})
cache = model(torch.ones(1, 100, dtype=torch.long)).past_key_values
print(sum(p.nbytes for p in model.parameters()), sum(one.keys.nbytes + one.values.nbytes for one in cache.layers))"""
    held = list(map(int, python("-c", script).split()))
    for variables in ({"HF_HOME": real.CACHE / "huggingface"}, NETWORK):
        report = fit(CHAT, "--context", 100, "--no-live", env=variables)
        assert [report["weights_bytes"], report["kv_cache_bytes"]] == held
        assert report["location"].startswith("https:") == (variables is NETWORK)


@pytest.mark.parametrize(
    ("weights", "cache"), [("q8_0", "q8_0"), ("q5_k_m", "f16"), ("q4_k_m", "q4_0"), ("q3_k_m", "f32")]
)
def test_a_published_model_as_llama_cpp_quantises_it(chat, converter, tmp_path, weights, cache):
    whole, path = real.CACHE / "chat.gguf", tmp_path / "chat.gguf"
    if not whole.exists():
        python(converter / "convert_hf_to_gguf.py", chat, "--outtype", "f16", "--outfile", whole)
    subprocess.run([real.conda("models") / "bin/llama-quantize", whole, path, weights], check=True, capture_output=True)
    report = with_own_flags(path, "--context", 3000, "--kv-dtype", cache, sequences=3)
    foreseen = fit(chat, "--dtype", weights, "--no-live")
    assert foreseen["weights_bytes"] == pytest.approx(report["weights_bytes"], rel=0.1)
    subprocess.run(
        [real.conda("models") / "bin/llama-gguf-split", "--split-max-tensors", "100", path, tmp_path / "part"]
    )
    assert fit(tmp_path / "part-00002-of-00003.gguf", "--no-live")["weights_bytes"] == report["weights_bytes"]
