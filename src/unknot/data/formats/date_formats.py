"""Dates and durations of SPSS, Stata and SAS: numbers whose display format gives their unit."""

import re

import numpy as np
import polars as pl

from unknot.data.cells.dates import temporal_variable
from unknot.data.variables import Array, Variable

_SECONDS = 86_400
_MILLISECONDS = 86_400_000
_YEAR = 365.25
_FROM_1582 = 141_428
"""Days from SPSS's origin, 1582-10-14, to 1970."""
_FROM_1960 = 3_653

_SPSS_DATE = r"[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR"  # WKDAY and MONTH hold 1, 2, 3, ...
_SPSS_TIME = r"[DM]?TIME"

# Whole names, since users define their own formats, such as TIMEPT and YEARGRP.
_SAS_DATE = (
    r"DATE|DAY|DOWNAME|JULDAY|JULIAN|PDJUL[GI]|MONNAME|MONTH|MONYY|YYMON|QTRR?|YEAR"
    r"|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYQZ|WEEKDAY|(YY)?WEEK[UVW]"
    r"|(WEEK|WORD)DAT[EX]|MINGUO|NENGO|H(EB)?DATE|NLDATE[A-Z]*|(B|E|IS|ND)8601DA"
    r"|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)"
)
_SAS_DATETIME = (
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WEEKV|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*"
    r"|(B|E|IS|ND)8601(D[NTXZ]|LX)|[A-Z]{3}DFDT"
)
_SAS_TIME = r"TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|NLTIM(E|AP)|(B|E|IS|ND)8601(T[MXZ]|LZ)"

_FORMATS: dict[str, list[tuple[str, int, int, float | None]]] = {
    "SPSS": [
        (_SPSS_DATE, _SECONDS, _FROM_1582, None),
        (_SPSS_TIME, _SECONDS, _FROM_1582, 200 * _YEAR),
    ],
    "SAS": [
        (_SAS_DATE, 1, _FROM_1960, None),
        (_SAS_DATETIME, _SECONDS, _FROM_1960, None),
        (_SAS_TIME, _SECONDS, _FROM_1960, 10 * _YEAR),
    ],
}
"""Their names, ticks in a day, origin and, for times, the longest duration."""

_STATA_CLOCK = r"([Hh]{2}|MM|mm|SS|ss?|[aApP]\.?[mM]|!.|[^A-Za-z!])+"
"""A display of the time alone."""
_STATA_MONTHS = {"m": 1, "q": 3, "h": 6}

_LEAP_SECONDS = {
    "06-30": (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015),
    "12-31": (*range(1972, 1980), 1987, 1989, 1990, 1995, 1998, 2005, 2008, 2016),
}
"""The days that ended with one, which Stata's %tC counts."""


def temporal(column: pl.Series, program: str, display: str) -> Variable | None:
    """A column of stored numbers in days, if its format is one for dates or times."""
    if column.dtype == pl.String:
        return None
    if program == "Stata":
        return _stata(column, display)
    for names, per_day, origin, longest in _FORMATS[program]:
        # A format is its name, and then perhaps a width and decimals.
        if re.fullmatch(rf"({names})\d*\.?\d*", display.upper()):
            ticks = column.cast(pl.Float64).to_numpy()
            return _in_days(column.name, ticks, per_day, origin, longest)
    return None


def _stata(column: pl.Series, display: str) -> Variable | None:
    """%ty is left alone: it holds the year itself, as an unformatted variable would."""
    if not (found := re.fullmatch(r"%-?(?:t([cCdwmqh])|d)(.*)", display)):
        return None
    unit = found[1] or "d"
    ticks = column.cast(pl.Float64).to_numpy()
    if unit == "d":
        return _in_days(column.name, ticks, 1, _FROM_1960, None)
    if unit == "w":  # Stata's year has 52 weeks, of which the first starts on 1 January.
        years, weeks = np.divmod(np.floor(ticks), 52)
        return temporal_variable(column.name, "date", _first_day(12 * years) + 7 * weeks)
    if months := _STATA_MONTHS.get(unit):
        return temporal_variable(column.name, "date", _first_day(np.floor(ticks) * months))
    if unit == "C":
        ticks = _without_leap_seconds(ticks)
    longest = 10 * _YEAR if re.fullmatch(_STATA_CLOCK, found[2]) else None
    return _in_days(column.name, ticks, _MILLISECONDS, _FROM_1960, longest)


def _in_days(name: str, ticks: Array, per_day: int, origin: int, longest: float | None) -> Variable:
    """Durations are dates of which only the time is shown, if most are over `longest` days."""
    if longest and 2 * np.sum(ticks > longest * per_day) <= np.sum(~np.isnan(ticks)):
        return temporal_variable(name, "time", ticks / per_day)
    return temporal_variable(name, "date", (ticks - origin * per_day) / per_day)


def _first_day(months: Array) -> Array:
    """From months since 1960 to days since 1970."""
    starts = np.datetime64("1960-01") + months.astype("timedelta64[M]")
    return (starts - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def _without_leap_seconds(ticks: Array) -> Array:
    days = sorted(f"{year}-{day}" for day, years in _LEAP_SECONDS.items() for year in years)
    clock = (np.array(days, dtype="datetime64[D]").astype(float) + 1 + _FROM_1960) * _MILLISECONDS
    counted = clock + 1000 * np.arange(1, len(clock) + 1)
    return ticks - 1000 * np.searchsorted(counted, ticks, side="right")
