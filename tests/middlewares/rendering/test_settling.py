"""Deciding when a page in the browser has finished loading."""

import pytest

from silkline.middlewares.rendering.settling import FrameActivity, SettleDetector


@pytest.mark.parametrize(
    ("progress", "seconds"),
    [
        (lambda t: FrameActivity(True, 9, 900, timer=60), 0.3),
        (lambda t: FrameActivity(True, 9, 0, timer=60), 1),
        (lambda t: FrameActivity(True, 9, 900, timer=0.1), 2),  # a timer that goes on for ever
        (lambda t: FrameActivity(True, 9, 40, timer=5 - t if t < 5 else 60), 5),
        (lambda t: FrameActivity(True, int(10 * t), 900, timer=60), 10),  # an animation
        (lambda t: FrameActivity(True, 9, 900, timer=60, requests=1), 10),  # a long poll
        (lambda t: FrameActivity(True, 9, 900 * (t > 25), timer=60, requests=t < 25), 25),  # a slow answer
        (lambda t: FrameActivity(False, 9, 900, timer=60), 10),  # a script that never arrives
    ],
)
def test_how_long_a_page_is_waited_for(progress, seconds):
    settling = SettleDetector()
    ended = next(n / 10 for n in range(600) if settling.has_settled([progress(n / 10)], 0, 100 + n / 10))
    assert ended == pytest.approx(seconds, abs=0.25)
