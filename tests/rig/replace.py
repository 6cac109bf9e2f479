"""An environment that holds a CPU build of PyTorch from an index that is gone, and an index with its replacement."""

import functools
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from rig import elf
from rig.run import change
from rig.workshop import contents, copy_bare_environment, pip, torch_wheel, wheel

CPU_TORCH = {"torch/__init__.py": "", "torch/version.py": "__version__ = '2.6.0+cpu'\ncuda = None\n"}
# A build backend that needs nothing else. It hands over the wheel that lies beside it.
BACKEND = """import glob, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    shutil.copy(name := glob.glob("*.whl")[0], folder)
    return name
build_editable = build_wheel
"""


@functools.cache
def template():
    folder = Path(tempfile.mkdtemp(dir=elf.SCRATCH.name))
    copy_bare_environment(folder / "env")
    wheel(folder, "torch", "2.6.0+cpu", files=CPU_TORCH)
    wheel(folder, "sympy", "1.0")
    pip(folder / "env", "install", "-f", folder, "torch", "sympy")
    pip(folder / "env", "uninstall", "-y", "setuptools")
    return folder / "env"


@functools.cache
def gpu_wheels():
    """The CUDA build has a script, needs a wheel of NVIDIA's, and upgrades sympy."""
    folder = Path(tempfile.mkdtemp(dir=elf.SCRATCH.name))
    for version, cuda in (("2.6.0", "12.4"), ("2.16.0", "13.0")):
        script = {f"torch-{version}.data/scripts/torchrun": "#!python\nimport sys; print(sys.prefix)\n"}
        (folder / version).mkdir()
        torch_wheel(folder / version, version, cuda, script, requires=["nvidia-nccl", "sympy>=2"])
        next((folder / version).glob("*.whl")).rename(folder / f"torch-{version}-py3-none-any.whl")
        shutil.rmtree(folder / version)
    wheel(folder, "nvidia-nccl", "2.0")
    wheel(folder, "sympy", "2.0")
    wheel(folder, "trainer", "1.0", ["torch>=2.16"])
    wheel(folder, "plotter", "3.1")
    return folder


def source_tree(folder, name, version, files=None):
    """A project that pip builds. Without `files`, its build fails."""
    folder.mkdir(parents=True)
    (folder / "backend.py").write_text(BACKEND)
    (folder / "pyproject.toml").write_text('[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]\n')
    if files:
        wheel(folder, name, version, files=files)
    return folder


def sdist(folder, name, version, files=None):
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(folder / f"{name}-{version}.tar.gz", "w:gz") as tar:
        tar.add(source_tree(Path(scratch) / "source", name, version, files), f"{name}-{version}")


def first_release_run(shop, steps):
    """A finished run as the first release recorded it. Each step is a record, and its texts before and after."""
    run = "0001-20260101-120000-abcd"
    entries = [{"summary": "Step", "administrator": False, "distribution": "", "state": "done"}] * len(steps)
    journal = {"gpuready_journal": 1, "purpose": "fix", "arguments": ["fix"], "state": "done", "steps": entries}
    shop.write(f"state/gpuready/journals/{run}.json", json.dumps(journal))
    for number, (record, before, after) in enumerate(steps, 1):
        stem = f"state/gpuready/records/{run}/{number}"
        shop.write(f"{stem}.json", json.dumps({"gpuready_records": 1, "records": [record]}))
        shop.write(f"{stem}-0.before", before).write(f"{stem}-0.after", after)


class Replacement:
    def __init__(self, shop):
        self.shop, self.env, self.index = shop, shop.project / ".venv", shop / "index"
        shutil.copytree(template(), self.env, symlinks=True)
        shutil.copytree(gpu_wheels(), self.index)
        shop.variables["PIP_FIND_LINKS"] = self.index
        self.site = next(self.env.glob("lib/*/site-packages"))

    def files(self):
        """Without what Python and uv write when they merely run."""
        return {
            name: value for name, value in contents(self.env).items() if "__pycache__" not in name and name != ".lock"
        }

    def pip(self, *arguments):
        pip(self.env, *arguments)

    def undo_without_an_index(self, *arguments):
        return change("undo", *arguments, **self.shop.options(PIP_FIND_LINKS=self.shop / "tmp"))
