"""answers.py FRAMEWORK cpu|GPU

Prints what a framework says of itself after some work, and the libraries that its process has mapped by then.
"""

import contextlib
import importlib
import os
import sys
from typing import List

from adapters import Lacks, load_adapter
from checks import convolution, product, say


def main(arguments: List[str]) -> None:
    framework = load_adapter(arguments[1])
    product(framework)
    with contextlib.suppress(Lacks):
        convolution(framework)
    say("version", importlib.import_module(arguments[0]).__version__)
    for key, value in framework.answers().items():
        if value:
            say(key, value)
    if os.path.exists("/proc/self/maps"):
        with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
            for path in sorted({"/" + line.rstrip("\n").partition(" /")[2] for line in maps if ".so" in line}):
                say("mapped", path)


if __name__ == "__main__":
    main(sys.argv[1:])
