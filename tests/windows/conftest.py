import os
from pathlib import Path

import pytest

from rig.installers import AT_LOGON, VARIABLES, exported
from rig.wine import Wine, copied_prefix


@pytest.fixture
def new_machine(tmp_path):
    """There is one prefix, so each machine ends the one before."""
    machines = []

    def make(name):
        machines.append(Wine(tmp_path / name, machines.pop() if machines else None))
        return machines[0]

    yield make
    for machine in machines:
        machine.close()


@pytest.fixture
def pc(new_machine):
    return new_machine("pc")


@pytest.fixture
def users_registry(pc):
    """It is put back afterwards."""
    pc.undo += [f"[-{AT_LOGON}]", f"[-{VARIABLES}]", *exported(pc, VARIABLES).splitlines()[1:]]


@pytest.fixture(scope="session", autouse=True)
def own_prefix(worker_id):
    """Each worker has its own copy of the prefix that `scripts/test --windows` prepares."""
    original = Path(os.environ["WINEPREFIX"])
    with copied_prefix(original, original.with_name(f"wine-{worker_id}")):
        yield
