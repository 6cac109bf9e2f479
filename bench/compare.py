"""Times gpuready beside its peers on a real PyTorch environment. Run it through scripts/bench."""

import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measure:
    seconds: float
    megabytes: float
    status: int


def measure(command: list[str], variables: dict[str, str], runs: int) -> Measure:
    """The median wall time after a warm-up, and the peak memory of one more run."""

    def run(*wrapper: str) -> int:
        quiet = subprocess.DEVNULL
        return subprocess.run([*wrapper, *command], env=variables, stdout=quiet, stderr=quiet, check=False).returncode

    status = run()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    # GNU time starts the command from a small process. A child of Python would inherit Python's own peak.
    with tempfile.NamedTemporaryFile("r") as report:
        run("/usr/bin/time", "-o", report.name, "-f", "%M")
        kibibytes = int(report.read().split()[-1])
    return Measure(statistics.median(times), kibibytes * 1024 / 1e6, status)


def compare(ours: list[str], theirs: list[str], variables: dict[str, str]) -> None:
    results = [(ours, measure(ours, variables, 30)), (theirs, measure(theirs, variables, 3))]
    for command, result in results:
        shown = " ".join(Path(word).name for word in command)
        print(f"{shown:<72}{result.seconds * 1000:>10.1f} ms{result.megabytes:>8.1f} MB   status {result.status}")
    print(f"The peer takes {results[1][1].seconds / results[0][1].seconds:.0f} times as long.\n")


def main(program: str, venv: Path) -> None:
    variables = {"PATH": f"{venv}/bin:/usr/local/cuda/bin:/usr/bin:/bin", "VIRTUAL_ENV": str(venv)}
    with tempfile.TemporaryDirectory() as home:
        variables["HOME"] = home
        compare([program, "doctor", "--no-live"], [f"{venv}/bin/env-doctor", "check"], variables)
        serving = Path(f"{venv}-vllm")
        in_serving = {"PATH": f"{serving}/bin:/usr/bin:/bin", "VIRTUAL_ENV": str(serving), "HOME": home}
        compare([program, "doctor", "--no-live"], [f"{serving}/bin/env-doctor", "check"], in_serving)
        toolkit = next(venv.glob("lib/python3*/site-packages/nvidia/cu13"))
        library = str(toolkit / "lib/libcublasLt.so.13")
        compare([program, "inspect", library], [str(toolkit / "bin/cuobjdump"), "-lelf", "-lptx", library], variables)
        command = [program, "verify", "train", "--device", "cpu", "--data", "/usr/share/datasets/fashion-mnist"]
        training = measure(command, variables, 3)
        print(subprocess.check_output(command, env=variables, text=True).splitlines()[0])
        print(f"The whole command takes {training.seconds:.1f} s and {training.megabytes:.0f} MB.\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
