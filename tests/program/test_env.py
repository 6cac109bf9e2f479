"""env and run, through the real shells."""

import json
import subprocess

import pytest

from rig import elf
from rig.run import PROGRAM, refused
from rig.tree import Tree
from rig.venv import Venv
from rig.workshop import AWKWARD, MACHINE, Workshop, toolkit_archives

READS = {"bash": 'eval "$("$G" env bash)"', "zsh": 'eval "$("$G" env zsh)"', "fish": "$G env fish | source"}

SHELLS = ["bash", *(pytest.param(shell, marks=pytest.mark.extras) for shell in ("zsh", "fish"))]


def in_shell(shop, shell, script):
    variables = {"PATH": "/usr/bin:/bin", "G": PROGRAM, "LANG": "C.UTF-8"} | {
        name: str(value) for name, value in shop.variables.items()
    }
    result = subprocess.run(
        [shell, "-c", script], env=variables, cwd=shop.project, capture_output=True, text=True, check=True
    )
    assert result.stderr == ""
    return result.stdout.splitlines()


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("shell", SHELLS)
def test_every_shell_gets_the_very_paths(tmp_path, mirror, name, shell):
    shop = Workshop(tmp_path / "shop", home=name)
    Venv(Tree(shop.project), "/.venv")
    assert shop.setup("toolkit==13.2", *mirror.publish("13.2.2", toolkit_archives()).options())["state"] == "done"
    root = f"{shop.home}/.local/share/gpuready/cuda-13.2"
    home, environment, path = in_shell(shop, shell, f"{READS[shell]}; printenv CUDA_HOME VIRTUAL_ENV PATH")
    assert (home, environment) == (root, f"{shop.project}/.venv")
    assert path == f"{environment}/bin:{root}/bin:/usr/bin:/bin"
    assert in_shell(shop, "sh", ". ~/.profile; . ~/.profile; printenv PATH") == [f"{root}/bin:/usr/bin:/bin"]
    assert not list(shop.root.rglob("pwned"))
    script = shop.run("env", "bash", LD_LIBRARY_PATH="").stdout
    subprocess.run(
        ["shellcheck", "--shell=bash", "-"],
        input=script.encode(),
        env={"LANG": "C.UTF-8", "PATH": "/usr/bin"},
        check=True,
    )


@pytest.mark.parametrize("shell", SHELLS)
def test_lines_that_take_something_away(shop, shell):
    stub = elf.library(shop / "it's a/stubs/libcuda.so.1", source="int cuInit(void) { return 34; }").parent
    shop.variables |= {"LD_LIBRARY_PATH": f"/a:{stub}:/b", "CUDA_VISIBLE_DEVICES": ""}
    for cause in ("driver.stub-loaded", "gpu.hidden-by-env"):
        assert shop.fix(cause)["state"] == "done"
    assert in_shell(shop, shell, f"{READS[shell]}; printenv LD_LIBRARY_PATH CUDA_VISIBLE_DEVICES; true") == ["/a:/b"]
    subprocess.run(["shellcheck", "--shell=sh", "-"], input=shop.run("env").stdout.encode(), check=True)
    # A value that a scheduler gives it later is not the faulty one.
    assert shop.run("run", "--", "printenv", "CUDA_VISIBLE_DEVICES", CUDA_VISIBLE_DEVICES="1").stdout == "1\n"


def test_run_enters_the_environment_and_passes_the_status_on(shop):
    Venv(Tree(shop.project), "/.venv").tree.write(
        ".venv/bin/train", '#!/bin/sh\necho "$1"\necho "$2" >&2\nexit "$3"\n', 0o755
    )
    fault = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
    result = shop.run("run", *MACHINE, "--", "train", "a; b", fault, 3)
    assert (result.returncode, result.stdout) == (3, "a; b\n") and "no-kernel-for-gpu" in result.stderr
    result = shop.run("run", "--", "train", "fine", fault, 0)
    assert (result.returncode, result.stdout, result.stderr) == (0, "fine\n", fault + "\n")
    assert json.loads(shop.run("run", "--json", "--", "train", "x", fault, 3).stdout)["command_status"] == 3
    assert shop.run("run", "--", "no-such-program").returncode == 127
    assert "<python_missing " in refused("env", "--python", "none/", **shop.options())
