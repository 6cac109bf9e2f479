"""A compressed log, snapshot or profile gives the plain file's result, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pytest

from rig.profiles import Trace, report
from rig.run import DATA, doctor, explain, refused, run

LOG = b"RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
SNAPSHOT = (DATA / "snapshot-1.json").read_bytes()


def zipped(*contents, names=("logs/a.log", "b.log"), method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in zip(names, contents, strict=False):
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(content):
    packed, entry = io.BytesIO(), tarfile.TarInfo("a.log")
    entry.size = len(content)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "macOS zip": lambda content: zipped(b"", content, b"\0\5", names=("d/", "d/a", "__MACOSX/d/._a")),
    "tar.gz": lambda content: gzip.compress(tarred(content)),
    "tar.xz": lambda content: lzma.compress(tarred(content)),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_it_reads_like_the_plain_file(kind, tmp_path):
    pack, file = PACKERS[kind], tmp_path / "file"
    for log in (LOG, LOG.decode().encode("utf-16"), b"step\n" * 450_000 + LOG if kind == "xz" else b"x\n" + LOG):
        file.write_bytes(pack(log))
        assert explain(pack(log)) == explain("", file) == explain(log) and explain(log)["cause"]
    file.write_bytes(pack(SNAPSHOT))
    assert doctor("--from", file) == doctor("--from", "-", input=SNAPSHOT)
    assert run("diff", file, DATA / "snapshot-1.json").returncode == 0
    trace = Trace().kernel("k", 0, 5).write(tmp_path / "t")
    assert report("-", input=pack(trace.read_bytes()))["tables"] == report(trace)["tables"]


def test_diff_counts_each_machine_in_a_folder_once(tmp_path):
    for name in ("a.json", "b.json", "b.json.gz", "c.json.gz"):
        (tmp_path / name).write_bytes(gzip.compress(SNAPSHOT) if name.endswith(".gz") else SNAPSHOT)
    assert "<snapshots_are_alike number=3>" in run("diff", tmp_path).stdout


@pytest.mark.parametrize("command", [["explain", "--text-only"], ["doctor", "--from", "-"], ["report", "-"]])
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (bz2.compress(LOG), "<unpack_first command=bzip2 -d"),
        (lzma.compress(LOG, lzma.FORMAT_ALONE), "<unpack_first command=xz -d"),
        (gzip.compress(LOG)[:-12], "<gzip_cut_short>"),
        (lzma.compress(LOG)[:-30], "<archive_damaged "),
        (zipped(LOG)[:-30], "<zip_without_contents>"),
        (zipped(LOG, LOG), "<archive_of_several "),
        (zipped(), "<archive_empty>"),
        (zipped(zipped(zipped(zipped(LOG)))), "<packed_too_often limit=3>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_unpacked_is_named(command, content, words):
    assert words in refused(*command, input=content)


def test_zstd_is_named():
    assert "<unpack_first command=zstd -d" in refused("explain", input=b"\x28\xb5\x2f\xfd\x20\x02\x11\0\0x\n")


def test_a_damaged_file_never_passes_for_an_empty_log():
    chance = random.Random(1)
    for pack in [gzip.compress, lzma.compress, zipped] * 10:
        packed = bytearray(pack(LOG))
        packed[chance.randrange(6, len(packed))] ^= 1 << chance.randrange(8)
        assert run("explain", "--text-only", input=bytes(packed)).returncode in (1, 2)
