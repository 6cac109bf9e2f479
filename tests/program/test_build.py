"""new, build and run, with a real nvcc. tests/full/test_build.py has several, with several GCCs."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from rig import real
from rig.host import debian
from rig.profiles import Trace, raw_page, standin_profilers
from rig.run import inspect, judged, run
from rig.workshop import contents

GPU = ["--gpu", "RTX 3060", "--driver", "999"]
MAIN = """#include <cstdio>
#include "value.h"
int main(int n, char** v) { printf("%d %s", VALUE, v[n - 1]); return n - 1; }
"""


class Desk:
    def __init__(self, folder, project="project"):
        nvcc = shutil.which("nvcc") or real.site(real.venv("nvcc13")) / "nvidia/cu13/bin/nvcc"
        self.project = folder / project
        self.project.mkdir()
        self.variables = {"HOME": folder / "home", "PATH": f"{Path(nvcc).parent}:/usr/bin:/bin"}

    def write(self, name, text, **options):
        (self.project / name).parent.mkdir(exist_ok=True)
        (self.project / name).write_text(text, **options)
        return self

    def run(self, command, *arguments):
        return run(command, *GPU, *arguments, env=self.variables, cwd=self.project, timeout=600)

    def build(self, *arguments):
        return json.loads(self.run("build", "--json", *arguments).stdout)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_journey_d(desk, tmp_path):
    assert run("new", ".", cwd=desk.project).returncode == 0
    assert "<output_exists " in run("new", ".", cwd=desk.project).stderr
    tasks = json.loads((desk.project / ".vscode/tasks.json").read_text())["tasks"]
    launch = json.loads((desk.project / ".vscode/launch.json").read_text())["configurations"][0]
    debugging = next(task for task in tasks if task["label"] == launch["preLaunchTask"])
    arguments = [
        word.replace("${file}", "main.cu").replace("${fileBasenameNoExtension}", "main") for word in debugging["args"]
    ]
    assert desk.run(*arguments).returncode == 0

    built = desk.build("main.cu", "--gpu", "RTX 5090")
    assert inspect(desk.project / "main")["cubins"] == ["sm_86", "sm_120"]
    assert [(row["name"], row["occupancy_percent"]) for row in built["kernels"]][::2] == [
        ("divergent(float*)", 100),
        ("uniform(float*)", 100),
    ]

    desk.variables["PATH"] += f":{standin_profilers(tmp_path / 'bin', 'nsys', 'ncu')}"
    desk.variables["STANDIN_PROFILES"] = tmp_path
    Trace().kernel("divergent(float *)", 0, 2000).write(tmp_path / "timeline")
    (tmp_path / "counters").write_text(raw_page(("divergent(float *)", 50, 8, 80)))
    text = desk.write("quiet.cu", "int main() {}").run("profile", "quiet.cu").stdout
    assert "80x1x1 256x1x1 50.0% 80.0% divergent" in " ".join(text.split()) and "<debug_build" not in text
    for form in ("text", "csv", "markdown"):
        result = desk.run("profile", "--format", form, "--table", "kernels", "--", "./main-debug")
        assert "<debug_build" in (result.stdout + result.stderr).replace("\\", "")  # Markdown escapes it


def test_it_rebuilds_only_on_change(desk):
    desk.write("a.cu", MAIN).write("value.h", "#include <deep.h>").write("inc/deep.h", "#define VALUE (1 + MORE)")
    flags = ["a.cu", "-I", "inc", "-DMORE=1"]
    assert desk.build(*flags)["compiled"]
    stamp = (desk.project / "a").stat().st_mtime_ns
    assert not desk.build(*flags)["compiled"] and (desk.project / "a").stat().st_mtime_ns == stamp
    result = desk.run("run", *flags, "--print-command", "--", "--json")
    assert (result.returncode, result.stdout) == (1, "2 --json") and "<compiling_with " not in result.stderr
    assert "nvcc -gencode arch=compute_86,code=sm_86 " in result.stderr
    assert desk.write("inc/deep.h", "#define VALUE (5 + MORE)").run("run", *flags, "--", "x").stdout == "6 x"


def test_an_ending_in_capitals(desk):
    desk.write("SUM.CU", MAIN).write("value.h", "#define VALUE 4")
    assert desk.build("SUM.CU")["built"] and (desk.project / "SUM").exists()
    assert "/project/SUM.CU(1)" in desk.write("SUM.CU", "int main() { wrong }").run("build", "SUM.CU").stderr


def test_names_that_nvcc_would_hand_to_a_shell(tmp_path):
    desk = Desk(tmp_path, "山田 $(touch pwned) `x`, 'y'")
    desk.write('a "$x".cu', "\ufeff" + MAIN, encoding="utf-16-le").write("my inc/value.h", "#define VALUE 3")
    assert desk.build('a "$x".cu', "-Imy inc", "-o", "out put")["built"]
    assert subprocess.run([desk.project / "out put", "!"], capture_output=True, check=False).stdout == b"3 !"
    failed = desk.write("my inc/value.h", "#error mine").run("build", 'a "$x".cu', "-Imy inc")
    assert failed.returncode == 1 and f"{desk.project}/my inc/value.h:1" in failed.stderr
    assert "<start_with_first_error>" in failed.stdout and not list(tmp_path.rglob("pwned"))


def test_device_code_across_files_and_the_driver_api(desk):
    desk.write("f.cu", "__device__ int f() { __shared__ int s[256]; return atomicAdd(s + threadIdx.x, 1); }")
    desk.write(
        "a.cu",
        "// #include <cufft.h>\n#include <cuda.h>\n__device__ int f();\n"
        "__global__ void k(int* x) { *x = f(); }\nint main() {}",
    )
    built = desk.build("a.cu", "f.cu")
    assert built["built"] and not [word for word in built["command"] if word in ("-lcuda", "-lcufft")]
    assert [row["shared_bytes"] for row in built["kernels"]] == [1024]


def test_a_file_of_kernels_alone_with_launch_bounds(desk):
    desk.write(
        "k.cu",
        "namespace a { __global__ void __launch_bounds__(MOST) k(int* x) { *x = 1; } }\n"
        "namespace b { __global__ void k(int* x) { *x = 2; } }",
    ).write("most.h", "#if __CUDA_ARCH__ > 900\n#define MOST 128\n#else\n#define MOST 64\n#endif\n")
    flags = ["k.cu", "--kernels", "--gpu", "RTX 5090", "--pre-include=most.h"]
    rows = [(row["target"], row["block"], round(row["occupancy_percent"])) for row in desk.build(*flags)["kernels"]]
    assert rows == [("sm_120", 128, 100), ("sm_86", 64, 67), ("sm_120", 256, 100), ("sm_86", 256, 100)]
    text = desk.run("build", *flags).stdout
    assert "<output_is_up_to_date file=k.o>" in text and " a::k\n" in text and " b::k\n" in text


def test_the_users_own_targets_and_flags(desk):
    desk.write("k.cu", "__global__ void k() {}")
    relic = desk.run("build", "k.cu", "-arch=sm_35")
    assert relic.returncode == 1 and "<leave_out_arch " in relic.stdout and "setup" not in relic.stdout
    other = desk.run("build", "k.cu", "--compile", "-arch=sm_90", "-Xptxas", "-v")
    assert "<kernels_cannot_run " in other.stderr and "ptxas info" in other.stderr and (desk.project / "k.o").exists()
    virtual = desk.run("build", "k.cu", "--kernels", "-arch=compute_80")
    assert "<holds_only_ptx>" in virtual.stdout and "<kernels_cannot_run " not in virtual.stderr


def test_it_says_what_to_install(desk):
    desk.write("a.cu", "int main() {}")
    found = judged(
        "build",
        ["a.cu", "--gpu", "GTX 670", "--driver", "470"],
        {"env": desk.variables, "cwd": desk.project, "wrapper": debian("12")},
    )
    assert found["cause"] == "toolkit.dropped-gpu" and "10.2" in found.fix() and not found["built"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["build", "absent.cu"], "<no_such_source "),
        (["build", "a.cu", "-o", "a.cu"], "<output_is_source_name "),
        (["build", "notes.cu"], "<output_not_ours "),
        (["build", "data.cu"], "<output_not_ours "),
        (["build", "data.cu", "-o", "notes"], "<output_is_input "),
        (["build", "data.cu", "a.cu", "--compile"], "<one_source_at_a_time>"),
        (["run", "python", "train.py"], "<no_such_source "),
    ],
)
def test_bad_usage_loses_nothing(desk, arguments, words):
    desk.write("data", "\0\1").write("data.cu", '#include "notes"')
    result = desk.write("a.cu", "mine").write("notes", "mine").write("notes.cu", "").run(*arguments)
    assert result.returncode == 2 and words in result.stderr
    assert (desk.project / "a.cu").read_text() == (desk.project / "notes").read_text() == "mine"


def test_a_program_of_anothers_and_a_linked_header_are_safe(desk):
    desk.write("a.cu", MAIN).write("value.h", "#define VALUE 1")
    shutil.copy("/bin/true", desk.project / "a")
    (desk.project / "link").hardlink_to(desk.project / "value.h")
    (desk.project / "header").symlink_to("value.h")
    before = contents(desk.project)
    for arguments, words in (([], "<output_not_ours "), (["-o", "link"], "<output_is_input ")):
        result = desk.run("build", "a.cu", *arguments)
        assert result.returncode == 2 and words in result.stderr
    result = desk.run("profile", "a.cu", "--log-file", "header")
    assert result.returncode == 2 and "<output_is_input " in result.stderr and "<compiling_with " not in result.stderr
    result = desk.run("build", "a.cu", "-o", "/proc/a")
    assert result.returncode == 2 and "<compiling_with " not in result.stderr and contents(desk.project) == before


def test_it_rebuilds_when_a_header_or_a_library_of_the_system_changes(desk, tmp_path):
    system = tmp_path / "system"
    system.mkdir()

    def install(value):
        (system / "f.c").write_text(f"int f() {{ return {value}; }}")
        subprocess.run("gcc -c f.c && ar rc libf.a f.o", shell=True, cwd=system, check=True)

    install(10)
    (system / "outer.h").write_text('#include "inner #.h"\nextern "C" int f();')
    (system / "inner #.h").write_text("#define VALUE 1")
    desk.write("a.cpp", "#include <outer.h>\nint main() { return VALUE + f(); }").write("b.cpp", "")
    desk.variables["LIBRARY_PATH"] = system
    line = ["run", "a.cpp", "b.cpp", f"-Xcompiler=-idirafter,{system}", "-lf"]
    assert desk.run(*line).returncode == 11 and "<compiling_with " not in desk.run(*line).stderr
    (system / "inner #.h").write_text("#define VALUE 2")
    rebuilt = desk.run(*line)
    assert rebuilt.returncode == 12 and "<compiling_with " in rebuilt.stderr
    install(20)
    assert desk.run(*line).returncode == 22
