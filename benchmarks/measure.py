"""What one run of a command costs."""

import os
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu: float
    peak_mb: float


def measure(command: list[str], folder: Path, started=lambda process: None) -> Cost:
    """What it prints goes to the file `log` in the folder. `started` is given the process, and must not reap it.

    Linux never reports a child's peak memory as less than its parent's, so the caller must stay small.
    """
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    began = time.monotonic()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
    try:
        started(process)
        _, status, usage = os.wait4(process.pid, 0)
    except BaseException:
        process.kill()
        raise
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit((folder / "log").read_text())
    return Cost(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def mean_cost(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(mean, zip(*costs, strict=True)))
