"""What would keep the driver from starting after a restart. The logs and dpkg's entries are from a real Debian."""

import json

import pytest

from rig.cases import Cases, fires_and_nearly_misses
from rig.run import DATA, plan
from rig.tree import Tree

REAL = DATA / "systems"
DRIVER, RUNNING, NEW = "550.163.01", "6.12.117+deb13-amd64", "6.12.122+deb13-amd64"
DKMS = f"var/lib/dkms/nvidia-current/{DRIVER}"
EFI = "sys/firmware/efi/efivars"
SIGNED = "module~Module signature appended~\n"
case = Cases()


class Debian(Tree):
    """Debian 13 with its own driver at work."""

    def __init__(self, root):
        super().__init__(root)
        self.linux(system="debian", release="13", glibc="2.41").gpu("GTX 1050 Ti").driver(DRIVER)
        self.write("proc/sys/kernel/osrelease", RUNNING).write("etc/default/grub", "GRUB_DEFAULT=0\n")
        self.write("var/lib/dpkg/status", (REAL / "status").read_text()).kernel(RUNNING)

    def kernel(self, release, module=SIGNED, version=DRIVER):
        self.write(f"boot/vmlinuz-{release}").write(f"lib/modules/{release}/modules.dep", "kernel/fs/ext4.ko:\n")
        if module is None:
            return self
        self.write(f"lib/modules/{release}/modules.dep", "updates/dkms/nvidia-current.ko: kernel/drm.ko\n")
        self.write(f"lib/modules/{release}/updates/dkms/nvidia-current.ko", module)
        self.write(f"lib/modules/{release}/build/Makefile")
        return self.write(f"var/lib/dkms/nvidia-current/{version}/{release}/x86_64/module/nvidia.ko")

    def unloaded(self):
        return self.write("proc/modules", "ext4 1 1 - Live\n").remove("proc/driver", "dev/nvidia*")

    def locked_down(self, enrolled=True):
        self.write(f"{EFI}/SecureBoot-8be4df61", b"\6\0\0\0\1").write("var/lib/dkms/mok.pub", "our certificate")
        self.write("sys/kernel/security/lockdown", "none [integrity] confidentiality\n")
        return self.write(f"{EFI}/MokListRT-605dab50", "Debian's" + "our certificate" * enrolled)

    def status(self, package, words):
        text = (self / "var/lib/dpkg/status").read_text()
        old = f"Package: {package}\nStatus: install ok installed"
        assert old in text
        return self.write("var/lib/dpkg/status", text.replace(old, f"Package: {package}\nStatus: {words}"))


@pytest.fixture
def debian(tmp_path):
    return Debian(tmp_path / "root")


def next_kernel(tree):
    return (json.loads(tree.doctor_snapshot())["machine"]["driver"]["kernel"]["next"] or {}).get("release")


@case("driver.next-boot", "<next_kernel_lacks_headers>", f"dkms autoinstall --kernelver={NEW}\n", "warning")
def a_new_kernel_without_headers(tree, broken):
    return tree.kernel(NEW, None if broken else SIGNED).doctor()


@case("driver.next-boot", fix=f"akmods --force --kernels {NEW}\n", severity="warning")
def akmods_builds_at_the_start_only_with_headers(tree, broken):
    tree.remove("var/lib/dkms", "var/lib/dpkg").write("etc/os-release", "ID=fedora\nVERSION_ID=44\n")
    tree.write("usr/src/akmods/nvidia-kmod.latest").kernel(NEW, None)
    return (tree if broken else tree.write(f"lib/modules/{NEW}/build/Makefile")).doctor()


@case("driver.next-boot", fix=f"linux-headers-{RUNNING} linux-headers-{NEW} linux-headers-amd64\n", severity="warning")
def the_boot_loader_keeps_to_the_kernel_that_has_a_module(tree, broken):
    entry = "0" if broken else f'"Advanced options for Debian GNU/Linux>Debian GNU/Linux, with Linux {RUNNING}"'
    return tree.kernel(NEW, None).write("etc/default/grub", f"GRUB_DEFAULT={entry}\n").doctor()


@case("driver.next-boot", fix=f"dkms install --force nvidia-current/{DRIVER}\n", severity="warning")
def a_module_that_a_power_cut_has_left_empty(tree, broken):
    return tree.kernel(RUNNING, "" if broken else SIGNED).doctor()


def beside_an_older_driver(tree, module):
    """The power was cut before the index of modules was written again."""
    tree.kernel(RUNNING, module).write(f"lib/modules/{RUNNING}/updates/dkms/nvidia-tesla-535.ko", SIGNED)
    tree.write(f"var/lib/dkms/nvidia-tesla-535/535.274.02/{RUNNING}/x86_64/module/nvidia.ko")
    return tree.write(f"lib/modules/{RUNNING}/modules.dep", "updates/dkms/nvidia-tesla-535.ko:\n")


@case("driver.next-boot", "<dkms_module_empty ", f"dkms build --force nvidia-current/{DRIVER}", "warning")
def an_empty_module_beside_a_whole_one_of_another_driver(tree, broken):
    return beside_an_older_driver(tree, "" if broken else SIGNED).doctor()


@case("driver.next-boot", "<dkms_module_empty ", "dkms install --force", "warning")
def an_empty_module_for_unified_memory(tree, broken):
    return tree.write(f"lib/modules/{RUNNING}/updates/dkms/nvidia-current-uvm.ko", "" if broken else SIGNED).doctor()


def test_a_change_of_driver_builds_an_emptied_module_again(tmp_path):
    tree = beside_an_older_driver(Debian(tmp_path).driver("535.274.02"), "")
    report = plan("driver==550", "--from", "-", input=tree.doctor_snapshot())
    assert report.goes(f"dkms install --force nvidia-current/{DRIVER}", "apt-get install", "reboot")
    assert "--force nvidia-tesla" not in report.text()


@case("driver.next-boot", "535.274.02", "gpuready fix driver.next-boot", "warning")
def a_module_of_another_version(tree, broken):
    return tree.kernel(NEW, version="535.274.02" if broken else DRIVER).doctor()


@case("driver.next-boot", "<key_not_enrolled ", "mokutil --import /var/lib/dkms/mok.pub", "warning")
def a_new_signing_key(tree, broken):
    return tree.locked_down(enrolled=not broken).doctor()


@case(
    "driver.next-boot", "<module_not_signed>", f"install --force nvidia-current/{DRIVER} --kernelver={NEW}", "warning"
)
def a_module_with_no_signature(tree, broken):
    return tree.locked_down().kernel(NEW, "module" if broken else SIGNED).doctor()


@case("driver.next-boot", severity="warning")
def a_kernel_that_does_not_check_signatures(tree, broken):
    tree.locked_down(enrolled=False)
    return (tree if broken else tree.write("sys/kernel/security/lockdown", "[none] integrity\n")).doctor()


@case("driver.next-boot", severity="warning")
def a_key_in_the_firmwares_own_list(tree, broken):
    return tree.locked_down(enrolled=False).write(f"{EFI}/db-d719b2cb", "" if broken else "our certificate").doctor()


@case("driver.next-boot", severity="warning")
def a_module_that_a_container_has_loaded(tree, broken):
    tree.kernel(RUNNING, None).remove("lib/modules/*/updates")
    return (tree if broken else tree.remove("var/lib/dkms")).doctor()


@case("driver.next-boot", fix="gpuready fix driver.next-boot", severity="warning")
def a_prebuilt_module_may_bring_a_later_driver(tree, broken):
    return tree.kernel(NEW, None if broken else SIGNED).remove("var/lib/dkms").doctor()


@case("system.packages-unfinished", "package=nvidia-kernel-dkms state=unpacked", "dpkg --configure", "warning")
def a_package_that_was_only_unpacked(tree, broken):
    return (tree.status("nvidia-kernel-dkms", "install ok unpacked") if broken else tree).doctor()


@case("system.packages-unfinished", "<dpkg_was_interrupted>", severity="warning")
def an_interrupted_dpkg(tree, broken):
    return tree.write(f"var/lib/dpkg/updates/{'0003' if broken else 'tmp.i'}").doctor()


@case("system.package-held", "nvidia-kernel-dkms", "gpuready fix system.package-held", "warning")
def a_hold_counts_only_if_it_is_in_the_way(tree, broken):
    tree.status("nvidia-kernel-dkms", "hold ok installed")
    return tree.kernel(NEW, version="535.274.02" if broken else DRIVER).doctor()


@pytest.mark.parametrize("entry", case)
def test_fires_and_nearly_misses(tmp_path, entry):
    fires_and_nearly_misses(entry, lambda name: Debian(tmp_path / name))


@pytest.mark.parametrize(
    "files, wanted",
    [
        ({}, "6.18.5+deb13-amd64"),
        (
            {"etc/default/grub": "GRUB_DEFAULT=saved\n", "boot/grub/grubenv": f"saved_entry=a>gnulinux-{NEW}-advanced"},
            NEW,
        ),
        (
            {"etc/default/grub": "GRUB_DEFAULT=saved\n", "boot/grub/grubenv": "saved_entry=gnulinux-simple-1"},
            "6.18.5+deb13-amd64",
        ),
        ({"boot/grub/grubenv": f"next_entry=gnulinux-{RUNNING}-advanced\n###"}, RUNNING),
        ({"etc/default/grub.d/my.cfg": f"GRUB_TOP_LEVEL='/boot/vmlinuz-{NEW}' # mine\r\n"}, NEW),
        ({"etc/default/grub": "GRUB_DEFAULT=saved\n"}, None),
        (
            {
                "etc/default/grub.d/oem.cfg": 'GRUB_FLAVOUR_ORDER="oem"\n',
                "boot/vmlinuz-6.9.12-oem": "",
                "lib/modules/6.9.12-oem/modules.dep": "",
            },
            "6.9.12-oem",
        ),
        ({"etc/default/grub": '#GRUB_DEFAULT=0\nGRUB_DEFAULT="1>2"\n'}, None),
        ({f"{EFI}/LoaderEntryDefault-4a67b082": b"\7\0\0\0" + f"abc-{NEW}.conf\0".encode("utf-16-le")}, NEW),
    ],
)
def test_the_kernel_that_starts_next(debian, files, wanted):
    for release in (NEW, "6.18.5+deb13-amd64", "6.9.12-amd64"):
        debian.kernel(release)
    for path, content in files.items():
        debian.write(path, content)
    assert next_kernel(debian) == wanted


def test_archs_upgraded_kernel_takes_the_place_of_the_running_one(debian):
    for release in ("6.18.2-arch2-1", "6.19.1-1-lts"):
        debian.kernel(release).write(f"lib/modules/{release}/pkgbase")
    assert next_kernel(debian.remove("boot/*").write("proc/sys/kernel/osrelease", "6.17.9-arch1-1")) == "6.18.2-arch2-1"


@pytest.mark.parametrize(
    "log, reason, fix",
    [
        ("no-compiler", "<build_lacked_compiler>", "apt-get install g++-14\n"),
        ("kernel-too-new", "<build_kernel_too_new ", "apt-get install --only-upgrade "),
    ],
)
def test_why_a_build_has_failed(debian, log, reason, fix):
    text = (REAL / f"{log}.make.log").read_text()
    release = text.split("for kernel ")[1].split()[0]
    debian.unloaded().remove(f"{DKMS}/*", "lib/modules/*", "boot/*").kernel(release, None)
    report = debian.write("proc/sys/kernel/osrelease", release).write(f"{DKMS}/build/make.log", text).doctor()
    assert report.ids("error", "warning") == ["driver.module-not-loaded"]
    assert reason in report.evidence() and fix in report.fix() + "\n"
    assert report.finding()["evidence"][-2] in text
    assert report.through_a_snapshot().fix() == report.fix()


@pytest.mark.parametrize(
    "log, fix", [("kernel-too-new", "<kernel_cannot_be_finished "), ("no-compiler", "dpkg --configure")]
)
def test_a_kernel_for_which_the_driver_cannot_compile_is_not_set_up_again(debian, log, fix):
    text = (REAL / f"{log}.make.log").read_text().replace(RUNNING, NEW)
    release = text.split("for kernel ")[1].split()[0]
    stanza = f"\nPackage: linux-image-{release}\nStatus: install ok half-configured\nArchitecture: amd64\nVersion: 1\n"
    debian.kernel(release, None).write(f"{DKMS}/build/make.log", text)
    debian.write("var/lib/dpkg/status", (REAL / "status").read_text() + stanza)
    assert fix in debian.doctor().fix("system.packages-unfinished")


@pytest.mark.parametrize(
    "line, reason",
    [
        ("nv.c:9:1: fatal error: error writing to /tmp/cc.s: No space left on device", "<build_lacked_space>"),
        ("gcc-14: fatal error: Killed signal terminated program cc1", "<build_lacked_memory>"),
    ],
)
def test_an_error_in_the_source_may_only_follow_from_another(debian, line, reason):
    text = (REAL / "kernel-too-new.make.log").read_text()
    release = text.split("for kernel ")[1].split()[0]
    report = debian.kernel(release, None).write(f"{DKMS}/build/make.log", text + line).doctor()
    assert reason in report.evidence("driver.next-boot") and "dkms autoinstall" in report.fix("driver.next-boot")


@pytest.mark.parametrize("log, cause", [("secure-boot", "driver.secure-boot"), ("no-card", None)])
def test_the_kernels_log_counts_for_a_gpu_that_is_only_named(debian, log, cause):
    debian.unloaded().remove("sys/bus/pci/devices/0000:01*").locked_down(enrolled=cause is None)
    text = (REAL / f"{log}.dmesg").read_text()
    report = debian.write("var/log/dmesg", text).doctor("--gpu", "GTX 1080")
    assert report["cause"] == cause and any(line in text for line in report["findings"][0]["evidence"])


def test_secure_boot_is_not_blamed_where_the_kernel_loads_any_module(debian):
    debian.unloaded().locked_down(enrolled=False).write("sys/kernel/security/lockdown", "[none] integrity\n")
    assert debian.doctor()["cause"] == "driver.module-not-loaded"


def test_a_key_that_waits_for_the_restart_is_not_asked_for_again(debian):
    report = debian.unloaded().locked_down(enrolled=False).write(f"{EFI}/MokNew-605dab50", "our certificate").doctor()
    assert report["cause"] == "driver.secure-boot" and "mokutil" not in report.fix() and "reboot" in report.fix()


def test_headers_that_debian_no_longer_has_come_with_a_new_kernel(debian):
    debian.unloaded().remove(f"{DKMS}/*", "lib/modules/*").write(f"{DKMS}/source/dkms.conf").kernel(RUNNING, None)
    debian.write("var/lib/apt/lists/mirror_Packages", f"Package: linux-headers-amd64\n\nPackage: linux-headers-{NEW}\n")
    assert "apt-get install linux-image-amd64 linux-headers-amd64\nsudo reboot" in debian.doctor().fix()
    assert RUNNING not in debian.doctor().fix()


def test_setup_does_not_leave_the_next_kernel_without_a_module(debian):
    assert plan("driver", "--from", "-", input=debian.kernel(NEW, None).doctor_snapshot()).goes("dkms autoinstall")
