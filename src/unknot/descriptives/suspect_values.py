"""Values that deserve a second look: codes for missing, strays, rare levels, and broken limits."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.cells.precision import is_single, widened
from unknot.data.source import Batch, Source
from unknot.data.variables import Array, Labels
from unknot.descriptives.summaries import VariableSummary
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.output.words import plain

_LARGE = [
    each for nines in (99, 999, 9999, 99999, 999999) for each in (nines, nines - 1, nines - 2)
] + [77, 88, 777, 888, 7777, 8888, 99.9, 99.99, 999.9, 9999.9]
_CODES = np.array(sorted([9, -1, -7, -8, -9, *_LARGE, *(-each for each in _LARGE)]))
_MOST_LISTED = 20
CODE = "looks like a code for missing"
_Test = Callable[[Array], Array]


class Suspect(NamedTuple):
    variable: str
    values: list[str]
    reason: str
    n: int
    rows: list[int]
    """The first few."""


def read_limits(name: str, given: Any) -> tuple[float, float]:
    """A pair, or text such as 18:90. An end that is left out is open."""
    ends = re.split(r"\s*(?::|,|\.\.|\bto\b)\s*", given) if isinstance(given, str) else given
    try:
        low, high = (
            beyond if end is None or end == "" else float(end)
            for end, beyond in zip(ends, (-np.inf, np.inf), strict=True)
        )
        if low <= high:
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"The valid range of '{name}' must be its least and greatest values, as in 18:90 or "
        f"(18, 90); it is {given!r}."
    )


def suspects(
    source: Source, found: VariableSummary, limits: tuple[float, float] | None
) -> list[Suspect]:
    """A range from the user replaces the guesses about that variable."""
    name = found.name
    listed = []
    if limits and (outside := _is_outside(limits, found.values)).any():
        reason = f"outside {plain(limits[0])} to {plain(limits[1])}"
        listed.append(_suspect(source, found, outside, reason, partial(_is_outside, limits)))
    for which, reason in () if limits else _guesses(found):
        if which.any():
            is_among = partial(np.isin, test_elements=found.values[which])
            listed.append(_suspect(source, found, which, reason, is_among))
    if (found.n or 0) > found.finite:
        where = _rows(source, name, lambda batch: np.isinf(np.asarray(batch[name])))
        listed.append(Suspect(name, ["infinite"], "left out of the summary", *where))
    return listed


def _is_outside(limits: tuple[float, float], values: Array) -> Array:
    """NumPy compares an array with Python's numbers at the array's own precision."""
    with np.errstate(over="ignore"):
        return (values < limits[0]) | (values > limits[1])


def _guesses(found: VariableSummary) -> list[tuple[Array, str]]:
    if found.kind in ("categorical", "binary") and found.distinct:
        return [(_rare(found.counts), "rare level")]
    with np.errstate(over="ignore"):
        return list(_odd_numbers(found.values, found.counts)) if found.measured else []


def _rare(counts: Array) -> Array:
    """Too few rows to estimate anything by, unless the other levels have few as well."""
    return (counts < np.clip(counts.sum() / 100, 5, 20)) & (counts < counts.mean() / 2)


def _odd_numbers(values: Array, counts: Array) -> Iterator[tuple[Array, str]]:
    if len(values) < 3:
        return
    coded = _codes(values, counts)
    yield coded, CODE
    if coded.any():  # Copying a million values is spared where there is no code to set aside.
        values, counts = values[~coded], counts[~coded]
    for odd, reason in _outliers(values, counts) if len(values) > 2 else ():
        if odd.any():
            whole = np.zeros(len(coded), bool)
            whole[~coded] = odd
            yield whole, reason
            return


def _outliers(values: Array, counts: Array) -> Iterator[tuple[Array, str]]:
    for pair in ((0, 1), (1, 2)) if len(values) <= 10 else ():
        yield _strays(values, counts, pair), f"the rest are {pair[0]} or {pair[1]}"
    if counts.sum() >= 20:
        far = np.zeros(len(values), bool)
        far[0] = counts[0] == 1 and values[1] - values[0] > 5 * (values[-1] - values[1])
        far[-1] = counts[-1] == 1 and values[-1] - values[-2] > 5 * (values[-2] - values[0])
        yield far, "far from all the rest"


def _codes(values: Array, counts: Array) -> Array:
    """The usual codes for missing, where they stand well clear of the other values."""
    codes = _CODES.astype(values.dtype)
    places = np.searchsorted(values, codes).clip(max=len(values) - 1)
    coded = np.zeros(len(values), bool)
    coded[places[values[places] == codes]] = True
    if not coded.any() or (~coded).sum() < 2 or counts[~coded].sum() < 4:
        return np.zeros_like(coded)
    low, high = values[~coded][[0, -1]]
    found = values[coded]
    gap = np.maximum(low - found, found - high)
    clear = (gap >= 3) & (gap > (high - low) * np.where(found == 9, 0.75, 0.5))
    clear &= (found != 9) | ((found > high) & (counts[coded] < counts.sum() / 4))
    coded[coded] = clear | ((found < 0) & (low >= 0) & (gap > 1))
    return coded


def _strays(values: Array, counts: Array, pair: tuple[int, int]) -> Array:
    """A few rows outside a two-valued coding, which are not just the tail of a count."""
    stray = ~np.isin(values, pair)
    if (~stray).sum() < 2:
        return np.zeros_like(stray)
    first, second = counts[~stray]
    total = counts[stray].sum()
    few = total <= max(1, counts.sum() / 100) and 3 * total <= min(first, second)
    tail = pair[1] + 1 in values and 3 * total > second**2 / (2 * first)
    return stray if few and not tail else np.zeros_like(stray)


def _suspect(
    source: Source, found: VariableSummary, which: Array, reason: str, matches: _Test
) -> Suspect:
    shown = [found.spelt(at) for at in np.flatnonzero(which)[:_MOST_LISTED]]

    def marked(batch: Batch) -> Array:
        if isinstance(values := batch.source.variable(found.name).values, Labels):
            return matches(values.codes[batch.span])
        exact = stored(values, batch.span)
        comparable = exact.values if is_single(exact.values) else widened(exact.values)
        return matches(comparable) & ~exact.missing

    return Suspect(found.name, shown, reason, *_rows(source, found.name, marked))


def _rows(source: Source, name: str, marked: Callable[[Batch], Array]) -> tuple[int, list[int]]:
    """How many rows match, and the first few."""

    def step(batch: Batch) -> tuple[int, list[int]]:
        rows = batch.rows[marked(batch)]
        return len(rows), rows[:_MOST_LISTED].tolist()

    count, first = Rows(source, (name,), 1).run(step)
    return count, first[:_MOST_LISTED]
