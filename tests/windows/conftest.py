import pytest

from rig.wine import Wine


@pytest.fixture
def new_machine(tmp_path):
    """There is one prefix, so each machine ends the one before."""
    machines = []

    def make(name):
        if machines:
            machines.pop().close()
        machines.append(Wine(tmp_path / name))
        return machines[0]

    yield make
    for machine in machines:
        machine.close()


@pytest.fixture
def pc(new_machine):
    return new_machine("pc")
