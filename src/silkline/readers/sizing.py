"""Sizes a worker's reader pool by its share of the machine's cores."""

import math
import os
import sys
from pathlib import Path
from typing import NamedTuple

_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


class PoolSize(NamedTuple):
    """How many readers a pool may have, and whether it uses them for speed as well as for safety."""

    processes: int = 1
    spreads: bool = False  # a busy crawl sends even ordinary pages to the readers

    @property
    def for_one_kind(self) -> int:
        """The readers that pages may occupy at once, or documents. One is left for the other kind."""
        return max(self.processes - 1, 1)


def pool_size(configured: int | None, workers: int) -> PoolSize:
    """Return the size for one of `workers` on this machine. `configured` is the crawl file's `reader_processes`."""
    if configured:
        return PoolSize(configured, spreads=configured > 1)
    share = usable_cores() // workers
    return PoolSize(max(share, 2) + 1, spreads=share > 1)  # at least two of a kind, so one slow file stops no other


def usable_cores() -> int:
    """Count the cores that this process may use, within its CPU affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    try:
        quota, period = map(int, _CONTAINER_QUOTA.read_text().split())
    except (OSError, ValueError):  # there is no such file, or the quota is "max"
        return cores
    return min(cores, math.ceil(quota / period))
