"""The real .exe runs its kernels through the stand-in driver."""

import pytest

from rig import work
from rig.run import verify


@pytest.fixture
def on_standin(pc):
    def run(*arguments, **variables):
        pc.variables |= variables
        return verify(*arguments, **pc.options())

    pc.gpu("RTX 4090")
    return run


@pytest.mark.parametrize(
    "scenario", [work.the_drivers_checks_pass, work.nbody_passes_on_five, work.training_agrees_with_the_cpu]
)
def test_work_passes(on_standin, scenario):
    scenario(on_standin)


@pytest.mark.parametrize("kind", work.FAULTS)
def test_a_fault_names_its_gpu(on_standin, kind):
    work.fault_names_its_gpu(on_standin, kind)
