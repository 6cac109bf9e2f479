"""This machine made to look like a WSL distribution, in a mount namespace, with a stand-in driver."""

import os
from pathlib import Path

from rig import elf
from rig.run import bwrap


def wsl_sandbox(tree, kernel="6.6.87.2-microsoft-standard-WSL2", swap=4194304):
    """A command's prefix. The tree's mnt/c is the Windows drive."""
    bwrap("--bind", "/", "/", "--proc", "/proc")
    tree.write("osrelease", kernel + "\n").write("meminfo", f"MemTotal: 16000000 kB\nSwapTotal: {swap} kB\n")
    tree.write("mnt/c/Users/山田 太郎/NTUSER.DAT").write("dxg")
    tree.write("mounts", "/dev/sdc / ext4 rw 0 0\nC:\\134 /mnt/c 9p rw,aname=drvfs;path=C:\\;uid=1000 0 0\n")
    options = ["--bind", "/", "/", "--dev", "/dev", "--tmpfs", "/proc", "--tmpfs", "/usr/lib"]
    for entry in Path("/usr/lib").iterdir():
        options += ["--symlink", os.readlink(entry), entry] if entry.is_symlink() else ["--bind", entry, entry]
    binds = {
        elf.standin_driver(): "/usr/lib/wsl/lib",
        tree / "dxg": "/dev/dxg",
        tree / "osrelease": "/proc/sys/kernel/osrelease",
        tree / "meminfo": "/proc/meminfo",
        tree / "mounts": "/proc/mounts",
        tree / "mnt": "/mnt",
    }
    for source, target in binds.items():
        options += ["--bind", source, target]
    # /proc is made up, so that /proc/mounts can be. Its one link that gpuready needs is put back by hand.
    script = 'mkdir /proc/self && ln -s "$0" /proc/self/exe && exec "$0" "$@"'
    return ["bwrap", *map(str, options), "--setenv", "LD_LIBRARY_PATH", "/usr/lib/wsl/lib", "sh", "-c", script]
