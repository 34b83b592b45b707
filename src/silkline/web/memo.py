"""Caches query results, so that any number of open dashboards uses only a small share of the store's time."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

_Value = TypeVar("_Value")

_MIN_TTL_SECONDS = 0.5


class Memo(Generic[_Value]):
    """Caches one value for `ttl_factor` times as long as it took to compute.

    The cost is the lower of the last two timings. One slow timing proves little: the first run has statements to
    compile, and any run may meet a busy machine.
    """

    def __init__(self, ttl_factor: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._ttl_factor = ttl_factor
        self._clock = clock
        self._cost = 0.0
        self._lock = threading.Lock()
        self._cached: tuple[_Value, object, float] | None = None

    def get(self, compute: Callable[[], _Value], version: object = None) -> _Value:
        """Return the cached value, or call `compute`. An expired value is reused while `version` is unchanged."""
        with self._lock:
            began = self._clock()
            if self._cached:
                value, cached_version, expires_at = self._cached
                if began < expires_at or (version is not None and version == cached_version):
                    return value
            value, ended = compute(), self._clock()
            cost, self._cost = min(self._cost, ended - began), ended - began
            self._cached = value, version, ended + max(self._ttl_factor * cost, _MIN_TTL_SECONDS)
            return value
