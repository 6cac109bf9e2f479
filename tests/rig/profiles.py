"""Profiles to read: the shared real ones, and small ones made here in the same schemas."""

import csv
import io
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from rig.run import TOP, judged, run

SHARED = TOP.parent / "shared/profiles"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="../shared is absent")
TABLES = {
    "StringIds": "id INTEGER PRIMARY KEY, value",
    "TARGET_INFO_GPU": "id, name, smCount",
    "META_DATA_CAPTURE": "name, value",
    "DIAGNOSTIC_EVENT": "severity, text",
    "CUPTI_ACTIVITY_KIND_KERNEL": "start, end, deviceId, streamId, correlationId, globalPid, demangledName, "
    "gridX, gridY, gridZ, blockX, blockY, blockZ",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, eventClass, globalTid, correlationId, nameId",
    "CUPTI_ACTIVITY_KIND_MEMCPY": "start, end, deviceId, streamId, bytes, copyKind, srcKind, dstKind",
    "NVTX_EVENTS": "start, end, eventType, text, globalTid",
}
PROCESS = 77 << 24
EFFICIENCY = "smsp__sass_average_branch_targets_threads_uniform.pct"
DIVERGENT = "smsp__sass_branch_targets_threads_divergent.sum"
OCCUPANCY = "sm__warps_active.avg.pct_of_peak_sustained_active"


def shared(pattern):
    return sorted(SHARED.glob(pattern))


class Trace:
    """An export of Nsight Systems. As there, a table with no rows is absent."""

    def __init__(self):
        self.rows = {name: [] for name in TABLES}
        self.rows["TARGET_INFO_GPU"] = [(0, "Test GPU", 40), (1, "Second GPU", 40)]
        self.rows["META_DATA_CAPTURE"] = [("PROCESS_0:ENVIRONMENT_VAR", "TOKEN=hunter2")]
        self.names = {}

    def name(self, text):
        return self.names.setdefault(text, len(self.names))

    def call(self, name, start, duration, link=0):
        self.rows["CUPTI_ACTIVITY_KIND_RUNTIME"].append(
            (start, start + duration, 0, PROCESS + 5, link, self.name(name))
        )
        return self

    def kernel(self, name, start, duration, grid=80, block=256, device=0, stream=7):
        link = len(self.rows["CUPTI_ACTIVITY_KIND_KERNEL"]) + 1
        row = start, start + duration, device, stream, link, PROCESS, self.name(name), grid, 1, 1, block, 1, 1
        self.rows["CUPTI_ACTIVITY_KIND_KERNEL"].append(row)
        return self.call("cudaLaunchKernel_v7000", start, 0, link)

    def copy(self, start, duration, size=1 << 20, pinned=False):
        self.rows["CUPTI_ACTIVITY_KIND_MEMCPY"].append((start, start + duration, 0, 7, size, 1, int(pinned), 2))
        return self

    def add(self, table, *row):
        self.rows[table].append(row)
        return self

    def write(self, path):
        self.rows["StringIds"] = [(number, text) for text, number in self.names.items()] or [(0, "")]
        with closing(sqlite3.connect(path)) as database, database:
            for name, rows in self.rows.items():
                if rows:
                    database.execute(f"CREATE TABLE {name} ({TABLES[name]})")
                    database.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(rows[0]))})", rows)
        return path


def raw_page(*launches):
    """Nsight Compute's CSV for launches of (name, branch efficiency, divergent branches, occupancy)."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    first = ["ID", "Process ID", "Kernel Name", "Block Size", "Grid Size", "Device"]
    writer.writerow([*first, "gpu__time_duration.sum", EFFICIENCY, DIVERGENT, OCCUPANCY])
    writer.writerow([""] * len(first) + ["ns", "%", "", "%"])
    for number, (name, *values) in enumerate(launches):
        writer.writerow([number, 9, name, "(256, 1, 1)", "(80, 1, 1)", 0, 999, *values])
    return text.getvalue()


def report(*arguments, **options):
    return judged("report", arguments, options)


def table(path, name, *arguments):
    result = run("report", path, "--table", name, "--format", "csv", *arguments)
    assert result.returncode in (0, 1), result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def page_data(path):
    return json.loads(Path(path).read_text().split('id="data">')[1].split("</script>")[0])


def standin_profilers(folder, *names):
    """Each is tests/standin/profiler.py under that name. Without `site`, Python starts in half the time."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_text(f"#!{sys.executable} -IS\n" + (TOP / "tests/standin/profiler.py").read_text())
        (folder / name).chmod(0o755)
    return folder
