"""build and report in the real .exe. nvcc and cl.exe are recording stand-ins; cmd.exe and vcvarsall.bat really run."""

import json
import os
import re
from pathlib import Path

from rig.drive import CUDA
from rig.profiles import Trace, page_data, report
from rig.run import run
from rig.wine import RELAY, windows_path


def on_disk(pc, path):
    return Path(os.environ["WINEPREFIX"], "dosdevices", path[:2].lower(), path[3:].replace("\\", "/"))


def test_build_enters_visual_studio_and_works_round_a_japanese_path(pc, tmp_path):
    def nvcc(arguments):
        source = on_disk(pc, next(word for word in arguments if word.endswith(".cu")))
        assert (source.parent / "value.h").read_text() == "// 値"
        on_disk(pc, arguments[arguments.index("-o") + 1]).write_bytes(b"MZ\0program")
        return (
            0,
            b"ptxas info    : Compiling entry function '_Z1kv' for 'sm_30'\r\nptxas info    : Used 40 registers\r\n",
        )

    pc.variables = {}
    pc.gpu("GTX 670", driver="30.0.14.7514").toolkit("10.2").classic_studio("14.0").tool("nvcc.exe", nvcc, None)
    # The relay, with the marks by which the toolkit is known.
    pc.write(f"{CUDA}10.2/bin/nvcc.exe", RELAY.read_bytes() + (pc / f"{CUDA}10.2/bin/nvcc.exe").read_bytes())
    relay, pc.variables["STANDIN_RELAY"] = pc.variables["STANDIN_RELAY"], "unset"
    # Only inside Visual Studio's environment does the stand-in find its way.
    script = '@set "STANDIN_RELAY=C:\\gpu\\relay"\r\n'
    pc.link("gpu/relay", relay[2:])
    pc.write("Program Files (x86)/Microsoft Visual Studio 14.0/VC/vcvarsall.bat", script)
    project = tmp_path / "授業"
    project.mkdir()
    (project / "課題.cu").write_text('#include "value.h"\n')
    (project / "value.h").write_text("// 値")

    def build():
        return json.loads(run("build", "課題.cu", "--json", "--no-live", cwd=project, **pc.options()).stdout)

    built = build()
    assert (
        built["built"]
        and built["toolchain"]["summary"] == "<toolchain_for_targets compiler=MSVC 14.0 cuda=10.2 targets=sm_30>"
    ), str(built)
    assert [call for call in pc.calls if call.isascii() and re.search(r"code=sm_30 .*-o C:\\gpu\\", call)]
    assert (project / "課題.exe").read_bytes() == b"MZ\0program" and built["kernels"][0]["occupancy_percent"] == 75
    assert not build()["compiled"] and len(pc.calls) == 1


def test_report_reads_a_database_under_a_japanese_path(pc, tmp_path):
    path = Trace().kernel("核(int)", 0, 5 * 10**9).write(tmp_path / "記録 #1.sqlite")
    found = report(windows_path(path), "--html", windows_path(tmp_path / "頁.html"), **pc.options())
    assert [(row["name"], row["total_ns"]) for row in found["tables"]["kernels"]] == [("核(int)", 5 * 10**9)]
    assert page_data(tmp_path / "頁.html")["timeline"]["end_ns"] == 5 * 10**9
