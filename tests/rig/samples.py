"""Container files, each with the line at fault or None. tests/full holds the verdicts to Docker's own."""

SERVICE = "services:\n  app:\n    image: nvidia/cuda:12.4.1-base-ubuntu22.04\n"
DEVICES = (
    SERVICE + "    deploy:\n      resources:\n        reservations:\n          devices:\n            - driver: nvidia\n"
)
GPU = "              capabilities: [gpu]\n"
WHOLE = """\
# A project for daily work
version: "3.8"
name: work
x-common: &common
  restart: unless-stopped
  logging: {driver: json-file, options: {max-size: 10m}}
services:
  train:
    <<: *common
    image: pytorch/pytorch:${TORCH:-2.6.0}-cuda12.4-cudnn9-runtime
    command: ["python", "train.py"]
    working_dir: /work
    shm_size: 2gb
    stdin_open: true
    environment:
      PRICE: $$5
      WORKERS: 4
    ports:
      - "8888:8888"
      - 127.0.0.1:6006:6006/tcp
    volumes:
      - ./code:/work
      - cache:/root/.cache
    ulimits:
      memlock: -1
      stack: {soft: 67108864, hard: 67108864}
    depends_on:
      db:
        condition: service_healthy
    deploy:
      resources:
        limits:
          memory: 8G
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
  db:
    image: postgres:16
    networks: [default, back]
    healthcheck:
      test: pg_isready
      interval: 1m30s
      retries: 5
volumes:
  cache:
networks:
  back: {}
"""
COMPOSE = [
    (WHOLE, None),
    (DEVICES + GPU, None),
    (DEVICES + GPU + "              device_ids: ['0']\n", None),
    (SERVICE + "    gpus: all\n", None),
    (SERVICE + "    gpus:\n      - count: 1\n", None),
    (SERVICE + "    devices: [nvidia.com/gpu=all]\n", None),
    (SERVICE + "    command: |\n      echo a\n      \techo b\n", None),
    (SERVICE + "  other:\n    extends: app\n", None),
    ('{"services": {"app": {"image": "ubuntu", "gpus": "all"}}}', None),
    (DEVICES, 8),
    (DEVICES + "              capabilites: [gpu]\n", 8),
    (DEVICES + "              capabilities: gpu\n", 9),
    (DEVICES + GPU + "              count: many\n", 10),
    (DEVICES + GPU + "              device_ids: [0]\n", 10),
    (DEVICES + GPU + "              count: 1\n              device_ids: ['0']\n", 8),
    (DEVICES.replace("reservations", "reservation") + GPU, 6),
    (DEVICES.replace("reservations", "limits") + GPU, 7),
    (SERVICE + "    gpus: 1\n", 4),
    (SERVICE + "    gpu: all\n", 4),
    (SERVICE + "    shm_size: lots\n", 4),
    (SERVICE + "    image: ubuntu\n", 4),
    (SERVICE + "\truntime: nvidia\n", 4),
    (SERVICE + "     runtime: nvidia\n", 4),
    (SERVICE + "   runtime: nvidia\n", 4),
    (SERVICE + '    command: "python\n    tty: true\n', 4),
    (SERVICE + "    environment:\n      - A: 1\n", 5),
    (SERVICE + "    user: ${UID_THAT_IS_UNSET:?}\n", 4),
    (SERVICE + "    user: ${UID\n", 4),
    (SERVICE + "    volumes: [data:/data]\n", 4),
    (SERVICE + "    depends_on: [db]\n", 4),
    (SERVICE + "    env_file: absent.env\n", 4),
    (SERVICE + "    ports: [eighty]\n", 4),
    (SERVICE + "    <<: *nothing\n", 4),
    (SERVICE + "    extends: app\n", 4),
    ("services:\n  app:\n    runtime: nvidia\n", 2),
    ("service:\n  app:\n    image: ubuntu\n", 1),
    ("services:\n  - app\n", 1),
    (" name: a\n" + SERVICE, 2),
    (SERVICE + "    user: 'a'\n\t# a tab\n", 5),
    (SERVICE + "    network_mode: service:db\n", 4),
    (SERVICE + "    ports: ['99999:80']\n", 4),
]
DAEMON = [
    ("", None),
    ("{}", None),
    ('{"runtimes": {"nvidia": {"args": [], "path": "nvidia-container-runtime"}},\n"default-runtime": "nvidia"}', None),
    ('{"data-root": "/données", "registry-mirrors": ["https://mirror.example/"], "features": {"cdi": true}}', None),
    (
        '{"exec-opts": ["native.cgroupdriver=cgroupfs"], "log-opts": {"max-size": "10m"}, "default-shm-size": "1G"}',
        None,
    ),
    ('{"dns": ["1.1.1.1", "::1"], "mtu": 1400, "proxies": {"http-proxy": "http://proxy:3128"}, "debug": null}', None),
    ('{"default-ulimits": {"memlock": {"Name": "memlock", "Hard": -1, "Soft": -1}}, "log-level": "warn"}', None),
    ('{\n"debug": true,\n}', 3),
    ('{\n"debug": true\n"ipv6": false}', 3),
    ('{\n// for the GPU\n"debug": true}', 2),
    ('{"debug": true}\n{"runtimes": {}}\n', 2),
    ("{\n“debug”: true}", 2),
    ('{\n"runtime": {"nvidia": {"path": "x"}}}', 2),
    ('{\n"runtimes": ["nvidia"]}', 2),
    ('{"runtimes": {\n"nvidia": {"path": 1}}}', 2),
    ('{\n\n"debug": "true"}', 3),
    ('{\n"mtu": -1\n}', 2),
    ('{"log-opts": {\n"max-file": 3}}', 2),
    ('{\n"registry-mirrors": "https://mirror.example"}', 2),
    ('{\n"dns": ["resolver"]}', 2),
    ('{\n"log-level": "loud"}', 2),
    ('{\n"graph": "/data"}', 2),
    ('{\n"default-cgroupns-mode": "shared"}', 2),
    ('{"registry-mirror": ["https://mirror.example"], "unknown": {}}', None),
    ("[]", 1),
]
# dockerd 26 finds these only when it really starts, and not with --validate.
DAEMON_AT_START = [
    ('{"runtimes": {\n"runc": {"path": "x"}}}', 2),
    ('{"registry-mirrors": [\n"mirror.example"]}', 2),
    ('{\n"default-runtime": "nvidia"}', 2),
]
SAVED_AS = {
    "utf-8": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}
