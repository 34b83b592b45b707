"""Detects when a page in the browser has settled: finished loading and changing."""

from collections.abc import Sequence
from typing import NamedTuple

_MIN_TEXT_LENGTH = 500  # a page with less text gets longer to settle

# In seconds.
_QUIET_PERIOD, _QUIET_PERIOD_WITHOUT_TEXT = 0.25, 1.0  # how long the page must stay unchanged
_TIMER_WINDOW, _TIMER_WINDOW_WITHOUT_TEXT = 2.0, 5.5  # wait for timers due this soon after the load
_ACTIVITY_TIMEOUT = 10.0  # after this, a page that has text is taken even if it is still active


class FrameActivity(NamedTuple):
    """The state of one frame, as watch.js reports it."""

    loaded: bool = False
    elements: int = 0
    text: int = 0  # characters
    timer: float = 0.0  # seconds until the next timer fires
    requests: int = 0  # fetch and XHR requests in flight


class SettleDetector:
    """Tracks a page's activity across polls, to decide when to take its snapshot."""

    def __init__(self) -> None:
        self.active_at = 0.0  # when the page last changed, or got a response
        self._began_at: float | None = None
        self._loaded_at: float | None = None
        self._sizes: list[tuple[int, int]] = []

    def has_settled(self, frames: Sequence[FrameActivity], requests: int, now: float) -> bool:
        """Decide whether the page has settled: no request in flight, no recent change, and no timer about to fire.

        A page that never settles is accepted after a timeout.
        """
        sizes = [(frame.elements, frame.text) for frame in frames]
        if sizes != self._sizes:
            self._sizes, self.active_at = sizes, now
        self._began_at = self._began_at or now
        self._loaded_at = self._loaded_at or (now if frames[0].loaded else None)
        has_text = sum(frame.text for frame in frames) >= _MIN_TEXT_LENGTH
        is_waiting = requests > 0 or any(frame.requests for frame in frames)
        if self._loaded_at is None:
            return has_text and now - self._began_at >= _ACTIVITY_TIMEOUT
        quiet, timer_window = (
            (_QUIET_PERIOD, _TIMER_WINDOW) if has_text else (_QUIET_PERIOD_WITHOUT_TEXT, _TIMER_WINDOW_WITHOUT_TEXT)
        )
        age, is_changing = now - self._loaded_at, now - self.active_at < quiet
        if age >= _ACTIVITY_TIMEOUT:  # keep waiting only for a response that may bring the text
            return has_text or not (is_waiting or (is_changing and age < 2 * _ACTIVITY_TIMEOUT))
        return not (is_waiting or is_changing or any(age + max(frame.timer, 0) < timer_window for frame in frames))
