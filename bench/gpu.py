"""Runs every benchmark and both back ends' tests on a GPU, in under ten minutes.

It runs in the kit that `./dev bench gpu` packs, and needs neither a network nor a compiler.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
# Each step's share of the time, in seconds. What one leaves goes to the next.
SHARES = {
    "chains": 90,
    "fused": 50,
    "programs": 60,
    "contractions": 50,
    "python": 100,
    "cuda": 110,
    "opencl": 110,
}
# Compiling kernels takes most of a test's time, so several processes share the tests.
SHARDS = min(os.cpu_count() or 1, 12)
ON_DEVICE = "*/Device:Families.*:Device.*:SpiedDevice.*"
OWN_CODE = {"cuda": "OwnStream.*", "opencl": "OwnQueue.*"}
PYTHON_TESTS = ["devices", "arithmetic", "elements", "expressions", "random", "selection"]


class Job(NamedTuple):
    command: list[str]
    variables: dict[str, str]


def enter_kit() -> None:
    os.chdir(ROOT)
    libraries = [str(ROOT / "lib"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    os.environ.update(
        LD_LIBRARY_PATH=":".join(libraries),
        PYTHONPATH=str(ROOT / "python"),
        PLICA_BUILD=str(ROOT / "bin"),
        PYTHONUNBUFFERED="1",
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
    )


def back_ends_of(kind: str, **variables: str) -> list[str]:
    """Those that have a device whose kind matches the pattern."""
    listed = subprocess.check_output(
        ["bin/plica", "devices"], env=os.environ | variables, text=True
    )
    return sorted(set(re.findall(rf"^(cuda|opencl):\d+ +{kind}", listed, re.MULTILINE)))


def find_gpus() -> list[str]:
    # Containers often have NVIDIA's library without the file that names it to the loader.
    nvidia = {"OCL_ICD_VENDORS": "libnvidia-opencl.so.1"}
    if "opencl" not in back_ends_of("gpu") and "opencl" in back_ends_of("gpu", **nvidia):
        os.environ.update(nvidia)
    return back_ends_of("gpu")


def jobs_of(step: str, back_ends: list[str], options: argparse.Namespace) -> list[Job]:
    """They run side by side. There are none if the step's device is missing."""
    if step in OWN_CODE:
        chosen = f"{'Device.*' if options.trial else ON_DEVICE}:{OWN_CODE[step]}"
        command = ["bin/plica_tests", "--gtest_brief=1", f"--gtest_filter={chosen}"]
        variables = {"PLICA_TEST_DEVICE": step, "GTEST_TOTAL_SHARDS": str(SHARDS)}
        shards = range(SHARDS if step in back_ends else 0)
        return [Job(command, variables | {"GTEST_SHARD_INDEX": str(i)}) for i in shards]
    if step == "python":
        files = [f"test_{name}.py" for name in PYTHON_TESTS[: 1 if options.trial else None]]
        return [
            Job([sys.executable, "-m", "pytest", f"tests/python/{file}"], {"PLICA_TEST_DEVICE": on})
            for on in back_ends
            for file in [*files, *(["exchange_cuda.py"] if on == "cuda" else [])]
        ]
    flags = {"--trial": options.trial, "--peers": options.peers, "--opencl": "opencl" in back_ends}
    command = [sys.executable, "bench/gpu_suites.py", step, options.only]
    command += [flag for flag, given in flags.items() if given]
    return [Job(command, {})] if "cuda" in back_ends or options.trial else []


def run(jobs: list[Job], deadline: float) -> str:
    """Shows what the jobs print, ends those that outlast the deadline, and gives the verdict."""
    if not jobs:
        return "not run, for lack of its device"
    with ExitStack() as stack:
        logs = [stack.enter_context(tempfile.TemporaryFile("w+", errors="replace")) for _ in jobs]
        processes = [
            subprocess.Popen(
                job.command,
                env=os.environ | job.variables,
                stdout=log if len(jobs) > 1 else None,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            for job, log in zip(jobs, logs, strict=True)
        ]
        try:
            for process in processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(deadline - time.monotonic(), 0))
        finally:
            late = [process for process in processes if process.poll() is None]
            for process in late:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        for log in logs:
            log.seek(0)
            print(re.sub(r"(?m)^(Running main|Note:|\[=====).*\n", "", log.read()), end="")
    if any(process.returncode != 0 for process in processes if process not in late):
        return "FAILED"
    return "OUT OF TIME; run it alone" if late else "passed"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench gpu", description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"of {', '.join(SHARES)}")
    parser.add_argument("--only", default="", metavar="NAME", help="a part of workloads' names")
    parser.add_argument("--peers", action="store_true", help="time CuPy and JAX too")
    parser.add_argument("--trial", action="store_true", help="try it small, without a GPU")
    parser.add_argument("--seconds", type=float, default=sum(SHARES.values()), help="for it all")
    options = parser.parse_args()
    steps = options.steps or list(SHARES)
    if unknown := set(steps) - set(SHARES):
        parser.error(f"there is no step {min(unknown)}; choose from {', '.join(SHARES)}")

    deadline = time.monotonic()
    enter_kit()
    back_ends = (
        [each for each in back_ends_of("") if each != "cuda"] if options.trial else find_gpus()
    )
    if not back_ends and not options.trial:
        sys.exit(
            "There is no GPU here. Take build/kit.tar.gz to a machine that has one, and run:\n"
            "  tar -xzf kit.tar.gz && kit/dev bench gpu"
        )
    verdicts = []
    for step in steps:
        print(f"== {step}", flush=True)
        start = time.monotonic()
        deadline += options.seconds * SHARES[step] / sum(SHARES[each] for each in steps)
        verdict = run(jobs_of(step, back_ends, options), deadline)
        verdicts.append((step, time.monotonic() - start, verdict))
    print("==", *(f"{step:14}{took:5.0f} s  {said}" for step, took, said in verdicts), sep="\n")
    sys.exit(any(not said.startswith(("passed", "not run")) for *_, said in verdicts))


if __name__ == "__main__":
    main()
