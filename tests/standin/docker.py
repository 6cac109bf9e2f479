#!/usr/bin/python3
"""Stands in for docker, and for systemctl with Docker as its one service. Every image is the Python in /srv/image.

As the real daemon does in tests/systems/test_docker.py, it looks for the GPU's hook only when it starts, a reload
changes only what daemon.json mentions, and containers outlast a restart only with live-restore before and after it.
A running container is a file in /var/lib/docker/running that holds what gpuready asks of it: its runtime, AutoRemove,
StdinOnce, Tty and its list of execs. The file `old` makes it Docker 20.10, whose restart deletes those with AutoRemove.
"""

import json
import os
import shutil
import sys
from pathlib import Path

SOCKET, STATE = Path("/var/run/docker.sock"), Path("/var/lib/docker")
RUNNING = STATE / "running"


def settings(path=STATE / "settings"):
    return json.loads(path.read_text()) if path.exists() else {}


def start(wanted):
    for folder in (STATE / "images", RUNNING):
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o777)
    restores = settings().get("live-restore") and wanted.get("live-restore")
    for container in RUNNING.iterdir():
        if not restores or ((STATE / "old").exists() and container.read_text().split()[1] == "true"):
            container.unlink()
    SOCKET.touch()
    SOCKET.chmod(0o660)
    shutil.chown(SOCKET, group="docker")
    Path("/var/run/docker.pid").write_text(str(os.getpid()))
    return wanted | {"hook": shutil.which("nvidia-container-runtime-hook")}


def systemctl(verb, *_):
    if verb.startswith("is-"):
        return int(verb == "is-failed" or not SOCKET.exists())
    assert verb in ("enable", "disable", "restart", "reload") and Path("/run/systemd/system").exists()
    if verb == "disable" or (verb == "enable" and SOCKET.exists()):
        return 0
    wanted = settings(Path("/etc/docker/daemon.json"))
    (STATE / "settings").write_text(json.dumps(settings() | wanted if verb == "reload" else start(wanted)))
    return 0


def docker(verb, *arguments):
    if not os.access(SOCKET, os.W_OK):
        return "permission denied" if SOCKET.exists() else "Cannot connect to the Docker daemon"
    images = {path.name.replace(" ", "/") for path in (STATE / "images").iterdir()}
    running = sorted(path.name for path in RUNNING.iterdir())
    if verb == "info":
        info = {
            "ServerVersion": "20.10.24+dfsg1" if (STATE / "old").exists() else "28.1.0",
            "OSType": "linux",
            "Runtimes": {"runc": {}} | settings().get("runtimes", {}),
            "ContainersRunning": len(running),
            "ContainersPaused": 0,
            "LiveRestoreEnabled": settings().get("live-restore", False),
            "DockerRootDir": str(STATE),
            "Swarm": {"LocalNodeState": "active" if (STATE / "swarm").exists() else "inactive"},
        }
        print(json.dumps(info))
    elif verb == "ps":
        print(*running, sep="\n")
    elif verb == "container":
        print((RUNNING / arguments[-1]).read_text())
    elif verb == "images":
        print(*images, sep="\n")
    elif verb == "image":
        print(json.dumps([{"Config": {}}] * (arguments[-1] in images)))
        return int(arguments[-1] not in images)
    elif verb == "pull":
        (STATE / "images" / arguments[0].replace("/", " ")).touch()
    elif verb == "build":
        assert Path("Dockerfile").read_text().split("\nFROM ")[1].split()[0] in images
        (STATE / "images" / arguments[1]).touch()
    else:
        image, *command = arguments[arguments.index("--") + 1 :]
        assert verb == "run" and image in images and "--gpus" in arguments
        if not settings()["hook"]:
            return 'docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].'
        program = arguments[arguments.index("--volume") + 1].split(":")[0]
        os.execve(program, [program, *command], os.environ | {"VIRTUAL_ENV": "/srv/image"})
    return 0


sys.exit((systemctl if Path(sys.argv[0]).name == "systemctl" else docker)(*sys.argv[1:]))
