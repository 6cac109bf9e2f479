"""doctor --format prometheus. tests/full/test_fleet.py has the real tools read it."""

import json

from rig.run import refused, run, snapshot


def samples(*arguments, **options):
    result = run("doctor", "--format", "prometheus", *arguments, **options)
    pairs = [line.rsplit(" ", 1) for line in result.stdout.splitlines() if not line.startswith("#")]
    found = {series: int(value) for series, value in pairs}
    assert len(found) == len(pairs) and found["gpuready_ok"] == 1 - result.returncode
    return found


def test_a_healthy_machine(tree):
    tree.linux().gpu("RTX 4090").gpu("RTX 4090").driver("580.95.05", "open")
    found = samples("driver", "--root", tree.root)
    assert found["gpuready_ok"] == 1 and found["gpuready_gpus"] == 2
    assert found['gpuready_findings{severity="error"}'] == 0 and found['gpuready_goal_ready{goal="driver"}'] == 1
    assert found['gpuready_driver_info{version="580.95.05",cuda="13.0"}'] == 1
    assert not any(series.startswith("gpuready_cause_info") for series in found)


def test_it_agrees_with_the_json(tree):
    report = tree.linux().gpu("RTX 4090").doctor()
    found = samples("--root", tree.root)
    assert found[f'gpuready_cause_info{{id="{report["cause"]}"}}'] == 1
    assert found['gpuready_findings{severity="error"}'] == len(report.ids("error")) > 0
    for layer in report["layers"]:
        assert found[f'gpuready_layer_info{{layer="{layer["id"]}",state="{layer["state"]}"}}'] == 1


def test_an_unknown_count_is_not_zero(tree):
    assert "gpuready_gpus" not in samples("--root", tree.image().root)


def test_a_name_stays_text(tree):
    taken = json.loads(snapshot("--root", tree.linux().gpu("T4").driver("580.95.05").root))
    taken["machine"]["gpus"][0]["name"] = 'a"} 1\ngpuready_ok 0\\'
    found = samples("--from", "-", input=json.dumps(taken))
    assert any(r'name="a\"} 1\\x0agpuready_ok 0\\",' in series.lower() for series in found), found


def test_a_file_is_written_also_when_there_is_a_fault(tree, tmp_path):
    arguments = ["--format", "prometheus", "--root", tree.linux().gpu("T4").root]
    result = run(*arguments, "-o", tmp_path / "gpuready.prom")
    assert (result.returncode, result.stdout) == (1, "")
    assert (tmp_path / "gpuready.prom").read_text() == run(*arguments).stdout
    assert "<options_conflict option=--json other=--format>" in refused(*arguments)
