"""The real .exe, under Wine. `scripts/test --windows` prepares the prefix."""

import json
import subprocess
import zipfile

from rig.models import LLAMA_8B, llama_folder
from rig.run import DATA
from rig.venv import Venv
from rig.wine import EXE, windows_path, wine_variables


def exe(*arguments):
    result = subprocess.run(
        ["wine", EXE, *map(str, arguments), "--json"],
        env=wine_variables(),
        capture_output=True,
        timeout=120,
        check=False,
    )
    return result.returncode, json.loads(result.stdout)


def test_it_imports_only_system_dlls():
    dump = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", EXE], text=True)
    imports = {line.split()[-1] for line in dump.splitlines() if "DLL Name" in line}
    assert "KERNEL32.dll" in imports and imports <= {
        "KERNEL32.dll",
        "msvcrt.dll",
        "SHELL32.dll",
        "ADVAPI32.dll",
        "SETUPAPI.dll",
        "USER32.dll",
        "bcrypt.dll",
        "ole32.dll",
    }
    status, report = exe("inspect", windows_path(EXE))
    assert (status, {library["name"] for library in report["libraries"]}) == (0, imports)


def test_a_model_whose_shards_pass_four_gigabytes(tmp_path):
    folder = llama_folder(tmp_path / "模型 1", **LLAMA_8B, shards=2)
    for path in (folder, folder / "model-00002-of-00002.safetensors"):
        status, report = exe("fit", windows_path(path), "--gpu", "RTX 4070")
        assert (status, report["parameters"], report["kv_cache_bytes"]) == (1, 8_030_261_248, 1 << 29)


def test_a_wheel_under_a_long_japanese_path(tmp_path):
    folder = tmp_path / "山田 太郎" / ("x" * 130) / ("y" * 130)
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / "包.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("k.fatbin", (DATA / "cuda13.fatbin").read_bytes() + bytes(9 << 20))
    status, report = exe("inspect", windows_path(folder / "包.whl"), "--gpu", "GTX 1050 Ti", "--driver", "581.42")
    assert (status, report["runs"], report["cubins"]) == (1, False, ["sm_75", "sm_90a", "sm_100f"])
    assert report["file"].endswith("/包.whl")


def test_a_linux_tree_gets_the_same_verdict_as_on_linux(tree):
    Venv(tree.image()).torch("13.0")
    tree.link("opt/env/bin/python3", "../../../usr/bin/python3.11")  # Wine follows links itself, even out of the tree
    arguments = ["--root", windows_path(tree.root), "--python", "/opt/env", "--driver", "580", "--gpu"]
    # The probes run on threads, so a race shows as an answer that varies.
    answers = [exe(*arguments, "T4") for _ in range(10)]
    assert (answers[0][1]["findings"], answers[0][1]["unknown"]) == ([], [])
    assert answers == answers[:1] * 10
    assert exe(*arguments, "GTX 1050 Ti")[1]["cause"] == "framework.no-kernel-for-gpu"


def test_the_live_check_runs_in_a_child_with_a_time_limit(pc):
    pc.gpu("GTX 1050 Ti").gpu("RTX 4090").variables["STANDIN_GPUS"] = "61 89"
    report = pc.doctor()
    assert (report["cause"], [gpu["architecture"] for gpu in report["gpus"]]) == (None, ["sm_61", "sm_89"])
    pc.variables["STANDIN_CUDA"] = "hang"
    assert pc.doctor("--timeout", "3")["cause"] == "driver.unresponsive"


def test_a_log_in_a_legacy_code_page_is_explained(tmp_path):
    (tmp_path / "ログ.txt").write_bytes(
        "ページング ファイルが小さすぎるため、この操作を完了できません。\r\n".encode("cp932")
    )
    status, report = exe("explain", windows_path(tmp_path / "ログ.txt"))
    assert (status, report["cause"]) == (1, "windows.paging-file")


def test_a_command_is_run_and_its_status_passed_on():
    child = windows_path(EXE.parent / "tests/test_child.exe")
    command = ["wine", EXE, "explain", "--text-only", "--json", "--", child, 'a "b"', "CUDA out of memory"]
    result = subprocess.run(command, capture_output=True, timeout=120, check=False)
    assert (result.returncode, json.loads(result.stdout)["cause"]) == (7, "gpu.out-of-memory")
    assert b'a "b"|CUDA out of memory' in result.stderr


def test_snapshots_are_written_read_and_compared(tmp_path):
    sample, taken = windows_path(DATA / "snapshot-1.json"), windows_path(tmp_path / "写し.json")
    assert exe("doctor", "--from", sample)[1]["cause"] == "driver.too-old"
    assert exe("snapshot", "-o", taken)[0] == 0
    assert exe("doctor", "--from", taken)[1]["cause"] == "gpu.none"
    assert exe("diff", sample, taken)[1]["same"] is False


def test_a_double_click_keeps_the_window_open():
    def stays_open(command):
        child = ["wine", EXE.parent / "tests/test_child.exe", "double-click", command]
        return {0: True, 1: False}[subprocess.run(child, capture_output=True, timeout=60, check=False).returncode]

    assert stays_open(windows_path(EXE))
    assert not stays_open(f"{windows_path(EXE)} --version")
    assert not stays_open(f"cmd /c {windows_path(EXE)}")
