"""report, on recordings that are made here."""

import gzip
import json
import random
import sqlite3
import statistics
from contextlib import closing

import pytest

from rig.profiles import PROCESS, Trace, page_data, raw_page, report, table
from rig.run import refused, run
from rig.workshop import contents

MS = 1_000_000
CSV_CHARACTERS = '",; 核='


@pytest.fixture
def trace(tmp_path):
    made = Trace().kernel("big(float *)", 0, 6 * MS).kernel("void ns::small<(int)4>(int)", 5 * MS, 2 * MS, stream=8)
    made.kernel("big(float *)", 9 * MS, MS, grid=160).kernel("other", 0, MS // 2, device=1)
    return made.copy(8 * MS, MS).add("NVTX_EVENTS", 0, MS, 59, "step", PROCESS).write(tmp_path / "a #1?%20.sqlite")


def names(path, *arguments, of="kernels"):
    return [row["name"].split("(")[0].split("<")[0] for row in table(path, of, *arguments)]


@pytest.mark.parametrize("seed", range(5))
def test_sums_agree_with_pythons(seed, tmp_path):
    chance, made, durations, busy = random.Random(seed), Trace(), {}, set()
    for _ in range(300):
        name, start, length = f"k{chance.randrange(6)}", chance.randrange(9000), chance.randrange(60)
        made.kernel(name, start, length, grid=chance.choice([80, 160]))
        durations.setdefault(name, []).append(length)
        busy.update(range(start, start + length))
    durations["long"] = [5 * 10**9, 1, 7 * 10**9, 2]
    for length in durations["long"]:
        made.kernel("long", 0, length, device=1)
    path = made.write(tmp_path / "t")
    for row in report(path)["tables"]["kernels"]:
        values = durations.pop(row["name"])
        wanted = sum(values), statistics.median(values), statistics.stdev(values), min(values), max(values)
        assert [row[f"{key}_ns"] for key in ("total", "median", "stddev", "min", "max")] == pytest.approx(wanted)
    one = report(path, "--device", "0")
    assert not durations and one["span_ns"] - next(s["ns"] for s in one["overview"] if s["id"] == "idle") == len(busy)


def test_the_csv_contract(trace):
    kernels, launches = run("report", trace, "--table", "kernels,launches", "--format", "csv").stdout.split("\n\n")
    heading = "name,calls,total_ns,mean_ns,median_ns,min_ns,max_ns,stddev_ns"
    assert kernels.splitlines()[:2] == [heading, "big(float *),2,7000000,3500000,3500000,1000000,6000000,3535533.906"]
    assert launches.splitlines()[0] == heading + ",grid,block" and launches.splitlines()[1].endswith("80x1x1,256x1x1")


def test_any_name_reads_back_from_csv(tmp_path):
    chance, made = random.Random(3), Trace()
    written = {f"a{''.join(chance.choices(CSV_CHARACTERS, k=chance.randrange(8)))}z" for _ in range(2000)}
    for name in written:
        made.kernel(name, 0, 5)
    assert {row["name"] for row in table(made.write(tmp_path / "t"), "kernels")} == written


def test_sort_filter_hide_columns_and_top(trace):
    assert names(trace, "--sort", "total:asc") == ["other", "void ns::small", "big"]
    assert names(trace, "--sort", "name") == ["big", "other", "void ns::small"]
    assert names(trace, "--sort", "grid", "--top", "1", "--columns", "name,grid", of="launches") == ["big"]
    assert names(trace, "--filter", "BIG(float *") == names(trace, "--filter", "^b.g") == ["big"]
    assert names(trace, "--hide", "big", "--hide", "other") == ["void ns::small"]
    assert list(table(trace, "kernels", "--hide", "median,min,max,stddev,avg")[0]) == ["name", "calls", "total_ns"]
    assert table(trace, "copies", "--columns", "bytes,total") == [{"bytes": "1048576", "total_ns": "1000000"}]
    assert names(trace, of="nvtx") == ["step"]


def test_device_and_range(trace):
    assert names(trace, "--device", "1") == ["other"]
    assert [row["total_ns"] for row in table(trace, "kernels", "--range", "6,5ms:0.0095")] == ["2000000", "1000000"]
    assert report(trace, "--range", "1s:")["cause"] is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--sort", "speed"], "total_ns"),
        (["--sort", "calls:up"], "<bad_sort_order>"),
        (["--columns", "name,colour"], "name=colour>"),
        (["--table", "kernel"], "<no_such_table table=kernel tables=kernels"),
        (["--device", "4"], "<other_gpus_only device=4 numbers=0 and 1>"),
        (["--range", "2s:1s"], "<bad_range range=2s:1s>"),
        (["--range", "soon"], "<bad_range range=soon>"),
    ],
)
def test_bad_options(trace, arguments, words):
    assert words in refused("report", trace, *arguments)


def test_the_summary_has_short_names_and_shapes(trace):
    text = run("report", trace).stdout
    assert ["80x1x1", "256x1x1", "small<4>"] in [line.split()[-3:] for line in text.splitlines()]
    assert "<labelled label=<number_of_gpus count=2> text=Test GPU and Second GPU>" in text
    assert "void ns::small<(int)4>(int)" in run("report", trace, "-v").stdout
    assert r"| small\<4\> | 21.1% | 1 | 2.00 ms |" in run("report", trace, "--format", "markdown").stdout


NOTES = {
    "speed.small-grid": lambda t, bad: t.kernel("k", 0, MS, grid=4 if bad else 40),
    "speed.partial-warp": lambda t, bad: t.kernel("k", 0, MS, block=100 if bad else 96),
    "speed.copies-dominate": lambda t, bad: t.kernel("k", 0, MS).copy(MS, 2 * MS if bad else MS // 2),
    "speed.tiny-kernels": lambda t, bad: [t.kernel("k", n * MS, 2000 if bad else 50_000) for n in range(200)][0],
}


@pytest.mark.parametrize("note", NOTES)
def test_each_note_and_its_near_miss(note, tmp_path):
    assert report(NOTES[note](Trace(), True).write(tmp_path / "bad")).ids() == [note]
    assert report(NOTES[note](Trace(), False).write(tmp_path / "good")).ids() == []


def test_counters_join_the_timeline(trace, tmp_path):
    counters = tmp_path / "counters"
    counters.write_text(raw_page(("big(float*)", "0", "64", "50"), ("void small<4>(int)", "0", "0", "12,5")))
    found = report(trace, counters)
    rows = [(row["total_ns"], row["branch_efficiency"], row["occupancy"]) for row in found["tables"]["launches"]]
    assert rows[:3] == [(6 * MS, 0, 50), (2 * MS, "no divergence", 12.5), (MS, None, None)]
    assert found.ids() == ["speed.divergent-branches"]
    assert "<no_counters_to_add " in refused("report", trace, trace)
    assert "<no_timeline " in refused("report", counters, "--range", ":1")


@pytest.mark.parametrize(
    ("timed", "measured", "wanted"),
    [
        (["v1::sum(int *)", "v2::sum(int *)"], ["v1::sum(int*)"], [10, None]),
        (["a::v1::sum(int)", "a::v2::sum(int)"], ["v2::sum(int)", "v1::sum(int)"], [20, 10]),
        (["v1::sum(int)", "v2::sum(int)"], ["sum(int)"], [None, None]),
        (["sum(int *)", "sum(float *)"], ["sum(float*)"], [None, 10]),
        (["v2::sum(int)"], ["v1::sum(int)"], [None]),
    ],
)
def test_namesakes_keep_their_own_counters_and_names(timed, measured, wanted, tmp_path):
    made = Trace()
    for at, name in enumerate(timed):
        made.kernel(name, 0, MS - at)
    (tmp_path / "counters").write_text(raw_page(*((name, 99, 1, 10 + 10 * at) for at, name in enumerate(measured))))
    files = made.write(tmp_path / "t"), tmp_path / "counters"
    assert [row["occupancy"] for row in report(*files)["tables"]["launches"]] == wanted
    assert len(set(run("report", *files, "--table", "kernels", "--columns", "name").stdout.splitlines()[2:])) == len(
        timed
    )


def test_people_get_the_order_of_the_names_that_they_see(tmp_path):
    path = Trace().kernel("void z::add<1>(int)", 0, 5).kernel("mul(int)", 0, 9).write(tmp_path / "t")
    text = run("report", path, "--table", "kernels", "--sort", "name").stdout
    assert text.index("add<1>") < text.index("mul")


def test_before_and_after(trace, tmp_path):
    later = Trace().kernel("big(float *)", 0, 3_500_000).kernel("fresh", 0, MS).write(tmp_path / "later")
    rows = table(trace, "kernels", "--compare", later)
    assert [(row["total_before_ns"], row["total_after_ns"]) for row in rows][0] == ("7000000", "3500000")
    assert [row["change_percent"] for row in rows] == ["-50", "gone", "new", "gone"]
    assert "-52.6%" in run("report", trace, "--compare", later).stdout


def test_an_empty_trace_is_never_a_success(tmp_path):
    path = Trace().call("cudaLaunchKernel", 0, 5).write(tmp_path / "empty")
    assert "<wsl_drops_kernels>" in report(path).fix()
    for form in ("text", "csv", "markdown"):
        result = run("report", path, "--format", form)
        assert result.returncode == 1 and "profiler.no-gpu-data" in result.stdout + result.stderr
    assert report(Trace().copy(0, 5).write(tmp_path / "copies only"))["cause"] is None
    (tmp_path / "log").write_text("==PROF== Connected to process 1\n==ERROR== ERR_NVGPUCTRPERM - The user does not\n")
    assert report(tmp_path / "log")["cause"] == "profiler.counters-denied"


@pytest.mark.parametrize("name", ["</script><!--", "=1+1", "@x", 'a,"b"|`c`', "\x1b[2Jx", "{{data}}/*{{script}}*/"])
def test_a_name_stays_text(name, tmp_path):
    path = Trace().kernel(name, 0, 5).write(tmp_path / "t")
    shown = name.replace("\x1b", "\\x1B")
    assert table(path, "kernels")[0]["name"].lower() == (("'" if name[0] in "=@" else "") + shown).lower()
    assert "\x1b" not in run("report", path, "--html", tmp_path / "p.html").stdout
    assert page_data(tmp_path / "p.html")["tables"][0]["rows"][0][0] == name
    assert not any(secret in (tmp_path / "p.html").read_text() for secret in ("hunter2", str(tmp_path)))


def test_a_large_timeline_is_aggregated_until_a_range_is_given(tmp_path):
    made = Trace()
    for number in range(50_001):
        made.kernel("k", number * 1000, 250)
    path, page = made.write(tmp_path / "t"), tmp_path / "p.html"
    run("report", path, "--html", page)
    timeline = page_data(page)["timeline"]
    lane = timeline["lanes"][0]
    assert timeline["aggregated"] and sum(lane["count"]) == 50_001 and 23 <= statistics.mean(lane["busy"]) <= 26
    run("report", path, "--html", page, "--range", "1ms:2ms")
    assert page_data(page)["timeline"]["lanes"][0]["start"] == list(range(MS, 2 * MS + 1, 1000))


def test_a_pytorch_trace_keeps_every_digit():
    event = '{"ph":"X","cat":"kernel","name":"k\xff\t","ts":1700000000000000.%s,"dur":0.002,"args":{"name":"x"}}'
    text = ('{"traceEvents":[' + event % "001" + "," + event % "008" + "]}").encode("latin-1")
    found = report("-", input=gzip.compress(text[:50]) + gzip.compress(text[50:]))
    assert (found["span_ns"], found["tables"]["kernels"][0]["total_ns"]) == (9, 4)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "<is_empty>"),
        (b"hello\n", "<not_a_profile>"),
        (b'{"cells": []}', "<not_a_profile>"),
        (b"\x7fELF\0\0", "<is_program>"),
        (b'<?xml version="1.0"?>', "<is_xml>"),
        (b"SQLite format 3\0", "<database_header_cut>"),
        (b'{"traceEvents": [{"ph"', "<trace_cut>"),
        (b'{"traceEvents": [}  ]}', "<trace_damaged position=18>"),
        (b'{"traceEvents": ' + b"[" * 5000, "<json_too_deep limit=1000>"),
        (b"x" * (17 << 20), "<line_too_long limit=16 MiB line=1>"),
        (b"NVIDIA Tegra Profiler Report 2025@5@1@1", "<needs_tool command=nsys export"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_a_file_that_cannot_be_read(content, words, tmp_path):
    (tmp_path / "file").write_bytes(content)
    message = refused("report", tmp_path / "file")
    assert words in message and str(tmp_path / "file") in message


def test_a_foreign_database_and_an_endless_view(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.execute(
            "CREATE VIEW StringIds AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id FROM n) SELECT * FROM n"
        )
    assert "<foreign_database>" in refused("report", tmp_path / "db")


def test_a_page_replaces_only_a_page(trace):
    notes = trace.with_suffix(".html")
    notes.write_text("<p>gpuready is good")
    for _ in range(2):
        page = report(trace, "--open", cwd=trace.parent, env={"PATH": "/absent"})["page"]
    assert page == trace.stem + "-2.html" and notes.read_text() == "<p>gpuready is good"


def test_the_input_is_never_changed(trace):
    for name, text in (("sum.cu", "int x;"), ("other", "\0")):
        trace.with_name(name).write_text(text)
    before = contents(trace.parent)
    assert json.loads(run("report", trace, "--format", "json").stdout)["tables"]["nvtx"]
    assert "<output_is_input " in refused("report", trace, "--html", trace)
    for option, error in (("--html", "<output_not_ours "), ("--log-file", "<output_not_a_report ")):
        for name in ("sum.cu", "other"):
            assert error in refused("report", trace, option, trace.with_name(name))
    assert contents(trace.parent) == before
