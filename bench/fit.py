"""Times `fit` beside llmfit, and compares the caches that they expect. The files are headers followed by holes.

usage: fit.py GPUREADY LLMFIT
"""

import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from compare import measure

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
models = importlib.import_module("rig.models")
CONTEXT = "65536"


def answer(*command: str) -> Any:
    return json.loads(subprocess.run([*command, "--json"], capture_output=True, check=False).stdout)


def main(program: str, peer: str, top: Path) -> None:
    gemma = {"model_type": "gemma3_text", "num_key_value_heads": 16, "head_dim": 128, "sliding_window": 1024}
    llama = "meta-llama/Llama-3.1-70B-Instruct"
    cases = [
        (llama, models.llama_folder(top / "llama", **models.LLAMA_70B, shards=30)),
        (llama, models.llama_gguf(top / "llama.gguf", **models.LLAMA_70B, vocabulary=True)),
        ("google/gemma-3-27b-it", models.llama_folder(top / "gemma", 62, 5376, 32, 21504, **gemma)),
    ]
    for name, path in cases:
        ours = [program, "fit", str(path), "--gpu", "RTX 4090", "--context", CONTEXT]
        theirs = [peer, "--memory", "24G", "plan", name, "--context"]
        # llmfit gives only a total, so its cache is what the context adds to that.
        longest, shortest = (answer(*theirs, tokens)["minimum"]["vram_gb"] for tokens in (CONTEXT, "1"))
        caches = answer(*ours)["kv_cache_bytes"] / 2**30, longest - shortest
        for command, cache in zip((ours, [*theirs, CONTEXT]), caches, strict=True):
            print(f"{path.name}, {Path(command[0]).name}: {measure(command, {'HOME': str(top)}, 30)}, {cache:.1f} GiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], Path(scratch))
