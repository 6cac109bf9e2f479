"""undo takes back what gpuready did, and nothing of the user's."""

import os
import subprocess
import sys

import pytest

from rig.workshop import BASHRC, MACHINE, Workshop, contents, copy_bare_environment, index, pip, wheel

HIDDEN = {"CUDA_VISIBLE_DEVICES": "-1"}


def install(shop, package):
    pip(shop.project / ".venv", "install", "-f", index(), package)


def own_environment(shop):
    copy_bare_environment(shop.project / ".venv")


def killed_once(shop, appears):
    process = shop.start("setup", "torch", *MACHINE, "--yes", "--no-verify", start_new_session=True)
    while not (shop.project / appears).exists():
        assert process.poll() is None
    os.killpg(process.pid, 9)
    process.communicate()


def test_an_environment_that_the_user_finished_by_hand_stays(shop):
    killed_once(shop, ".venv/pyvenv.cfg")
    subprocess.run([sys.executable, "-m", "venv", shop.project / ".venv"], check=True)
    install(shop, "plotter")
    assert shop.setup("torch")["state"] == "done"
    assert "plotter" in shop.undo()["left"][0] and shop.packages() == ["plotter-3.1"]


def test_a_half_made_environment_goes(shop):
    killed_once(shop, ".venv/pyvenv.cfg")
    assert shop.undo()["left"] == [] and list(shop.project.iterdir()) == []


@pytest.mark.parametrize("again", [False, True])
def test_what_the_user_installs_after_an_interruption_stays(shop, again):
    own_environment(shop)
    killed_once(shop, ".venv/gpuready-next")
    install(shop, "plotter")
    if again:
        assert shop.setup("torch")["state"] == "done"
    shop.undo()
    assert shop.packages() == ["plotter-3.1"]


def test_a_file_whose_name_starts_like_pips_is_the_users(shop):
    shop.setup("torch")
    mine = next(shop.project.glob(".venv/lib/*/site-packages")) / "pipeline.py"
    mine.write_text("mine")
    assert shop.undo()["left"] and mine.exists()


def test_a_build_goes_only_once_its_replacement_is_there_and_comes_back_as_it_was(shop, tmp_path):
    own_environment(shop)
    wheel(tmp_path, "torch", "2.6.0", files={"torch/version.py": "__version__ = '2.6.0+cpu'\ncuda = None  # patched\n"})
    install(shop, next(tmp_path.glob("torch*.whl")))
    assert "<no_package_changed " in shop.setup("torch==2.16", PIP_FIND_LINKS=tmp_path)["failures"][0]
    assert shop.packages() == ["torch-2.6.0"]
    assert shop.setup("torch==2.16")["state"] == "done" and shop.undo()["left"] == []
    assert "patched" in next(shop.project.rglob("torch/version.py")).read_text()


def test_a_line_that_the_user_commented_out_is_theirs(shop):
    shop.fix("gpu.hidden-by-env", **HIDDEN)
    profile = shop.home / ".bashrc"
    edited = profile.read_bytes().replace(b"\nif [", b"\n# if [") + b"export EDITOR=vi\n"
    profile.write_bytes(edited)
    shop.undo()
    assert profile.read_bytes() == edited


def test_a_second_run_is_undone_byte_for_byte(shop):
    shop.fix("gpu.hidden-by-env", **HIDDEN)
    with (shop.home / ".bashrc").open("ab") as profile:
        profile.write(b"export CUDA_LAUNCH_BLOCKING=1")
    before = contents(shop.home)
    assert shop.fix("gpu.launch-blocking", CUDA_LAUNCH_BLOCKING=1)["taken"] and contents(shop.home) != before
    assert shop.undo()["left"] == [] and contents(shop.home) == before


def test_a_profile_that_lost_its_line_gets_it_again(shop):
    shop.fix("gpu.hidden-by-env", **HIDDEN)
    (shop.home / ".bashrc").write_bytes(BASHRC)
    assert shop.fix("gpu.hidden-by-env", **HIDDEN)["state"] == "done"
    assert b"variables.sh" in (shop.home / ".bashrc").read_bytes()


def test_a_profile_that_cannot_be_written(shop):
    (shop.home / ".bashrc").unlink()
    (shop.home / ".bashrc").symlink_to("/dev/null")
    assert "<add_line_by_hand line=if [" in shop.fix("gpu.hidden-by-env", **HIDDEN)["failures"][0]
    assert "unset CUDA_VISIBLE_DEVICES" in shop.run("env").stdout and shop.undo()["state"] == "done"


def test_modes_and_hard_links_survive(tmp_path):
    shop = Workshop(tmp_path, home=os.fsdecode(b"jos\xe9"))
    (shop.home / ".profile").write_text("# mine\n")
    (shop.home / ".profile").chmod(0o666)
    os.link(shop.home / ".bashrc", shop.home / "dotfile")
    before = contents(shop.home)
    assert shop.fix("gpu.hidden-by-env", **HIDDEN)["state"] == "done"
    assert (shop.home / "dotfile").samefile(shop.home / ".bashrc")
    assert shop.undo()["left"] == [] and contents(shop.home) == before


def test_a_project_cannot_bring_variables_of_its_own(shop):
    own_environment(shop)
    (shop.project / ".venv/gpuready-variables").write_text("prepend\tPATH\t/theirs\n")
    assert "/theirs" not in shop.run("env").stdout
