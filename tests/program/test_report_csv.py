"""report, on CSV that a spreadsheet or pandas has saved again: the clean file's result, or the cause."""

import csv
import functools
import io
import random

import pytest

from rig.profiles import SHARED, needs_shared, raw_page, report
from rig.run import refused

START = ["ID", "Process ID", "Kernel Name", "Block Size", "Grid Size", "Metric Name", "Metric Unit", "Metric Value"]
DETAILS = [START] + [
    [str(launch), "77", name, "(256, 1, 1)", "(80, 1, 1)", *metric]
    for launch, name in enumerate(["a(int, int)", "b()", "a(int, int)"])
    for metric in (["Duration", "us", f"{launch + 1}.25"], ["Branch Efficiency", "%", "50"], ["Cycles", "", "1234"])
]
RAW = list(csv.reader(raw_page(("odd(float *, int)", 50, 8, 80), ("even()", 0, 0, 90)).splitlines()))
TRACE = list(
    csv.reader(
        """Start,Duration,Grid X,Grid Y,Grid Z,Block X,Block Y,Block Z,Registers Per Thread,Size,Device,Stream,Name
ms,us,,,,,,,,KB,,,
1.500000,1250.125000,48,1,1,1024,1,1,31,,K20 (0),7,"k(int, int)"
3.500000,2.125000,,,,,,,,2048.000000,K20 (0),7,[CUDA memcpy HtoD]
1004.250000,3.500000,2000,2,1,32,1,1,8,,K20 (0),7,m()""".splitlines()
    )
)
SUMMARY = [
    ["Type", "Time(%)", "Time", "Calls", "Avg", "Min", "Max", "Name"],
    ["", "%", "ms", "", "us", "us", "ms", ""],
    ["GPU activities", "100.000000", "1854.125000", "1024", "1810.668945", "1.500000", "2.125000", "k(int, int)"],
    ["API calls", "100.000000", "2.500000", "1", "2500.000000", "2500.000000", "2.500000", "cudaMalloc"],
]
TABLES = {"details": DETAILS, "raw": RAW, "trace": TRACE, "summary": SUMMARY}
REAL = ["ncu-csv/julia-2022.4.details.csv", "ncu-csv/graph-2025.3.raw-base.csv", "nvprof/tf-titanx.gpu-trace.csv"]


def saved(rows, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(rows)
    return text.getvalue()


def numbers(rows, spell):
    return [[spell(cell) if cell.replace(".", "", 1).isdigit() else cell for cell in row] for row in rows]


def grouped(text):
    whole, point, decimals = text.partition(".")
    return f"{int(whole):,}{point}{decimals}"


def shuffled(rows, seed=1):
    return rows[:1] + random.Random(seed).sample(rows[1:], len(rows) - 1)


def indexed(rows):
    return [["" if at == 0 else str(at - 1), *row] for at, row in enumerate(rows)]


FORMS = {
    "sorted": lambda rows: saved(rows[:1] + sorted(rows[1:], key=lambda row: row[::-1], reverse=True)),
    "index": lambda rows: saved(indexed(rows)),
    "floats": lambda rows: saved(numbers(rows, lambda text: text if "." in text else text + ".0")),
    "thousands": lambda rows: saved(numbers(rows, grouped)),
    "german": lambda rows: saved(numbers(rows, lambda text: grouped(text).translate({44: 46, 46: 44})), delimiter=";"),
    "quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "columns": lambda rows: saved([row[::-1] for row in rows]),
    "padded": lambda rows: saved(
        [[f" {cell} " for cell in row] for row in [*rows[:3], [""] * len(rows[0]), *rows[3:]]]
    ),
    "carriage returns": lambda rows: saved(rows, lineterminator="\r"),
    "heading twice": lambda rows: saved(rows[:3] + rows[:1] + rows[3:]),
}


def result(text):
    found = report("-", input=text)
    found["tables"]["metrics"].sort(key=lambda row: (row["name"], row["metric"], str(row["unit"]), row["grid"]))
    return found


@functools.cache
def clean_result(name):
    return result(saved(TABLES[name]))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", TABLES)
def test_each_form_gives_the_clean_result(name, form):
    clean = clean_result(name)
    assert sum(row["calls"] for row in clean["tables"]["launches"]) == {"details": 3, "summary": 1024}.get(name, 2)
    assert result(FORMS[form](TABLES[name])) == clean


@pytest.mark.parametrize("seed", range(10))
def test_any_order_of_rows_and_columns(seed):
    for name, rows in TABLES.items():
        order = random.Random(seed).sample(range(len(rows[0])), len(rows[0]))
        mixed = indexed(shuffled([[row[at] for at in order] for row in rows], seed))
        assert result(saved(mixed)) == clean_result(name)


@needs_shared
@pytest.mark.parametrize("name", REAL)
def test_real_files_shuffled_and_indexed(name):
    text = (SHARED / name).read_text()
    rows = list(csv.reader(line for line in text.splitlines() if not line.startswith("==")))
    assert result(saved(indexed(shuffled(rows))))["tables"]["launches"] == result(text)["tables"]["launches"]


def with_cell(rows, line, column, value):
    changed = [list(row) for row in rows]
    changed[line - 1][rows[0].index(column)] = value
    return saved(changed)


def without(rows, column):
    return saved([[cell for name, cell in zip(rows[0], row, strict=True) if name != column] for row in rows])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (with_cell(TRACE, 3, "Duration", "#VALUE!"), "line=3 reason=<not_a_time column=Duration value=#VALUE!>"),
        (with_cell(TRACE, 3, "Duration", ""), "line=3 reason=<row_lacks_value>"),
        (with_cell(TRACE, 4, "Duration", ""), "line=4 reason=<row_lacks_value>"),
        (with_cell(TRACE, 4, "Size", "big"), "line=4 reason=<not_a_size column=Size "),
        (with_cell(TRACE, 3, "Grid X", "4.5"), "line=3 reason=<not_a_count column=Grid X "),
        (with_cell(TRACE, 3, "Grid X", ""), "line=3 reason=<row_lacks_value>"),
        (with_cell(TRACE, 3, "Name", ""), "line=3 reason=<empty_field column=Name>"),
        (with_cell(SUMMARY, 3, "Min", "soon"), "line=3 reason=<not_a_time column=Min "),
        (with_cell(SUMMARY, 3, "Type", "GPU"), "line=3 reason=<row_lacks_value>"),
        (saved([*TRACE[:2], TRACE[2][:5], *TRACE[3:]]), "line=3 reason=<too_few_fields count=5 wanted=13>"),
        (saved(TRACE).replace('"', ""), "line=3 reason=<too_many_fields>"),
        (saved(TRACE[:1] + TRACE[2:]), "<missing_units line=1>"),
        (saved(SUMMARY[:1] + SUMMARY[2:]), "<missing_units line=1>"),
        ("==1== Profiling result:\n" + without(TRACE, "Duration"), "line=2 reason=<expected_nvprof_heading>"),
        ("Start;Duration;Name\nms;ms;\n1,250;2,500;cudaFree\n", "line=3 reason=<ambiguous_number "),
        (without(SUMMARY, "Type"), "line=4 reason=<row_lacks_value>"),
        (saved(TRACE[:2]), "<no_rows>"),
        (saved(RAW[:1] + RAW[2:]), "<missing_units line=1>"),
        (with_cell(DETAILS, 2, "ID", "x"), "line=2 reason=<not_a_count column=ID "),
        (with_cell(DETAILS, 2, "Grid Size", "80"), "line=2 reason=<not_a_shape column=Grid Size "),
        (with_cell(DETAILS, 2, "Metric Value", "###"), "metric=Duration value=### us>"),
        (saved([*DETAILS[:2], DETAILS[2][:4], *DETAILS[3:]]), "line=3 reason=<too_few_fields count=4 wanted=8>"),
        (without(DETAILS, "Metric Unit"), "<heading_lacks_column column=Metric Unit>"),
        (without(DETAILS, "Metric Value"), "<heading_lacks_column column=Metric Value>"),
        ("==PROF== Connected\n" + saved(DETAILS[1:]), "line=2 reason=<row_without_heading>"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_cannot_be_read_is_named(text, words):
    assert words in refused("report", "-", input=text)


def test_two_runs_in_one_file_and_lines_between_rows():
    assert [row["calls"] for row in result(saved(DETAILS) * 2)["tables"]["launches"]] == [4, 2]
    interrupted = saved(TRACE[:3]) + "==7== Warning: slow\nstep 1, loss 0.5\n" + saved(TRACE[3:])
    assert result(interrupted)["tables"] == result(saved(TRACE))["tables"]
    rule = [*DETAILS[1][:5], "", "", "", "two\nlines"]
    assert result(saved([[*START, "Rule Description"], rule, *DETAILS[1:]])) == result(saved(DETAILS))


def test_a_launch_with_no_duration_does_not_count_as_instant():
    tables = result(with_cell(DETAILS, 2, "Metric Value", "n/a"))["tables"]
    assert {(row["calls"], row["mean_ns"]) for row in tables["kernels"]} == {(2, None), (1, None)}
