"""A snapshot keeps only the names that are known to be public."""

import json
import random
import re
import string
import tomllib

import pytest

from rig import elf
from rig.run import DATA, TOP, doctor, run, snapshot
from rig.tree import Tree
from rig.venv import Venv, cublas

SAMPLE = DATA / "snapshot-1.json"
# Ordinary words, some of which gpuready's own messages use.
WORDS = ["secret", "merger", "cancer", "tumour", "falcon", "thesis", "patent", "salary"]


def verdict(text):
    return [(f["id"], f["severity"]) for f in doctor("--from", "-", input=text)["findings"]]


def with_facts(change):
    facts = json.loads(SAMPLE.read_text())
    change(facts["machine"])
    return json.dumps(facts)


def retaken(change):
    return json.loads(snapshot("--from", "-", input=with_facts(change)))["machine"]


class Names:
    """Makes private names, and remembers the words that give each away."""

    def __init__(self, seed):
        self.rng, self.words = random.Random(seed), ["secret"]

    def word(self):
        self.words.append("".join(self.rng.choices(string.ascii_lowercase[6:], k=8)))
        return self.words[-1]

    def folder(self):
        self.words.append(self.rng.choice(WORDS))
        ordinary = self.words[-1]
        shapes = ["{}", "{}-{}", "cuda_{}_{}2", "{} {} (old)", ".{}.{}", "研究{}{}", "{}, {}'s"]
        return self.rng.choice(shapes).format(self.word().title(), ordinary)

    def path(self):
        root = self.rng.choice(["/data", "/srv", "/mnt/c", "/home/taro", "", "/usr/local", "/opt/conda/envs"])
        return "/".join([root, *(self.folder() for _ in range(self.rng.randint(1, 3)))])


@pytest.mark.parametrize("seed", range(10))
def test_no_private_name_stays_and_the_verdict_does(tmp_path, seed):
    names = Names(seed)
    rng, word, path = names.rng, names.word, names.path
    tree = Tree(tmp_path / "root").linux().gpu("RTX 4090").driver(rng.choice(["535.183.01", "580.95.05"]))
    venv = Venv(tree, path()).torch("12.4" if seed % 3 else "13.0", search="runpath")
    if seed % 3 == 1:
        venv.remove("nvidia/cublas/lib/*")
        elf.place(cublas("cublasOld"), tree / "usr/lib/libcublas.so.12")
    assert verdict(snapshot("--root", tree.root, "--python", venv.prefix)) == [
        (f["id"], f["severity"]) for f in tree.doctor()["findings"]
    ]
    facts = json.loads(snapshot("--root", tree.root, "--python", venv.prefix))
    machine, library_folder, distribution = facts["machine"], path(), word()
    machine["system"] |= {"kernel": f"6.8.0-{word()}", "real_library_folders": {library_folder: path()}}
    machine["system"]["packages"] = {"nvidia-utils-535": f"535.183.01-0{word()}1"}
    machine["system"]["variables"] = {
        "PATH": f"{path()}/bin:/usr/bin:{path()}",
        "LD_LIBRARY_PATH": library_folder,
        "LD_PRELOAD": f"{path()}/lib{word()}.so lib{word()}.so.1",
        "CUDA_HOME": rng.choice([path(), f"D:\\{names.folder()}\\cuda", f"\\\\{word()}\\{word()}\\cuda"]),
        "CUDA_VISIBLE_DEVICES": rng.choice([f"0,{word()}", word(), f"0{word()}"]),
    }
    machine["python"]["frameworks"][0]["version"] += f".{word()}"
    machine["python"]["packages"].append({"name": f"nvidia-{word()}", "version": f"1.0+{word()}"})
    machine["driver"]["kernel"]["log"] = [f"NVRM: API mismatch: the client '{word()} secret' (pid 7) has the version 1"]
    machine["driver"]["kernel"]["xids"] = [{"number": 13, "line": f"NVRM: Xid: 13, name={word()}_secret, Ch 08"}]
    machine["unknowns"] = [
        {"fact": path(), "reason": "Permission denied"},
        {"fact": f"the version of {path()}/gcc", "reason": f"cannot open {library_folder}: no {word()} on {word()}"},
    ]
    detail = f"pull access denied for {word()}.example:5000/{word()}/{word()}:1 at tcp://10.71.72.73:2376"
    config = {"file": f"{path()}/daemon.json", "runtimes": [word()], "faults": [{"message": f'"{word()}" is unknown'}]}
    machine["containers"] = {"engines": [{"state": "down", "detail": detail, "socket_group": word(), "config": config}]}
    machine["workplace"] = {"project": word(), "conda_prefix": path(), "images": [f"gpuready-{word()}"]}
    if seed % 2:
        machine["wsl"] = {"distribution": distribution, "project_on_windows": f"/mnt/c/{names.folder()}"}
        machine["windows"] = {"wsl": {"distributions": [{"name": distribution}], "wanted": distribution}}
    original = json.dumps(facts)
    for form in ([], ["--markdown"]):
        taken = snapshot("--from", "-", *form, input=original)
        assert verdict(taken) == verdict(original)
        assert [name for name in [*names.words, "10.71.72", "研究", "\\u7814"] if name in taken.lower()] == []
    again = snapshot("--from", "-", input=taken)
    assert json.loads(again)["machine"] == json.loads(snapshot("--from", "-", input=original))["machine"]


def test_a_stand_in_keeps_what_rules_ask_of_a_path():
    def change(machine):
        machine["system"]["variables"] = {"PATH": "/mnt/c/plain/bin:/my plain/stubs:/研究/cuda-12.4/lib64:/plain"}

    value = retaken(change)["system"]["variables"]["PATH"]
    assert re.fullmatch(
        r"/mnt/c/(private-\w{3})/bin:/private-\w{3} x/stubs:/private-\w{3}é/cuda-12.4/lib64:/\1", value
    ), value


def test_a_name_strung_together_from_everyday_words_goes_too():
    assert "video" not in retaken(lambda machine: machine.update(cublas="/srv/video-server/libcublas.so"))["cublas"]


def test_the_error_of_wsl_still_names_its_cause():
    def change(machine):
        failure = (
            "Die Distribution Falkenberg startet nicht. Fehlercode: Wsl/Service/CreateVm/HCS_E_HYPERV_NOT_INSTALLED"
        )
        machine["system"]["windows"] = True
        machine["windows"] = {"wsl": {"failure": failure}}

    taken = snapshot("--from", "-", input=with_facts(change))
    assert "Falkenberg" not in taken
    assert "windows.virtualization-off" in dict(verdict(taken))


def test_the_libraries_and_wheels_of_the_tables_keep_their_names():
    tables = ("cuda.toml", "cudnn.toml", "frameworks.toml", "frameworks/*.toml")
    text = "".join(file.read_text() for pattern in tables for file in (TOP / "data").glob(pattern))
    names = re.findall(r'"((?:lib|nvidia-)[\w-]+)"', text)
    for file in (TOP / "data/frameworks").glob("*.toml"):
        framework = tomllib.loads(file.read_text())
        names += [
            name.replace("*", "12") for name in framework.get("packages", [file.stem]) + framework.get("companions", [])
        ]
    assert len(names) > 30
    assert retaken(lambda machine: machine.update(cudnns_off_path=names))["cudnns_off_path"] == names


def test_diff_tells_a_moved_folder_from_one_that_stayed(tmp_path):
    for name, home, first in [("a", "/srv/falcon", ""), ("b", "/srv/falcon", "/srv/other:"), ("c", "/srv/heron", "")]:
        variables = {"CUDA_HOME": home, "PATH": "/usr/bin", "CUDA_PATH": "/opt/thesis", "LD_LIBRARY_PATH": first}
        facts = with_facts(lambda machine, variables=variables: machine["system"].update(variables=variables))
        snapshot("--from", "-", "-o", tmp_path / f"{name}.json", input=facts)
        assert "falcon" not in (tmp_path / f"{name}.json").read_text()

    def changed(other):
        return [
            change["fact"]
            for change in json.loads(run("diff", "--json", tmp_path / "a.json", tmp_path / other).stdout)["changes"]
        ]

    assert changed("b.json") == ["variable.LD_LIBRARY_PATH"]
    assert changed("c.json") == ["variable.CUDA_HOME"]
