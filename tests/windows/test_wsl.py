"""WSL from Windows. The real .exe reads Wine's registry, and runs the real Linux program through a stand-in wsl.exe."""

import struct
import subprocess

import pytest

from rig import elf
from rig.cases import Cases, fires_and_nearly_misses
from rig.run import check, doctor, refused, verify
from rig.tree import Tree
from rig.wine import SYSTEM
from rig.wsl import wsl_sandbox

case = Cases()
WINSOCK = rf"{SYSTEM}\Services\WinSock2\Parameters"
INSIDE = ["--wsl", "ubuntu-24.04"]


def ready(pc, gpus=1):
    for _ in range(gpus):
        pc.gpu("RTX 4090")
    pc.variables["STANDIN_GPUS"] = "89 " * gpus
    return pc.wsl()


def starts(pc, profile="", cwd="/", **variables):
    """A distribution that works. `profile` is what its shell reads at start."""
    inside = Tree(pc.scratch / "inside").write("home/.profile", profile)
    prefix = wsl_sandbox(inside)
    variables |= {"PATH": "/usr/bin:/bin", "HOME": str(inside / "home"), "SHELL": "/bin/bash"}

    def answer(arguments):
        assert arguments[:3] == ["-d", "Ubuntu-24.04", "--exec"]
        warning = "wsl: 不明なキー\r\n".encode("utf-16-le")
        if arguments[3] == "wslpath":
            return 0, warning + arguments[-1][2:].replace("\\", "/").encode() + b"\n"
        command = [prefix[0], *prefix[1:-3], "--chdir", cwd, *prefix[-3:], *arguments[3:]]
        result = subprocess.run(command, env=variables, capture_output=True, check=False)
        return result.returncode, warning + result.stdout

    return pc.wsl_exe(answer)


def fails(pc, code, encoding="utf-16-le"):
    message = (
        f"参照したオブジェクトの種類では、その操作はサポートされていません。\r\nエラー コード: Wsl/Service/{code}\r\n"
    )
    return pc.wsl_exe(lambda _: (-1, message.encode(encoding)))


def provider(pc, dll, chain):
    item = dll.encode().ljust(260, b"\0") + bytes(40) + struct.pack("<i", chain) + bytes(584)
    return pc.key(WINSOCK + r"\Protocol_Catalog9").key(
        rf"{WINSOCK}\Protocol_Catalog9\Catalog_Entries64\{len(dll):012}", {"PackedCatalogItem": item}
    )


@case("windows.build-too-old", says="<build_too_old build=19042 needed=19044>", fix="<update_windows>")
def enough_for_wsl_but_not_its_gpu(pc, broken):
    return ready(pc).system(19042 if broken else 19044).doctor()


@case("windows.virtualization-off", says="<hypervisor_off_at_boot>", fix="bcdedit.exe /set hypervisorlaunchtype Auto")
def hypervisor_off_in_the_boot_entry(pc, broken):
    options = f" NOEXECUTE=OPTIN  HYPERVISORLAUNCHTYPE={'OFF' if broken else 'AUTO'}"
    ready(pc).key(rf"{SYSTEM}\Control", {"SystemStartOptions": options}, own=False)
    return pc.doctor_if({"hypervisor_runs": True}, "wsl")


@case("windows.virtualization-off", says="<firmware_virtualization_off>", fix="<enable_virtualization>")
def firmware_reads_off_also_under_a_hypervisor(pc, broken):
    return ready(pc).doctor_if({"hypervisor_runs": not broken, "firmware_allows_virtualization": False}, "wsl")


@case(
    "windows.feature-missing",
    says="<features_off names=Virtual Machine Platform>",
    fix="/featurename:VirtualMachinePlatform",
)
def only_the_feature_that_old_guides_name(pc, broken):
    return pc.gpu("RTX 4090").distribution().features("LxssManager", *([] if broken else ["vmcompute"])).doctor("wsl")


@case(
    "windows.feature-missing",
    says="<features_off names=Windows Subsystem for Linux>",
    fix="Microsoft-Windows-Subsystem-Linux",
)
def windows_11_needs_one_feature(pc, broken):
    return pc.system(19045 if broken else 22631).gpu("RTX 4090").distribution().features("vmcompute").doctor("wsl")


@case("windows.winsock-conflict", says="PrxerDrv.dll", fix="wsl.exe --update", severity="warning")
def layered_provider(pc, broken):
    provider(ready(pc), r"%SystemRoot%\system32\mswsock.dll", 1)
    return provider(pc, r"C:\Windows\system32\PrxerDrv.dll", 2 if broken else 1).doctor()


@case("windows.winsock-conflict", severity="warning")
def wsl_exempt_from_providers(pc, broken):
    program = r"C:\Windows\System32\lsass.exe" if broken else r"C:\Program Files\WSL\wslservice.exe"
    provider(ready(pc), "proxy.dll", 2).key(
        WINSOCK + r"\AppId_Catalog\1", {"AppFullPath": program, "PermittedLspCategories": 1 << 31}
    )
    return pc.doctor()


@case("windows.winsock-conflict", says="サポートされていません", fix="<remove_winsock_provider>")
def wsl_fails_in_japanese(pc, broken):
    return (fails(ready(pc), "0x8007273d") if broken else starts(ready(pc))).doctor(*INSIDE)


@case("wsl.not-starting", says="E_UNEXPECTED")
def wsl_fails_in_a_new_way_and_in_utf_8(pc, broken):
    return fails(ready(pc), "E_UNEXPECTED" if broken else "HCS_E_SERVICE_NOT_AVAILABLE", "utf-8").doctor(*INSIDE)


@case("wsl.missing", fix="wsl.exe --install -d Ubuntu-24.04")
def only_docker_desktops_distribution(pc, broken):
    pc.gpu("RTX 4090").features("vmcompute", "LxssManager")
    return pc.distribution("docker-desktop" if broken else "Debian").doctor("wsl")


@case("wsl.version-1", fix="wsl.exe --set-version 'My Ubuntu' 2")
def default_distribution_under_wsl_1(pc, broken):
    pc.gpu("RTX 4090").features("vmcompute", "LxssManager")
    return pc.distribution("My Ubuntu", 1 if broken else 2).doctor()


@case("wsl.kernel-outdated", fix="wsl.exe --update")
def built_in_wsl_without_its_kernel(pc, broken):
    return ready(pc).write("windows/system32/lxss/tools/" + ("init" if broken else "kernel")).doctor()


@case("wsl.gpu-not-forwarded", says="gpuSupport=false", fix="wsl.exe --shutdown")
def switched_off_in_wslconfig(pc, broken):
    return ready(pc).wslconfig(f"[WSL2]\r\n{'' if broken else '# '}GpuSupport = false\r\n".encode("utf-16")).doctor()


@case("wsl.gpu-not-forwarded", says="<gpu_in_tcc_mode ", fix="nvidia-smi.exe -i 0000:e4:00.0 -dm 0")
def five_gpus_in_tcc_mode(pc, broken):
    ready(pc.system(20348, server=True), 5).variables["STANDIN_TCC"] = 5 if broken else 0
    report = starts(pc, STANDIN_GPUS="" if broken else "89 " * 5, STANDIN_CUDA="100" if broken else "0").doctor(*INSIDE)
    assert report.counts() == {"Windows": 5, "WSL": 0 if broken else 5, "CUDA": 0 if broken else 5}
    return report


@case(
    "wsl.multi-gpu-init",
    says="counts=<gpus_at number=5 place=Windows>, <gpus_at number=5 place=WSL>, <gpus_at number=0 place=CUDA> "
    "losses=<gpus_lost_between count=5 inner=CUDA outer=WSL>",
    fix="<add_gpus_one_by_one>",
)
def five_gpus_seen_as_none(pc, broken):
    """Journey B."""
    return starts(
        ready(pc.system(20348, server=True), 5), STANDIN_GPUS="89 " * 5, STANDIN_CUDA="2" if broken else "0"
    ).doctor(*INSIDE)


@case("wsl.memory-limit", says="swap=0", fix="<drop_wsl_swap>", severity="warning")
def speed_tuning_from_a_guide(pc, broken):
    return ready(pc).wslconfig(f"\ufeff[wsl2]\r\nmemory=8GB\r\nswap={'0' if broken else '2GB'} # faster\r\n").doctor()


@case("wsl.memory-limit", says="<file_sets_memory ", severity="warning")
def memory_without_a_unit(pc, broken):
    return ready(pc).wslconfig("[wsl2]\nmemory=8" + ("" if broken else "G")).doctor()


@case(
    "wsl.config-invalid",
    says="fault=<wsl_bad_size value=8.5GB> place=<source_line file=C:/users/taro/.wslconfig line=3>",
    severity="warning",
)
def size_that_wsl_ignores(pc, broken):
    return (
        ready(pc)
        .wslconfig(f"# mine\n[wsl2]\nmemory={'8.5GB' if broken else '8704MB'}\nnetworkingMode=mirrored\n")
        .doctor()
    )


@case("wsl.project-on-windows-drive", says="/mnt/c/work", severity="warning")
def project_on_c(pc, broken):
    Tree(pc.scratch / "inside").write("mnt/c/work/" + ("compose.yaml" if broken else "letter.docx"))
    return starts(ready(pc), cwd="/mnt/c/work").doctor(*INSIDE)


@case("gpu.launch-blocking", fix="unset CUDA_LAUNCH_BLOCKING", severity="warning")
def left_in_the_shell_profile(pc, broken):
    return starts(ready(pc), f"echo Welcome\nexport CUDA_LAUNCH_BLOCKING={int(broken)}\n").doctor(*INSIDE)


@case("container.desktop-unsupported", fix="gpuready setup docker --in wsl")
def docker_desktop_on_server(pc, broken):
    return (
        ready(pc.system(20348 if broken else 22631, server=broken))
        .write("Program Files/Docker/Docker/Docker Desktop.exe")
        .doctor("docker")
    )


@case("container.toolkit-outdated", says="4.31", fix="<update_program name=Docker Desktop>")
def docker_desktop_older_than_the_driver(pc, broken):
    entry = r"HKEY_LOCAL_MACHINE\Software\Microsoft\Windows\CurrentVersion\Uninstall\Docker Desktop"
    return ready(pc).key(entry, {"DisplayVersion": "4.29.0" if broken else "4.31.1"}).doctor("docker")


@case("container.desktop-unsupported", says="<desktop_on_hyper_v>", fix="<turn_on_wsl_engine>")
def docker_desktop_on_hyper_v(pc, broken):
    ready(pc).write("Program Files/Docker/Docker/Docker Desktop.exe")
    pc.write("gpu/Docker/settings-store.json", '{"WslEngineEnabled": %s}' % ("false" if broken else "true"))
    pc.variables["APPDATA"] = r"C:\gpu"
    return pc.doctor("docker")


@pytest.mark.parametrize("entry", case)
def test_fires_and_nearly_misses(new_machine, entry):
    fires_and_nearly_misses(entry, new_machine)


def test_journey_a_on_the_windows_side(pc):
    pc.system(19042).gpu("GTX 1050 Ti", memory=4 << 30).wslconfig("[wsl2]\nmemory=8GB\nswap=0\n")
    provider(pc, "booster.dll", 2).key(
        rf"{SYSTEM}\Control", {"SystemStartOptions": "HYPERVISORLAUNCHTYPE=OFF"}, own=False
    )
    report = pc.doctor("mindspore", "--no-live")
    assert report.ids("error") == ["framework.no-gpu-on-platform"]
    assert report.finding()["fix"] == ["gpuready setup mindspore --in wsl"]
    assert report.ids("warning") == [
        "windows.build-too-old", "windows.virtualization-off", "windows.feature-missing", "wsl.missing",
        "windows.winsock-conflict", "wsl.memory-limit",
    ]  # fmt: skip
    assert "<small_gpu_without_tensor_cores " in report.finding("gpu.small-memory")["summary"]


def test_a_machine_that_does_not_use_wsl_is_not_told_of_it(pc):
    assert provider(pc.system(19042).gpu("RTX 4090"), "proxy.dll", 2).doctor()["findings"] == []


def test_the_distributions_are_listed_without_starting_any(pc):
    report = ready(pc).distribution("古い", 1, default=False).wsl_exe(lambda _: pytest.fail("wsl.exe was run")).doctor()
    assert report["windows"]["distributions"] == [
        {"name": "Ubuntu-24.04", "version": 2, "default": True},
        {"name": "古い", "version": 1, "default": False},
    ]
    assert report["findings"] == []
    assert pc.doctor("--wsl", "古い")["cause"] == "wsl.version-1"


def test_verify_runs_inside_the_distribution(pc):
    report = verify("driver", *INSIDE, **starts(ready(pc), LD_LIBRARY_PATH=str(elf.standin_driver())).options())
    assert (report["cause"], report.checks("passed")) == (None, [("memory", 0), ("copies", 0), ("product", 0)])


def test_what_cannot_be_examined_is_refused(pc):
    options = starts(ready(pc)).options()
    assert "<no_such_distribution installed=Ubuntu-24.04 name=Debian>" in refused(
        "doctor", "--wsl", "Debian", **options
    )
    assert "<python_missing path=/no/env>" in refused("doctor", *INSIDE, "--python", "/no/env", **options)
    (pc.scratch / "道具 箱/gpuready-linux").unlink()
    assert "<linux_program_missing " in refused("doctor", *INSIDE, **options)


def test_a_compose_file_on_a_windows_drive(pc):
    pc.write(
        "gpu/山田/compose.yaml",
        "services:\r\n  app:\r\n    image: nvidia/cuda:12.4.1-base-ubuntu22.04\r\n"
        "    gpus: all\r\n    volumes: ['.:/work']\r\n".encode("utf-16"),
    )
    report = check(r"C:\gpu\山田", "--gpu", "RTX 4090", "--driver", "581.42", **ready(pc).options())
    assert (report["cause"], report.ids("warning")) == (None, ["wsl.project-on-windows-drive"])


def test_wsl_reads_the_output_of_wines_own_reg_and_cmd(pc, tmp_path):
    """Wine cannot run inside the namespace, so each program's real answer is recorded and played back."""
    pc.system(19042, server=True).apply()
    inside = Tree(tmp_path / "inside")
    questions = {
        "reg.exe": ["query", r"HKLM\SOFTWARE\Microsoft\Windows NT\CurrentVersion"],
        "cmd.exe": ["/u", "/d", "/c", "set", "USERPROFILE"],
    }
    for name, arguments in questions.items():
        inside.write(f"{name}.out", subprocess.check_output(["wine", name, *arguments]))
        script = f"#!/bin/sh\n[ \"$*\" = '{' '.join(arguments)}' ] && exec cat {inside / name}.out\n"
        inside.write(f"mnt/c/Windows/System32/{name}", script, 0o755)
    inside.write("mnt/c/users/山田太郎/.wslconfig", "[wsl2]\r\nmemory=8 GB\r\n")
    report = doctor(wrapper=wsl_sandbox(inside), env={"STANDIN_CUDA": "100"})
    assert (report["cause"], report["windows"]["build"], report["windows"]["server"]) == (
        "windows.build-too-old",
        19042,
        True,
    )
    assert "file=/mnt/c/users/山田太郎/.wslconfig line=2" in report.evidence("wsl.config-invalid")
