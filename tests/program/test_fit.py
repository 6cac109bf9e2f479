"""What fit answers. tests/full/test_models.py holds it to the real engines."""

import json
import lzma

import pytest

from rig import elf
from rig.models import LLAMA_8B, LLAMA_70B, TINY, fit, llama_folder, llama_gguf, safetensors, sparse
from rig.run import DATA, refused

GIB = 1 << 30
RECORDED = json.loads(lzma.decompress((DATA / "models.json.xz").read_bytes()))


@pytest.fixture
def llama(tmp_path):
    return llama_folder(tmp_path / "llama", **LLAMA_8B, shards=4)


def ways(report, backend=None):
    return {way["id"]: way for way in report["ways"] if way["backend"] == (backend or report["backend"])}


def flags(way, engine):
    return " ".join(way["flags"][engine])


def test_what_transformers_and_llama_cpp_allocated(tmp_path):
    assert len(RECORDED) > 80
    for name, case in RECORDED.items():
        for file, (start, size) in case["files"].items():
            sparse(tmp_path / file, start.encode("latin-1"), size)
        report = fit(tmp_path / name, "--context", 1100, "--batch", 2, "--gpu", "T4")
        assert report["weights_bytes"] == case["weights"], name
        assert report["kv_cache_bytes"] == pytest.approx(case["cache"], rel=0.01), name


def test_the_published_figures_of_llama(llama):
    report = fit(llama, "--gpu", "RTX 4090", "--context", "8k")
    assert (report["parameters"], report["weights_bytes"]) == (8_030_261_248, 2 * 8_030_261_248)
    assert report["kv_cache_bytes"] == GIB
    assert report["exact"] == ["weights_bytes", "kv_cache_bytes"]
    assert report["fits"]
    assert flags(ways(report)["as-asked"], "vllm") == "--max-model-len 8192 --max-num-seqs 1"


@pytest.mark.parametrize(
    ("options", "weights", "cache"),
    [
        ("--batch 4", 16, 4),
        ("--dtype float32", 32, 2),
        ("--dtype FP16 --kv-dtype fp8", 16, 0.5),
        ("--dtype q8_0 --kv-dtype q8_0", 8.5, 34 / 64),
        ("--dtype awq", 5.7, 1),
    ],
)
def test_types_and_batch(llama, options, weights, cache):
    """The bits of each parameter, and the GiB of the cache."""
    report = fit(llama, "--gpu", "H100", "--context", 8192, *options.split())
    assert report["weights_bytes"] * 8 / report["parameters"] == pytest.approx(weights, rel=0.01)
    assert report["kv_cache_bytes"] == cache * GIB
    assert ("weights_bytes" in report["exact"]) == (weights >= 16)


@pytest.mark.parametrize("make", [llama_folder, llama_gguf])
def test_the_longest_context_is_the_last_that_fits(tmp_path, make):
    model, card = make(tmp_path / "model", **LLAMA_8B), ["--gpu", "RTX 4090", "--batch", 2]
    report = fit(model, *card, "--context", "128k")
    longest = report["max_context"]
    assert report["fits"] is False and ways(report)["context"]["context"] == longest
    assert fit(model, *card, "--context", longest)["fits"]
    assert not fit(model, *card, "--context", longest + 1)["fits"]
    assert fit(model, *card)["max_context"] == longest
    assert fit(model, "--gpu", "H200")["max_context"] == 131072


def test_each_way_fits_when_it_is_asked_about(llama):
    card = ["--gpu", "RTX 4070"]
    report = fit(llama, *card, "--context", 8192)
    assert (report["fits"], report["max_context"]) == (False, 0)
    assert ways(report)["dtype"]["dtype"] == "fp8"
    assert ways(report, "llama.cpp")["dtype"]["dtype"] == "q8_0"
    for way in (ways(report)["dtype"], ways(report, "llama.cpp")["dtype"]):
        assert fit(llama, *card, "--context", 8192, "--dtype", way["dtype"])["total_bytes"] == way["total_bytes"]
    offload = ways(report)["layers"]
    assert f"--cpu-offload-gb {-(-offload['ram_bytes'] // GIB)}" in flags(offload, "vllm")


def test_layers_on_the_gpu_for_llama_cpp_and_ollama(tmp_path):
    report = fit(llama_gguf(tmp_path / "a.gguf", **LLAMA_70B, vocabulary=True), "--gpu", "RTX 4090")
    way = ways(report)["layers"]
    assert report["available_bytes"] - way["total_bytes"] < report["weights_bytes"] / 80
    assert flags(way, "llama.cpp") == f"-c 4096 -np 1 -ngl {way['gpu_layers'] + 1}"
    assert way["flags"]["ollama"] == ["num_ctx 4096", f"num_gpu {way['gpu_layers'] + 1}"]
    assert way["flags"]["vllm"] is None


def test_all_experts_count_and_some_can_stay_in_ram(tmp_path):
    report = fit(llama_gguf(tmp_path / "mixtral.gguf", **LLAMA_8B, words=32000, experts=8), "--gpu", "RTX 4080")
    assert report["parameters"] == pytest.approx(46.7e9, rel=0.001)
    assert "-ngl 33 --n-cpu-moe " in flags(ways(report)["experts"], "llama.cpp")
    assert ways(report)["experts"]["flags"]["ollama"] is None


def test_several_gpus(tmp_path):
    model, card = llama_folder(tmp_path, **LLAMA_70B, shards=30), ["--gpu", "A100 80GB"]
    assert not fit(model, *card)["fits"]
    assert "--tensor-parallel-size 2" in flags(fit(model, *card * 2)["ways"][0], "vllm")
    assert "--pipeline-parallel-size 3" in flags(fit(model, *card * 3)["ways"][0], "vllm")
    unequal = fit(model, "--gpu", "H200", "--gpu", "RTX 4090")
    assert unequal["fits"] and unequal["ways"][0]["flags"]["vllm"] is None


def test_the_free_memory_of_the_gpus_that_the_driver_offers(tmp_path):
    model = llama_folder(tmp_path, **LLAMA_8B | {"layers": 4})
    driver = {"LD_LIBRARY_PATH": elf.standin_driver(), "STANDIN_GPUS": "89 89", "STANDIN_OFFERED": 1}
    report = fit(model, env=driver | {"STANDIN_FREE_MIB": 6000})
    assert [(gpu["memory_from"], gpu["available_bytes"]) for gpu in report["gpus"]] == [("driver", 6000 << 20)]
    assert "--gpu-memory-utilization 0.5" in flags(report["ways"][0], "vllm")
    report = fit(model, env=driver | {"STANDIN_FREE_MIB": 2000})
    assert (report["fits"], report["notes"]) == (False, ["<fits_on_idle_gpus>"])


def test_an_old_gpu_is_offered_nothing_that_it_cannot_run(llama):
    assert ways(fit(llama, "--gpu", "T4"))["dtype"]["dtype"] == "int4"
    assert all(way["flags"]["vllm"] is None for way in fit(llama, "--gpu", "GTX 1080 Ti")["ways"])


def test_training(llama, tmp_path):
    report = fit(llama, "--gpu", "RTX 4080", "--train", "full", "--context", 1024)
    assert sum(report[f"{part}_bytes"] for part in ("weights", "gradients", "optimizer")) == 16 * report["parameters"]
    assert (report["kv_cache_bytes"], ways(report)["lora"]["dtype"]) == (0, "int4")
    lora = fit(llama, "--gpu", "RTX 4090", "--train", "lora", "--context", 1024)
    # Rank 16 on all seven matrices of a layer is 41,943,040 parameters.
    assert lora["fits"] and lora["gradients_bytes"] == pytest.approx(4 * 41_943_040, rel=0.05)
    assert "<quantised_is_not_trained>" in refused("fit", llama, "--train", "full", "--dtype", "int4")
    assert "<gguf_is_not_trained>" in refused("fit", llama_gguf(tmp_path / "a.gguf", **TINY), "--train", "lora")


@pytest.mark.parametrize(
    ("config", "note"),
    [
        ({"model_type": "novel"}, "<architecture_is_unknown name=novel>"),
        ({"layer_types": ["novel_attention"] * 32}, "<layer_type_is_unknown type=novel_attention>"),
        ({"model_type": "olmo", "num_attention_heads": None}, "<setting_is_missing name=num_attention_heads>"),
        ({"model_type": "qwen3_next"}, "<recurrent_layers_not_found>"),
        ({"model_type": "llama", "text_config": {"model_type": "novel"}}, "<architecture_is_unknown name=novel>"),
    ],
)
def test_an_unknown_architecture_is_judged_by_its_weights_only(tmp_path, config, note):
    model = llama_folder(tmp_path, **LLAMA_8B, **config)
    report = fit(model, "--gpu", "RTX 4090")
    assert [report[key] for key in ("kv_cache_bytes", "total_bytes", "fits", "max_context")] == [None] * 4
    assert (report["notes"], report["exact"]) == ([note], ["weights_bytes"])
    assert fit(model, "--gpu", "RTX 4070")["fits"] is False


@pytest.mark.parametrize(
    ("config", "layers"),
    [
        ({"model_type": "mistral", "sliding_window": None}, 32),
        ({"model_type": "mistral"}, 16),
        ({"model_type": "qwen2", "sliding_window": 1024, "use_sliding_window": False}, 32),
        ({"model_type": "gemma2", "head_dim": 128}, 24),
        ({"model_type": "gemma3_text", "head_dim": 128, "sliding_window": 1024, "sliding_window_pattern": 4}, 8 + 3),
        ({"model_type": "gemma3", "text_config": {"model_type": "gemma3_text", "sliding_window": 1024}}, 5 + 27 / 8),
    ],
)
def test_windows_in_configs_that_list_no_layer_types(tmp_path, config, layers):
    """The cache, counted in layers that keep all 8,192 tokens."""
    report = fit(llama_folder(tmp_path, **LLAMA_8B, **config), "--gpu", "H100", "--context", 8192)
    assert report["kv_cache_bytes"] == layers * GIB / 32


def test_packed_weights_are_not_quantised_again(tmp_path):
    llama_folder(tmp_path, **TINY)
    safetensors(tmp_path / "model.safetensors", [("model.layers.0.mlp.up_proj.qweight", "I32", [1 << 16, 1 << 16])])
    report = fit(tmp_path, "--gpu", "RTX 4070")
    assert (report["parameters"], report["weights_bytes"]) == (None, 16 * GIB)
    assert [way["id"] for way in report["ways"]] == ["layers"]
    assert "<already_quantised " in refused("fit", tmp_path, "--dtype", "int8")


@pytest.mark.parametrize(
    ("gpu", "memory", "mebibytes"),
    [
        ("4090", None, 24576),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", None, 16384),
        ("RTX 3060 12GB", None, 12288),
        ("RTX 3060 Laptop", None, 6144),
        ("RTX 4060 Ti", "16", 16384),
        ("RTX 4070 Ti SUPER", None, 16384),
        ("RTX 6000 Ada", None, 49152),
        ("Quadro RTX 6000", None, 24576),
        ("RTX PRO 6000 Blackwell Max-Q Workstation Edition", None, 97871),
        ("NVIDIA A100-SXM4-40GB", None, 40960),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", None, 5120),
        ("NVIDIA H100 80GB HBM3", None, 81559),
        ("H100 NVL", None, 95830),
        ("Tesla T4", "16GB", 15356),
        ("sm_86", "7,5 GiB", 7680),
        ("RTX 2080 Ti", "22528MiB", 22528),
    ],
)
def test_the_memory_of_a_named_gpu(tmp_path, gpu, memory, mebibytes):
    report = fit(llama_folder(tmp_path, **TINY), "--gpu", gpu, *(["--memory", memory] if memory else []))
    assert report["gpus"][0]["memory_bytes"] == mebibytes << 20


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["--gpu", "RTX 4060 Ti"], "<gpu_has_several_sizes gpu=GeForce RTX 4060 Ti sizes=8 or 16>"),
        (["--gpu", "A100"], "sizes=40 or 80>"),
        (["--gpu", "sm_86"], "<gpu_size_is_unknown "),
        *((["--memory", value], "<bad_gpu_memory ") for value in ("0", "lots", "16384", "1e9")),
        *((["--context", value], "<bad_context ") for value in ("0", "8.5", "999999999k")),
        (["--dtype", "int3"], "option=--dtype value=int3>"),
        (["--kv-dtype", "q4_k_m"], "option=--kv-dtype value=q4_k_m>"),
    ],
)
def test_options_that_make_no_sense(llama, options, error):
    assert error in refused("fit", llama, *options)
