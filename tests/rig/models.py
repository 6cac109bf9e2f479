"""Files of weights that are holes but for their headers, and a hub that serves a directory."""

import json
import math
import re
import struct
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig.run import report_of

BYTES = {"F32": 4, "BF16": 2, "F16": 2, "I32": 4, "U8": 1}
# The number in ggml, and the values and bytes of a block.
GGML = {"F32": (0, 1, 4), "F16": (1, 1, 2), "Q8_0": (8, 32, 34), "Q4_K": (12, 256, 144)}
# Llama 3.1, as published.
LLAMA_8B = {"layers": 32, "hidden": 4096, "heads": 32, "wide": 14336}
LLAMA_70B = {"layers": 80, "hidden": 8192, "heads": 64, "wide": 28672}
TINY = {"layers": 2, "hidden": 256, "heads": 8, "wide": 512, "words": 512}


def fit(model, *arguments, **options):
    report = report_of("fit", (model, *arguments), options)
    assert report.status == (1 if report["fits"] is False else 0)
    assert all(way["total_bytes"] <= report["available_bytes"] for way in report["ways"])
    return report


def sparse(path, start, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
    return path


def safetensors(path, tensors):
    """Each tensor is a name, a type and a shape."""
    entries, end = {"__metadata__": {"format": "pt"}}, 0
    for name, kind, shape in tensors:
        start, end = end, end + math.prod(shape) * BYTES[kind]
        entries[name] = {"dtype": kind, "shape": shape, "data_offsets": [start, end]}
    header = json.dumps(entries).encode()
    return sparse(path, struct.pack("<Q", len(header)) + header, 8 + len(header) + end)


def gguf_value(value):
    """Its type, and its bytes."""
    if isinstance(value, str):
        return 8, struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, list):
        items = [gguf_value(item) for item in value]
        return 9, struct.pack("<IQ", items[0][0], len(items)) + b"".join(item[1] for item in items)
    return 4, struct.pack("<I", value)


def gguf(path, metadata, tensors):
    header, end = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(metadata)), 0
    for key, value in metadata.items():
        kind, content = gguf_value(value)
        header += gguf_value(key)[1] + struct.pack("<I", kind) + content
    for name, kind, shape in tensors:
        number, block, size = GGML[kind]
        header += gguf_value(name)[1] + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape[::-1], number, end)
        end += math.ceil(math.prod(shape) // block * size / 32) * 32
    return sparse(path, header, math.ceil(len(header) / 32) * 32 + end)


def llama_layer(hidden, heads, wide):
    """Each matrix's name in safetensors and in GGUF, and its shape."""
    keys = 8 * hidden // heads
    return [
        *(
            (f"self_attn.{n}_proj", f"attn_{n}", [rows, hidden])
            for n, rows in zip("qkv", (hidden, keys, keys), strict=True)
        ),
        ("self_attn.o_proj", "attn_output", [hidden, hidden]),
        *((f"mlp.{n}_proj", f"ffn_{n}", [wide, hidden]) for n in ("gate", "up")),
        ("mlp.down_proj", "ffn_down", [hidden, wide]),
        ("input_layernorm", "attn_norm", [hidden]),
        ("post_attention_layernorm", "ffn_norm", [hidden]),
    ]


def llama_folder(folder, layers, hidden, heads, wide, words=128256, shards=1, kind="BF16", **config):
    shapes = {"model.embed_tokens": [words, hidden], "model.norm": [hidden], "lm_head": [words, hidden]}
    for i in range(layers):
        shapes |= {f"model.layers.{i}.{name}": shape for name, _, shape in llama_layer(hidden, heads, wide)}
    tensors, index = [(f"{name}.weight", kind, shape) for name, shape in shapes.items()], {}
    for i in range(shards):
        name = "model.safetensors" if shards == 1 else f"model-{i + 1:05}-of-{shards:05}.safetensors"
        safetensors(folder / name, tensors[i::shards])
        index |= {tensor[0]: name for tensor in tensors[i::shards]}
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": index}))
    settings = {"model_type": "llama", "num_hidden_layers": layers, "hidden_size": hidden, "intermediate_size": wide}
    settings |= {"num_attention_heads": heads, "num_key_value_heads": 8, "max_position_embeddings": 131072}
    (folder / "config.json").write_text(json.dumps(settings | config))
    return folder


def llama_gguf(path, layers, hidden, heads, wide, words=128256, kind="Q4_K", experts=0, vocabulary=False, **settings):
    shapes = {"token_embd": [words, hidden], "output_norm": [hidden], "output": [words, hidden]}
    for i in range(layers):
        for _, name, shape in llama_layer(hidden, heads, wide):
            many = experts and name in ("ffn_gate", "ffn_up", "ffn_down")
            shapes |= {f"blk.{i}.{name}_exps": [experts, *shape]} if many else {f"blk.{i}.{name}": shape}
    own = {"block_count": layers, "embedding_length": hidden, "feed_forward_length": wide, "context_length": 131072}
    own |= {"attention.head_count": heads, "attention.head_count_kv": 8, **settings}
    metadata = {"general.architecture": "llama"} | {f"llama.{key}": value for key, value in own.items()}
    if vocabulary:
        metadata["tokenizer.ggml.tokens"] = [f"w{i}" for i in range(words)]
        metadata["tokenizer.ggml.token_type"] = [1] * words
        metadata["tokenizer.ggml.merges"] = [f"m {i}" for i in range(280147)]
    return gguf(path, metadata, [(f"{n}.weight", kind if len(s) > 1 else "F32", s) for n, s in shapes.items()])


class Hub:
    """Serves ROOT/OWNER/MODEL as the hub does, with each file behind a redirect to another host name."""

    def __init__(self, root):
        # The path and the Authorization of each request.
        self.requests, self.sent, self.token, self.ranges = [], 0, None, True
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self, status, body=b"", **headers):
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                hub.sent += len(body)
                self.wfile.write(body)

            def do_GET(self):
                hub.requests.append((self.path, self.headers["Authorization"]))
                if self.path.startswith("/files/"):
                    with (root / urllib.parse.unquote(self.path[7:])).open("rb") as file:
                        if not hub.ranges:
                            return self.answer(200, file.read())
                        first, last = map(int, self.headers["Range"][6:].split("-"))
                        file.seek(first)
                        return self.answer(206, file.read(last + 1 - first))
                if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
                    return self.answer(401)
                if found := re.fullmatch(r"/(.*)/resolve/main/(.*)", self.path):
                    return self.answer(302, Location=f"http://localhost:{hub.port}/files/{found[1]}/{found[2]}")
                top = root / self.path.removeprefix("/api/models/").removesuffix("/tree/main?recursive=true")
                files = [path for path in top.rglob("*") if path.is_file()]
                entries = [{"type": "file", "path": str(f.relative_to(top)), "size": f.stat().st_size} for f in files]
                return self.answer(200, json.dumps(entries).encode()) if files else self.answer(404)

            def log_message(self, *_):
                pass

        self.root, self.server = root, ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # curl hangs up on an answer that is too long
        self.port = self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()
