"""The geometry of the charts. They are drawn in a square of 100, which the page stretches."""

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
    name: str
    figure: str  # beside it in the legend
    line: str  # SVG paths
    area: str


class Chart(NamedTuple):
    series: list[Series]
    ticks: list[str]  # from the top
    times: list[str]
    tips: list[str]  # one for each step


def charts_of(steps: Sequence[Mapping[str, Any]]) -> dict[str, Chart]:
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
        "traffic": _chart(steps, traffic, lambda rates: _share(sum(rates) / fetches)),
        "states": _chart(steps, states, lambda counts: f"{counts[-1]:,}"),
    }


def brief(number: float) -> str:
    """About three digits: 0.25, 12.3, 4.5k."""
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= 0.9995 * size:
            return f"{number / size:.3g}{unit}"
    return f"{number:.3g}" if number >= 1 else f"{float(f'{number:.2g}'):.7f}".rstrip("0").rstrip(".")


def round_ceiling(highest: float) -> float:
    """A round number at or above `highest`, whose half is round too."""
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
    """Shares are lines, which break where there is no value. Amounts are stacked."""
    shown = "{:.0%}".format if shares else brief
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
            [_clock(step["to"], end - start)]
            + [f"{name}: {shown(value)}" for name, values in columns.items() if (value := values[n]) is not None]
        )
        for n, step in enumerate(steps)
    ]
    times = [_clock(moment, end - start) for moment in (start, (start + end) / 2, end)]
    return Chart(series, [shown(top), shown(top / 2), shown(0)], times, tips)


def _share(share: float) -> str:
    return "<1%" if share < 0.01 else f"{share:.0%}"


def _line(values: Values, top: float) -> str:
    runs = groupby(_points(values, top), key=bool)
    return "".join(f"M{' '.join(points)}" for has_values, points in runs if has_values)


def _points(values: Values, top: float) -> list[str]:
    """One in the middle of each step, and one at either edge."""
    places = [0, *(100 * (n + 0.5) / len(values) for n in range(len(values))), 100]
    pairs = zip(places, [values[0], *values, values[-1]], strict=True)
    return ["" if value is None else f"{x:.1f},{100 - 100 * value / top:.1f}" for x, value in pairs]


def _clock(moment: float, extent: float) -> str:
    form = "%H:%M:%S" if extent < 1800 else "%H:%M" if extent < 43_200 else "%d %b %H:%M"
    return datetime.fromtimestamp(moment, UTC).strftime(form)
