"""The numbers in each group of rows between two would-be subtotals, from a part at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from unknot.data.cells.numerals import bare, parse, parse_plain
from unknot.data.cells.types import is_filled
from unknot.data.variables import Array

_SAMPLE = 1_000
"""Ordinary rows from the top, which show how often a number would agree by chance."""

_MOST_COLUMNS = 20
KEYS = 3
"""Columns on the left, where a row of data says whose it is."""

_ALL = pl.col(pl.Float64)
_FILLED = pl.col(pl.Boolean)
_FIGURES = {
    "count": (_ALL.count(), _ALL.sum()),
    "sum": (_ALL.sum(), _ALL.sum()),
    "min": (_ALL.min(), _ALL.min()),
    "max": (_ALL.max(), _ALL.max()),
    "least median": (_ALL.median(), _ALL.min()),
    "greatest median": (_ALL.median(), _ALL.max()),
}
"""Each within a part, and then over the parts. A median lies between those of its parts."""


@dataclass(frozen=True, eq=False)
class GroupFigures:
    """Each array has a column for each column of numbers."""

    stated: Array
    """A row for each would-be summary."""
    figures: dict[str, Array]
    """A row for the group of each summary."""
    sample: Array
    lacks_key: Array
    """Whether each summary has a gap where every ordinary row has a key."""
    numeric: Sequence[int]

    @property
    def given(self) -> Array:
        """Where a summary has a number, and its group has some too."""
        return np.isfinite(self.stated) & (self.figures["count"] > 0)

    @property
    def rounding(self) -> Array:
        """Half a unit in the last decimal place of each stated number."""
        places = np.arange(9).reshape(-1, 1, 1)
        with np.errstate(all="ignore"):
            scaled = self.stated * 10.0**places
            unfinished = abs(scaled - scaled.round()) > 1e-12 * abs(scaled)
        return 0.5 * 10.0 ** -unfinished.sum(axis=0)

    @property
    def sample_max(self) -> Array:
        return np.fmax.reduce(self.sample, axis=0, initial=-np.inf)

    def bounds(self, statistic: str) -> tuple[Array, Array]:
        if statistic == "median":
            return self.figures["least median"], self.figures["greatest median"]
        if statistic == "mean":
            mean = self.figures["sum"] / np.maximum(self.figures["count"], 1)
            return mean, mean
        return self.figures[statistic], self.figures[statistic]

    def share_between(self, low: Array, high: Array) -> Array:
        """Of the ordinary rows, and never quite none."""
        shares = np.empty(low.shape)
        for at, column in enumerate(self.sample.T):
            known = np.sort(column[~np.isnan(column)])
            within = known.searchsorted(high[:, at], "right") - known.searchsorted(low[:, at])
            shares[:, at] = (within + 0.5) / (len(known) + 1)
        return shares


class Request(NamedTuple):
    """Where runs of summaries start and stop, the row to take from each, and where reading ends."""

    starts: Array
    stops: Array
    leaders: Array
    end: int


def summarise_groups(
    read: Callable[[], Iterable[pl.DataFrame]],
    numeric: Sequence[int],
    decimal: str,
    asked: Sequence[Request],
) -> list[list[GroupFigures]]:
    """For each request, the groups above and below, in one reading that stops when it can."""
    numeric = numeric[:_MOST_COLUMNS]
    pieces: list[list[dict[str, pl.DataFrame]]] = [[] for _ in asked]
    last = max([_SAMPLE, *(each.end for each in asked)])
    start = 0
    for cells in read() if asked else ():
        cells = cells[: last - start]
        numbers = (_numbers(cells.to_series(at), decimal) for at in numeric)
        keys = (is_filled(column).alias(f"key{column.name}") for column in cells[:, :KEYS])
        frame = pl.DataFrame([*numbers, *keys])
        for request, held in zip(asked, pieces, strict=True):
            held.append(_of_part(frame, start, request))
        if (start := start + len(cells)) >= last:
            break
    return [_sides(held, numeric) for held in pieces]


def _of_part(frame: pl.DataFrame, start: int, request: Request) -> dict[str, pl.DataFrame]:
    starts, stops, leaders, end = request
    rows = np.arange(start, start + len(frame))
    group = np.searchsorted(stops, rows, "right")
    ordinary = np.searchsorted(starts, rows, "right") == group
    grouped = frame.with_columns(group=group).filter(ordinary & (rows < end)).group_by("group")
    figures = {name: grouped.agg(each.cast(pl.Float64)) for name, (each, _) in _FIGURES.items()}
    return figures | {
        "stated": frame[leaders[(leaders >= start) & (leaders < start + len(frame))] - start],
        "sample": frame[np.flatnonzero(ordinary & (rows < max(_SAMPLE, starts[0])))[:_SAMPLE]],
    }


def _sides(pieces: list[dict[str, pl.DataFrame]], numeric: Sequence[int]) -> list[GroupFigures]:
    whole = {name: pl.concat(piece[name] for piece in pieces) for name in pieces[0]}
    stated = whole["stated"].select(_ALL).to_numpy()
    sample = whole["sample"].select(_ALL).to_numpy()
    filled = whole["stated"].select(_FILLED).to_numpy()
    always_filled = np.array([column.all() for column in whole["sample"].select(_FILLED)])
    lacks_key = (always_filled & ~filled).any(axis=1) & (len(sample) >= 10)
    figures = {}
    for name, (_, merge) in _FIGURES.items():
        merged = whole[name].group_by("group").agg(merge)
        figures[name] = np.full((len(stated) + 1, len(numeric)), 0.0 if name == "count" else np.nan)
        figures[name][merged["group"].to_numpy()] = merged.select(_ALL).to_numpy()
    above = {name: each[:-1] for name, each in figures.items()}
    below = {name: each[1:] for name, each in figures.items()}
    return [GroupFigures(stated, side, sample, lacks_key, numeric) for side in (above, below)]


def _numbers(column: pl.Series, decimal: str) -> pl.Series:
    """Null for anything else, and for what is too large to add up."""
    if column.dtype == pl.String:
        text = column.str.strip_chars()
        column = parse_plain(text, decimal)
        if column.count() < (text != "").sum():
            other = "," if decimal == "." else "."
            figures = bare(text)
            column = max(parse(figures, decimal), parse(figures, other), key=pl.Series.count)
    return column.set(~(column.abs() < 1e150).fill_null(False), None)
