"""What `verify` must do with the stand-in driver, on Linux and under Wine. `verify` runs it with some variables."""

DRIVER_CHECKS = ["memory", "copies", "product"]
FAULTS = {
    "wrong": "gpu.wrong-result",
    "hang": "driver.unresponsive",
    "crash": "driver.unresponsive",
    "full": "gpu.out-of-memory",
    "lost": "gpu.lost",
}
SMALL = ["--samples", "1000", "--epochs", "2"]


def the_drivers_checks_pass(verify):
    report = verify("driver", STANDIN_GPUS="30 120")
    assert (report["cause"], report.checks("passed")) == (
        None,
        [(name, gpu) for gpu in (0, 1) for name in DRIVER_CHECKS],
    )


def nbody_passes_on_five(verify):
    report = verify("nbody", "--devices", "5", "--bodies", "1501", "--iterations", "2", STANDIN_GPUS="86 " * 5)
    figures = report["checks"][0]["figures"]
    assert (report["passed"], figures["devices"], figures["bodies"]) == (True, 5, 1501)
    assert abs(figures["interactions_per_second"] * figures["seconds"] / (2 * 1501**2) - 1) < 1e-6


def training_agrees_with_the_cpu(verify):
    report = verify("train", *SMALL)
    assert (report["passed"], [check["device"] for check in report["checks"]]) == (True, ["cpu", "gpu"])
    cpu, gpu = (check["figures"] for check in report["checks"])
    assert gpu["accuracy"] > 0.6 and abs(gpu["accuracy"] - cpu["accuracy"]) < 0.02
    assert abs(gpu["speedup"] * gpu["seconds"] / cpu["seconds"] - 1) < 1e-6


def fault_names_its_gpu(verify, kind):
    limit = ["--timeout", "6"] if kind == "hang" else []
    for check in (["driver"], ["nbody", "--bodies", "512"]):
        report = verify(*check, *limit, STANDIN_GPUS="89 89 89", STANDIN_FAULT=f"{kind} 1")
        # nbody may be only slow.
        cause = "program.check-failed" if (kind, check[0]) == ("hang", "nbody") else FAULTS[kind]
        assert (report["cause"], [gpu for _, gpu in report.checks("failed")]) == (cause, [1])
        assert "<gpu_with_name name=Stand-in 1 number=1>" in report.evidence()
        assert len(report.checks("passed")) == (6 if check == ["driver"] else 0)
