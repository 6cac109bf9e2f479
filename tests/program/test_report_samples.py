"""report on real recordings, against what NVIDIA's own tools print for them."""

import csv
import gzip
import json
import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal

import pytest

from rig.profiles import SHARED, needs_shared, page_data, report, shared, table
from rig.run import refused, run

pytestmark = needs_shared
TABLES = {"gpu_kern_sum": "kernels", "gpu_kern_gb_sum": "launches", "api_sum": "api", "gpu_mem_time_sum": "copies"}
FIGURES = "total_ns", "calls", "mean_ns", "median_ns", "min_ns", "max_ns", "stddev_ns"


def by_name(path):
    return path.name


def test_all_the_oracles_are_there():
    assert len(shared("nsys-sqlite/*.csv")) == 51


@pytest.mark.parametrize("oracle", shared("nsys-sqlite/*.csv"), ids=by_name)
def test_every_figure_agrees_with_nsys_stats(oracle):
    stem, kind = oracle.stem.split(".cuda_")
    rows = [row for row in csv.reader(oracle.read_text().splitlines()[1:]) if row]
    wanted = [((row[-1], *("x".join(shape.split()) for shape in row[8:-1])), row[1:8]) for row in rows]
    source = oracle.with_name(stem + ".sqlite")
    ours = table(source, TABLES[kind])
    got = {(row["name"], *(row[key] for key in ("grid", "block") if key in row)): row for row in ours}
    assert got.keys() == {key for key, _ in wanted}
    repeated = {key for key, count in Counter(key for key, _ in wanted).items() if count > 1}
    if repeated:
        with closing(sqlite3.connect(f"file:{source}?immutable=1", uri=True)) as database:
            real = database.execute("SELECT count(*) FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE eventClass != 67")
            assert sum(int(row["calls"]) for row in ours) == real.fetchone()[0]
    for key in got:
        figures = [float(got[key][name]) for name in FIGURES]
        assert any(figures == pytest.approx(list(map(float, row)), abs=0.1, rel=0) for k, row in wanted if k == key)
    if not repeated:
        assert [row["total_ns"] for row in ours] == [row[0] for _, row in wanted]


@pytest.mark.parametrize("path", shared("nsys-sqlite/*.sqlite"), ids=by_name)
def test_only_the_empty_traces_have_a_cause(path, tmp_path):
    causes = {"wsl-nokernels": "no-gpu-data", "nogpu": "no-gpu-data", "newdriver": "version-mismatch"}
    found = report(path, "--html", tmp_path / "page.html")
    assert found["cause"] == next((f"profiler.{c}" for name, c in causes.items() if path.name.startswith(name)), None)
    assert path.name.startswith("wsl-nokernels") == ("<wsl_drops_kernels>" in json.dumps(found))
    assert len(run("report", path, words=None).stdout.splitlines()) <= 34
    lanes = (page_data(tmp_path / "page.html")["timeline"] or {"lanes": []})["lanes"]
    calls = {link for lane in lanes if lane["group"] == "<cpu>" for link in lane["link"]}
    kernels = [link for lane in lanes for link, kind in zip(lane["link"], lane["kind"], strict=True) if kind == 0]
    assert len(kernels) == sum(row["calls"] for row in found["tables"]["kernels"])
    # These two lack some of their calls.
    assert len(set(kernels) - calls) == {"2gpu-2026.2": 1810, "win-2022.1-streams": 2}.get(path.stem, 0)


def measures(path):
    rows = report(path)["tables"]["metrics"]
    return {
        (r["name"].replace("(int)", ""), r["grid"], r["metric"], r["unit"]): r["value"]
        for r in rows
        if r["min"] is not None
    }


@pytest.mark.parametrize("path", shared("ncu-*/*.details.*_*"), ids=by_name)
def test_every_locale_gives_the_same_numbers(path):
    plain = SHARED / "ncu-csv" / (path.name.split(".details")[0] + ".details.csv")
    assert table(path, "launches", "--hide", "name") == table(plain, "launches", "--hide", "name")
    ours, wanted = measures(path), measures(plain)
    if "ncu2024" in path.name:  # that release has other labels
        assert len(ours.keys() & wanted.keys()) > 0.7 * len(wanted)
        ours, wanted = ({key: side[key] for key in ours.keys() & wanted.keys()} for side in (ours, wanted))
    assert ours == pytest.approx(wanted, rel=0.01 if "ncu2024" in path.name else 0)


@pytest.mark.parametrize("path", shared("ncu-csv/*.raw.de_DE.csv"), ids=by_name)
def test_a_raw_page_that_mixes_styles(path):
    wanted = measures(path.with_name(path.name.replace("raw.de_DE", "raw-base")))
    ours = measures(path)
    assert len(wanted) > 400 and ours.keys() == wanted.keys()
    for key, value in ours.items():
        # It prints bytes in Gbyte, with six decimals.
        assert value == pytest.approx(wanted[key], rel=0.001, abs=500 if key[3] == "byte" else 0.0051), key


@pytest.mark.parametrize("path", shared("ncu-*/julia*") + shared("ncu-csv/graph*"), ids=by_name)
def test_zero_with_no_divergent_branch_is_no_divergence(path):
    found = report(path)
    values = [row["branch_efficiency"] for row in found["tables"]["launches"]]
    julia = path.name.startswith("julia")
    assert values[1:] == ["no divergence"] * (4 if julia else 2)
    assert "<no_divergence>" in run("report", path).stdout
    assert values[0] == (pytest.approx(65.57, abs=0.01) if julia else "no divergence")
    assert ("speed.divergent-branches" in found.ids()) == julia


@pytest.mark.parametrize(("name", "launches"), [("torch-plain", 17), ("triton-thousands", 2)])
def test_ncu_text_among_other_output(name, launches):
    path = SHARED / f"ncu-text/{name}.txt"
    durations = [
        line.split()[-1] for line in path.read_text().splitlines() if line.split()[:2] == ["Duration", "usecond"]
    ]
    rows = table(path, "kernels")
    assert sum(int(row["calls"]) for row in rows) == launches
    assert sum(int(row["total_ns"]) for row in rows) == sum(Decimal(text) * 1000 for text in durations)


@pytest.mark.parametrize("path", shared("nvprof/tf-titanx.*"), ids=by_name)
def test_every_form_of_nvprof_agrees(path):
    rows = list(csv.reader((SHARED / "nvprof/tf-titanx.summary-ns.csv").read_text().splitlines()[3:]))
    kinds = {"kernels": [], "copies": [], "api": []}
    for row in rows:
        kinds["api" if row[0] == "API calls" else "copies" if row[7][0] == "[" else "kernels"].append(row)
    for name, wanted in kinds.items():
        ours = table(path, name)
        if name == "api" and "gpu-trace" in path.name:
            continue
        assert [int(row["calls"]) for row in ours] == [int(row[3]) for row in wanted]
        assert [int(row["total_ns"]) for row in ours] == pytest.approx([float(row[2]) for row in wanted], rel=2e-4)
        assert name != "api" or [row["name"] for row in ours] == [row[7] for row in wanted]
    if "summary" not in path.name:
        shapes = [(row["grid"], row["block"], row["calls"]) for row in table(path, "launches")]
        assert shapes[0] == ("48x1x1", "1024x1x1", "4") and len(shapes) == 18
        assert [row["bytes"] for row in table(path, "copies", "--filter", "memset", "--columns", "bytes")] == ["1028"]


def test_nvprof_metrics():
    rows = table(SHARED / "nvprof/metrics-k20.txt", "metrics", "--filter", r"100_gpu\(")
    values = {row["metric"]: (row["value"], row["unit"]) for row in rows}
    assert len(rows) == 20 and values["gst_efficiency"] == ("12.5", "%") and values["alu_fu_utilization"][0] == "1"
    assert values["gld_requested_throughput"] == ("22.156", "GB/s") and values["achieved_occupancy"][0] == "0.648472"


@pytest.mark.parametrize("path", shared("kineto/*.gz"), ids=by_name)
def test_pytorch_traces(path, tmp_path):
    text = gzip.decompress(path.read_bytes()).decode()
    wanted = Counter()
    for event in json.loads(text, parse_float=Decimal)["traceEvents"]:
        if event["ph"] == "X" and event.get("cat", "").lower() == "kernel":
            wanted[event["name"]] += round(event["dur"] * 1000)
    assert {row["name"]: int(row["total_ns"]) for row in table(path, "kernels")} == wanted
    (tmp_path / "plain").write_text(text, encoding="utf-16")
    assert table(tmp_path / "plain", "launches") == table(path, "launches")


@pytest.mark.parametrize(
    ("pattern", "error"),
    [
        ("nsys-sqlite/2gpu*.sqlite", "<database_cut "),
        ("nvprof/*.nvvp", "<database_cut "),
        ("kineto/alex*", "<gzip_cut_short>"),
        ("ncu-csv/scan*raw-*", "<damaged_line"),
    ],
)
@pytest.mark.parametrize("part", [0.3, 0.99])
def test_a_file_that_is_cut_short_is_refused(pattern, error, part, tmp_path):
    whole = shared(pattern)[0].read_bytes()
    (tmp_path / "cut").write_bytes(whole[: int(len(whole) * part)])
    assert error in refused("report", tmp_path / "cut")
