"""The power is cut while one of Debian's drivers takes the place of another."""

import shlex

import pytest

from rig.systems.debian import BRANCH, GPU, OLD_BRANCH, loaded_driver, with_driver, with_old_driver

# What dpkg logs just before each cut: files half unpacked, a package half set up, and the initramfs half written.
MOMENTS = [
    "status half-installed libnvidia-glcore",
    "status half-configured nvidia-kernel-dkms",
    "trigproc initramfs-tools",
]


def cut_power_at(disk, moment, command):
    with disk.boot(card=True) as machine:
        machine.sh("systemd-run sh -c 'tail -n 0 -F /var/log/dpkg.log > /dev/ttyS0'")
        machine.sh(
            f"cd project; (gpuready {command} --yes || true; echo ended | sudo tee /dev/ttyS0) &> ~/log &", "student"
        )
        assert machine.expect(f"{moment}|ended") == moment, machine.sh("cat log", "student")
        machine.cut_power()


@pytest.fixture
def disk(disk_from, suite):
    """The new module has been built once, so that emulation need not."""
    with_driver(suite)
    return disk_from(with_old_driver)


def test_each_next_run_goes_on_and_undo_brings_the_old_driver_back(disk, suite):
    before = disk.packages()
    command = f"setup driver=={BRANCH[suite]} --gpu 'GTX 1080' --no-live"
    for moment in MOMENTS:
        cut_power_at(disk, moment, command)
        command = "setup --resume"
    # The last cut does this too, unless the kernel happens to have written the files by then.
    disk.sh("truncate --no-create --size 0 /lib/modules/*/updates/dkms/nvidia-current*")
    with disk.boot(card=True) as machine:
        assert "system.packages-unfinished" in machine.doctor("--no-live").ids()
        report = machine.change("setup", "--resume")
        assert report["state"] == "paused" and machine.sh("dpkg --audit") == "", (
            report["failures"],
            report.log[-4000:],
        )
        machine.reboot()
        assert loaded_driver(machine).startswith(str(BRANCH[suite]))
        assert machine.doctor("--no-live").ids("error", "warning") == []
    undone = disk.change("undo")
    assert undone["state"] == "done" and disk.packages() == before, (undone["failures"], undone.log[-4000:])
    with disk.boot(card=True) as machine:
        assert loaded_driver(machine).startswith(str(OLD_BRANCH[suite]))


def test_undo_after_a_cut_needs_no_network(disk, suite):
    before = disk.packages()
    cut_power_at(disk, MOMENTS[0], f"setup driver=={BRANCH[suite]} --gpu 'GTX 1080' --no-live")
    disk.web.refused.append("")
    undone = disk.change("undo")
    assert undone["state"] == "done" and disk.packages() == before, (undone["failures"], undone.log[-4000:])
    with disk.boot(card=True) as machine:
        assert loaded_driver(machine).startswith(str(OLD_BRANCH[suite]))


def test_a_first_install_that_is_killed_is_completed_or_undone(disk_from, suite):
    """Leaving the chroot kills every process in it. dpkg logs a state before it stores it."""
    disk = disk_from(with_driver)
    disk.sh("apt-get purge -y '*nvidia*' libcuda1; apt-get install -y linux-headers-amd64; rm /var/log/dmesg")
    before = disk.packages()
    goals = [f"driver=={BRANCH[suite]}", *GPU]
    for command in ("undo", "setup"):
        disk.sh(
            f"""sudo truncate --size 0 /var/log/dpkg.log; cd project; gpuready setup {shlex.join(goals)} --yes &
            until grep -q '{MOMENTS[0]}' /var/log/dpkg.log; do sleep 0.05; kill -0 $!; done
            until dpkg-query --show libnvidia-glcore; do sleep 0.05; kill -0 $!; done""",
            "student",
        )
        assert "libnvidia-glcore" in disk.sh("dpkg --audit || true")
        report = disk.change(command, *(goals if command == "setup" else []))
        assert report["failures"] == [] and disk.sh("dpkg --audit") == "", report.log[-4000:]
        assert (disk.packages() == before) == (command == "undo")
    assert "installed" in disk.sh("dkms status")
    assert disk.change("undo")["state"] == "done" and disk.packages() == before
    assert "nouveau" not in disk.sh("cat /etc/modprobe.d/*")


def test_a_download_that_fails_changes_no_package(disk, suite):
    disk.install("linux-headers-amd64")
    before = disk.packages()
    disk.web.refused.append("/nvidia-kernel-dkms_")
    assert "<cannot_download_packages " in disk.change("setup", f"driver=={BRANCH[suite]}", *GPU)["failures"][0]
    assert disk.packages() == before


def test_a_driver_that_was_upgraded_without_a_restart(disk, suite):
    with disk.boot(card=True) as machine:
        machine.install("nvidia-kernel-dkms", "libcuda1", "nvidia-smi")
        assert "version mismatch" in machine.attempt("nvidia-smi").stdout
        assert machine.doctor("--timeout", "120")["cause"] == "driver.version-mismatch"
        report = machine.change("fix", "--no-live")
        assert report["state"] == "paused" and [step["reboot"] for step in report["steps"]] == [True]
        machine.reboot()
        assert loaded_driver(machine).startswith(str(BRANCH[suite]))
        assert machine.doctor("--no-live").ids("error", "warning") == []
