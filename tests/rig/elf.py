"""Real ELF files, made by the system's compiler and linker. Each distinct file is built once."""

import functools
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

from rig.compiled import compiled
from rig.run import TOP

SCRATCH = tempfile.TemporaryDirectory(prefix="gpuready-test-")
PTX_OF_CUDA = {
    "11.8": (7, 8),
    "12.1": (8, 1),
    "12.4": (8, 4),
    "12.6": (8, 5),
    "12.8": (8, 7),
    "12.9": (8, 8),
    "13.0": (9, 0),
}


def fatbin(targets, cuda="12.4"):
    """The headers that nvcc writes for `targets`, round empty payloads."""
    entries = b""
    for target in targets.split():
        kind, number = target.split("_")
        flags = {"a": 0x100000, "f": 0x200000}.get(number[-1], 0)
        number = int(number.rstrip("af"))
        cubin_format = (1, 8 if number >= 100 or cuda >= "13" else 7)
        major, minor = cubin_format if kind == "sm" else PTX_OF_CUDA.get(cuda, (9, 9))
        header = struct.pack(
            "<HHIQIIHHIIIQ", 2 if kind == "sm" else 1, 0x101, 64, 8, 8, 0, minor, major, number, 0, 0, flags
        )
        entries += header.ljust(72, b"\0")
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def with_device_code(source, code, folder, section):
    (folder / "code").write_bytes(code)
    return source + f'\n__asm__(".section {section},\\"a\\"\\n.incbin \\"{folder}/code\\"\\n.text");\n'


@functools.cache
def _build(soname, needs, rpath, runpath, source, code, versions, flags):
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    (folder / "a.c").write_text(with_device_code(source, code, folder, ".nv_fatbin") if code else source)
    command = [
        "gcc",
        "-fPIC",
        "-Wl,--no-as-needed,--allow-shlib-undefined",
        folder / "a.c",
        "-o",
        folder / "out",
        *flags,
    ]
    if soname:
        command += ["-shared", "-nostdlib", f"-Wl,-soname,{soname}"]
    command += [need if isinstance(need, Path) else built(need) for need in needs]
    if rpath or runpath:
        command += [f"-Wl,--{'enable' if runpath else 'disable'}-new-dtags", f"-Wl,-rpath,{rpath or runpath}"]
    if versions:
        (folder / "map").write_text(versions)
        command.append(f"-Wl,--version-script,{folder}/map")
    subprocess.run(command, check=True, capture_output=True)
    return folder / "out"


def built(soname, needs=(), rpath="", runpath="", source="", code=b"", versions="", flags=()):
    """A need is a library's name, or the result of another call, whose symbol versions are then recorded."""
    return _build(soname, tuple(needs), rpath, runpath, source, code, versions, tuple(flags))


def place(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    shutil.copy(source, path)
    return path


def library(path, soname=None, **options):
    return place(built(soname or path.name, **options), path)


def program(path, source="", **options):
    return place(built("", source=source + "\nint main(void) { return 0; }\n", **options), path)


# These vectorise the kernels. -ffast-math would also change the arithmetic of the process that loads the library.
STANDIN_DRIVER = ["-O3", "-fno-math-errno", "-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math"]
STANDIN_DRIVER += ["-std=c++20", "-shared", f"-I{TOP}/src"]
STANDIN_DRIVER += [TOP / f"tests/standin/{name}.cpp" for name in ("driver", "devices", "grid")]


@functools.cache
def standin_driver():
    """A folder for LD_LIBRARY_PATH."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        shutil.copy(compiled("g++", "-fPIC", *STANDIN_DRIVER), folder / name)
    return folder
