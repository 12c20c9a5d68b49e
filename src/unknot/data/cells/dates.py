"""Dates, times and durations as numbers of days."""

import re
from typing import NamedTuple

import polars as pl

from unknot.data.cells.numerals import ambiguous
from unknot.data.questions import way_out, which_date_order
from unknot.data.variables import Array, Temporal, Variable
from unknot.notes import Note

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d|\d\d-\d\d-\d\d"
    rf"|\d\d?[-/. ]*{_MONTH}[-/., ]*(?:\d\d){{1,2}}|{_MONTH}[-/. ]+\d\d?[-/, ]+\d{{4}}"
)
DATE = (
    rf"(?i)^(?P<day>{_DAY})"
    r"(?:(?:T|,? +|:)(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
DURATION = r"^(-?)(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$"

is_date = re.compile(DATE).match

_COUNTED = {
    "date": "'{name}' holds dates, counted in days since 1970-01-01.",
    "time": "'{name}' holds times, counted in days (an hour is 1/24).",
}


def temporal_variable(name: str, kind: Temporal, days: Array) -> Variable:
    return Variable(days, notes=(Note(kind, _COUNTED[kind], name=name),), temporal=kind)


def days(series: pl.Series) -> pl.Series:
    """A Polars column of any temporal type in days. Moments with a time zone count in UTC."""
    if series.dtype == pl.Date:
        return series.to_physical().cast(pl.Float64)
    per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(series.dtype, "time_unit", "ns")]
    return _divide(series.to_physical(), 86_400 * per_second)


def parse_durations(text: pl.Series) -> pl.Series:
    sign, *clock = text.str.extract_groups(DURATION).struct.unnest()
    hours, minutes, seconds = (part.cast(pl.Float64, strict=False) for part in clock)
    return _divide((hours * 3600 + minutes * 60 + seconds) * (1 - 2 * (sign == "-").cast(int)))


class Dates(NamedTuple):
    days: pl.Series
    """Since 1970, or null where a cell is no date."""
    order: str | None
    notes: list[Note]


def parse_dates(name: str, order: str | None, text: pl.Series) -> Dates:
    parts = text.str.extract_groups(DATE).struct.unnest()
    written = parts["day"].str.to_lowercase()
    fields = written.str.extract_groups(r"^(\d+|[a-z]+)[-/. ]*(\d+|[a-z]+)[-/., ]*(\d+)$")
    first, second, third = (part.alias("") for part in fields.struct.unnest())
    notes = []

    year_first = first.str.contains(r"^\d{4}$")
    short = ~year_first & (third.str.len_chars() == 2)
    year = first.zip_with(year_first, third).cast(pl.Int64, strict=False)
    if short.any():
        if (unsure := short & year.is_between(30, 68)).any():
            at = unsure.arg_true()[0]
            advice = "Save the dates with four-digit years."
            raise ambiguous(name, text, at, f"in 19{year[at]} or in 20{year[at]}", advice)
        year = (year + 1900 + 100 * (year < 30).cast(int)).zip_with(short, year)
        wording = "Two-digit years in '{name}' were read as 1969 to 2029."
        notes.append(Note("short_years", wording, name=name))

    day_first = _date(year, second, third.zip_with(year_first, first))
    month_first = _date(year, first, second)
    either = ~year_first & ~written.str.contains("[a-z]")
    dates = day_first.fill_null(month_first)
    if either.any():
        order = order or _order(name, text, day_first, month_first, either)
        dates = (day_first if order == "dmy" else month_first).zip_with(either, dates)
        wording = "Dates in '{name}' were read {part} first."
        part = "day" if order == "dmy" else "month"
        notes.append(Note("date_order", wording, name=name, part=part))
    return Dates(days(dates) + _time_of_day(parts), order, notes)


def parse_days(name: str, order: str | None, text: pl.Series) -> pl.Series:
    return parse_dates(name, order, text).days


def _order(name: str, text: pl.Series, dmy: pl.Series, mdy: pl.Series, either: pl.Series) -> str:
    only_dmy, only_mdy = (
        (either & one.is_not_null() & other.is_null()).any()
        for one, other in ((dmy, mdy), (mdy, dmy))
    )
    differ = either & (dmy != mdy)
    if only_dmy != only_mdy or not differ.any():
        return "mdy" if only_mdy else "dmy"
    at = differ.arg_true()[0]
    typed = (
        f"If the day comes first, {way_out('dates', 'dmy')}; if the month does, "
        "pass --dates mdy instead."
    )
    question = which_date_order(text[at], *(f"{d.day} {d:%B %Y}" for d in (dmy[at], mdy[at])))
    raise ambiguous(name, text, at, f"{dmy[at]} or {mdy[at]}", typed, question)


def _date(year: pl.Series, month: pl.Series, day: pl.Series) -> pl.Series:
    numbered = month.str.head(3).replace({each: str(at + 1) for at, each in enumerate(_MONTHS)})
    iso = year.cast(pl.String) + "-" + numbered + "-" + day
    return iso.str.to_date("%Y-%m-%d", strict=False)


def _time_of_day(parts: pl.DataFrame) -> pl.Series:
    hour, minute, second, zone, zone_minute = (
        parts[part].cast(pl.Float64, strict=False).fill_null(0)
        for part in ("hour", "minute", "second", "zone", "zone_minute")
    )
    half = parts["half"].str.to_lowercase()
    hour = (hour % 12 + 12 * (half == "pm").cast(int)).fill_null(hour)
    west = parts["zone"].str.starts_with("-").fill_null(False).cast(int)
    return _divide((hour - zone) * 3600 + (minute - zone_minute * (1 - 2 * west)) * 60 + second)


def _divide(ticks: pl.Series, per_day: float = 86_400) -> pl.Series:
    # Polars multiplies by the reciprocal, which leaves midnight a hair off a whole day.
    return pl.Series(ticks.name, ticks.cast(pl.Float64).to_numpy() / per_day, nan_to_null=True)
