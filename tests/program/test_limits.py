"""The limits of docs/limits.md, each passed, with 20 seconds of CPU and 512 MiB of memory to refuse it in."""

import gzip
import json
import os
import struct
import subprocess
import tarfile
import zipfile

import pytest

from rig import elf, pe
from rig.mirror import entry
from rig.profiles import Trace, page_data
from rig.run import DATA, run
from rig.workshop import MACHINE

MIB = 1 << 20
BARE = ["--os", "ubuntu-24.04", "--gpu", "T4"]
CASES = []


def capped(*arguments, memory=512 * MIB, **options):
    return run(*arguments, wrapper=["prlimit", f"--data={memory}", "--cpu=20"], **options)


def past(limit, marks=()):
    """The function fills a tree, and returns the command whose answer has to name that limit."""
    return lambda make: CASES.append(pytest.param(make, limit, id=make.__name__, marks=marks))


def library(dynamic, strings=b"\0a\0"):
    """An ELF file with those dynamic records."""
    table = b"".join(struct.pack("<QQ", *pair) for pair in [(5, 4096), *dynamic, (0, 0)])
    body = strings.ljust(4096, b"\0")
    size = 4096 + len(body) + len(table)
    header = b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HHIQQQIHHHHHH", 3, 62, 1, 0, 64, 0, 0, 64, 56, 2, 64, 0, 0)
    header += struct.pack("<IIQQQQQQ", 1, 4, 0, 0, 0, size, size, 4096)
    header += struct.pack("<IIQQQQQQ", 2, 4, *[4096 + len(body)] * 3, len(table), len(table), 8)
    return header.ljust(4096, b"\0") + body + table


def sparse(tree, name, start, size):
    os.truncate(tree.write(name, start) / name, size)
    return name


@past("64 MiB")
def table_of_a_binary(tree):
    start = bytearray(library([]))
    start[40:48], start[60:64] = struct.pack("<Q", 16384), struct.pack("<HH", 0, 0)
    return [
        "inspect",
        sparse(tree, "a.so", bytes(start).ljust(16384 + 32, b"\0") + struct.pack("<Q", 1 << 24), 2 << 30),
    ]


@past("1,000,000 fatbin")
def fatbin_entries(tree):
    tree.write("a.fatbin", elf.fatbin("sm_80") * 1_000_001)
    return ["inspect", "a.fatbin"]


@past("4,096 records")
def dynamic_records(tree):
    tree.write("a.so", library([(1, 1)] * 100_000))
    return ["inspect", "a.so"]


@past("4,096 DLLs", pytest.mark.extras)
def imports_of_a_dll(tree):
    data = bytearray(pe.built(("a.dll",), code=b"MARK".ljust(20 * 5000, b"\1")).read_bytes())
    section = data.index(b".nv_fatb")
    address, _, offset = struct.unpack_from("<III", data, section + 12)
    data[offset : offset + 20 * 5000] = struct.pack("<5I", 0, 0, 0, address + 12, 0) * 5000
    struct.pack_into("<I", data, int.from_bytes(data[60:64], "little") + 24 + 120, address)
    data[section : section + 8] = b".imports"
    tree.write("a.dll", bytes(data))
    return ["inspect", "a.dll"]


@past("4,096 libraries")
def libraries_of_a_process(tree):
    for number in range(5000):
        tree.write(f"{number}.so", library([(1, 1)], b"\0./%d.so\0" % (number + 1)))
    return ["inspect", "0.so"]


@past("1,024 folders")
def folders_of_a_search_path(tree):
    tree.write("a.so", library([(1, 1), (15, 3)], b"\0a\0" + b":".join(b"/%d" % n for n in range(2000)) + b"\0"))
    return ["inspect", "a.so"]


@past("100,000 libraries")
def entries_of_the_loaders_cache(tree):
    tree.linux().write("etc/ld.so.cache", b"glibc-ld.so.cache1.1" + struct.pack("<I", 200_000) + bytes(5 * MIB))
    return ["doctor", "-v", "--root", "."]


@past("500,000 members")
def members_of_a_wheel(tree):
    with zipfile.ZipFile(tree / "a.whl", "w") as archive:
        for number in range(500_001):
            archive.filelist.append(info := zipfile.ZipInfo(str(number)))
            info.CRC = info.header_offset = 0
        archive.writestr("last", "")
    return ["inspect", "a.whl"]


@past("loop")
def links_in_a_path(tree):
    for number in range(41):
        tree.link(str(number), str(number + 1))
    tree.write("41", library([]))
    return ["inspect", "--root", ".", "/0"]


@past("4 MiB")
def size_of_a_container_file(tree):
    return ["container", "check", sparse(tree, "compose.yaml", "services:\n", 8 << 30)]


@past("200000 values")
def aliases_that_multiply(tree):
    levels = "".join(f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(20))
    tree.write("compose.yaml", "x-0: &a0 a\n" + levels)
    return ["container", "check", "compose.yaml"]


@past("limit of 64")
def levels_of_yaml(tree):
    tree.write("compose.yaml", "services: " + "[" * 100 + "]" * 100)
    return ["container", "check", "compose.yaml"]


@past("limit of 64")
def levels_of_json(tree):
    tree.write("devcontainer.json", '{"a":' + "[" * MIB)
    return ["container", "check", "devcontainer.json"]


@past("64 files")
def files_of_a_project(tree):
    tree.write("compose.yaml", f"include: [{', '.join(f'{number}.yaml' for number in range(100))}]\n")
    for number in range(100):
        tree.write(f"{number}.yaml", f"services: {{s{number}: {{image: a}}}}\n")
    return ["container", "check", "compose.yaml"]


@past("256 stages")
def stages_of_a_dockerfile(tree):
    tree.write("Dockerfile", "FROM a\n" * 100_000)
    return ["container", "check", "Dockerfile"]


def images(tree, content):
    for part in ("train", "t10k"):
        tree.write(f"{part}-labels-idx1-ubyte", struct.pack(">II", 0x801, 2) + b"\0\1")
        tree.write(f"{part}-images-idx3-ubyte.gz", content)
    return ["verify", "train", "--device", "cpu", "--data", "."]


@past("256 pixels")
def side_of_an_image(tree):
    return images(tree, gzip.compress(struct.pack(">4I", 0x803, 2, 300, 300) + bytes(180_000)))


@past("1 GiB")
def size_of_an_idx_file(tree):
    return images(tree, gzip.compress(struct.pack(">4I", 0x803, 1 << 15, 256, 256)) + gzip.compress(bytes(MIB)) * 2048)


def snapshot_with(tree, gpus):
    taken = json.loads((DATA / "snapshot-1.json").read_text())
    taken["machine"]["gpus"] = "HERE"
    tree.write("a.json", json.dumps(taken).replace('"HERE"', gpus))
    return ["doctor", "--from", "a.json"]


@past("16 MiB")
def size_of_a_snapshot(tree):
    return ["doctor", "--from", "/dev/zero"]


@past("4096")
def list_in_a_snapshot(tree):
    return snapshot_with(tree, "[" + "{}," * 5000 + "{}]")


@past("500000 values")
def values_of_a_snapshot(tree):
    return snapshot_with(tree, "[" + "{}," * (5 * MIB) + "{}]")


@past("64")
def levels_of_a_snapshot(tree):
    return snapshot_with(tree, "[" * MIB + "]" * MIB)


@past("1 MiB")
def size_of_requirements(tree):
    return ["plan", "torch", *BARE, "-r", sparse(tree, "a.txt", "numpy\n", 8 << 30)]


@past("8 deep")
def requirements_in_a_circle(tree):
    tree.write("a.txt", "-r a.txt\n")
    return ["plan", "torch", *BARE, "-r", "a.txt"]


@past("1 MiB")
def size_of_the_project_file(tree):
    sparse(tree, "gpuready.toml", 'goals = ["torch"]\n', 8 << 30)
    return ["plan", *BARE]


@past("64 MiB")
def size_of_a_journal(tree):
    sparse(tree, ".local/state/gpuready/journals/0001.json", "{", 8 << 30)
    return ["undo", "--list"]


@past("16 MiB")
def line_of_a_profile(tree):
    return ["report", sparse(tree, "a.csv", '"ID","Process ID","Kernel Name"\n' + "x" * 65536, 8 << 30)]


@past("16 MiB")
def value_of_a_trace(tree):
    tree.write("a.json.gz", gzip.compress(b'{"traceEvents": [{"name": "') + gzip.compress(b"x" * MIB) * 4096)
    return ["report", "a.json.gz"]


@past("1000")
def levels_of_a_trace(tree):
    tree.write("a.json", '{"traceEvents": [{"args": ' + "[" * MIB)
    return ["report", "a.json"]


@past("1024 GPUs")
def gpus_of_a_profile(tree):
    trace = Trace()
    for number in range(2000):
        trace.kernel("k", number, 1, device=number)
    return ["report", trace.write(tree / "a.sqlite")]


@pytest.mark.parametrize(("make", "limit"), CASES)
def test_the_answer_names_the_limit(tree, make, limit):
    # In English, since the figure is often part of the sentence.
    result = capped(*make(tree), cwd=tree.root, env={"HOME": tree.root}, words=None)
    assert result.returncode in (0, 1, 2) and limit in " ".join((result.stdout + result.stderr).split())


def test_requirements_that_name_one_another_many_times_are_read_once(tree):
    for number in range(8):
        tree.write(f"{number}.txt", f"-r {number + 1}.txt\n" * 100)
    result = capped("plan", "torch", *BARE, "-r", "0.txt", cwd=tree.write("8.txt", "torch==2.6.0\n").root)
    assert result.returncode == 0 and "2.6.0" in result.stdout


def test_a_variable_that_doubles_stops_growing(tree):
    tree.write("Dockerfile", "FROM a\nENV A=a\n" + "ENV A=$A$A\n" * 64)
    assert json.loads(capped("container", "check", tree / "Dockerfile", "--json").stdout)["services"]


def test_a_log_has_no_limit():
    feed = "{ head -c 300M /dev/zero | tr '\\0' x; echo ' CUDA error: out of memory'; } | prlimit --data=$0 \"$@\""
    result = run("explain", "--text-only", "--json", wrapper=["sh", "-c", feed, str(128 * MIB)])
    assert json.loads(result.stdout)["cause"] == "gpu.out-of-memory"


def test_only_the_start_of_a_huge_configuration_file_is_read(tree):
    sparse(tree.linux().gpu("T4").driver("580.95.05"), "etc/os-release", "ID=debian\nVERSION_ID=12\n", 8 << 30)
    report = json.loads(capped("doctor", "--json", "--root", tree.root).stdout)
    assert report["cause"] is None and "debian 12" in json.dumps(report["layers"])


def test_the_page_stays_small(tree):
    trace = Trace()
    for number in range(6000):
        trace.kernel(f"k{number}" + "x" * 2000, 10 * number, 5, stream=number)
    assert capped("report", trace.write(tree / "a.sqlite"), "--html", tree / "a.html").returncode == 0
    assert (tree / "a.html").stat().st_size < 20e6 and len(page_data(tree / "a.html")["timeline"]["lanes"]) <= 256 + 2


def test_entries_of_an_archive(shop, mirror):
    member = entry("top/a", tarfile.DIRTYPE).tobuf()
    packed = subprocess.run(["xz", "-0"], input=member * 500_001, capture_output=True, check=True).stdout
    mirror.publish("13.2.2", {"cuda_nvcc": packed})
    result = capped("setup", "toolkit==13.2", "--yes", *MACHINE, *mirror.options(), **shop.options())
    assert result.returncode == 1 and "<archive_too_many_entries>" in result.stdout + result.stderr
