"""Keeping answers for a while, so that any number of open dashboards costs the store a small share of its time."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

_Value = TypeVar("_Value")

_LEAST_REST = 0.5


class Memo(Generic[_Value]):
    """An answer is kept for `patience` times as long as it took to work out, in the quicker of the last two times.

    One slow time proves nothing: the first has statements to compile, and any may meet a busy machine.
    """

    def __init__(self, patience: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._patience = patience
        self._clock = clock
        self._cost = 0.0
        self._lock = threading.Lock()
        self._kept: tuple[_Value, object, float] | None = None

    def get(self, work: Callable[[], _Value], version: object = None) -> _Value:
        """With a `version`, it is also kept for as long as that stays the same."""
        with self._lock:
            began = self._clock()
            if self._kept:
                value, its_version, until = self._kept
                if began < until or (version is not None and version == its_version):
                    return value
            value, ended = work(), self._clock()
            cost, self._cost = min(self._cost, ended - began), ended - began
            self._kept = value, version, ended + max(self._patience * cost, _LEAST_REST)
            return value
