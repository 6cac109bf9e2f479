import pytest

from rig.systems import SUITES
from rig.systems.disk import Disk


@pytest.fixture(params=SUITES, scope="session")
def suite(request):
    return request.param


@pytest.fixture
def disk_from(suite, tmp_path):
    """Makes this test's own copy of a cached disk, such as rig.systems.disk.bare."""
    disks = []

    def copy(stage):
        disks.append(Disk(tmp_path / f"system{len(disks)}", stage(suite)))
        return disks[-1]

    yield copy
    for disk in disks:
        disk.close()
