"""Only "not found" means that a release is absent. The curl is the real one."""

import pytest

from rig.workshop import toolkit_archives

NEWEST = "/cuda/redist/redistrib_13.2.2.json"


@pytest.fixture
def goal(mirror):
    return [
        "toolkit==13.2",
        *mirror.publish("13.2.1", toolkit_archives()).publish("13.2.2", toolkit_archives()).options(),
    ]


def downloaded(mirror):
    return {path.split("-")[-2] for path, _ in mirror.requests if path.endswith(".tar.xz")}


@pytest.mark.parametrize("status", [401, 403, 429, 503])
def test_an_http_error_does_not_pick_an_older_release(shop, mirror, goal, status):
    mirror.errors[NEWEST] = [status] * 9
    assert f"<{'http_busy' if status >= 429 else 'http_status'} status={status}>" in shop.setup(*goal)["failures"][0]
    assert downloaded(mirror) == set()


@pytest.mark.parametrize("status", [404, 410])
def test_a_release_that_is_not_there_is_skipped(shop, mirror, goal, status):
    mirror.errors[NEWEST] = [status]
    assert shop.setup(*goal)["state"] == "done" and downloaded(mirror) == {"13.2.1"}


def test_a_busy_server_is_asked_again_for_an_archive(shop, mirror, goal):
    mirror.errors = {path: [503] for path in mirror.files if "nvcc" in path}
    assert shop.setup(*goal)["state"] == "done" and downloaded(mirror) == {"13.2.2"}


def test_a_failed_archive_names_the_status(shop, mirror, goal):
    mirror.errors = {path: [403] for path in mirror.files if "nvcc" in path}
    assert "<http_status status=403>" in shop.setup(*goal)["failures"][0]


def test_a_manifest_in_a_folder_that_cannot_be_read_is_not_absent(shop, mirror, goal):
    for path, content in mirror.files.items():
        shop.write("my mirror" + path, content)
    arguments = "toolkit==13.2", "--user", "--mirror", shop / "my mirror", "--trust-mirror"
    newest = shop / ("my mirror" + NEWEST)
    newest.unlink()
    newest.symlink_to(newest)
    assert "redistrib_13.2.2.json" in shop.setup(*arguments)["failures"][0]
    newest.unlink()
    assert shop.setup(*arguments)["state"] == "done"
