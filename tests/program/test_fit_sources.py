"""Where fit finds a model, and what it says of a bad one."""

import json
import pickle
import random
import struct

import pytest

from rig.models import LLAMA_8B, TINY, Hub, fit, gguf, llama_folder, llama_gguf, safetensors, sparse
from rig.run import refused, run

CARD = ["--gpu", "RTX 4090"]


@pytest.fixture
def hub(tmp_path):
    server = Hub(tmp_path / "hub")
    server.variables = {"HOME": tmp_path, "HF_ENDPOINT": f"http://127.0.0.1:{server.port}/"}
    yield server
    server.close()


@pytest.fixture
def error(hub):
    """No name reaches the real hub."""
    return lambda model, **options: refused("fit", model, *CARD, **{"env": hub.variables} | options)


def test_a_shard_or_the_config_stands_for_the_whole_and_no_weight_counts_twice(tmp_path):
    folder = llama_folder(tmp_path / "a b 模型", **TINY, shards=3)
    safetensors(folder / "consolidated.safetensors", [("all", "F32", [100])])
    for name in ("", "config.json", "model-00002-of-00003.safetensors"):
        assert len(fit(folder / name, *CARD)["files"]) == 3
    assert fit(".", *CARD, cwd=folder)["architecture"] == "llama"
    (folder / "model.safetensors.index.json").unlink()
    assert len(fit(folder / "model-00002-of-00003.safetensors", *CARD)["files"]) == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_from_windows_or_with_pythons_infinity(tmp_path, encoding):
    config = llama_folder(tmp_path, **TINY, limit=[0.0, float("inf")]) / "config.json"
    expected = fit(tmp_path, *CARD)
    assert expected["architecture_known"]
    config.write_bytes(config.read_text().replace(", ", ",\r\n").encode(encoding))
    assert fit(tmp_path, *CARD) == expected


def test_a_pipeline_is_the_sum_of_its_models(tmp_path):
    (tmp_path / "model_index.json").write_text('{"_class_name": "A", "unet": [], "text_encoder": [], "scheduler": []}')
    for name in ("unet/diffusion_pytorch_model", "unet/diffusion_pytorch_model.fp16", "text_encoder/model", "whole"):
        safetensors(tmp_path / f"{name}.safetensors", [("a", "F32", [100])])
    report = fit(tmp_path, *CARD)
    assert (report["weights_bytes"], report["notes"]) == (800, ["<architecture_is_not_named>"])


def test_hugging_faces_cache_is_read_with_no_network(hub, tmp_path):
    entry = tmp_path / ".cache/huggingface/hub/models--org--tiny"
    llama_folder(entry / "snapshots/old", **LLAMA_8B)
    snapshot = llama_folder(entry / "snapshots/new", **TINY)
    (snapshot / "model.safetensors").rename(entry / "blob")
    (snapshot / "model.safetensors").symlink_to("../../blob")
    sparse(entry / "refs/main", b"new", 3)
    for name in ("org/tiny", "https://huggingface.co/org/tiny", entry, snapshot / "model.safetensors"):
        assert fit(name, *CARD, env=hub.variables)["layers"] == 2
    assert fit("org/tiny", *CARD, env=hub.variables | {"HOME": "/", "HF_HUB_CACHE": entry.parent})["layers"] == 2
    assert hub.requests == []

    (entry / "blob").unlink()
    assert "<no_weights_in " in refused("fit", "org/tiny", *CARD, env=hub.variables | {"HF_HUB_OFFLINE": "1"})
    llama_folder(hub.root / "org/tiny", **TINY)
    assert fit("org/tiny", *CARD, env=hub.variables)["location"].startswith("http:")


def test_ollamas_models(hub, error, tmp_path):
    root = tmp_path / ".ollama/models"
    llama_gguf(root / "blobs/sha256-aa", **TINY)
    gguf(root / "blobs/sha256-bb", {"general.architecture": "clip"}, [("v.blk.0.weight", "F32", [8])])
    layers = [("projector", "bb"), ("model", "aa"), ("license", "cc")]
    manifest = {
        "layers": [{"mediaType": f"application/vnd.ollama.image.{k}", "digest": f"sha256:{d}"} for k, d in layers]
    }
    paths = ["registry.ollama.ai/library/tiny/latest", "registry.ollama.ai/me/tiny/1b", "hf.co/org/Tiny/Q4_K_M"]
    for path in paths:
        (root / "manifests" / path).parent.mkdir(parents=True)
        (root / "manifests" / path).write_text(json.dumps(manifest))
    alone = fit(root / "blobs/sha256-aa", *CARD)
    for name in ("tiny", "tiny:latest", "me/tiny:1b", "hf.co/org/tiny:q4_k_m", root / "manifests" / paths[0]):
        report = fit(name, *CARD, env=hub.variables)
        assert (report["architecture"], report["weights_bytes"]) == ("llama", alone["weights_bytes"] + 32)
    assert "<no_such_model name=tiny:70b>" in error("tiny:70b")
    assert hub.requests == []


def test_only_headers_come_from_the_hub(hub):
    folder = llama_folder(hub.root / "org/big", **LLAMA_8B, shards=4)
    report = fit("org/big", *CARD, env=hub.variables)
    assert {**report, "model": 0, "location": 0} == {**fit(folder, *CARD), "model": 0, "location": 0}
    assert hub.sent < 400_000


def test_a_repository_of_quantisations(hub, error):
    for name, kind in [("a.Q4_K_M", "Q4_K"), ("Q8_0/a b-Q8_0", "Q8_0"), ("mmproj-Q8_0", "F16"), ("a-Q4_K_M_X", "F16")]:
        llama_gguf(hub.root / f"org/a-GGUF/{name}.gguf", **LLAMA_8B, kind=kind, vocabulary=kind == "Q8_0")
    assert fit("org/a-GGUF", *CARD, env=hub.variables)["files"] == ["a.Q4_K_M.gguf"]
    assert fit("org/a-GGUF:q8_0", *CARD, env=hub.variables)["dtype"] == "q8_0"
    link = "https://huggingface.co/org/a-GGUF/resolve/main/a-Q4_K_M_X.gguf?download=true"
    assert fit(link, *CARD, env=hub.variables)["dtype"] == "float16"
    assert hub.sent < 10 << 20
    assert "<no_such_tag " in error("org/a-GGUF:Q4_K")
    assert "<several_models " in error(hub.root / "org/a-GGUF")


def test_the_token_goes_to_the_hub_alone(hub, error, tmp_path):
    llama_folder(hub.root / "org/gated", **TINY)
    hub.token = "hf_secret"
    assert "<hub_refuses status=401>" in error("org/gated")
    sparse(tmp_path / ".cache/huggingface/token", b"hf_secret\r\n", 11)
    spy = tmp_path / "bin/curl"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/lines; exec /usr/bin/curl "$@"\n')
    spy.chmod(0o755)
    assert fit("org/gated", *CARD, env=hub.variables | {"PATH": spy.parent})["fits"]
    assert {token for path, token in hub.requests if path.startswith("/files/")} == {None}
    assert "secret" not in (tmp_path / "lines").read_text()


def test_a_hub_that_cannot_help(hub, error):
    llama_folder(hub.root / "org/a", **TINY)
    assert "<hub_refuses status=404>" in error("org/b")
    assert "<hub_is_offline " in error("org/a", env=hub.variables | {"HF_HUB_OFFLINE": "true"})
    assert "<hub_needs_curl>" in error("org/a", env=hub.variables | {"PATH": "/nonexistent"})
    hub.ranges = False
    assert "<hub_sends_too_much>" in error("org/a")


def test_a_mistyped_path_is_sent_to_no_one(hub, error, tmp_path):
    (tmp_path / "models").mkdir()
    for name in ("models/secret", "other/secret.gguf", "./secret", "/secret/a", "a/b/c", "../secret"):
        assert f"<no_such_model_file path={name}>" in error(name, cwd=tmp_path)
    assert hub.requests == []


def test_what_is_no_model(error, tmp_path):
    assert "<no_weights_in " in error(tmp_path)
    (tmp_path / "pytorch_model.bin").write_bytes(pickle.dumps({}))
    assert "<pickled_weights>" in error(tmp_path) and "<pickled_weights>" in error(tmp_path / "pytorch_model.bin")
    for content, reason in [
        (b"", "not_weights"),
        (b"<html>", "not_weights"),
        (b"version https://git-lfs", "lfs_pointer"),
    ]:
        assert f"<{reason}>" in error(sparse(tmp_path / "a.gguf", content, len(content)))
    safetensors(tmp_path / "adapter_model.safetensors", [("a", "F32", [1])])
    (tmp_path / "adapter_config.json").write_text('{"base_model_name_or_path": "org/base"}')
    assert "<only_an_adapter base=org/base " in error(tmp_path)


def test_a_download_that_did_not_finish(error, tmp_path):
    folder = llama_folder(tmp_path / "a", **TINY, shards=2)
    for path in (folder / "model-00002-of-00002.safetensors", llama_gguf(tmp_path / "a.gguf", **TINY)):
        path.write_bytes(path.read_bytes()[:-40])
        assert "<weights_cut_short " in error(path)
    (folder / "model-00002-of-00002.safetensors").unlink()
    assert "<shard_is_missing file=model-00002-of-00002.safetensors " in error(folder)


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"shape": [3]}, "<bad_tensor name=a>"),
        ({"shape": [-1]}, "<bad_tensor name=a>"),
        ({"shape": [1 << 63, 2], "data_offsets": [0, 0]}, "<bad_tensor name=a>"),
        ({"data_offsets": [4, 0]}, "<bad_tensor name=a>"),
        ({"data_offsets": [(1 << 64) - 5, (1 << 64) - 1]}, "<weights_cut_short "),
        ({"dtype": "F7"}, "<unknown_tensor_type tensor=a type=F7>"),
    ],
)
def test_a_bad_safetensors_header(error, tmp_path, entry, reason):
    header = json.dumps({"a": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]} | entry}).encode()
    assert reason in error(sparse(tmp_path / "a.safetensors", struct.pack("<Q", len(header)) + header, 1000))


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        (struct.pack("<Q", 1 << 40) + b"{", "<header_too_large "),
        (b"GGUF" + struct.pack("<I", 9), "<gguf_version version=9>"),
        (b"GGUF" + struct.pack(">I", 3), "<gguf_big_endian>"),
        (b"GGUF" + struct.pack("<IQQ", 3, 1 << 60, 0), "<absurd_count "),
        (b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1 << 63), "<header_past_end>"),
        (b"GGUF" + struct.pack("<IQQQI", 3, 0, 1, 0, 77), "<unknown_value_type offset=32 type=77>"),
        (b"GGUF" + struct.pack("<IQQQII", 3, 1, 0, 0, 0, 99), "<unknown_tensor_type tensor= type=99>"),
    ],
)
def test_a_bad_start(error, tmp_path, header, reason):
    assert reason in error(sparse(tmp_path / "a", header, 1000))


@pytest.mark.parametrize("value", [-1, 1.5, "many", 1e30])
def test_a_setting_that_makes_no_sense(error, tmp_path, value):
    said = error(llama_folder(tmp_path, **TINY, num_key_value_heads=value))
    assert "config.json" in said and "<bad_setting name=num_key_value_heads>" in said


@pytest.mark.parametrize("name", ["a.gguf", "model.safetensors", "config.json"])
def test_no_damage_to_a_header_crashes_it(tmp_path, name):
    llama_gguf(llama_folder(tmp_path, **TINY) / "a.gguf", **TINY)
    path, chance = tmp_path / name, random.Random(1)
    start, size = path.read_bytes()[:1500], path.stat().st_size
    for _ in range(40):
        damaged = bytearray(start)
        damaged[chance.randrange(len(start))] = chance.choice([0, 1, 255, ord("9"), ord("-")])
        with path.open("r+b") as file:
            file.write(damaged)
        result = run("fit", path, "--memory", "1", "--gpu", "T4", "--json")
        assert result.returncode in (0, 1, 2) and json.loads(result.stdout)["schema"] == 1
        assert result.returncode == 2 or json.loads(result.stdout)["weights_bytes"] <= max(size, 10 << 20)
