"""Debian's real driver, broken in the ways that people break it. doctor names each, and fix repairs it."""

import pytest

from rig.systems.debian import GPU, add_source, loaded_driver, update_kernel, with_driver


@pytest.fixture
def disk(disk_from):
    return disk_from(with_driver)


def faults(system, *arguments):
    return system.doctor(*arguments or GPU).ids("error", "warning")


def fixed(system, *arguments, state="done"):
    report = system.change("fix", *arguments or GPU)
    assert report["state"] == state, (report["failures"], report.log[-4000:])
    assert system.sh("dpkg --audit") == ""
    return report


def has_module(system, release):
    return system.attempt(f"modinfo -k {release} nvidia-current").returncode == 0


def test_a_new_kernel_without_headers_before_and_after_the_restart(disk_from, suite):
    disk = disk_from(with_driver)
    assert faults(disk) == []
    release = update_kernel(disk, suite)
    found = disk.doctor(*GPU)
    assert found.ids("error", "warning") == ["driver.next-boot"]
    assert release in found.evidence("driver.next-boot") and "lacks_headers" in found.evidence("driver.next-boot")
    fixed(disk)
    assert has_module(disk, release) and faults(disk) == []

    disk = disk_from(with_driver)
    update_kernel(disk, suite)
    with disk.boot(card=True) as machine:
        assert disk.kernel == release and not loaded_driver(machine)
        found = machine.doctor("--no-live")
        assert found.ids("error", "warning") == ["driver.module-not-loaded"]
        assert "<no_kernel_headers>" in found.evidence()
        fixed(machine, "--no-live")
        assert loaded_driver(machine)


def test_a_build_that_failed_for_lack_of_the_kernels_compiler(disk, suite):
    # The headers are made not to depend on their compiler, as Ubuntu's do not. DKMS is content with any.
    disk.sh(r"sed -i '/^Package: linux-\(headers\|compiler\)/,/^$/ {/^Depends:/d}' /var/lib/dpkg/status")
    disk.install("tcc", {"bookworm": "gcc-12-", "trixie": "gcc-14-x86-64-linux-gnu-"}[suite])
    module = disk.sh("dkms status").split(",")[0]
    disk.sh(f"dkms unbuild {module}; ! dkms install {module}")
    found = disk.doctor(*GPU)
    assert found["cause"] == "driver.module-not-loaded" and "<build_lacked_compiler>" in found.evidence()
    report = disk.change("fix", *GPU)
    # The last step loads the module, which a chroot cannot.
    assert has_module(disk, disk.kernel) and "<load_module>" in report["failures"][0], report.log[-3000:]
    assert faults(disk) == []


def test_a_kernel_that_is_too_new_for_the_driver(disk, suite):
    if suite != "trixie":
        pytest.skip("Debian 12's driver builds for each of its kernels")
    add_source(disk, "trixie-backports")
    assert disk.attempt("apt-get install -y -t trixie-backports linux-image-amd64 linux-headers-amd64").returncode != 0
    found = disk.doctor(*GPU)
    assert "driver.next-boot" in found.ids("warning") and "<build_kernel_too_new" in found.evidence("driver.next-boot")
    assert " error: " in found.evidence("driver.next-boot")
    assert "<kernel_cannot_be_finished " in found.fix("system.packages-unfinished")
    assert disk.change("fix", *GPU)["taken"] == []
    report = disk.change("fix", "driver.next-boot", *GPU)
    assert "<restart_would_lose_driver " in report["failures"][0] and not any(s["reboot"] for s in report["waiting"])
    assert has_module(disk, disk.kernel), "the driver that works must stay"


def test_dpkg_killed_while_it_sets_up_the_driver(disk):
    disk.sh(
        """setsid apt-get install -y --reinstall nvidia-kernel-dkms libcuda1 & apt=$!
        until dpkg -s nvidia-kernel-dkms | grep -q 'ok half-configured' && pgrep -f 'dkms.postinst' ; do sleep 0.1; done
        kill -KILL -- -$apt $(pgrep -x dpkg)"""
    )
    assert "system.packages-unfinished" in faults(disk)
    disk.change("fix", *GPU)
    assert has_module(disk, disk.kernel) and disk.sh("dpkg --audit") == "" and faults(disk) == []


def test_a_held_package_in_the_way_of_a_repair(disk):
    disk.sh("apt-mark hold libcuda1 nvidia-kernel-dkms")
    assert faults(disk) == []
    disk.sh("truncate --size 4096 /usr/lib/x86_64-linux-gnu/nvidia/current/libcuda.so.*.*")
    assert faults(disk) == ["driver.missing", "system.package-held"]
    fixed(disk, state="paused")
    assert faults(disk) == []
    assert disk.change("undo")["state"] == "done"
    assert disk.sh("apt-mark showhold").split() == ["libcuda1", "nvidia-kernel-dkms"]


def test_another_apt_holds_the_lock(disk):
    disk.sh("dpkg --remove nvidia-smi libcuda1")
    # This apt waits at its question until the pipe is closed.
    with disk.boot(card=True) as machine:
        machine.sh(
            """mkfifo /run/answer; systemd-run --unit other sh -c 'apt-get install git <>/run/answer'
            until grep -q ":$(stat -c %i /var/lib/dpkg/lock-frontend) " /proc/locks; do sleep 1; done"""
        )
        found = machine.doctor("--no-live")
        assert found.ids("error", "warning") == ["driver.missing", "system.package-manager-busy"]
        assert "program=apt-get" in found.evidence("system.package-manager-busy")
        waiting = "until pgrep -fu root '^/usr/local/bin/gpuready'; do sleep 1; done; sleep 10; echo n > /run/answer"
        machine.sh(f'systemd-run sh -c "{waiting}"')
        assert "<waiting_for_lock " in fixed(machine, "--no-live").log
        assert faults(machine, "--no-live") == []


def test_a_full_boot(disk, suite):
    oldest = {"bookworm": "6.1.0-47-amd64", "trixie": "6.12.107+deb13-amd64"}[suite]
    disk.install("--mark-auto", f"linux-image-{oldest}")
    disk.sh("fallocate --length $(($(df --output=avail -B1 /boot | tail -n 1) - 3000000)) /boot/filler")
    assert faults(disk) == []
    assert "No space left" in disk.attempt("apt-get install -y --reinstall nvidia-kernel-support 2>&1").stdout
    assert faults(disk) == ["system.packages-unfinished", "system.boot-full"]
    fixed(disk)
    assert disk.sh("ls /boot | grep vmlinuz").split() == [f"vmlinuz-{disk.kernel}"] and faults(disk) == []
