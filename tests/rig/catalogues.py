"""Pseudo-translations. The tests read messages as ids and values, so that no test depends on wording."""

import atexit
import functools
import os
import re
import runpy
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
POT = runpy.run_path(str(TOP / "scripts/pot.py"))
PLACEHOLDER = r"\{([a-z][a-z0-9_]*)\}"
JOINERS = ("base.list_and", "base.list_comma", "base.list_or", "base.sentences")


def ids(entry, text):
    """ "<driver_hangs api=CUDA>". Lists, and the sentences of data/, stay as they are."""
    if entry.id == "data" or entry.id in JOINERS:
        return text
    names = sorted(set(re.findall(PLACEHOLDER, entry.forms[-1])))
    return f"<{' '.join([entry.id.split('.')[1], *(f'{name}={{{name}}}' for name in names)])}>"


def cyrillic(entry, text):
    """Changes every letter of every message, and keeps the arguments."""
    shifted = {code: 0x430 + code % 32 for code in range(65, 123) if chr(code).isalpha()}
    parts = [text] if entry.id == "data" else re.split(r"\{(\w+)\}", text)
    return "".join(f"{{{part}}}" if index % 2 else part.translate(shifted) for index, part in enumerate(parts))


def alike(entry, text):
    return "ж"


@functools.cache
def catalogue(translate):
    """The path of a PO file that every user can read."""
    text = POT["HEADER"] + "".join(
        POT["po_entry"](entry, tuple(translate(entry, form) for form in entry.forms)) for entry in POT["entries"]()
    )
    # The checkout may be in a private home, and some rigs hide /tmp.
    handle, name = tempfile.mkstemp(prefix=f"gpuready-{translate.__name__}-", suffix=".po", dir="/var/tmp")
    atexit.register(os.unlink, name)
    with open(handle, "w", encoding="utf-8") as file:
        file.write(text)
    os.chmod(name, 0o644)
    return name
