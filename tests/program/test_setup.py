"""setup, fix and undo for one user, with the real venv, pip and curl on small stand-in packages."""

import json
import os
import pty

import pytest

from rig import elf
from rig.mirror import archive
from rig.run import DATA, bwrap, change, doctor, plan, refused, run
from rig.tree import cudnn
from rig.workshop import (
    BASHRC,
    MACHINE,
    contents,
    copy_bare_environment,
    index,
    pip,
    toolkit_archives,
    torch_wheel,
    wheel,
)

TOOLKIT = "toolkit==13.2"


def test_a_framework_from_the_question_to_the_undo(shop):
    before = contents(shop.root)
    assert shop.setup("torch", "--dry-run")["state"] == "planned"
    assert "<no_terminal>" in refused("setup", "torch", *MACHINE, **shop.options(), input="y\n")
    assert contents(shop.root) == before

    report = shop.setup("torch")
    assert (report["state"], report["verified"], report["next"][0]) == ("done", None, "source .venv/bin/activate")
    assert doctor("torch", *MACHINE, **shop.options())["cause"] is None
    made = contents(shop.root)
    again = shop.run("setup", "torch", *MACHINE, "--no-verify")
    assert (again.returncode, contents(shop.root) == made) == (0, True)
    assert "<nothing_to_change>" in again.stdout and "<is_unverified>" in again.stdout

    assert shop.undo()["left"] == []
    assert contents(shop.root, ["state"]) == before
    assert shop.undo()["state"] == "unchanged"


@pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("\n", 1), ("no\n", 1)])
def test_it_asks_once_at_a_terminal(shop, mirror, answer, status):
    mirror.publish("13.2.2", toolkit_archives())
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer.encode())
    process = shop.start("setup", TOOLKIT, *mirror.options(), *MACHINE, "--no-verify", stdin=terminal)
    text = process.communicate(timeout=60)[0]
    assert (process.returncode, text.count("<go_ahead>"), bool(mirror.requests)) == (status, 1, status == 0)
    assert text.index("<unpack_") < text.index("<go_ahead>")


def test_further_packages_cannot_replace_the_gpu_build(shop):
    (shop.project / "requirements.txt").write_text("torch\ntrainer\n")
    assert shop.setup("-r", "requirements.txt", "--with", "plotter>=3")["state"] == "done"
    assert shop.packages() == ["plotter-3.1", "torch-2.16.0", "trainer-1.0"]
    assert shop.setup("-r", "requirements.txt", "--with", "plotter>=3")["state"] == "unchanged"
    report = shop.setup("torch", "--with", "relic")
    assert "<pip_constraint_failed " in report["failures"][0]
    assert shop.packages() == ["plotter-3.1", "torch-2.16.0", "trainer-1.0"]


def with_cpu_torch(shop):
    pip(copy_bare_environment(shop.project / "my env"), "install", "-f", index(), "torch==2.6.0")


def test_an_existing_environment_is_fixed_and_undo_keeps_later_packages(shop):
    with_cpu_torch(shop)
    report = shop.setup("torch", "--python", "my env")
    assert (report["state"], report["next"][0]) == ("done", "source 'my env/bin/activate'")
    assert shop.packages("my env") == ["torch-2.16.0"] and not (shop.project / ".venv").exists()
    pip(shop.project / "my env", "install", "-f", index(), "plotter")
    assert shop.undo()["state"] == "done"
    assert shop.packages("my env") == ["plotter-3.1", "torch-2.6.0"]


@pytest.mark.parametrize("fails_at", ["download", "install"])
def test_fix_goes_on_after_a_replacement_has_failed(shop, fails_at):
    with_cpu_torch(shop)
    offer = shop / "offer"
    offer.mkdir()
    if fails_at == "install":
        wheel(offer, "torch", "2.6.0", files={"torch-2.6.0.data/nowhere/file": ""})
    assert shop.fix("torch", "--python", "my env", PIP_FIND_LINKS=offer)["state"] == "failed"
    assert shop.packages("my env") == ["torch-2.6.0"]
    torch_wheel(offer, "2.6.0", "13.0")
    assert change("fix", "--resume", env=shop.variables | {"PIP_FIND_LINKS": offer})["state"] == "done"
    assert doctor("torch", "--python", "my env", *MACHINE, **shop.options()).framework("torch")["cuda"] == "13.0"


def test_a_tool_that_reports_success_and_does_nothing_is_caught(shop):
    report = shop.setup("torch", PIP_DRY_RUN=1)
    assert "<not_installed_after package=torch==2.16.0 tool=pip>" in report["failures"][0]


def test_a_folder_in_the_way_is_left_alone(shop):
    shop.write("home/project/.venv/thesis.tex", "mine")
    assert "<directory_in_the_way " in shop.setup("torch")["failures"][0]
    shop.undo()
    assert os.listdir(shop.project / ".venv") == ["thesis.tex"]


def test_a_toolkit_and_cudnn_without_root(shop, mirror, tmp_path):
    cudnn(tmp_path / "cudnn/lib", "9.12.0", "13.0", "sm_80 sm_90 compute_90")
    mirror.publish("13.2.2", toolkit_archives())
    mirror.publish("9.12.0", {"cudnn": archive("cudnn", tmp_path / "cudnn")}, "cudnn", "cuda13")
    before = contents(shop.home)
    report = shop.setup(TOOLKIT, "cudnn==9.12", *mirror.options())
    assert report["state"] == "done", report["failures"]
    assert not any(step["admin"] for step in report["steps"])
    assert report["next"][0].startswith('eval "$(')
    after = shop.doctor_in_a_new_shell("toolkit", "cudnn")
    assert (after["cause"], after["cudnn"][0]["version"]) == (None, "9.12.0")
    assert (shop.home / ".bashrc").read_bytes().startswith(BASHRC + b"\n")
    assert shop.setup(TOOLKIT, "cudnn==9.12", *mirror.options())["state"] == "unchanged"
    assert shop.undo()["left"] == [] and contents(shop.home) == before


def test_undo_keeps_later_edits_and_says_what_stays(shop, mirror):
    shop.setup(TOOLKIT, *mirror.publish("13.2.2", toolkit_archives()).options())
    with (shop.home / ".bashrc").open("ab") as file:
        file.write(b"export EDITOR=vi\n")
    shop.write("home/.local/share/gpuready/cuda-13.2/include/mine.h")
    left = shop.undo()["left"]
    assert len(left) == 1 and "mine.h" in left[0]
    assert (shop.home / ".bashrc").read_bytes() == BASHRC + b"\nexport EDITOR=vi\n"
    assert [path.name for path in (shop.home / ".local").rglob("*") if path.is_file()] == ["mine.h"]


def test_fix_changes_variables_and_runs_are_undone_in_any_order(shop):
    stub = elf.library(shop / "stubs/libcuda.so.1", source="int cuInit(void) { return 34; }").parent
    faults = {"LD_LIBRARY_PATH": f"/opt/mine:{stub}", "CUDA_VISIBLE_DEVICES": "-1"}
    before = contents(shop.home)
    for cause in ("driver.stub-loaded", "gpu.hidden-by-env"):
        assert shop.doctor_in_a_new_shell("driver", **faults)["cause"] is not None
        assert shop.fix(cause, **faults)["state"] == "done"
    assert shop.doctor_in_a_new_shell("driver", **faults)["cause"] is None
    assert shop.run("run", "--", "printenv", "LD_LIBRARY_PATH", **faults).stdout == "/opt/mine\n"
    shop.undo(1)
    assert shop.doctor_in_a_new_shell("driver", **faults).ids("error") == ["driver.stub-loaded"]
    assert [one["state"] for one in json.loads(shop.run("undo", "--list", "--json").stdout)["runs"]] == [
        "undone",
        "done",
    ]
    shop.undo(2)
    assert contents(shop.home) == before


def test_it_ends_with_verify(shop):
    good = {"LD_LIBRARY_PATH": elf.standin_driver()}
    report = change("setup", "driver", **shop.options(**good))
    assert (report.status, report["state"], report["verified"]) == (0, "unchanged", True)
    assert report["verify"]["checks"][0]["status"] == "passed"
    report = change("setup", "driver", *MACHINE, **shop.options())
    assert (report.status, report["verified"]) == (1, False)


def test_no_driver_is_installed_for_a_gpu_that_is_only_described(shop):
    if doctor(**shop.options())["cause"] != "gpu.none":
        pytest.skip("this machine may have a GPU")
    report = change("setup", "torch", "--gpu", "RTX 4090", "--dry-run", **shop.options())
    assert "<gpu_not_fitted>" in report.text() and not any(step["admin"] for step in report["steps"])
    assert change("setup", "torch", **shop.options())["state"] == "blocked"
    assert not (shop / "state").exists()


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("1:2 apt-install openssh-server", "value_not_accepted"),
        ("1:2 apt-install -oAPT::Update::Pre-Invoke::=id", "value_not_accepted"),
        ("1:2 apt-purge libc6", "value_not_accepted"),
        ("1:3 join-group sudo mallory", "value_not_accepted"),
        ("1:3 fetch-source /etc/apt/keyrings/docker.asc http://127.0.0.1/key", "value_not_accepted"),
        ("1:2 rename-source /etc/apt/sources.list.d/..", "value_not_accepted"),
        ("1:2 make-folder /tmp/made", "wrong_rights"),
        ("1:2 run id", "unknown_change"),
        ("1:9 ldconfig", "bad_worker_arguments"),
    ],
)
def test_elevated_code_takes_only_typed_changes(words, error):
    """In a namespace in which it is root, and can write nowhere else."""
    jail = bwrap("--unshare-all", "--uid", "0", "--ro-bind", "/", "/", "--proc", "/proc", "--tmpfs", "/var/lib")
    answer = run("--internal-change", "administrator", "0001", *words.split(), wrapper=jail).stdout
    result = json.loads(answer[answer.index("{") :])
    assert result["done"] == 0
    assert result["error_message"]["id"].endswith("." + error)


def with_sample(shop, name):
    for path in (DATA / name).rglob("*"):
        if path.is_file():
            shop.write(path.relative_to(DATA / name), path.read_bytes().replace(b"/sample", bytes(shop.root)))


def test_runs_of_version_1_are_resumed_and_undone(shop, mirror):
    """In the sample, run 1 replaced PyTorch and sympy. Run 2 failed, since its mirror was empty."""
    with_sample(shop, "state-1-packages")
    for path, content in mirror.publish("13.2.2", toolkit_archives()).files.items():
        shop.write("mirror" + path, content)
    report = change("setup", "--resume", **shop.options())
    assert (report["state"], report["run"][:4]) == ("done", "0002"), report["failures"]
    assert shop.packages() == ["sympy-2.0", "torch-2.16.0"]
    assert [shop.undo()["left"] for _ in range(2)] == [[], []]
    assert shop.packages() == ["sympy-1.0", "torch-2.6.0+cpu"]
    assert "+cpu" in next(shop.project.rglob("torch/version.py")).read_text()
    assert not list(shop.home.rglob("gpuready*"))


def test_the_stored_formats_of_version_1_still_open(shop):
    """The sample is a run of fix that unset one variable."""
    with_sample(shop, "state-1")
    assert shop.run("run", "--", "printenv", "CUDA_VISIBLE_DEVICES", CUDA_VISIBLE_DEVICES="-1").stdout == ""
    assert plan("--os", "debian-12", **shop.options())["stack"]["packages"]["torch"] == "2.6.0"
    assert shop.undo()["left"] == []
    assert (shop.home / ".bashrc").read_text() == "# mine\n"
    journal = next((shop / "state/gpuready/journals").iterdir())
    journal.write_text(journal.read_text().replace('"gpuready_journal": 1', '"gpuready_journal": 2'))
    assert "<journal_too_new " in refused("undo", **shop.options())
