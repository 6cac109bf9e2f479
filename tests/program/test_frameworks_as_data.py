"""A framework is one entry in data/frameworks. These add made-up ones through GPUREADY_DATA, and change no code."""

import ast
import re
import tomllib

import pytest

from rig import elf, pe
from rig.drive import Drive, WindowsVenv
from rig.run import TOP, doctor, plan, refused, run
from rig.venv import UP_TO_HOPPER, Venv

ENGINE = """
name = "Zephyr"
aliases = ["zp"]
packages = ["zephyr-engine", "zephyr-engine-cpu"]
modules = ["zephyr"]
platforms = ["linux-x86_64", "windows-x86_64"]

[[builds]]
versions = "==4.*"
newest = "4.2.0"
cuda = "12.4"
python = ">=3.9"
glibc = "2.17"
targets = "sm_70 sm_80 sm_90"
install = ["zephyr-engine[cuda]=={}"]

[import]
version_file = "zephyr/version.py"
libraries = ["zephyr/libzephyr.so", "zephyr/zephyr.dll"]
preloads = ["libcublas"]
opens = ["libcublas"]
opens_optional = ["libcufft"]

[verify]
adapter = "raise SystemExit('code from GPUREADY_DATA has run')"
"""
EXTENSION = """
name = "Quant"
platforms = ["linux-x86_64"]

[import]
built_against = "torch"
variants = ["quant/libquant_cuda*.so"]
"""
ENTRIES = {path.stem: tomllib.loads(path.read_text()) for path in (TOP / "data/frameworks").glob("*.toml")}


@pytest.fixture
def data(tmp_path):
    """The variables that add both entries."""
    (tmp_path / "data/frameworks").mkdir(parents=True)
    (tmp_path / "data/frameworks/zephyr.toml").write_text(ENGINE)
    (tmp_path / "data/frameworks/quant.toml").write_text(EXTENSION)
    return {"GPUREADY_DATA": tmp_path / "data"}


def with_engine(venv):
    elf.library(venv / "zephyr/libzephyr.so", code=elf.fatbin("sm_70 sm_80 sm_90", "12.4"))
    return venv.write("zephyr/version.py", "__version__ = '4.1.7'\n").package("zephyr-engine", "4.1.0")


def judge(tree, data, *goals, gpu="RTX 4090"):
    arguments = ["--root", tree.root, "--python", tree.python.prefix, "--gpu", gpu, "--driver", "580.95.05"]
    return doctor(*goals, *arguments, env=data)


def test_doctor_reads_a_new_framework_from_its_entry(tree, data):
    with_engine(Venv(tree.linux())).cuda_12_wheels()
    assert judge(tree, {})["python"]["frameworks"] == []
    report = judge(tree, data, "zp")
    zephyr = report.framework("zephyr")
    assert (report["cause"], zephyr["version"], zephyr["build"]) == (None, "4.1.7", "cuda")
    assert zephyr["cubins"] == ["sm_70", "sm_80", "sm_90"]
    assert zephyr["libraries"][0]["path"].endswith("nvidia/cublas/lib/libcublas.so.12")
    assert judge(tree, data, gpu="RTX 5090")["cause"] == "framework.no-kernel-for-gpu"


def test_a_library_that_it_opens_at_run_time_is_missed(tree, data):
    with_engine(Venv(tree.linux())).cuda_12_wheels().remove("nvidia/cublas")
    report = judge(tree, data)
    assert report["cause"] == "library.missing"
    assert "libcublas.so.12" in report.evidence()
    assert "pip install nvidia-cublas-cu12" in report.fix()


def test_its_cpu_package_is_replaced(tree, data):
    Venv(tree.linux()).package("zephyr-engine-cpu", "4.2.0")
    report = judge(tree, data, "zephyr")
    assert report["cause"] == "framework.cpu-build"
    assert "zephyr-engine[cuda]==4.2.0" in report.fix()


@pytest.mark.extras
def test_the_same_entry_serves_windows(tmp_path, data):
    drive = Drive(tmp_path / "c").windows()
    venv = WindowsVenv(drive).package("zephyr-engine", "4.1.0")
    pe.dll(venv / "zephyr/zephyr.dll", code=elf.fatbin("sm_80", "12.4"))
    assert "cublas64_12.dll" in judge(drive, data).evidence("library.missing")
    pe.dll(venv / "nvidia/cublas/bin/cublas64_12.dll")
    assert judge(drive, data)["cause"] is None


@pytest.mark.parametrize("cuda, variant", [("12.4", "124"), ("13.0", "130"), ("12.1", None)])
def test_an_extension_picks_its_variant_and_shares_its_frameworks_libraries(tree, data, cuda, variant):
    venv = Venv(tree.linux()).torch(cuda).package("quant", "0.5")
    for tag in ("118", "124", "130"):
        needs = [f"libcudart.so.{tag[:2]}"]
        elf.library(venv / f"quant/libquant_cuda{tag}.so", needs=needs, code=elf.fatbin(UP_TO_HOPPER))
    report = judge(tree, data)
    quant = report.framework("quant")
    assert report["cause"] is None
    assert quant["build"] == ("cuda" if variant else "unknown")
    assert variant is None or quant["kernels_file"].endswith(f"libquant_cuda{variant}.so")


def test_plan_installs_a_new_framework(data):
    bare = ["--os", "ubuntu-24.04", "--gpu", "RTX 4090"]
    report = plan("zephyr", *bare, env=data)
    assert report["stack"]["packages"] == {"zephyr": "4.2.0"}
    assert report.goes("zephyr-engine[cuda]==4.2.0")
    assert refused("plan", "zephyr", *bare)


def test_verify_runs_no_code_from_replaced_tables(tree, data):
    marker = tree / "ran"
    entry = (TOP / "data/frameworks/torch.toml").read_text().split("[verify]")[0]
    adapter = f"[verify]\nadapter = \"open('{marker}', 'w')\"\n"
    (data["GPUREADY_DATA"] / "frameworks/torch.toml").write_text(entry + adapter)
    (data["GPUREADY_DATA"] / "frameworks/zephyr.toml").write_text(ENGINE.split("[verify]")[0] + adapter)
    tree.write("site/torch/__init__.py", f"open('{tree / 'imported'}', 'w')").write("site/zephyr/__init__.py")
    tree.write("site/torch/version.py", "__version__ = '2.6.0+cpu'\ncuda = None\n")
    run("verify", "frameworks", "--device", "cpu", env=data | {"PYTHONPATH": tree / "site"})
    assert (tree / "imported").exists()
    assert not marker.exists()


def test_a_misspelled_key_is_refused_with_its_file(data):
    (data["GPUREADY_DATA"] / "frameworks/quant.toml").write_text('name = "Quant"\nplatform = ["linux-x86_64"]\n')
    assert "file=frameworks/quant.toml line=2 reason=<key_unknown key=platform>" in refused(env=data)


@pytest.mark.parametrize(
    "table, before, added, key",
    [
        ("frameworks.toml", "related = [", "framework = [{id = 'torch', name = 'PyTorch'}]", "framework"),
        ("containers.toml", "repository = ", "default_torch = ['1.8 10.2']", "default_torch"),
        ("install.toml", "build_tools = 5", "torch = 4", "torch"),
    ],
)
def test_what_an_older_release_kept_in_a_shared_table_is_refused(tmp_path, table, before, added, key):
    rows = (TOP / "data" / table).read_text().splitlines()
    at = next(number for number, row in enumerate(rows) if row.startswith(before))
    (tmp_path / table).write_text("\n".join([*rows[:at], added, *rows[at:]]))
    assert f"file={table} line={at + 1} reason=<key_unknown key={key}>" in refused(env={"GPUREADY_DATA": tmp_path})


TABLES = sorted(path.name for path in (TOP / "data").glob("*.toml") if path.name != "public-words.toml")


@pytest.mark.parametrize("table", TABLES)
def test_every_table_refuses_a_key_that_nothing_reads(tmp_path, table):
    (tmp_path / table).write_text("stray = 1\n" + (TOP / "data" / table).read_text())
    assert f"file={table} line=1 reason=<key_unknown key=stray>" in refused(env={"GPUREADY_DATA": tmp_path})


def test_an_unread_key_in_an_inner_row_is_refused(data):
    text = ENGINE.replace("glibc =", "cudn = '9.1'\nglibc =")
    (data["GPUREADY_DATA"] / "frameworks/zephyr.toml").write_text(text)
    line = text.splitlines().index("cudn = '9.1'") + 1
    assert f"file=frameworks/zephyr.toml line={line} reason=<key_unknown key=cudn>" in refused(env=data)


def test_every_key_of_the_built_in_tables_is_read():
    assert plan("torch", "--os", "ubuntu-24.04", "--gpu", "RTX 4090", env={"GPUREADY_DATA": TOP / "data"})["stack"]


def test_shared_code_names_no_framework():
    names = {name for key, entry in ENTRIES.items() for name in (key, *entry.get("modules", []), *entry["packages"])}
    names |= {name for entry in ENTRIES.values() for name in entry.get("companions", [])}
    named = re.compile(rf'"(?:{"|".join(re.escape(name.split("*")[0]) for name in names)})(?:[-_/=][^" |]*)?"')
    own_files = {TOP / f"src/probe/python/frameworks/{key}.cpp" for key in ENTRIES}
    found = [
        f"{path.relative_to(TOP)}: {match[0]}"
        for path in (TOP / "src").rglob("*.[ch]pp")
        if path not in own_files
        for match in named.finditer(re.sub(r"(?m)^\s*//.*", "", path.read_text()))
    ]
    assert found == []
    assert named.search((TOP / "src/probe/python/frameworks/torch.cpp").read_text())


@pytest.mark.parametrize("framework", sorted(ENTRIES))
def test_an_adapter_is_valid_in_the_oldest_python(framework):
    module = ast.parse(ENTRIES[framework]["verify"]["adapter"], feature_version=(3, 5))
    assert "Framework" in [node.name for node in module.body if isinstance(node, ast.ClassDef)]
