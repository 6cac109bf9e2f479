"""What changed between two snapshots, and which of many are odd."""

import json

import pytest

from rig.run import refused, report_of, run, snapshot
from rig.tree import KERNEL, Tree
from rig.venv import Venv


@pytest.fixture
def take(tmp_path):
    def take(name, driver="580.95.05", cuda="12.4", numpy="2.1.0", change=lambda tree: tree):
        tree = Tree(tmp_path / f"{name}.root").linux().gpu("RTX 4090").driver(driver).write("etc/hostname", name)
        venv = Venv(tree, f"/home/{name}/env").torch(cuda).package("numpy", numpy)
        snapshot("--root", change(tree).root, "--python", venv.prefix, "-o", tmp_path / f"{name}.json")
        return tmp_path / f"{name}.json"

    return take


def diff(*files):
    report = report_of("diff", files, {})
    assert report.status == (0 if report["same"] else 1)
    return report


def test_other_names_for_the_same_set_up_are_no_difference(take):
    assert diff(take("alice"), take("robert"))["changes"] == []


def test_the_driver_comes_before_a_package(take):
    changes = diff(take("before"), take("after", "535.183.01", numpy="2.2.0"))["changes"]
    assert changes[0] == {"fact": "driver.version", "before": "580.95.05", "after": "535.183.01"}
    assert changes[-1]["fact"] == "package.numpy"


def test_what_affects_the_new_fault_comes_first(take):
    def new_kernel(tree):
        tree.remove("proc/driver", "dev").write("proc/modules").dkms("580.95.05", KERNEL)
        return tree.write("proc/sys/kernel/osrelease", "6.11.0-9-generic")

    files = take("before"), take("after", numpy="2.2.0", change=new_kernel)
    report = diff(*files)
    assert [group["cause"] for group in report["groups"]] == [None, "driver.module-not-loaded"]
    assert report["changes"][0]["fact"] == "kernel"
    assert f"{KERNEL} -> 6.11.0-9-generic" in run("diff", *files).stdout.splitlines()[4]


def test_a_fleet_is_grouped_and_the_odd_ones_are_named(take, tmp_path):
    usual, second_kind = take("node-a").read_text(), take("node-b", cuda="13.0").read_text()
    for number in range(9):
        (tmp_path / f"copy{number}.json").write_text(usual if number < 5 else second_kind)
    odd = take("node-c", "535.183.01", "13.0")
    report = diff(tmp_path)
    assert [len(group["files"]) for group in report["groups"]] == [6, 1, 5]
    assert (report["odd_ones_out"], report["groups"][1]["cause"]) == ([str(odd)], "driver.too-old")
    assert f"<odd_group count=1> driver.too-old\n  {odd}" in run("diff", tmp_path).stdout


def test_a_new_warning_is_a_difference_and_an_unknown_fact_is_not(take, tmp_path):
    before = take("before", change=lambda tree: tree.gcc().toolkit("12.4"))
    after = take("after", change=lambda tree: tree.gcc(cxx=False).toolkit("12.4"))
    assert [change["fact"] for change in diff(before, after)["changes"]] == ["finding.compiler.missing"]
    snapshot("--from", before, "--driver", "580.95.05", "-o", tmp_path / "assumed.json")
    assert diff(before, tmp_path / "assumed.json")["same"]


def test_a_path_of_its_own_does_not_make_a_node_odd(take, tmp_path):
    facts = json.loads(take("node").read_text())
    for number in range(5):
        facts["machine"]["system"]["variables"] = {"PATH": f"/opt/editor/{number}/bin"}
        (tmp_path / f"node{number or ''}.json").write_text(json.dumps(facts))
    assert diff(tmp_path)["same"]


def test_a_file_that_cannot_be_compared_is_named(take, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    assert f"<input_not_a_snapshot file={tmp_path}/notes.txt>" in refused("diff", take("one"), tmp_path / "notes.txt")
    assert "<diff_needs_two>" in refused("diff", tmp_path / "one.json")
