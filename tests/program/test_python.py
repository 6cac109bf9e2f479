"""Finding the environment and its import path, without starting Python."""

import subprocess
import sys

import pytest

from rig.host import debian
from rig.run import doctor, run
from rig.venv import Venv


def put_torch(tree, folder, version):
    tree.write(f"{folder}/torch/version.py", f"__version__ = '{version}'\ncuda = None\n")


def found(report):
    return report["python"]["kind"], [framework["version"] for framework in report["python"]["frameworks"]]


@pytest.mark.parametrize("named", ["/opt/env", "/opt/env/", "/opt/env/bin", "/opt/env/bin/python3", "opt/env"])
def test_a_venv_is_named_by_its_folder_or_its_interpreter(tree, named):
    Venv(tree).cpu_torch()
    assert found(doctor("--root", tree.root, "--python", named)) == ("venv", ["2.6.0+cpu"])


def test_the_import_order_agrees_with_a_real_interpreter(tmp_path, tree):
    venv = tmp_path / "真 venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.glob("lib/python*/site-packages"))
    (site / "extra.pth").write_text(f"# a comment\r\nimport os\r\n{tree / 'editable'}\r\n")
    variables = {"PATH": f"{venv}/bin:/usr/bin", "PYTHONPATH": str(tree / "first"), "PYTHONDONTWRITEBYTECODE": "1"}
    for folder, version in ((tree / "editable", "3.0"), (site, "2.0"), (tree / "first", "1.0")):
        (folder / "torch").mkdir(parents=True)
        (folder / "torch/__init__.py").touch()
        (folder / "torch/version.py").write_text(f"__version__ = '{version}'\ncuda = None\n")
        code = "import torch.version as v; print(v.__version__)"
        truth = subprocess.check_output([venv / "bin/python", "-c", code], env=variables, text=True, cwd="/").strip()
        assert found(doctor("--no-live", env=variables)) == ("venv", [truth]) == ("venv", [version])


def test_system_packages_are_seen_only_if_the_venv_asks(tree):
    Venv(tree.image())
    put_torch(tree, "usr/local/lib/python3.11/dist-packages", "2.0")
    assert found(tree.doctor()) == ("venv", [])
    tree.write("opt/env/pyvenv.cfg", "home = /usr/bin\r\ninclude-system-site-packages = true\r\n".encode("utf-16"))
    assert found(tree.doctor()) == ("venv", ["2.0"])


def test_the_systems_python_is_never_installed_into(tree):
    tree.linux().gpu("T4").driver("580.95.05").write("usr/bin/python3.12", mode=0o755).link(
        "usr/bin/python3", "python3.12"
    )
    put_torch(tree.write("usr/lib/python3.12/EXTERNALLY-MANAGED"), "usr/lib/python3/dist-packages", "2.0")
    report = tree.doctor()
    assert found(report) == ("system", ["2.0"])
    assert report.fix().startswith("/usr/bin/python3 -m venv .venv\n.venv/bin/python -m pip install torch==")


def test_a_framework_moves_whole_out_of_a_systems_python_that_has_no_mark(tree):
    venv = Venv(tree.linux(release="22.04").gpu("T4").driver("580.95.05")).torch().remove("nvidia/cublas")
    (tree / "usr/lib/python3").mkdir()
    (venv / "").rename(tree / "usr/lib/python3/dist-packages")
    tree.remove("opt").link("usr/bin/python3", "python3.11").write("usr/lib/python3.11/os.py").python = None
    assert "-m venv .venv" in tree.doctor().fix() and "pip install torch==" in tree.doctor().fix()


def test_a_uv_project_is_used_without_activation_and_fixed_with_uv(tree):
    Venv(tree, "/project/.venv", config="uv = 0.9.0\n").cpu_torch().remove("pip-*")
    report = doctor("--gpu", "T4", "--driver", "580", cwd=tree / "project", env={"PATH": tree / "bin"})
    assert found(report) == ("uv", ["2.6.0+cpu"])
    assert "-m ensurepip" in report.fix()
    tree.write("bin/uv", mode=0o755)
    assert "uv pip install --python " in doctor(*report.arguments, **report.options).fix()


@pytest.mark.parametrize("host", [("12", "2.36"), ("13", "2.41")])
def test_conda_sees_the_user_site_first_and_is_fixed_with_conda(tree, host):
    site = "conda/lib/python3.11/site-packages"
    put_torch(tree.write("conda/conda-meta/history").link("conda/lib/python3.1", "python3.11"), site, "2.0")
    tree.write(f"{site}/torch-2.0.dist-info/INSTALLER", "conda")
    put_torch(tree, "home/.local/lib/python3.11/site-packages", "1.0")
    variables = {"CONDA_PREFIX": tree / "conda", "HOME": tree / "home"}
    assert found(doctor("--no-live", env=variables)) == ("conda", ["1.0"])
    variables["PYTHONNOUSERSITE"] = "1"
    report = doctor("torch", "--gpu", "V100", "--driver", "580", env=variables, wrapper=debian(*host))
    assert found(report) == ("conda", ["2.0"])
    assert report.fix().endswith("-c conda-forge pytorch-gpu cuda-version=12")


def test_a_pyenv_shim_follows_the_variable_then_the_project_then_the_default(tree):
    tree.write("pyenv/shims/python", "#!/bin/sh\nexit 1\n", 0o755).write("pyenv/version", "3.10.1\n")
    for version in ("3.10.1", "3.11.2", "3.11.10", "3.12.0"):
        tree.write(f"pyenv/versions/{version}/bin/python", mode=0o755)
        put_torch(tree, f"pyenv/versions/{version}/lib/python{version[:4]}/site-packages", version)
    tree.write("project/.python-version", "3.11\n").write("project/src/main.py")
    path = {"PATH": tree / "pyenv/shims"}
    assert found(doctor("--no-live", env=path)) == ("pyenv", ["3.10.1"])
    assert found(doctor("--no-live", env=path, cwd=tree / "project/src")) == ("pyenv", ["3.11.10"])
    assert found(doctor("--no-live", env={**path, "PYENV_VERSION": "3.12.0"}, cwd=tree / "project")) == (
        "pyenv",
        ["3.12.0"],
    )


@pytest.mark.parametrize(
    "named, reason", [("/nowhere", "python_missing"), ("/etc", "not_a_python"), ("/etc/os-release", "not_a_python")]
)
def test_something_that_is_no_environment_is_refused(tree, named, reason):
    result = run("--root", tree.image().root, "--python", named)
    assert (result.returncode, reason in result.stderr) == (2, True)
