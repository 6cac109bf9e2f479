"""report, on layouts of text that the real recordings lack."""

import pytest

from rig.profiles import report
from rig.run import refused

MS = 1_000_000


def details(*rows):
    start = '"ID","Process ID","Kernel Name","Metric Name","Metric Unit","Metric Value"\n'
    found = report("-", input=start + "".join(f'"0","1","k","{a}","{b}","{c}"\n' for a, b, c in rows))
    return {row["metric"]: row["value"] for row in found["tables"]["metrics"]}


def test_three_decimals_go_by_the_files_other_numbers():
    assert details(("a", "", "4.096"), ("b", "", "1.5"))["a"] == 4.096
    assert details(("a", "", "4.096"), ("c", "", "4,096"), ("b", "", "1,5")) == {"a": 4096, "c": 4.096, "b": 1.5}
    assert details(("a", "us", "4.096"), ("b", "cycle", "4.096")) == {"a": 4096, "b": 4096}


def test_labels_with_names_and_metrics_that_are_sums():
    count = "smsp__sass_thread_inst_executed_op_f{}_pred_on.sum".format
    rows = [(f"Label (x) ({count(kind)})", "inst", value) for kind, value in (("add", 1), ("mul", 10), ("fma", 100))]
    assert details(*rows)["flop_count_sp"] == 211 and "flop_count_sp" not in details(*rows[:2])


TRACE = """==1== Profiling result:
   Start  Duration            Grid Size      Block Size     Regs*    SSMem*    DSMem*           Device   Context    Stream        Unified Memory  Virtual Address  Name
1.0000ms         -                    -               -         -         -         -                -         -         -           PC 0x400b82   0x7f0000000000  [Unified Memory CPU page faults]
2.0000ms  20.000us                    -               -         -         -         -  GeForce GTX 105         -         -          256.000000KB   0x7f0000000000  [Unified Memory Memcpy HtoD]
3.0000ms  200.00us             (64 1 1)      (1024 1 1)        16        0B        0B  GeForce GTX 105         1         7                     -                -  add(int*, int) [131]
3.0000ms  100.00us                    -               -         -         -         -  GeForce GTX 105         -         -                     1   0x7f0000080000  [Unified Memory GPU page faults]
"""  # noqa: E501


def test_nvprofs_heading_says_which_columns_there_are():
    tables = report("-", input=TRACE + "0.5s elapsed\n")["tables"]
    assert [(row["name"], row["total_ns"], row["block"]) for row in tables["launches"]] == [
        ("add(int*, int)", 200_000, "1024x1x1")
    ]
    assert [row["bytes"] for row in tables["copies"]] == [256 << 10]
    assert "<damaged_line line=7>" in refused("report", "-", input=TRACE + "4.0000ms  1.0000us  (64 1\n\n")
    calls = (
        "==1== Profiling result:\n   Start  Duration  Name\n      ms        ms\n0.000000  3.57e-03  cudaLaunch (k())\n"
    )
    found = report("-", input=calls)
    assert (found["cause"], found["tables"]["api"][0]["total_ns"]) == (None, 3570)
    assert report("-", input="No kernels were profiled.\n" + calls)["cause"] == "profiler.no-gpu-data"


@pytest.mark.parametrize("row", ['"{}","{}","{}","{}","{}"\n', "{:>15}  {:>8}  {:>8}  {:>20}  {:>17}\n"])
def test_nvprofs_metrics_for_each_launch(row):
    text = "==1== Profiling result:\n" + row.format("Device", "Context", "Stream", "Kernel", "branch_efficiency")
    text += "".join(row.format("Tesla P100 (0)", 1, 7, "k(int*, int)", value) for value in ("50.00%", "60.00%"))
    (launch,) = report("-", input=text)["tables"]["launches"]
    assert (launch["calls"], launch["branch_efficiency"]) == (2, 55)


def test_nvprof_as_textbooks_print_it():
    text = """==1== NVPROF is profiling process 1, command: ./a
==1== Profiling result:
Time(%)      Time     Calls       Avg       Min       Max  Name
 60.00%  1.5000ms         2  750.00us  500.00us  1.0000ms  sum(float*, int)
 40.00%  1.0000ms         1  1.0000ms  1.0000ms  1.0000ms  [CUDA memcpy DtoH]

==1== API calls:
Time(%)      Time     Calls       Avg       Min       Max  Name
100.00%  2.00000s         1  2.00000s  2.00000s  2.00000s  cudaMalloc
==1== Event result:
Invocations                                Event Name         Min         Max         Avg       Total
Device "GeForce GTX 1050 Ti (0)"
    Kernel: sum(float*, int)
          2                          divergent_branch           2           4           3           6
==1== Metric result:
Invocations                               Metric Name         Metric Description         Min         Max         Avg
Device "GeForce GTX 1050 Ti (0)"
    Kernel: sum(float*, int)
          2                         branch_efficiency          Branch Efficiency      80.00%      86.66%      83.33%
"""
    tables = report("-", input=text.replace("\n", "\r\n").encode("utf-16"))["tables"]
    assert [(row["name"], row["total_ns"]) for name in ("kernels", "copies", "api") for row in tables[name]] == [
        ("sum(float*, int)", 1_500_000),
        ("[CUDA memcpy Device-to-Host]", MS),
        ("cudaMalloc", 2000 * MS),
    ]
    assert [row["value"] for row in tables["metrics"]] == [3, 83.33] and tables["kernels"][0]["median_ns"] is None
    assert tables["launches"][0]["branch_efficiency"] == 83.33
