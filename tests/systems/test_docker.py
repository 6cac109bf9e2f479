"""A real Docker daemon under systemd. The Container Toolkit is a stand-in, whose hook leaves /gpu in a container."""

import json

from rig.run import check
from rig.systems.docker import (
    CARD,
    daemon_process,
    gets_gpu,
    import_image,
    info,
    processes,
    with_debians_docker,
    without_docker,
)

DAEMON_JSON = "/etc/docker/daemon.json"


def without_debians_archive(disk):
    """Under emulation, apt takes a minute each time that it reads Debian's lists."""
    disk.sh("rm /etc/apt/sources.list; apt-get update")
    return disk


def taken(report):
    return [step["id"] for step in report["taken"]]


def cause(machine):
    return machine.doctor("docker", *CARD)["cause"]


def set_up(machine):
    """The first run ends by asking for a new login, which each later command has."""
    report = machine.change("setup", "docker", *CARD)
    assert report["state"] == "paused", (report["failures"], report.log[-3000:])
    assert [step["summary"] for step in report["waiting"]] == ["<log_in_again>"]
    assert machine.change("setup", "docker", *CARD)["state"] == "unchanged"
    assert cause(machine) is None
    return report


def works_in_a_project(machine, compose):
    """From `container init` to a service that runs, and back."""
    assert machine.run("container", "init", "toolkit", *CARD).returncode == 0
    import_image(machine, machine.sh("sed -n 's/^FROM //p' project/Dockerfile", "student").strip())
    report = machine.change("setup", "toolkit", "--in", "container", *CARD)
    assert report["state"] == "done", (report["failures"], report.log[-3000:])
    assert report["next"][-1] == f"{compose} run --rm dev"
    assert machine.run("container", "check", *CARD).returncode == 0
    assert check("gpuready-project-toolkit", *CARD, **machine.options())["unknown"] == []
    machine.sh(f"cd project; {compose} up -d; {compose} exec -T dev touch made", "student")
    assert machine.sh(f"cd project; {compose} exec -T dev cat /gpu; stat -c %U made", "student") == "student\n"
    machine.sh(f"cd project; {compose} down -t 0", "student")
    assert machine.change("undo")["state"] == "done"


def test_from_a_bare_system_and_back(disk_from):
    with without_debians_archive(disk_from(without_docker)).boot() as machine:
        packages = machine.packages()
        assert cause(machine) == "container.engine-missing"
        set_up(machine)
        import_image(machine)
        assert gets_gpu(machine)
        assert gets_gpu(machine, "--runtime nvidia")
        works_in_a_project(machine, "docker compose")

        machine.sh("docker run -d --name job tiny sleep 9999")
        running = processes(machine)
        report = machine.change("undo")
        assert "<package_stops_containers containers=job package=docker-ce>" in report["failures"][0]
        assert processes(machine) == running
        assert gets_gpu(machine)

        machine.sh("docker rm -f job")
        report = machine.change("undo")
        assert (report["state"], report["left"]) == ("done", []), report.log[-3000:]
        assert machine.packages() == packages
        assert "docker" not in machine.sh("id -nG student")
        machine.sh(f"test ! -e {DAEMON_JSON}; ! pgrep dockerd")


def test_debians_docker_keeps_its_containers(disk_from, suite):
    with disk_from(with_debians_docker).boot() as machine:
        import_image(machine)
        machine.sh("docker run -d --name job tiny sleep 9999")
        machine.sh(f"docker run -dit --rm={str(suite != 'bookworm').lower()} --name shell -p 8080:80 tiny bash")
        running, daemon, settings = processes(machine), daemon_process(machine), machine.sh(f"cat {DAEMON_JSON}")
        packages = machine.packages()
        set_up(machine)
        assert daemon_process(machine) != daemon
        assert processes(machine) == running
        assert gets_gpu(machine)
        assert not info(machine)["LiveRestoreEnabled"]
        assert list(json.loads(machine.sh(f"cat {DAEMON_JSON}"))) == ["log-opts", "runtimes"]
        works_in_a_project(machine, "docker-compose" if suite == "bookworm" else "docker compose")

        machine.sh("docker run -d --name gpu --runtime nvidia tiny sleep 9999")
        assert "<containers_need_runtime containers=gpu>" in machine.change("undo")["failures"][0]
        machine.sh("docker rm -f gpu")
        daemon = daemon_process(machine)
        report = machine.change("undo")
        assert (report["state"], report["left"]) == ("done", []), report.log[-3000:]
        assert (daemon_process(machine), processes(machine)) == (daemon, running)
        assert (machine.packages(), machine.sh(f"cat {DAEMON_JSON}")) == (packages, settings)
        assert "nvidia" not in info(machine)["Runtimes"]


def test_what_people_do_to_docker(disk_from, suite):
    with without_debians_archive(disk_from(with_debians_docker)).boot() as machine:
        import_image(machine)
        machine.sh("usermod -aG docker student; docker run -d --name job tiny sleep 9999")
        running = processes(machine)

        # A command from `docker exec` would lose its output.
        machine.sh("docker exec -d job sleep 9999")
        report = machine.change("setup", "docker", *CARD)
        assert "<exec_is_running containers=job>" in report["failures"][0]
        assert processes(machine) == running

        # A reload makes Docker list the runtime, and leaves --gpus broken.
        machine.sh("pkill -x sleep --newest; systemctl reload docker")
        assert not gets_gpu(machine)
        assert "nvidia" in info(machine)["Runtimes"]
        assert cause(machine) == "container.toolkit-missing"

        # Debian 12's Docker deletes a container with --rm when it starts, even with live-restore.
        started = "until docker ps | grep -q brief; do sleep 1; done"
        obstacles = {"input_would_end": "systemd-run sh -c 'sleep 9999 | docker run -i --name brief tiny cat'"}
        if suite == "bookworm":
            obstacles["old_daemon_removes"] = "docker run -d --rm --name brief tiny sleep 9999"
        for reason, command in obstacles.items():
            machine.sh(f"{command}; {started}")
            assert f"<{reason} containers=brief>" in machine.change("fix", "docker", *CARD)["failures"][0]
            machine.sh("docker rm -f brief")

        machine.sh("docker swarm init --advertise-addr 127.0.0.1")
        report = machine.change("fix", "docker", *CARD)
        assert report["waiting"][0]["summary"] == "<restart_stopping_these containers=job>"
        machine.sh("docker swarm leave --force")
        assert taken(machine.change("fix", "docker", *CARD)) == ["restart-docker"]
        assert processes(machine) == running
        assert gets_gpu(machine)

        # With the hook in place, the runtime needs no restart.
        machine.sh(f"echo '{{\"runtimes\": {{}}}}' > {DAEMON_JSON}; systemctl reload docker")
        daemon = daemon_process(machine)
        report = machine.change("fix", "container.toolkit-missing", *CARD)
        assert taken(report) == ["register-runtime", "reload-docker"]
        assert daemon_process(machine) == daemon
        assert gets_gpu(machine, "--runtime nvidia")

        # A stray comma, with which Docker fails until systemd gives up on it.
        machine.sh(f"docker rm -f job; echo '{{\"debug\": false,}}' > {DAEMON_JSON}; ! systemctl restart docker")
        machine.sh("until systemctl -q is-failed docker; do sleep 1; done", timeout=600)
        assert cause(machine) == "container.config-invalid"
        report = machine.change("fix", "docker", *CARD)
        assert report["state"] == "done", (report["failures"], report.log[-3000:])
        assert gets_gpu(machine)
