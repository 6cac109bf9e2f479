"""Whatever it is given, gpuready ends with a clear message or an unknown fact."""

import json
import os
import random
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest

from rig import elf
from rig.run import DATA, PROGRAM, TOP, doctor, inspect, refused, run
from rig.tree import LIB, Tree
from rig.venv import Venv


def unknown(report):
    return "\n".join(f"{entry['fact']}: {entry['reason']}" for entry in report["unknown"])


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--gpu", "banana"], "<unknown_gpu name=banana>"),
        (["--gpu", "GT 730"], "<ambiguous_gpu "),
        (["--gpu", "sm_x"], "<bad_architecture name=sm_x>"),
        (["--driver", "12.4"], "<bad_driver version=12.4>"),
        (["--driver", ""], "<bad_driver version=>"),
        (["--timeout", "0"], "<value_not_seconds option=--timeout>"),
        (["--root", "/nowhere"], "<bad_root reason=<no_such_file> root=/nowhere>"),
        (["--root", "/etc/passwd"], "<bad_root reason=<is_file> "),
        (["--root", ""], "<value_empty option=--root>"),
        (["--frobnicate"], "--frobnicate"),
        (["caffe"], "<unknown_goal "),
        (["inspect"], "<argument_required "),
        (["inspect", "/etc/passwd"], "<not_inspectable>"),
        (["inspect", "/dev/zero"], "<not_regular_file>"),
    ],
)
def test_bad_usage(arguments, message):
    assert message in refused(*arguments)


@pytest.mark.parametrize("arguments", [["--help"], ["doctor", "-h"], ["inspect", "--help"], ["--version"]])
def test_help_is_no_error(arguments):
    result = run(*arguments)
    assert (result.returncode, "gpuready" in result.stdout) == (0, True)


def test_options_may_come_before_the_command():
    assert json.loads(run("--gpu", "T4", "--json", "inspect", DATA / "cuda13.fatbin").stdout)["runs"] is True


def test_files_that_cannot_be_read(tree):
    os.mkfifo(tree / "fifo")
    tree.link("one", "other").link("other", "one").write("empty")
    reasons = {"fifo": "<not_regular_file>", "one": "<link_loop>", "empty": "<file_empty>", "absent": "<no_such_file>"}
    for name, message in reasons.items():
        assert message in refused("inspect", tree / name)
        assert message in refused("inspect", "--root", tree.root, "/" + name)
    assert inspect(tree.link("self", ".").root).status == 0


@pytest.mark.parametrize("name", ["cuda12.fatbin", "cuda12-sm_90a.cubin", "cuda13-sm_120f.cubin", "library"])
def test_a_truncated_file_is_refused(tmp_path, name):
    whole = (elf.built("libx.so", code=elf.fatbin("sm_80")) if name == "library" else DATA / name).read_bytes()
    for size in (20, 70, len(whole) // 2, len(whole) - 9):
        (tmp_path / "cut").write_bytes(whole[:size])
        assert re.search("<(read_past_end|header_cut_short)", refused("inspect", tmp_path / "cut"))


def test_garbled_libraries_never_crash(tmp_path):
    provider = elf.built("libcublas.so.12", source="void a(void) {}", versions="V1 { a; };")
    user = elf.built(
        "libx.so", [provider], "$ORIGIN", source="void a(void); void f(void) { a(); }", code=elf.fatbin("sm_80")
    )
    chance = random.Random(1)
    statuses = set()
    for _ in range(150):
        for source, name in ((provider, "libcublas.so.12"), (user, "libx.so")):
            data = bytearray(source.read_bytes())
            meaningful = [i for i, byte in enumerate(data) if byte]
            for _ in range(chance.randint(0, 6)):
                data[min(chance.choice(meaningful) + chance.randint(0, 3), len(data) - 1)] = chance.choice(
                    [0, 1, 127, 255]
                )
            (tmp_path / name).write_bytes(data)
        result = run("inspect", tmp_path / "libx.so", "--gpu", "A100", "--driver", "580")
        assert result.stderr == "" or result.stderr.startswith("gpuready: <cannot_read "), result.stderr
        statuses.add(result.returncode)
    assert statuses == {0, 1, 2}


def test_damaged_archives_and_bombs_are_refused(tmp_path):
    wheel = tmp_path / "a.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.write(DATA / "cuda12.fatbin", "k.fatbin")
    data = wheel.read_bytes()
    wheel.write_bytes(data[:-30])
    assert "<zip_without_contents>" in refused("inspect", wheel)
    wheel.write_bytes(data[:500] + b"garbled" + data[507:])
    assert "<zip_checksum name=k.fatbin>" in refused("inspect", wheel)
    with (
        zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("x.so", "w") as member,
    ):
        for _ in range(400):
            member.write(b"\x7fELF".ljust(1 << 20, b"\0"))
    assert "<zip_member_too_large name=x.so>" in refused("inspect", wheel)


@pytest.fixture
def machine(tree):
    return Venv(tree.linux().gpu("T4").driver("580.95.05").gcc().toolkit("12.4").ldconfig()).torch().tree


@pytest.mark.parametrize(
    "name, cause",
    [("torch/lib/libtorch_cuda.so", "library.missing"), ("nvidia/cudnn/lib/libcudnn_ops.so.9", "cudnn.missing")],
)
def test_a_truncated_library_is_the_cause(machine, name, cause):
    os.truncate(machine.python / name, 1000)
    report = machine.doctor()
    assert (report["cause"], "<read_past_end " in report.evidence()) == (cause, True)


def test_a_garbled_cache_is_an_unknown_fact(machine):
    report = machine.write("etc/ld.so.cache", "glibc-ld.so.cache1.1" + "x" * 99).doctor()
    assert (report["cause"], "ld.so.cache" in unknown(report)) == (None, True)


@pytest.mark.parametrize("kind", ["fifo", "loop"])
@pytest.mark.parametrize(
    "path",
    [
        "proc/driver/nvidia/version",
        "etc/ld.so.cache",
        "etc/os-release",
        "sys/bus/pci/devices/0000:01:00.0/vendor",
        "opt/env/pyvenv.cfg",
        "opt/env/lib/python3.11/site-packages/torch/version.py",
        "usr/local/cuda-12.4/include/crt/host_config.h",
    ],
)
def test_a_fifo_or_a_loop_is_an_unknown_fact_and_no_false_alarm(machine, path, kind):
    machine.remove(path)
    os.mkfifo(machine / path) if kind == "fifo" else machine.link(path, Path(path).name)
    report = machine.doctor()
    assert report["cause"] is None
    assert Path(path).name in unknown(report)


def test_any_file_may_be_garbled(machine):
    chance = random.Random(2)
    files = sorted(path for path in machine.root.rglob("*") if path.is_file() and not path.is_symlink())
    for path in files:
        whole = path.read_bytes()
        path.write_bytes(whole[: chance.randint(0, len(whole))] + chance.randbytes(40))
        assert machine.doctor()["layers"]
        path.write_bytes(whole)


@pytest.mark.parametrize(
    "folder", ["sys/bus/pci/devices", "opt/env/lib/python3.11/site-packages", "opt/env/lib", LIB, "proc/driver"]
)
def test_an_unreadable_folder_is_an_unknown_fact_and_no_false_alarm(folder):
    # Root reads everything, so the program runs as nobody, from a folder that nobody can reach.
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        tree = Tree(Path(scratch) / "root")
        Venv(tree.linux().gpu("T4").driver("580.95.05")).torch()
        options = {"program": shutil.copy(PROGRAM, scratch), "user": 65534 if os.geteuid() == 0 else None}
        (tree / folder).chmod(0)
        report = tree.doctor("torch", **options)
        assert report["cause"] is None
        assert f"/{folder}" in unknown(report) and "<permission_denied>" in unknown(report)
        assert "<permission_denied>" in refused("inspect", tree / folder, **options)
        (tree / folder).chmod(0o755)


@pytest.mark.parametrize(
    "script, message", [("hang", "<call_hung>"), ("crash", "<call_crashed "), ("exit", "<call_exited status=3>")]
)
def test_a_driver_that_hangs_or_crashes(script, message):
    variables = {"LD_LIBRARY_PATH": elf.standin_driver(), "STANDIN_CUDA": script, "STANDIN_NVML": script}
    report = doctor("driver", "--gpu", "T4", "--timeout", "1,5", env=variables)
    assert (report["cause"], message in report.evidence(), message in unknown(report)) == (
        "driver.unresponsive",
        True,
        True,
    )


def test_nvml_hanging_is_a_warning_where_cuda_starts():
    report = doctor("driver", "--timeout", "1.5", env={"LD_LIBRARY_PATH": elf.standin_driver(), "STANDIN_NVML": "hang"})
    assert (report["cause"], report.ids("warning")[0]) == (None, "driver.unresponsive")


def test_a_compiler_that_hangs_is_an_unknown_fact(tree):
    tree.toolkit("13.0", patched=True).write("bin/gcc", "#!/bin/sh\nexec /bin/sleep 600\n", 0o755)
    report = doctor("--no-live", env={"PATH": f"{tree / 'usr/local/cuda-13.0/bin'}:{tree / 'bin'}"})
    assert "<no_version_answer>" in unknown(report)


def test_newer_tables_are_used_and_a_bad_one_names_its_line(tree):
    names = (TOP / "data/gpu-names.toml").read_text()
    tree.write("gpu-names.toml", (names + '2BFE = "Zephyr Z9"\n').replace("\n", "\r\n").encode("utf-16"))
    variables = {"GPUREADY_DATA": tree.root}
    assert doctor("--gpu", "Z9", "--no-live", env=variables)["gpus"][0]["architecture"] == "sm_120"
    tree.write("cudnn.toml", "\nseries = [{versions = 9.1}]")
    assert "<table_fault file=cudnn.toml line=2 " in refused(env=variables)
    assert "<not_a_readable_directory>" in refused(env={"GPUREADY_DATA": "/nowhere"})
