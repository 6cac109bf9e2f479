"""checks.py FRAMEWORK cpu|GPU [DIRECTORY HEIGHT WIDTH CLASSES EPOCHS]

Checks a framework's arithmetic, or with a directory of images has it train.
Its output is described in src/verify/check.hpp.
"""

import importlib
import itertools
import random
import sys
import time
from typing import Any, List

from adapters import Adapter, FellBack, Lacks, load_adapter

SIDE, CHANNELS, FILTERS, WINDOW = 8, 2, 3, 3
OUT = SIDE - WINDOW + 1


class Wrong(Exception):
    pass


def say(key: str, value: object) -> None:
    print("\n@gpuready {} {}".format(key, value), flush=True)


def numbers(*shape: int) -> Any:
    """Small whole numbers, which stay exact in every precision that a GPU may choose."""
    return [numbers(*shape[1:]) for _ in range(shape[0])] if shape else float(random.randint(-2, 2))


def flat(values: Any) -> List[float]:
    return [value for part in values for value in flat(part)] if isinstance(values, list) else [values]


def require_place(framework: Adapter, tensor: Any) -> None:
    found = framework.gpu_of(tensor)
    if found != framework.gpu:
        raise FellBack("result_on_cpu" if found is None else "result_on_gpu %d" % found)


def compare(framework: Adapter, tensor: Any, expected: List[float]) -> None:
    values = flat(framework.get(tensor))
    require_place(framework, tensor)
    slack = 0.002 * max(map(abs, expected))
    wrong = sum(not abs(value - right) <= slack for value, right in zip(values, expected))
    if wrong or len(values) != len(expected):
        raise Wrong("values_wrong {} {}".format(wrong or len(expected), len(expected)))


def product(framework: Adapter) -> None:
    a, b = numbers(24, 20), numbers(20, 16)
    expected = [sum(x * y for x, y in zip(row, column)) for row in a for column in zip(*b)]
    compare(framework, framework.product(framework.put(a), framework.put(b)), expected)


def taps() -> Any:
    return itertools.product(range(CHANNELS), range(WINDOW), range(WINDOW))


def places() -> Any:
    return itertools.product(range(OUT), range(OUT))


def convolved(image: Any, one_filter: Any) -> List[float]:
    return [sum(image[c][y + i][x + j] * one_filter[c][i][j] for c, i, j in taps()) for y, x in places()]


def convolution(framework: Adapter) -> None:
    image, filters = numbers(CHANNELS, SIDE, SIDE), numbers(FILTERS, CHANNELS, WINDOW, WINDOW)
    result = framework.convolve(framework.put([image]), framework.put(filters), 1)
    compare(framework, result, flat([convolved(image, one) for one in filters]))


def gradient_step(framework: Adapter) -> None:
    image, filters = numbers(CHANNELS, SIDE, SIDE), numbers(FILTERS, CHANNELS, WINDOW, WINDOW)

    def loss(weights: Any, images: Any) -> Any:
        result = framework.convolve(images, weights, 1)
        return framework.total(result * result)

    expected = []
    for one in filters:
        result = convolved(image, one)
        for c, i, j in taps():
            slope = sum(2 * value * image[c][y + i][x + j] for value, (y, x) in zip(result, places()))
            expected.append(one[c][i][j] - 0.5 * slope)
    weights = framework.put(filters)
    compare(framework, weights - 0.5 * framework.gradients(loss, [weights], [framework.put([image])])[0], expected)


def train(framework: Adapter, directory: str, height: int, width: int, classes: int, epochs: int) -> str:
    """One convolution and one dense layer, by SGD with momentum."""
    numpy = importlib.import_module("numpy")
    batch, channels, window = 100, 16, min(5, height, width)
    features = channels * ((height - window) // 2 + 1) * ((width - window) // 2 + 1)

    def read(name: str) -> Any:
        return numpy.fromfile(directory + "/" + name, "uint8")

    def put_images(images: Any, start: int) -> Any:
        return framework.put(images[start : start + batch].astype("float32") / 255)

    def scores(filters: Any, dense: Any, images: Any) -> Any:
        return framework.product(framework.rows(framework.convolve(images, filters, 2)), dense)

    def loss(filters: Any, dense: Any, images: Any, truth: Any) -> Any:
        return framework.total(framework.log_softmax(scores(filters, dense, images)) * truth) * (-1.0 / batch)

    def descend(weights: Any, speeds: Any, images: Any, truth: Any) -> Any:
        speeds = [
            0.9 * speed + slope for speed, slope in zip(speeds, framework.gradients(loss, weights, [images, truth]))
        ]
        return [weight - 0.03 * speed for weight, speed in zip(weights, speeds)], speeds

    images, truth = read("train-images").reshape(-1, 1, height, width), numpy.eye(classes)[read("train-labels")]
    chance = numpy.random.RandomState(1)
    first = [
        chance.normal(0, 1.4 / window, (channels, 1, window, window)),
        chance.normal(0, features**-0.5, (features, classes)),
    ]
    weights, speeds = [framework.put(one) for one in first], [framework.put(one * 0) for one in first]
    step = framework.compiled(descend)
    framework.get(step(weights, speeds, put_images(images, 0), framework.put(truth[:batch]))[0][0])  # a warm-up
    start = time.perf_counter()
    for _, at in itertools.product(range(epochs), range(0, len(images) - batch + 1, batch)):
        weights, speeds = step(weights, speeds, put_images(images, at), framework.put(truth[at : at + batch]))
    framework.get(weights[0])
    seconds = time.perf_counter() - start
    require_place(framework, weights[0])

    images = read("test-images").reshape(-1, 1, height, width)
    found = [
        framework.get(scores(weights[0], weights[1], put_images(images, at))) for at in range(0, len(images), batch)
    ]
    say("figure", "accuracy %r" % float((numpy.concatenate(found).argmax(1) == read("test-labels")).mean()))
    say("figure", "seconds %r" % seconds)
    say("figure", "cudnn %d" % framework.uses_cudnn())
    return "with_cudnn" if framework.uses_cudnn() else "without_cudnn"


def main(arguments: List[str]) -> None:
    random.seed(1)
    training = [("training", lambda f: train(f, arguments[2], *map(int, arguments[3:])))]
    checks = [("product", product), ("convolution", convolution), ("gradient step", gradient_step)]
    framework = None
    for name, work in training if arguments[2:] else checks:
        say("begin", name)
        try:
            framework = framework or load_adapter(arguments[1])
            say("pass", work(framework) or "")
        except Lacks as reason:
            say("skip", reason)
        except (Wrong, FellBack) as fault:
            say("wrong" if isinstance(fault, Wrong) else "error", fault)
            return


if __name__ == "__main__":
    main(sys.argv[1:])
