"""extensions.py EXTENSION cpu|GPU

Imports an extension, and has it do a little work on the GPU. Each file in data/extensions ends in load(), and in
on_gpu() if it can, which gpuready writes beside this as framework_adapter.py.
"""

import importlib
import sys
from typing import Any, Callable, List

from adapters import FellBack
from checks import Wrong, flat, say


def random_tensor(*shape: int) -> Any:
    """Half precision, which every generation of GPUs has."""
    torch = importlib.import_module("torch")
    torch.manual_seed(sum(shape))
    return torch.randn(*shape, device="cuda").half()


def compare(found: Any, right: Any, slack: float = 0.02) -> None:
    """`slack` is a part of the largest value."""
    values, expected = (flat(one if isinstance(one, list) else one.tolist()) for one in (found, right))
    limit = slack * max(map(abs, expected))
    wrong = sum(not abs(value - other) <= limit for value, other in zip(values, expected))
    if wrong or len(values) != len(expected):
        raise Wrong("values_wrong {} {}".format(wrong or len(expected), len(expected)))


def check_rms_norm(norm: Callable[[Any, Any, float], Any]) -> None:
    rows, weight = random_tensor(4, 256), random_tensor(256)
    right = rows.float() * (rows.float().pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt() * weight.float()
    compare(norm(rows, weight, 1e-6), right)


def check_attention(attend: Callable[[Any, Any, Any], Any], slack: float = 0.02) -> None:
    """`attend` takes batches of sequences of heads."""
    queries, keys, values = random_tensor(3, 1, 128, 2, 64)
    q, k, v = (one.float().transpose(1, 2) for one in (queries, keys, values))
    right = ((q @ k.transpose(2, 3) / 8).softmax(-1) @ v).transpose(1, 2)
    compare(attend(queries, keys, values), right, slack)


def main(arguments: List[str]) -> None:
    say("begin", "import")
    adapter = importlib.import_module("framework_adapter")
    loaded = adapter.load()
    works = hasattr(adapter, "on_gpu") and arguments[1] != "cpu"
    say("pass", "" if works else "only_imported")
    if not works:
        return
    say("begin", "kernel")
    try:
        say("pass", adapter.on_gpu(loaded) or "")
    except (Wrong, FellBack) as fault:
        say("wrong" if isinstance(fault, Wrong) else "error", fault)


if __name__ == "__main__":
    main(sys.argv[1:])
