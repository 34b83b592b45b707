"""Telling when a page in the browser has done what it is going to do."""

from collections.abc import Sequence
from typing import NamedTuple

_ENOUGH_TEXT = 500  # characters; a page with less is waited for longer

# In seconds.
_QUIET, _QUIET_WITHOUT_TEXT = 0.25, 1.0
_TIMERS_AWAITED, _TIMERS_AWAITED_WITHOUT_TEXT = 2.0, 5.5  # from the page's load
_ACTIVITY_AWAITED = 10.0


class Progress(NamedTuple):
    """Of one frame, as watch.js reports it."""

    loaded: bool = False
    elements: int = 0
    text: int = 0
    timer: float = 0.0  # seconds until the next one fires
    requests: int = 0


class Settling:
    def __init__(self) -> None:
        self.active_at = 0.0  # when the page last changed, or got an answer
        self._began_at: float | None = None
        self._loaded_at: float | None = None
        self._sizes: list[tuple[int, int]] = []

    def is_over(self, frames: Sequence[Progress], requests: int, now: float) -> bool:
        """Whether nothing is under way, changing or about to fire. A page that never rests is taken as it is."""
        sizes = [(frame.elements, frame.text) for frame in frames]
        if sizes != self._sizes:
            self._sizes, self.active_at = sizes, now
        self._began_at = self._began_at or now
        self._loaded_at = self._loaded_at or (now if frames[0].loaded else None)
        has_text = sum(frame.text for frame in frames) >= _ENOUGH_TEXT
        is_waiting = requests > 0 or any(frame.requests for frame in frames)
        if self._loaded_at is None:
            return has_text and now - self._began_at >= _ACTIVITY_AWAITED
        quiet, timers = (_QUIET, _TIMERS_AWAITED) if has_text else (_QUIET_WITHOUT_TEXT, _TIMERS_AWAITED_WITHOUT_TEXT)
        age, is_changing = now - self._loaded_at, now - self.active_at < quiet
        if age >= _ACTIVITY_AWAITED:  # only the answer that may bring its text is still worth waiting for
            return has_text or not (is_waiting or (is_changing and age < 2 * _ACTIVITY_AWAITED))
        return not (is_waiting or is_changing or any(age + max(frame.timer, 0) < timers for frame in frames))
