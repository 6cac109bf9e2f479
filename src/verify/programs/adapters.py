"""The few operations through which every framework is checked. This runs in the user's Python, which may be 3.5.

Each file in data/frameworks ends in a subclass of Adapter, which gpuready writes beside this as framework_adapter.py.
The text of an exception here is an id that gpuready turns into a message.
"""

import importlib
from typing import Any, Callable, Dict, List, Optional, cast

Loss = Callable[..., Any]


class Lacks(Exception):
    """The framework does not have this operation, which is not a fault."""


class FellBack(Exception):
    """The work was not done on the GPU that was asked for."""


class Adapter:
    """`gpu` is CUDA's number for it, or None for the CPU. Images and filters are laid out as NCHW."""

    def __init__(self, gpu: Optional[int]) -> None:
        self.gpu = gpu

    def put(self, values: Any) -> Any:
        return importlib.import_module("numpy").asarray(values, "float32")

    def get(self, tensor: Any) -> Any:
        """Nested lists. It waits for the GPU."""
        return tensor.tolist()

    def gpu_of(self, tensor: Any) -> Optional[int]:
        raise NotImplementedError

    def product(self, a: Any, b: Any) -> Any:
        return a @ b

    def convolve(self, images: Any, filters: Any, stride: int) -> Any:
        raise Lacks("no_convolution")

    def gradients(self, loss: Loss, weights: List[Any], data: List[Any]) -> List[Any]:
        """Of loss(*weights, *data), by each weight."""
        raise Lacks("no_gradients")

    def total(self, tensor: Any) -> Any:
        return tensor.sum()

    def rows(self, tensor: Any) -> Any:
        """Rectified, with each image as one row."""
        raise NotImplementedError

    def log_softmax(self, scores: Any) -> Any:
        raise NotImplementedError

    def compiled(self, function: Loss) -> Loss:
        return function

    def uses_cudnn(self) -> bool:
        """For most of them a convolution on a GPU has no other way."""
        return self.gpu is not None

    def answers(self) -> Dict[str, object]:
        """What the framework itself says of the CUDA and cuDNN that it has, its kernels and its GPU."""
        return {}


def load_adapter(device: str) -> Adapter:
    """Imports the framework. `device` is "cpu" or a GPU's number."""
    return cast(
        Adapter, importlib.import_module("framework_adapter").Framework(None if device == "cpu" else int(device))
    )
