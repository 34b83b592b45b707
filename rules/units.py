"""Parses and formats the durations, sizes, rates and fractions of a crawl file."""

import re
from typing import Annotated

from pydantic import BeforeValidator

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_BYTES = {"B": 1, "KB": 10**3, "MB": 10**6, "GB": 10**9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_PER_SECOND = {f"/{unit}": 1 / _SECONDS[unit] for unit in "smhd"}
_QUANTITY = re.compile(r"(\d{1,12}(?:\.\d*)?|\.\d+)([^\d.,]*)", re.A)
_SPELT_OUT = {
    **dict.fromkeys(["msec", "milli", "millisecond"], "ms"),
    **dict.fromkeys(["sec", "second"], "s"),
    **dict.fromkeys(["min", "minute"], "m"),
    **dict.fromkeys(["hr", "hour"], "h"),
    "day": "d",
    "week": "w",
}


def parse_duration(value: object) -> float:
    """Parse a duration such as `5m` into seconds."""
    return 0.0 if str(value) == "0" else _parse(value, _SECONDS, "duration", "s")


def parse_size(value: object) -> int:
    """Parse a size such as `20MB` into bytes."""
    return round(_parse(value, _BYTES, "size", "MB"))


def parse_rate(value: object) -> float:
    """Parse a rate such as `30/m` into requests per second."""
    return _parse(value, _PER_SECOND, "rate", "/s")


def parse_fraction(value: object) -> object:
    """Convert a percentage such as `5%` to a fraction, and return any other value unchanged."""
    percent = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", str(value))
    return float(percent[1]) / 100 if percent else value


Duration = Annotated[float, BeforeValidator(parse_duration)]
Size = Annotated[int, BeforeValidator(parse_size)]
Rate = Annotated[float, BeforeValidator(parse_rate)]
Fraction = Annotated[float, BeforeValidator(parse_fraction)]


def format_duration(seconds: float) -> str:
    for unit in "dhm":
        if seconds >= 2 * _SECONDS[unit]:
            return f"{seconds / _SECONDS[unit]:.0f}{unit}"
    return f"{seconds:.0f}s" if seconds >= 10 else f"{round(seconds, 1):g}s"


def format_size(size: int) -> str:
    unit = next(unit for unit in ("GB", "MB", "KB", "B") if size >= _BYTES[unit] or unit == "B")
    return f"{size / _BYTES[unit]:.4g}{unit}"


def _parse(value: object, units: dict[str, float] | dict[str, int], what: str, example_unit: str) -> float:
    text = re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", str(value))
    found = _QUANTITY.fullmatch(text)
    if not found:
        raise ValueError(f'"{value}" is not a {what}. Write one number and a unit, such as "2.5{example_unit}".')
    number, unit = found.groups()
    # "5M" could be minutes or months, so only sizes may be in either case.
    factor = {name.lower(): n for name, n in units.items()}.get(unit.lower()) if what == "size" else units.get(unit)
    if factor is not None:
        return float(number) * factor
    if not unit:
        raise ValueError(f'the {what} "{value}" needs a unit. Did you mean "{number}{example_unit}"?')
    short = _SPELT_OUT.get(unit.lower().strip("/").removesuffix("s"), unit.lower().strip("/"))
    likely = next((name for name in units if name.lower().strip("/") in (short, short + "b")), None)
    hint = f'Did you mean "{number}{likely}"?' if likely else f"Use one of {', '.join(units)}."
    raise ValueError(f'"{unit}" in "{value}" is not a unit of {what}. {hint}')
