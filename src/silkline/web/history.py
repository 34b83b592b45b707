"""Resamples the statistics that workers recorded into a time series with even steps."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from silkline.errors import UsageError
from silkline.model.links import State
from silkline.reports.site_status import worker_records
from silkline.stores.sample_log import ProgressSample
from silkline.stores.store import Store
from silkline.web.overview import SHORT_TTL_FACTOR
from silkline.web.watched import CrawlContext

SPANS = {"run": None, "10m": 600, "1d": 86_400, "30d": 30 * 86_400}

_MAX_STEPS = 60
_RATE_WINDOW_SECONDS = 10.0


def history_of(crawl: CrawlContext, span: str) -> dict[str, Any]:
    """Return the time series and the current page rate for one of the SPANS."""
    if span not in SPANS:
        raise UsageError(f"span must be one of {', '.join(SPANS)}.")
    if not (store := crawl.store):
        return {"span": span, "pages_a_second": None, "steps": []}
    return {"span": span} | crawl.cached(
        f"history {span}", lambda: _read(store, SPANS[span]), ttl_factor=SHORT_TTL_FACTOR
    )


def steps_between(samples: Sequence[ProgressSample], start: float, end: float) -> list[dict[str, Any]]:
    """Divide the time from `start` to `end` into even steps, no finer than the samples.

    A step's rates are means over the step, and its counts are those at its end.
    """
    count = min(max(len(samples) - 1, round((end - start) / max(_duration(samples), 1e-3))), _MAX_STEPS)
    if len(samples) < 2 or end <= start:
        return []
    moments = [_interpolate(samples, start + (end - start) * n / count) for n in range(count + 1)]
    return [_step(before, after) for before, after in pairwise(moments)]


def _read(store: Store, seconds: int | None) -> dict[str, Any]:
    with store.read() as transaction:
        log, now, running = transaction.samples, transaction.now, bool(worker_records(transaction))
        if seconds:
            samples = log.since(now - seconds)
        elif last := log.last():  # if the last run fetched nothing, show the one before it
            samples = log.of_run((not running and log.run_that_reached(last.fetches)) or last.run_began_at)
        else:
            samples = []
    if not samples:
        return {"pages_a_second": None, "steps": []}
    end = now if seconds and not running else samples[-1].at
    start = now - seconds if seconds else samples[0].at
    since = max(end - _RATE_WINDOW_SECONDS, samples[0].at) if running else start
    rate = _step(_interpolate(samples, since), _interpolate(samples, end))["pages_a_second"] if end > since else None
    return {"pages_a_second": rate, "steps": steps_between(samples, start, end)}


def _duration(samples: Sequence[ProgressSample]) -> float:
    return samples[-1].at - samples[0].at if samples else 0.0


def _interpolate(samples: Sequence[ProgressSample], moment: float) -> ProgressSample:
    """Interpolate a sample at `moment`. Counts change linearly within a run, and are constant between runs."""
    position = bisect_right(samples, moment + 1e-6, key=lambda sample: sample.at)
    if position == 0:
        return samples[0]._replace(at=moment)
    before, after = samples[position - 1], samples[min(position, len(samples) - 1)]
    if before is after or before.run_began_at != after.run_began_at:
        return before._replace(at=moment)
    share = (moment - before.at) / (after.at - before.at)

    def between(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
        return {name: count + share * (new[name] - count) for name, count in old.items()}

    states, traffic = between(before.states, after.states), between(before.traffic, after.traffic)
    return before._replace(at=moment, states=states, traffic=traffic, harvest_rate=after.harvest_rate)


def _step(before: ProgressSample, after: ProgressSample) -> dict[str, Any]:
    def rate(old: float, new: float) -> float:
        return float(f"{max(new - old, 0) / (after.at - before.at):.4g}")  # an edit can lower a count

    stored = after.states[State.STORED]
    return {
        "from": before.at,
        "to": after.at,
        "pages_a_second": rate(before.states[State.STORED], stored),
        "traffic": {name: rate(before.traffic[name], count) for name, count in after.traffic.items()},
        "states": {name: round(count) for name, count in after.states.items()},
        "harvest_rate": after.harvest_rate,
        "recent_harvest_rate": after.recent_harvest_rate,
    }
