"""Stand-ins for packages that are compiled against PyTorch."""

from rig import elf
from rig.venv import Venv

OLD_ABI, NEW_ABI = "_ZN3c105ErrorC2ERKSs", "_ZN3c105ErrorC2ERKNSt7__cxx1112basic_stringIcEE"
TAG = "cpython-311-x86_64-linux-gnu.so"


def defining(*symbols, needs=()):
    calls = "".join(f"void {name}(void); void use{i}(void) {{ {name}(); }}" for i, name in enumerate(needs))
    return calls + "".join(f"void {name}(void) {{}}" for name in symbols)


def with_torch(tree, cuda="12.4", card="RTX 4090"):
    environment = Venv(tree.linux().gpu(card).driver("580.95.05"))
    source = defining(NEW_ABI, "_ZN2at3addEv", needs=["_ZNSt7__cxx1112basic_stringIcED2Ev"])
    elf.library(environment / "torch/lib/libc10.so", source=source)
    elf.library(environment / f"torch/_C.{TAG}", needs=["libc10.so"], rpath="$ORIGIN/lib")
    return environment.torch(cuda)


def install(environment, name, files, version="1.0", requires=(), installer="pip", requested=True):
    """Each file has the options of elf.library."""
    for path, options in files.items():
        elf.library(environment / path, **options)
    folder = f"{name.replace('-', '_')}-{version}.dist-info"
    environment.package(name, version, requires, files=files).write(f"{folder}/INSTALLER", installer)
    return environment.write(f"{folder}/REQUESTED") if requested else environment


def module(*symbols, needs=(), code=b""):
    return {"needs": ["libc10.so", *needs], "source": defining(needs=symbols), "code": code}
