"""For a machine with a working GPU. These use the caller's own variables, and so its toolkit and its Python."""

import os

from rig import work
from rig.run import doctor, verify

OWN = {"env": dict(os.environ), "timeout": 3600}


def test_doctor_finds_the_driver_sound():
    assert doctor("driver", **OWN)["cause"] is None


def test_every_rung_passes_on_every_gpu():
    report = verify(**OWN)
    assert report["passed"], report["findings"]
    assert {(name, gpu["number"]) for gpu in report["gpus"] for name in work.RUNG_1} <= set(report.checks("passed"))


def test_nbody_on_all_of_them():
    report = verify("nbody", **OWN)
    assert (report["passed"], report["checks"][0]["figures"].get("devices")) == (True, len(report["gpus"]))


def test_training_on_each():
    report = verify("train", **OWN)
    assert report["passed"] and all(check["figures"]["accuracy"] > 0.9 for check in report["checks"])
