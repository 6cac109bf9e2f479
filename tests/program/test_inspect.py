"""The formats that `inspect` reads, and its verdict on a GPU and a driver."""

import subprocess
import zipfile

import pytest

from rig import elf
from rig.run import DATA, inspect, run

CUDA_12 = (DATA / "cuda12.fatbin").read_bytes()
CUDA_13 = (DATA / "cuda13.fatbin").read_bytes()


@pytest.mark.parametrize(
    "name, cubins, ptx, cuda",
    [
        ("cuda12.fatbin", ["sm_60", "sm_86"], ["compute_86"], "12.0"),
        ("cuda13.fatbin", ["sm_75", "sm_90a", "sm_100f"], ["compute_90a"], "13.0"),
        ("cuda12-sm_90a.cubin", ["sm_90a"], [], "12.0"),
        ("cuda13-sm_120f.cubin", ["sm_120f"], [], "13.0"),
        ("cuda13.ptx", [], ["compute_80"], "13.0"),
    ],
)
def test_real_nvcc_output(tree, name, cubins, ptx, cuda):
    report = inspect("--root", tree.write("file", (DATA / name).read_bytes()).root, "/file")
    assert (report["cubins"], report["ptx"], report["cuda"], report["runs"], report.status) == (
        cubins,
        ptx,
        cuda,
        None,
        0,
    )


@pytest.mark.parametrize(
    "name, gpus, driver, how, reason",
    [
        ("cuda12.fatbin", ["RTX 4090"], "535", "native", "sm_86"),
        ("cuda12.fatbin", ["GTX 1050 Ti"], "535", "native", "sm_60"),
        ("cuda12.fatbin", ["RTX 5090"], "580", "jit", "compute_86"),
        ("cuda12.fatbin", ["RTX 4090", "T4"], "580", None, "<file_has_no_code target=sm_75>"),
        ("cuda12.fatbin", ["RTX 3060"], "470", None, "525.60.13"),
        ("cuda12.fatbin", ["GTX 1050 Ti"], "590", None, "<file_driver_dropped_gpu "),
        ("cuda12.fatbin", ["RTX 5090"], "550", None, "<file_driver_older_than_gpu "),
        ("cuda12.fatbin", ["RTX 4090"], "none", None, "<file_has_no_driver>"),
        ("cuda13.fatbin", ["B300"], "580", "native", "sm_100f"),
        ("cuda13.fatbin", ["RTX 5090"], "580", None, "<file_has_no_code target=sm_120>"),
        ("cuda13.fatbin", ["T4"], "575", None, "<driver_or_later version=580>"),
        ("cuda13.ptx", ["sm_150"], "999", "jit", "compute_80"),
    ],
)
def test_whether_it_runs(name, gpus, driver, how, reason):
    report = inspect(DATA / name, "--driver", driver, *(word for gpu in gpus for word in ("--gpu", gpu)))
    assert (report["runs"], report.status, report["gpus"][-1]["how"]) == (bool(how), 0 if how else 1, how)
    assert reason in report["gpus"][-1]["reason"]


def test_ptx_newer_than_the_driver_matters_only_without_a_cubin(tree):
    tree.write("file", elf.fatbin("sm_75 compute_75", "12.9"))
    verdict = lambda gpu, driver: inspect(tree / "file", "--gpu", gpu, "--driver", driver)["runs"]  # noqa: E731
    assert (verdict("T4", "535"), verdict("A100", "535"), verdict("A100", "575")) == (True, False, True)


def test_the_machine_under_a_root_supplies_the_gpu_and_the_driver(tree):
    tree.linux().gpu("T4").write("file", CUDA_13)
    assert "<file_has_no_driver>" in inspect("--root", tree.root, "/file")["gpus"][0]["reason"]
    assert inspect("--root", tree.root, "/file", "--gpu", "T4")["runs"] is True
    assert inspect("--root", tree.driver("535.183.01").root, "/file")["runs"] is False
    assert inspect("--root", tree.driver("580.95.05").root, "/file")["runs"] is True


def test_a_gpu_newer_than_the_tables_is_unknown():
    report = inspect(DATA / "cuda12.fatbin", "--gpu", "RTX 7090")
    assert (report["runs"], report.status) == (None, 0)


@pytest.mark.parametrize("encoding, line_end", [("utf-8", "\r\n"), ("utf-16-le", "\r\n"), ("utf-16-be", "\n")])
def test_ptx_as_windows_saves_it(tree, encoding, line_end):
    tree.write("k.ptx", ("\ufeff" + (DATA / "cuda13.ptx").read_text()).replace("\n", line_end).encode(encoding))
    assert inspect(tree / "k.ptx")["ptx"] == ["compute_80"]


def test_a_program_is_read_and_never_run(tmp_path):
    source = (
        f'int creat(const char*, int); __attribute__((constructor)) void f(void) {{ creat("{tmp_path}/ran", 0600); }}'
    )
    report = inspect(elf.program(tmp_path / "名前 with space", source, code=CUDA_12 + b"\0" * 24 + CUDA_13))
    assert (report["format"], report["cubins"]) == ("ELF program", ["sm_60", "sm_75", "sm_86", "sm_90a", "sm_100f"])
    assert not (tmp_path / "ran").exists()


def test_a_program_without_device_code_has_no_verdict(tmp_path):
    report = inspect(elf.program(tmp_path / "plain"), "--gpu", "T4")
    assert (report["cubins"], report["ptx"], report["runs"], report.status) == ([], [], None, 0)


def test_the_runtime_that_it_links_sets_the_cuda_version(tmp_path):
    for major, runs in ((12, True), (13, False), (14, False)):
        file = elf.library(tmp_path / "libx.so", needs=[f"libcudart.so.{major}"], code=elf.fatbin("sm_80"))
        report = inspect(file, "--gpu", "A100", "--driver", "535")
        assert (report["cuda"], report["runs"]) == (f"{major}.0", runs)


def test_objects_and_static_libraries(tmp_path):
    (tmp_path / "k.c").write_text(elf.with_device_code("", CUDA_12, tmp_path, "__nv_relfatbin"))
    subprocess.run("gcc -c k.c && ar rcs libk.a k.o", shell=True, cwd=tmp_path, check=True)
    assert [inspect(tmp_path / name)["cubins"] for name in ("k.o", "libk.a")] == [["sm_60", "sm_86"]] * 2


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "package"
    elf.library(folder / "pkg/_core.so", needs=["libk.so", "libloose.so"], rpath="$ORIGIN/../pkg.libs")
    elf.library(folder / "pkg.libs/libk.so", code=CUDA_12)
    elf.library(folder / "other/libloose.so")
    (folder / "pkg/big.fatbin").write_bytes(CUDA_13 + bytes(9 << 20))
    (folder / "pkg/__init__.py").write_text("MZ = 1")
    return folder


def as_wheel(folder, **options):
    with zipfile.ZipFile(folder.with_suffix(".whl"), "w", **options) as wheel:
        for path in folder.rglob("*"):
            wheel.write(path, path.relative_to(folder))
    return folder.with_suffix(".whl")


@pytest.mark.parametrize("compression", [None, zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_folder_and_its_wheel_read_alike(package, compression):
    path = package if compression is None else as_wheel(package, compression=compression)
    report = inspect(path, "--gpu", "RTX 3060", "--driver", "535")
    assert (report["cubins"], report["ptx"]) == (
        ["sm_60", "sm_75", "sm_86", "sm_90a", "sm_100f"],
        ["compute_86", "compute_90a"],
    )
    assert [(x["path"], x["reason"]) for x in report["libraries"]] == [
        (f"{path}/pkg.libs/libk.so", "RPATH"),
        (f"{path}/other/libloose.so", "same package"),
    ]
    assert (report["runs"], report.status) == (True, 0)
    assert inspect(path, "--gpu", "T4", "--driver", "535")["runs"] is False


def test_one_damaged_member_does_not_hide_the_others(package):
    (package / "pkg/cut.so").write_bytes((package / "pkg.libs/libk.so").read_bytes()[:900])
    report = inspect(package)
    assert "sm_86" in report["cubins"]
    assert [entry["fact"] for entry in report["unknown"]] == [f"{package}/pkg/cut.so"]


@pytest.mark.extras
def test_windows_files_agree_with_objdump(tmp_path):
    compiler = "x86_64-w64-mingw32-gcc-posix"
    (tmp_path / "rt.c").write_text("int start(void) { return 0; }")
    (tmp_path / "app.c").write_text(
        elf.with_device_code("int start(void); int main(void) { return start(); }", CUDA_12, tmp_path, ".nv_fatb")
    )
    subprocess.run(
        f"{compiler} -shared rt.c -o cudart64_12.dll && {compiler} app.c cudart64_12.dll -o app.exe",
        shell=True,
        cwd=tmp_path,
        check=True,
    )
    (tmp_path / "cudart64_12.dll").rename(tmp_path / "CUDART64_12.DLL")
    dump = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", tmp_path / "app.exe"], text=True)
    report = inspect(tmp_path / "app.exe")
    assert set(report.paths()) == {line.split()[-1] for line in dump.splitlines() if "DLL Name" in line}
    assert (report["cubins"], report.status) == (["sm_60", "sm_86"], 0)
    assert report.paths()["cudart64_12.dll"] == str(tmp_path / "CUDART64_12.DLL")
    (tmp_path / "CUDART64_12.DLL").unlink()
    result = run("inspect", tmp_path / "app.exe")
    assert (result.returncode, "cudart64_12.dll <found_nowhere>" in result.stdout) == (1, True)


def test_members_that_the_gpu_cannot_use_are_named(tree):
    tree.write("pkg/old.fatbin", CUDA_12).write("pkg/new.fatbin", CUDA_13)
    report = inspect(tree / "pkg", "--gpu", "T4", "--driver", "580")
    assert (report["runs"], report["gpus"][0]["members_left_out"]) == (True, [str(tree / "pkg/old.fatbin")])
