"""Each cause that a machine can show has a case somewhere, where it fires beside a near miss."""

import re

import pytest

from rig.run import TOP

ID = r"(?:windows|wsl|container|gpu|driver|toolkit|compiler|library|cudnn|framework|extension)\.[a-z0-9-]+"
# This one needs another user: see tests/unit/diagnose_test.cpp and tests/full/test_live_machine.py.
CASES = {"gpu.device-permissions"}.union(
    *(re.findall(rf'@case\(\s*"({ID})"', path.read_text()) for path in (TOP / "tests").glob("*/test_*.py"))
)
# No rule of doctor's looks for these. tests/data/messages.tsv has their cases, and test_verify.py the last one's.
NOT_FROM_FACTS = {"extension.build-isolated", "gpu.feature-unsupported", "compiler.out-of-memory", "gpu.too-few"}


def test_every_cause_that_a_rule_names():
    sources = [*(TOP / "src/diagnose").rglob("*.cpp"), TOP / "data/windows.toml"]
    named = re.findall(f'(?<!DropWslSetting{{)"({ID})"', "".join(path.read_text() for path in sources))
    assert set(named) == CASES


def test_every_shared_cause():
    table = TOP.parent / "shared/causes.tsv"
    if not table.exists():
        pytest.skip("../shared is absent")
    assert set(re.findall(f"^({ID})", table.read_text(), re.M)) <= CASES | NOT_FROM_FACTS
