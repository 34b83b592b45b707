"""Computes the charts' SVG geometry, in a 100 by 100 box that the page stretches."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby
from math import floor, log10
from typing import Any, NamedTuple

from silkline.model.links import State, Traffic

Values = Sequence[float | None]

# Rejected links would dwarf the others.
_CHARTED_STATES = (State.STORED, State.REDIRECTED, State.SKIPPED, State.FAILED, State.FETCHING, State.QUEUED)


class Series(NamedTuple):
    """One line or area of a chart."""

    name: str
    figure: str  # the number shown in the legend
    line: str  # SVG paths
    area: str


class Chart(NamedTuple):
    """A chart's series, axis labels and tooltips."""

    series: list[Series]
    ticks: list[str]  # from the top
    times: list[str]
    tips: list[str]  # one for each step


def charts_of(steps: Sequence[Mapping[str, Any]]) -> dict[str, Chart]:
    """Build the overview's charts from the history's steps."""
    if not steps:
        return {}

    def column(key: str) -> list[Any]:
        return [step[key] for step in steps]

    harvest = {"overall": column("harvest_rate"), "lately": column("recent_harvest_rate")}
    traffic = {name.value: [each[name] for each in column("traffic")] for name in Traffic}
    states = {name.value: [each[name] for each in column("states")] for name in _CHARTED_STATES}
    fetches = sum(map(sum, traffic.values()))
    return {
        "pages": _chart(steps, {"pages": column("pages_a_second")}, lambda rates: f"{brief(max(rates))} at most"),
        "harvest": _chart(steps, harvest, lambda rates: f"{rates[-1]:.0%}", shares=True),
        "traffic": _chart(steps, traffic, lambda rates: _format_share(sum(rates) / fetches)),
        "states": _chart(steps, states, lambda counts: f"{counts[-1]:,}"),
    }


def brief(number: float) -> str:
    """Format a number to about three digits: 0.25, 12.3, 4.5k."""
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= 0.9995 * size:
            return f"{number / size:.3g}{unit}"
    return f"{number:.3g}" if number >= 1 else f"{float(f'{number:.2g}'):.7f}".rstrip("0").rstrip(".")


def round_ceiling(highest: float) -> float:
    """Return a round number at or above `highest`, whose half is also round."""
    if highest <= 0:
        return 2.0
    power = 10.0 ** floor(log10(highest))
    return next(step * power for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10) if step * power >= highest * (1 - 1e-9))


def _chart(
    steps: Sequence[Mapping[str, Any]],
    columns: Mapping[str, Values],
    figure: Callable[[list[float]], str],
    *,
    shares: bool = False,
) -> Chart:
    """Build a chart: lines with gaps at missing values if `shares` is true, and otherwise stacked areas."""
    format_value = "{:.0%}".format if shares else brief
    top = 1.0 if shares else round_ceiling(max(sum(filter(None, row)) for row in zip(*columns.values(), strict=True)))
    series, base = [], [0.0] * len(steps)
    for name, values in columns.items():
        known = [value for value in values if value is not None]
        if shares and known:
            series.append(Series(name, figure(known), _line(values, top), ""))
        elif any(values):
            stacked = [below + (value or 0) for below, value in zip(base, values, strict=True)]
            outline = _points(stacked, top) + _points(base, top)[::-1]
            line = _line(stacked, top) if len(columns) == 1 else ""
            series.append(Series(name, figure(known), line, f"M{' '.join(outline)}Z"))
            base = stacked
    start, end = steps[0]["from"], steps[-1]["to"]
    tips = [
        "\n".join(
            [_format_time(step["to"], end - start)]
            + [f"{name}: {format_value(value)}" for name, values in columns.items() if (value := values[n]) is not None]
        )
        for n, step in enumerate(steps)
    ]
    times = [_format_time(at, end - start) for at in (start, (start + end) / 2, end)]
    return Chart(series, [format_value(top), format_value(top / 2), format_value(0)], times, tips)


def _format_share(share: float) -> str:
    return "<1%" if share < 0.01 else f"{share:.0%}"


def _line(values: Values, top: float) -> str:
    runs = groupby(_points(values, top), key=bool)
    return "".join(f"M{' '.join(points)}" for has_values, points in runs if has_values)


def _points(values: Values, top: float) -> list[str]:
    """Return SVG points for the middle of each step and for both edges, with "" for a missing value."""
    xs = [0, *(100 * (n + 0.5) / len(values) for n in range(len(values))), 100]
    pairs = zip(xs, [values[0], *values, values[-1]], strict=True)
    return ["" if value is None else f"{x:.1f},{100 - 100 * value / top:.1f}" for x, value in pairs]


def _format_time(at: float, extent: float) -> str:
    form = "%H:%M:%S" if extent < 1800 else "%H:%M" if extent < 43_200 else "%d %b %H:%M"
    return datetime.fromtimestamp(at, UTC).strftime(form)
