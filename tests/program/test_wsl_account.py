"""The account that setup makes in a new distribution gets a password. The real passwd changes a copy of /etc."""

import json
import os
import pty
import select
import shutil
import subprocess

import pytest

from rig.run import PROGRAM, bwrap, plan

PASSWORD = "correct horse 7"


@pytest.fixture
def set_password(tmp_path):
    """The command with which Windows has the step taken inside the distribution."""
    if os.geteuid() != 0 or not shutil.which("passwd"):
        pytest.skip("this needs root and passwd")
    subprocess.run(["cp", "-a", "/etc", tmp_path], check=True)
    (tmp_path / "var").mkdir()
    inside = bwrap("--ro-bind", "/", "/", "--dev", "/dev", "--bind", tmp_path / "etc", "/etc", "--tmpfs", "/var/log")
    inside += ["--bind", tmp_path / "var", "/var/lib", "--setenv", "WSL_DISTRO_NAME", "Ubuntu-24.04"]
    subprocess.run([*inside, "/usr/sbin/useradd", "--no-create-home", "taro"], check=True)
    return [*inside, PROGRAM, "--internal-change", "administrator", "0001-aa", "1:2", "set-password", "taro"]


def worker_result(output):
    return json.loads(output.partition(b"@gpuready result ")[2])


def test_the_plan_asks_for_a_password_once_the_account_is_made():
    report = plan("torch", "--os", "windows-10", "--gpu", "RTX 4090", "--in", "wsl")
    assert report.goes("--update", "useradd", "passwd", "--terminate")
    assert ["passwd", "user"] in [step["command"] for step in report["steps"]]


def test_without_a_terminal_the_step_fails_and_says_what_to_type(set_password):
    answer = worker_result(subprocess.run(set_password, input=b"", capture_output=True, check=False).stdout)
    assert answer["done"] == 0
    assert answer["error_message"]["id"] == "changes.no_password_no_terminal"
    assert answer["error"].endswith(" wsl -d Ubuntu-24.04 -u root passwd taro")


def test_at_a_terminal_the_password_is_set_and_kept_nowhere_else(set_password, tmp_path):
    ours, theirs = pty.openpty()
    with subprocess.Popen(set_password, stdin=theirs, stdout=subprocess.PIPE, stderr=theirs) as child:
        shown = b""
        for prompts in (1, 2):
            while shown.count(b"assword:") < prompts and select.select([ours], [], [], 30)[0] and child.poll() is None:
                shown += os.read(ours, 4096)
            os.write(ours, PASSWORD.encode() + b"\n")
        assert worker_result(child.communicate(timeout=60)[0])["done"] == 1
    assert "\ntaro:$" in (tmp_path / "etc/shadow").read_text()
    assert not any(PASSWORD.encode() in path.read_bytes() for path in (tmp_path / "var").rglob("*") if path.is_file())
    assert worker_result(subprocess.run(set_password, input=b"", capture_output=True, check=False).stdout)["done"] == 1
