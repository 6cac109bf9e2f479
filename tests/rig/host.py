"""Makes the machine that runs the tests look like a given release, for commands that take no --root."""

import functools
import re
import subprocess
from pathlib import Path

from rig import elf
from rig.run import bwrap


@functools.cache
def debian(release="12", glibc="2.36"):
    """A command's prefix. Only os-release and the version in the C library's banner are replaced."""
    libc = Path(re.search(r"libc\.so\.6 => (\S+)", subprocess.check_output(["ldd", "/bin/sh"], text=True))[1]).resolve()
    copy, text = (Path(elf.SCRATCH.name) / f"debian-{release}-{name}" for name in ("libc", "os-release"))
    copy.write_bytes(re.sub(rb"(?<=release version )2\.\d\d", glibc.encode(), libc.read_bytes()))
    copy.chmod(0o755)
    codename = {"12": "bookworm", "13": "trixie"}[release]
    text.write_text(f'PRETTY_NAME="Debian {release}"\nID=debian\nVERSION_ID="{release}"\nVERSION_CODENAME={codename}\n')
    return bwrap("--dev-bind", "/", "/", "--ro-bind", copy, libc, "--ro-bind", text, Path("/etc/os-release").resolve())
