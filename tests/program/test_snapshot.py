"""Snapshots keep the verdict, and nothing private. test_causes.py takes each of its machines through one too."""

import json
import random
import re
import string
import uuid

import pytest

from rig import elf
from rig.run import DATA, doctor, explain, refused, run, snapshot
from rig.tree import Tree
from rig.venv import Venv, cublas

SAMPLE = DATA / "snapshot-1.json"


def verdict(report):
    return [(f["id"], f["severity"]) for f in report["findings"]], [gpu["visible"] for gpu in report["gpus"]]


def invented(rng):
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(5, 9))) + rng.choice(["", "7", "é", ".k", "-x"])


@pytest.mark.parametrize("seed", range(12))
def test_redaction_leaks_nothing_and_changes_no_verdict(tmp_path, seed):
    rng = random.Random(seed)
    user, other, windows_user, host, password, token, project = (invented(rng) for _ in range(7))
    serial, uuids = str(rng.randrange(10**12, 10**13)), [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(3)]
    tree = Tree(tmp_path / "root").linux().gpu("GTX 1050 Ti").gpu("RTX 4090").driver("580.95.05")
    tree.write("etc/hostname", f"{host}.example.org\n").write(
        "etc/passwd", f"{user}:x:1000:1000::/data/{user}:/bin/sh\n"
    )
    for number in (1, 2):
        tree.write(f"proc/driver/nvidia/gpus/0000:0{number}:00.0/information", f"GPU UUID: GPU-{uuids[number]}\n")
    tree.kernel_log(
        f"NVRM: GPU Board Serial Number: {serial}",
        f"NVRM: GPU at PCI:0000:01:00: GPU-{uuids[0]} on {host.encode().upper().decode()}",
        f"NVRM: Xid (PCI:0000:01:00): {rng.choice([13, 79])}, pid=7, name={user}_job",
    )
    prefix = rng.choice([f"/nfs/homes/{other}/env", f"/data/{user}/{user}s-env", f"/mnt/c/Users/{windows_user} Q/env"])
    venv = Venv(tree, prefix).torch(rng.choice(["12.4", "13.0"])).package(project, "1.0")
    if rng.random() < 0.5:
        venv.remove("nvidia/cudnn/lib/libcudnn_cnn*")
    variables = {
        "CUDA_VISIBLE_DEVICES": rng.choice([f"GPU-{uuids[2]}", f"GPU-{uuids[1][:8]}", f"GPU-{uuids[0]}", "0"]),
        "CUDA_HOME": f"https://{user}:{password}@mirror.example/cuda?access_token={token}",
        "PATH": f"/usr/bin:/home/{other}/bin:/opt/{host}/bin:/mnt/d/OneDrive - {project} Ltd/bin",
    }
    # A tree has no variables, so they are put into its snapshot, which is then taken again.
    facts = json.loads(snapshot("--root", tree.root, "--python", prefix))
    assert verdict(doctor("--from", "-", input=json.dumps(facts))) == verdict(tree.doctor())
    for gpu, number in zip(facts["machine"]["gpus"], (1, 2), strict=True):
        gpu["uuid"] = f"GPU-{uuids[number]}"
    facts["machine"]["system"]["variables"] = variables
    shell = {"USER": user, "HOSTNAME": host, "API_KEY": password}
    for form in ([], ["--markdown"]):
        taken = snapshot("--from", "-", *form, input=json.dumps(facts), env=shell)
        assert verdict(doctor("--from", "-", input=taken)) == verdict(doctor("--from", "-", input=json.dumps(facts)))
        for secret in (user, other, windows_user, host, password, token, project, serial, *uuids):
            assert secret[:5] not in taken.lower() and secret[-12:] not in taken.lower()


@pytest.mark.parametrize("name", ["nvidia", "cuda", "ubuntu", "torch", "stubs", "lib", "vidi", "so", "580", "1"])
def test_a_name_that_is_also_a_word_of_the_rules_changes_no_verdict(tree, name):
    venv = Venv(tree.linux().gpu("RTX 4090").driver("580.95.05"), f"/home/{name}/env").torch(search="runpath")
    venv.remove("nvidia/cublas/lib/*")
    elf.place(cublas("cublasOld"), tree / "usr/lib/libcublas.so.12")
    taken = snapshot("--root", tree.root, "--python", venv.prefix, env={"USER": name, "HOSTNAME": name})
    report = doctor("--from", "-", input=taken)
    assert report["cause"] and verdict(report) == verdict(tree.doctor())
    assert f"/home/{name}/" not in taken


def test_of_this_shell_only_the_variables_that_matter_are_kept():
    taken = snapshot("--no-live", env={"CUDA_VISIBLE_DEVICES": "1", "HF_TOKEN": "hf_secret", "HOME": "/home/zorblax"})
    assert json.loads(taken)["machine"]["system"]["variables"] == {"CUDA_VISIBLE_DEVICES": "1", "PATH": "/usr/bin:/bin"}


def test_the_sample_of_version_1_opens_whole():
    report = doctor("--from", SAMPLE)
    assert (report["cause"], report["driver"]["version"]) == ("driver.too-old", "535.183.01")

    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items())
        return all(map(holds, new, old)) and len(new) == len(old) if isinstance(old, list) else new == old

    assert holds(json.loads(snapshot("--from", SAMPLE))["machine"], json.loads(SAMPLE.read_text())["machine"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "s.json").write_bytes(SAMPLE.read_text().replace("\n", "\r\n").encode(encoding))
    assert doctor("--from", tmp_path / "s.json") == doctor("--from", SAMPLE)


def test_a_bug_report_with_a_snapshot_inside_is_decided_by_it():
    page = snapshot("--from", SAMPLE, "--markdown")
    report = explain("CUDA error 35\n" + "".join(f"> {line}\n" for line in page.splitlines()))
    assert (report["cause"], report["alternatives"], report["facts_from"]) == ("driver.too-old", [], ["a snapshot"])


def test_a_snapshot_is_found_in_any_text_and_an_error_beside_it_counts(tree):
    tree.linux().gpu("RTX 4090").driver("580.95.05").kernel_log("NVRM: Xid (PCI:0000:01:00): 13, pid=7")
    for taken in (snapshot("--root", tree.root), snapshot("--root", tree.root, "--markdown")):
        for text in (f"$ gpuready snapshot\n{taken}$ ", f"~~~\n{taken}~~~", "> " + taken.replace("\n", "\n> ")):
            assert (doctor("--from", "-", input=text)["cause"], explain(text)["cause"]) == (None, None)
        assert doctor("--from", "-", input=taken + "CUDA out of memory")["cause"] == "gpu.out-of-memory"
        assert "<snapshot_would_lose_errors" in refused("snapshot", "--from", "-", input=taken + "CUDA out of memory")
        assert "<several_snapshots>" in refused("doctor", "--from", "-", input=taken * 2)


def test_ordinary_paths_are_not_taken_for_secrets():
    kept = {"CUDA_HOME": "/mnt/t/cuda-12.4", "PATH": "/opt/envs/tf-gpu-2.15/bin:/opt/gpu-3090:/opt/azure/bin"}
    assert json.loads(snapshot("--no-live", env=kept | {"HOSTNAME": "azure"}))["machine"]["system"]["variables"] == kept


def test_a_framework_of_a_later_release_is_an_unknown_fact():
    report = doctor("--from", "-", input=SAMPLE.read_text().replace('"id": "torch"', '"id": "paddle"'))
    assert [entry["fact"] for entry in report["unknown"]] == ["<the_framework id=paddle>"]


def test_markdown_keeps_text_as_text(tree):
    tree.image().write("etc/os-release", 'PRETTY_NAME="<img src=x> | [a](b) @team ```"\n')
    page = snapshot("--root", tree.root, "--markdown")
    assert r"\<img src=x\> \| \[a\](b) @&#8203;team \`\`\`" in page and page.count("```") == 2


@pytest.mark.parametrize(
    "old, new, says",
    [
        ('"gpuready_snapshot": 1', '"gpuready_snapshot": 2', "<snapshot_newer newest=1 version=2>"),
        ('"schema": 1', '"schema": 9', "<snapshot_newer newest=1 version=9>"),
        ('"gpuready_snapshot": 1', '"gpuready_snapshot": "1"', "<not_whole_number path=gpuready_snapshot>"),
        ('"musl": false', '"musl": "no"', "<not_boolean path=snapshot.machine.system.musl>"),
        ('"capability": "8.9"', '"capability": "fast"', "<not_version path=snapshot.machine.gpus[].capability>"),
        ('"kind": "driver"', '"kind": "quantum"', "<unknown_word "),
        ('"machine"', '"engine"', "<snapshot_incomplete "),
        ('"musl": false', '"deep": ' + "[" * 99 + "]" * 99, "<too_deep limit=64>"),
        ('"taken"', "taken", "<snapshot_malformed reason=<bad_syntax "),
    ],
)
def test_a_newer_or_malformed_one_is_refused(old, new, says):
    assert old in SAMPLE.read_text()
    assert says in refused("doctor", "--from", "-", input=SAMPLE.read_text().replace(old, new))


def test_one_that_is_cut_short_anywhere_is_refused():
    text = SAMPLE.read_text()
    for length in (10, 200, len(text) // 2, len(text) - 3):
        assert re.search(
            "<(snapshot_malformed|input_has_no_facts) ", refused("doctor", "--from", "-", input=text[:length])
        )


def test_no_value_in_a_snapshot_can_crash_the_rules():
    rng = random.Random(3)

    def damaged(value):
        if rng.random() < 0.03:
            return {str: "", int: 99999, list: [], bool: not value}.get(type(value), value)
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items() if rng.random() > 0.03}
        return [damaged(item) for item in value] if isinstance(value, list) else value

    sample = json.loads(SAMPLE.read_text())
    texts = (json.dumps(sample | {"machine": damaged(sample["machine"])}) for _ in range(60))
    assert {run("doctor", "--from", "-", input=text).returncode for text in texts} == {0, 1, 2}


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    (tmp_path / "s.json").write_text("earlier")
    assert "<bad_root " in refused("snapshot", "--root", "/nowhere", "-o", tmp_path / "s.json")
    assert (tmp_path / "s.json").read_text() == "earlier"
    assert snapshot("--from", SAMPLE, "-o", tmp_path / "s.json") == ""
    assert doctor("--from", tmp_path / "s.json")["cause"] == "driver.too-old"
    assert "<output_is_input " in refused("snapshot", "--from", tmp_path / "s.json", "-o", tmp_path / "s.json")
    assert [path.name for path in tmp_path.iterdir()] == ["s.json"]
    assert "<output_no_directory " in refused("snapshot", "--no-live", "-o", tmp_path / "no/s.json")
