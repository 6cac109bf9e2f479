"""No change, and no undo, stops a running container. tests/systems/test_docker.py does the same to a real daemon."""

import json

import pytest

from rig.run import DATA, plan, run, snapshot

CARD = ["--gpu", "RTX 4090", "--driver", "580.95.05"]
RUNNING, DAEMON_JSON = "/var/lib/docker/running", "/etc/docker/daemon.json"


@pytest.fixture
def box(box):
    box.sh("mkdir -p /run/systemd/system")
    return box


def ids(steps):
    return [step["id"] for step in steps]


def test_from_setup_to_undo(box):
    assert box.change("setup", "docker", *CARD)["waiting"][0]["summary"] == "<log_in_again>"
    settings = box.sh(f"cat {DAEMON_JSON}")

    # The toolkit's files are now newer than the daemon.
    box.sh(
        f"""echo 'runc false false false [4f1c]' > {RUNNING}/job
        touch /var/lib/docker/swarm /usr/bin/nvidia-container-runtime-hook
        mkdir /etc/nvidia-container-runtime"""
    )
    report = box.change("fix", "docker", *CARD)
    assert (report["taken"], report["waiting"][0]["summary"]) == ([], "<restart_stopping_these containers=job>")

    box.sh("rm /var/lib/docker/swarm")
    assert "<exec_is_running containers=job>" in box.change("fix", "docker", *CARD)["failures"][0]

    box.sh(f"echo 'runc false true false []' > {RUNNING}/job")
    assert "<input_would_end containers=job>" in box.change("fix", "docker", *CARD)["failures"][0]

    box.sh(f"echo 'runc true true true []' > {RUNNING}/job; touch /var/lib/docker/old")
    assert "<old_daemon_removes containers=job>" in box.change("fix", "docker", *CARD)["failures"][0]

    box.sh("rm /var/lib/docker/old")
    report = box.change("fix", "docker", *CARD)
    assert (report["state"], ids(report["taken"])) == ("done", ["restart-docker"])
    assert report["taken"][0]["command"] == []
    assert box.sh(f"ls {RUNNING}; cat {DAEMON_JSON}") == "job\n" + settings
    assert not json.loads(box.sh("docker info"))["LiveRestoreEnabled"]

    box.sh(f"echo '{{\"runtimes\": {{}}}}' > {DAEMON_JSON}; systemctl reload docker")
    assert ids(box.change("fix", "container.toolkit-missing", *CARD)["taken"]) == ["register-runtime", "reload-docker"]
    assert box.undone()
    assert "nvidia" not in json.loads(box.sh("docker info"))["Runtimes"]

    assert "<package_stops_containers containers=job package=docker-ce>" in box.change("undo", "1")["failures"][0]
    assert "docker" in box.sh("id -nG student")


@pytest.mark.parametrize(
    "answer, changed, summary, command",
    [
        ("running", {}, "<restart_sparing_these containers=", ""),
        ("running", {"LiveRestoreEnabled": True}, "<restart_sparing_these ", "systemctl restart docker"),
        ("running", {"ContainersRunning": 0}, "<restart_idle_docker>", "systemctl restart docker"),
        ("running", {"ContainersRunning": 0, "ContainersPaused": 2}, "<restart_sparing_these ", ""),
        ("running", {"Swarm": {"LocalNodeState": "locked"}}, "<restart_stopping_these ", "systemctl restart docker"),
        ("denied", {}, "<restart_sparing_any>", ""),
    ],
)
def test_the_plan_says_what_a_restart_does(tree, answer, changed, summary, command):
    """The answers are those of Debian 13's Docker, with fewer keys."""
    info = json.loads((DATA / f"docker/info-26-{answer}.json").read_text()) | changed
    tree.write("info", json.dumps(info | {"Runtimes": {"runc": {}}})).write("bin/dockerd", mode=0o755)
    tree.write("bin/docker", f"#!/bin/sh\n[ $1 = ps ] && echo job shell || /bin/cat {tree / 'info'}\n", 0o755)
    taken = json.loads(snapshot(env={"PATH": tree / "bin"}))
    assert "shell" not in json.dumps(taken["machine"]["containers"])
    taken["machine"]["containers"] |= {"has_systemd": True, "has_toolkit": False}
    steps = plan("docker", "--from", "-", *CARD, input=json.dumps(taken))["steps"]
    step = next(step for step in steps if step["summary"].startswith("<restart_"))
    assert step["summary"].startswith(summary)
    assert " ".join(step["command"]) == command


@pytest.mark.parametrize(
    "release, package, compose",
    [
        ("debian 12 bookworm", "docker-compose", "docker-compose"),
        ("debian 13 trixie", "docker-compose", "docker compose"),
        ("ubuntu 24.04 noble", "docker-compose-v2", "docker compose"),
    ],
)
def test_the_distributions_docker_gets_its_own_compose(tree, tmp_path, release, package, compose):
    tree.linux().docker().write("var/lib/dpkg/info/docker.io.md5sums")
    tree.write("etc/os-release", "ID={}\nVERSION_ID={}\nVERSION_CODENAME={}\n".format(*release.split()))
    taken = tree.doctor_snapshot()
    assert plan("toolkit", "--in", "container", "--from", "-", *CARD, input=taken).goes(f"apt-get install {package}")
    run("container", "init", "toolkit", "--from", "-", *CARD, cwd=tmp_path, input=taken)
    assert f": {compose} run --rm dev" in (tmp_path / "compose.yaml").read_text()


def test_debians_client_gets_debians_daemon(tree):
    tree.linux().write("etc/os-release", "ID=debian\nVERSION_ID=13\nVERSION_CODENAME=trixie\n")
    taken = json.loads(tree.doctor_snapshot())
    taken["machine"]["containers"]["engines"] = [{"client": "docker", "state": "down", "package": "docker.io"}]
    text = plan("docker", "--from", "-", *CARD, input=json.dumps(taken)).text()
    assert "apt-get install docker.io\n" in text
    assert "docker-ce" not in text
