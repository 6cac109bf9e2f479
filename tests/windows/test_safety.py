"""What elevated steps trust, what is said before work is ended, and set-ups that must not stop half done."""

import json
import os
import subprocess

import pytest

from rig.drive import CUDA, on_c
from rig.installers import exported
from rig.run import change, run
from rig.wine import SYSTEM

pytestmark = pytest.mark.usefixtures("users_registry")

MACHINE_VARIABLES = rf"{SYSTEM}\Control\Session Manager\Environment"
RECORDS = "Program Files/gpuready/records/0001-aa"
PROCESSES = rb"""
GPU 00000000:01:00.0
    Processes
        GPU instance ID                   : N/A
        Process ID                        : 77
            Type                          : G
            Name                          : C:\Program Files\Blender\blender.exe
            Used GPU Memory               : Not available in WDDM driver model
        GPU instance ID                   : N/A
        Process ID                        : 4242
            Type                          : C
            Name                          : C:\work\train.exe
""".replace(b"\n", b"\r\n")


def do(pc, *arguments):
    return change("fix", *arguments, "--no-verify", **pc.options())


def as_elevated(pc, *order):
    """Starts the program as the consent prompt does."""
    answer = run("--internal-change", "administrator", "0001-aa", *order, **pc.options()).stdout
    return json.loads(answer.partition("@gpuready result ")[2])


def give_away(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(path, 4321, 4321)


def link_elsewhere(path):
    path.symlink_to(path.rename(path.parents[2] / "gpu/elsewhere"))


@pytest.mark.parametrize(
    "path, spoil, says",
    [
        ("Program Files/gpuready", lambda path: None, []),
        ("Program Files/gpuready", lambda path: path.chmod(0o777), ["host.open_to_account", "S-1-1-0"]),
        (f"{RECORDS}/1.json", lambda path: path.chmod(0o666), ["host.open_to_account", "S-1-1-0"]),
        (RECORDS, give_away, ["host.foreign_owner"]),
        ("Program Files/gpuready/records", link_elsewhere, ["host.is_junction"]),
        ("Program Files", lambda path: path.chmod(0o777), ["host.open_to_account", 'Program Files"']),
    ],
    ids=["sound", "open folder", "open record", "other owner", "link", "open parent"],
)
def test_records_that_a_user_could_have_written_are_not_undone(pc, path, spoil, says):
    (pc / "gpu/kept").mkdir(parents=True)
    pc.write(f"{RECORDS}/1.json", json.dumps({"gpuready_records": 1, "records": [["folder", "C:/gpu/kept"]]}))
    spoil(pc / path)
    try:
        result = as_elevated(pc, "1:0")
    finally:
        (pc / "Program Files").chmod(0o755)
    assert [part for part in says if part not in json.dumps(result["error_message"])] == []
    assert (result["done"], (pc / "gpu/kept").exists()) == ((0, True) if says else (1, False))


def test_an_elevated_process_runs_nothing_from_the_users_path(pc):
    pc.tool("nvidia-smi.exe", lambda _: (0, b""))
    assert as_elevated(pc, "1:2", "use-wddm", "0000:01:00.0")["error_message"]["id"] == "changes.tool_not_installed"
    assert pc.calls == []


@pytest.mark.parametrize(
    "answer, says",
    [
        ((0, PROCESSES), r"<named_process id=77 name=C:\Program Files\Blender\blender.exe>"),
        ((0, b""), "<smi_lists_none>"),
        ((9, b""), "<smi_lists_none>"),
    ],
    ids=["graphics", "none", "failure"],
)
def test_restarting_gpus_names_graphics_programs_and_never_promises_none(pc, answer, says):
    pc.gpu("RTX 4090").wsl().tool("nvidia-smi.exe", lambda arguments: answer if "-q" in arguments else (0, b""))
    text = do(pc, "--restart-gpus", "--dry-run").text()
    assert says in text
    assert "<save_work_first " in text


def test_fix_updates_wsl_first_and_does_not_call_a_distribution_without_an_account_done(pc):
    def wsl(arguments):
        if arguments[0] == "--install":
            pc.distribution().apply()
        return 0, b""

    pc.gpu("RTX 4090").features("vmcompute", "HNS", "LxssManager").wsl_exe(wsl)
    report = do(pc, "wsl.missing")
    assert pc.calls == ["wsl.exe --update", "wsl.exe --install -d Ubuntu-24.04 --no-launch"]
    assert "<update_wsl>" in report["steps"][0]["summary"]
    assert report.status == 1
    assert "<distribution_has_no_account name=Ubuntu-24.04>" in report["failures"][0]


@pytest.fixture
def old_toolkit_on_the_machines_path(pc):
    pc.undo += exported(pc, MACHINE_VARIABLES).splitlines()[1:]
    pc.gpu("RTX 4090").toolkit("10.2").studio("14.39.33519").path.append(f"{CUDA}10.2/bin")
    add = ["wine", "reg", "add", MACHINE_VARIABLES, "/v", "Path", "/t", "REG_EXPAND_SZ", "/f", "/d"]
    subprocess.run([*add, on_c(f"{CUDA}10.2/bin") + r";%SystemRoot%\system32"], check=True, capture_output=True)


def machines_path(pc):
    return subprocess.check_output(["wine", "reg", "query", MACHINE_VARIABLES, "/v", "Path"], text=True)


@pytest.mark.usefixtures("old_toolkit_on_the_machines_path")
def test_the_chosen_toolkit_also_wins_over_the_machines_path(pc):
    before = machines_path(pc.toolkit("12.4"))
    assert do(pc, "toolkit.too-old-for-gpu")["state"] == "done"
    assert on_c(f"{CUDA}12.4/bin") + ";" + on_c(f"{CUDA}10.2/bin") + ";%SystemRoot%" in machines_path(pc)
    assert change("undo", **pc.options())["left"] == []
    assert machines_path(pc) == before


@pytest.mark.usefixtures("old_toolkit_on_the_machines_path")
def test_a_users_folder_stays_off_the_machines_path_and_the_fix_is_not_called_done(pc):
    before = machines_path(pc.toolkit("12.4"))
    (pc / "gpu").mkdir(exist_ok=True)
    (pc / f"{CUDA}12.4").rename(pc / "gpu/cuda")
    pc.variables["CUDA_PATH_V12_4"] = r"C:\gpu\cuda"
    for _ in range(2):
        report = do(pc, "toolkit.too-old-for-gpu")
        assert (report.status, report["state"]) == (1, "paused")
        assert "<edit_machine_path " in report["waiting"][0]["summary"]
    assert machines_path(pc) == before
