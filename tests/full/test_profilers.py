"""The real nsys, ncu and nvprof, as far as they go without a GPU."""

import csv
import json
import shutil
import subprocess
import tomllib

import pytest

from rig import real
from rig.profiles import SHARED, Trace, needs_shared, report, standin_profilers, table
from rig.run import TOP, refused, run

# nsys needs a loopback, and may leave an agent behind.
APART = ["bwrap", "--bind", "/", "/", "--dev", "/dev", "--unshare-net", "--unshare-pid", "--proc", "/proc"]
GPU = ["--gpu", "RTX 4090", "--driver", "580"]
RANGES = """#include <nvtx3/nvToolsExt.h>
int main(int count, char**) {
  for (int i = 0; i < 3; ++i) { nvtxRangePushA("step"); nvtxRangePop(); }
  return count > 1 ? 7 : 0;
}
"""


@pytest.fixture
def tools(tmp_path):
    variables = {"PATH": f"{real.conda('ncu')}/bin:/usr/bin:/bin", "HOME": tmp_path}
    return {"env": variables, "cwd": tmp_path, "wrapper": APART}


def home():
    return (real.conda("ncu") / "bin/ncu").resolve().parent


def test_nsys_records_a_program_with_no_gpu_work(tools, tmp_path):
    (tmp_path / "a.cpp").write_text(RANGES)
    include = next(home().rglob("nvtx3/nvToolsExt.h")).parents[1]
    subprocess.run(["g++", f"-I{include}", "a.cpp", "-ldl", "-o", "a"], cwd=tmp_path, check=True)
    result = run("profile", "--json", "--from-profiler-start", *GPU, "--no-keep", "--", "./a", **tools)
    assert (result.returncode, json.loads(result.stdout)["cause"]) == (1, "profiler.no-gpu-data")
    assert "unrecognised" not in result.stderr
    tools["env"]["HF_TOKEN"] = "hunter2"
    found = json.loads(run("profile", "--json", *GPU, "--", "./a", **tools).stdout)
    assert (found["cause"], found["files"]) == ("profiler.no-gpu-data", ["profile-1.sqlite"])
    assert b"hunter2" not in (tmp_path / "profile-1.sqlite").read_bytes()
    stats = [next(home().rglob("nsys")), "stats", "-q", "-f", "csv", "-r", "nvtx_sum", "profile-1.sqlite"]
    assert "step" in subprocess.check_output(stats, cwd=tmp_path, text=True)
    assert [(row["name"], row["calls"]) for row in found["tables"]["nvtx"]] == [("step", 3)]
    assert run("profile", *GPU, "--no-keep", "--", "./a", "--fail", **tools).returncode == 7

    found = json.loads(run("profile", "--json", *GPU, "-o", "whole.nsys-rep", "--", "./a", **tools).stdout)
    whole = (tmp_path / "whole.nsys-rep").read_bytes()
    (tmp_path / "no ending").write_bytes(whole)
    assert report("no ending", **tools)["tables"] == found["tables"]
    (tmp_path / "cut.nsys-rep").write_bytes(whole[: len(whole) // 2])
    assert "<tool_cannot_read " in refused("report", "cut.nsys-rep", **tools)
    (tmp_path / "later.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2031@1@1@5\n" + whole[40:1000])
    assert report("later.nsys-rep", **tools)["cause"] == "profiler.version-mismatch"


def test_ncu_accepts_its_command_line(tools, tmp_path):
    """A stand-in nsys shows kernels, so that the real ncu is reached. It stops at the missing driver."""
    Trace().kernel("k", 0, 5).write(tmp_path / "timeline")
    tools["env"]["PATH"] = f"{standin_profilers(tmp_path / 'nsight-2099.1', 'nsys')}:{tools['env']['PATH']}"
    tools["env"]["STANDIN_PROFILES"] = tmp_path
    result = run("profile", "--json", "--metrics", "all", *GPU, "--", "true", **tools)
    found = json.loads(result.stdout)
    assert "failed to connect to the CUDA driver" in result.stderr and result.returncode == 1
    assert len(found["tables"]["kernels"]) == 1 and found["cause"]


@pytest.mark.parametrize("chip", ["tu104", "ga102", "ad102", "gh100", "gb100", "gb202"])
def test_ncu_knows_every_metric_of_the_table(chip):
    known = subprocess.check_output([home() / "ncu", "--query-metrics-mode", "all", "--chips", chip], text=True).split()
    metrics = tomllib.loads((TOP / "data/profilers.toml").read_text())["metric"]
    names = {row.get("from_120", row["ncu"]) if chip == "gb202" else row["ncu"] for row in metrics}
    assert names.union(*(row.get("plus", []) for row in metrics)) - set(known) == set()


def test_the_packages_sample_reports(tools, tmp_path):
    samples = sorted(home().rglob("*.ncu-rep"))
    assert len(samples) == 6
    for sample in samples:
        printed = subprocess.check_output(
            [home() / "ncu", "--import", sample, "--csv", "--print-units", "base"], text=True
        )
        details = {row["Metric Name"]: row for row in csv.DictReader(printed.splitlines())}
        (launch,) = report(sample, **tools | {"env": tools["env"] | {"LC_ALL": "de_DE.UTF-8"}})["tables"]["launches"]
        assert (launch["name"], launch["total_ns"]) == (
            details["Duration"]["Kernel Name"],
            int(details["Duration"]["Metric Value"]),
        )
        assert launch["occupancy"] == pytest.approx(float(details["Achieved Occupancy"]["Metric Value"]), abs=0.01)
        for page in ("details", "raw"):
            text = subprocess.check_output(
                [home() / "ncu", "--import", sample, "--page", page, "--print-details", "all"][
                    : 7 if page == "details" else 5
                ]
            )
            (again,) = report("-", input=text)["tables"]["launches"]
            assert again == {
                key: pytest.approx(value, rel=0.005) if isinstance(value, int | float) else value
                for key, value in launch.items()
            }
    subprocess.run([home() / "ncu", "--import", samples[0], "--export", tmp_path / "packed.ncu-repz"], check=True)
    (tmp_path / "packed.ncu-repz").rename(tmp_path / "packed")
    assert report("packed", **tools)["tables"] == report(samples[0], **tools)["tables"]
    (tmp_path / "cut.ncu-rep").write_bytes(samples[0].read_bytes()[:5000])
    assert "<tool_cannot_read " in refused("report", "cut.ncu-rep", **tools)


def test_nvprof_is_driven_for_pascal(tools):
    tools["env"]["PATH"] = f"{real.conda('nvprof')}/bin:{tools['env']['PATH']}"
    result = run("profile", "--json", "--gpu", "GTX 1050 Ti", "--driver", "580", "--", "true", **tools)
    assert "unable to locate cuda driver library" in result.stderr
    assert result.returncode == 1 and json.loads(result.stdout)["cause"]


@needs_shared
@pytest.mark.parametrize("style", ["", "--csv", "-u us", "-u col", "--csv -u ns"])
@pytest.mark.parametrize(
    "form", ["--print-api-trace", "--print-api-summary", "--print-summary", "--print-gpu-trace --print-api-trace"]
)
def test_further_forms_that_nvprof_prints(form, style, tmp_path):
    database = shutil.copy(SHARED / "nvprof/tf-titanx.nvvp", tmp_path)
    subprocess.run(
        [real.conda("nvprof") / "bin/nvprof", "-i", database, *f"{form} {style} --log-file log".split()],
        cwd=tmp_path,
        check=True,
    )
    calls = [{row["name"]: row["calls"] for row in table(path, "api")} for path in (tmp_path / "log", database)]
    assert calls[0] == calls[1] and report(tmp_path / "log")["cause"] is None
    for name in ["api"] if form.startswith("--print-api") else ["api", "kernels", "copies"]:
        ours, wanted = (sum(int(row["total_ns"]) for row in table(path, name)) for path in (tmp_path / "log", database))
        assert ours == pytest.approx(wanted, rel=0.01)
