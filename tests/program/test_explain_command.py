"""explain -- CMD"""

import json
import os
import pty
import signal
import subprocess
import sys

from rig.run import PROGRAM, refused, run

OOM = "CUDA out of memory"


def watch(code, *options, **keywords):
    return run("explain", "--text-only", *options, "--", sys.executable, "-c", code, "--json", "a b", **keywords)


def start(code, **streams):
    return subprocess.Popen([PROGRAM, "explain", "--text-only", "--", sys.executable, "-c", code], **streams)


def test_streams_arguments_and_status_pass_through():
    result = watch(f"import sys; print(sys.argv[1:], input()); print({OOM!r}, file=sys.stderr); exit(7)", input="hi")
    assert (result.returncode, result.stderr) == (7, OOM + "\n")
    assert result.stdout.startswith("['--json', 'a b'] hi\n") and "[gpu.out-of-memory]" in result.stdout


def test_with_json_the_commands_output_goes_to_standard_error():
    result = watch(f"print({OOM!r})", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, result.stderr) == (1, OOM + "\n")
    assert (report["cause"], report["command_status"]) == ("gpu.out-of-memory", 0)


def test_a_command_that_works_gets_no_comment():
    result = watch("print('fine')")
    assert (result.returncode, result.stdout, result.stderr) == (0, "fine\n", "")


def test_half_written_lines_of_the_two_streams_do_not_mix():
    writes = [(2, b"CUDA out "), (1, b"x" * 20000), (2, b"of memory")]
    code = f"import os, time\nfor fd, s in {writes}: os.write(fd, s); time.sleep(.05)"
    assert json.loads(watch(code, "--json").stdout)["cause"] == "gpu.out-of-memory"


def test_output_is_live_and_a_signal_reaches_the_command():
    with start("import time; print('ready'); time.sleep(100)", stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(20) == 128 + signal.SIGTERM


def test_on_a_terminal_the_command_has_one_too():
    ours, theirs = pty.openpty()
    with start("import sys; print(sys.stdout.isatty(), sys.stderr.isatty())", stdout=theirs, stderr=subprocess.PIPE):
        assert os.read(ours, 4) == b"True"


def test_a_missing_program_is_explained():
    result = run("explain", "--text-only", "--json", "--", "nvcc", "-V", env={"PATH": "/nowhere"})
    assert (result.returncode, json.loads(result.stdout)["cause"]) == (127, "toolkit.missing")
    assert "Permission denied" in run("explain", "--", "/etc/passwd").stderr
    assert "<nothing_after_dashes command=explain>" in run("explain", "--").stderr
    assert "--markdown" in refused("explain", "--list", "--markdown")
