"""The real .exe runs its kernels through the stand-in driver."""

import pytest

from rig import work
from rig.run import verify


@pytest.fixture
def climb(pc):
    def run(*arguments, **variables):
        pc.variables |= variables
        return verify(*arguments, **pc.options())

    pc.gpu("RTX 4090")
    return run


@pytest.mark.parametrize(
    "scenario", [work.first_rung_passes, work.nbody_passes_on_five, work.training_agrees_with_the_cpu]
)
def test_work_passes(climb, scenario):
    scenario(climb)


@pytest.mark.parametrize("kind", work.FAULTS)
def test_a_fault_is_put_on_its_gpu(climb, kind):
    work.fault_is_put_on_its_gpu(climb, kind)
