"""Stand-ins that take seconds to compile. They are kept in build/, for every worker and every later run."""

import fcntl
import functools
import hashlib
import subprocess

from rig.run import TOP

# All that a stand-in may include.
SOURCES = ["tests/standin/*.?pp", "src/verify/programs/*", "src/cuda/api.hpp"]


@functools.cache
def compiled(*command):
    """The file that the compiler's `command` writes. It must not be changed."""
    key = hashlib.sha256(repr(command).encode() + subprocess.check_output([command[0], "--version"]))
    for source in sorted(path for pattern in SOURCES for path in TOP.glob(pattern) if path.is_file()):
        key.update(source.read_bytes())
    output = TOP / f"build/standins/{key.hexdigest()[:16]}.o"
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            subprocess.run([*command, "-o", output.with_suffix(".new")], check=True)
            output.with_suffix(".new").rename(output)
    return output
