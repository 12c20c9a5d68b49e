"""Values that deserve a second look: codes for missing, impossible values and stray levels."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.cells.precision import is_single, widened
from unknot.data.column_names import names_age, names_coordinate
from unknot.data.source import Batch, Source
from unknot.data.variables import Array, Labels
from unknot.descriptives.spellings import misspellings
from unknot.descriptives.summaries import VariableSummary
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.output.words import plain

_LARGE = [
    each for nines in (99, 999, 9999, 99999, 999999) for each in (nines, nines - 1, nines - 2)
] + [77, 88, 666, 777, 888, 7777, 8888, 99.9, 99.99, 999.9, 9999.9]
_CODES = np.array(sorted([9, -1, -7, -8, -9, *_LARGE, *(-each for each in _LARGE)]))
_SINGLE_DIGITS = (7, 8, 9)
_MOST_CODED = 0.15
_APART = 4
"""A ratio of two neighbouring values."""
_MOST_LISTED = 20
_MANY = 10
"""Different values, from which a variable is taken to be measured on a scale."""
_MOST_BELOW = 0.1
_STEPS = 5
"""A zero is ordinary if the next value is a whole number below this, as in years of school."""
OLDEST = 115
CODE = "looks like a code for missing"
ZERO = "zero, far below the rest"
NEGATIVE = "negative, far below the rest"
TOO_OLD = "beyond any age in years"
UNITS = "may be in other units"
ALIKE = "resembles "
_Test = Callable[[Array], Array]


class Recurring(NamedTuple):
    """What is plain in some variables of the data, and so is suspect on less evidence in others."""

    codes: Container[tuple[float, int]] = ()
    """Each with its count."""
    zeros: bool = False


_NONE = Recurring()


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
    source: Source,
    found: VariableSummary,
    limits: tuple[float, float] | None,
    recurring: Recurring = _NONE,
) -> list[Suspect]:
    """A range from the user replaces the guesses about that variable."""
    name = found.name
    listed = []
    if limits and (outside := _is_outside(limits, found.values)).any():
        reason = f"outside {plain(limits[0])} to {plain(limits[1])}"
        listed.append(_suspect(source, found, outside, reason, partial(_is_outside, limits)))
    for which, reason in () if limits else _guesses(found, recurring):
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


def faults(found: VariableSummary, recurring: Recurring = _NONE) -> Iterator[tuple[Array, str]]:
    """Marks on the values that are probably no measurement at all, each with its reason."""
    values, counts = found.values, found.counts
    if found.labels and found.kind in ("categorical", "binary"):
        misspelt = misspellings(found.labels, counts)
        for name in dict.fromkeys(misspelt.values()):
            yield np.array([misspelt.get(each) == name for each in found.labels]), ALIKE + name
    elif found.measured and len(values) > 2:
        with np.errstate(over="ignore"):
            coded = _codes(values, counts, recurring) | _beyond_scale(values, counts)
        if coded.any():
            yield coded, CODE
        if names_age(found.name) and (old := _too_old(values, counts * ~coded)).any():
            yield old, TOO_OLD
        if (other := _in_other_units(values, counts * ~coded)).any():
            yield other, UNITS
        is_signed = names_coordinate(found.name) is not None
        if values[0] > 0 or is_signed or _are_logs(values):
            return
        if _is_far_above_zero(values, counts * ~coded) or (
            recurring.zeros and _has_gap_above_zero(values, counts)
        ):
            signs = ((values == 0, ZERO), ((values < 0) & ~coded, NEGATIVE))
            yield from ((which, reason) for which, reason in signs if which.any())


def recurring_codes(summaries: Iterable[VariableSummary]) -> Recurring:
    found = [(each, *fault) for each in summaries if each.measured for fault in faults(each)]
    codes = {
        (float(each.values[at]), int(each.counts[at]))
        for each, which, reason in found
        if reason == CODE
        for at in np.flatnonzero(which)
    }
    with_zeros = sum(r == ZERO and each.counts[which].sum() > 1 for each, which, r in found)
    return Recurring(codes, with_zeros > 1)


def _guesses(found: VariableSummary, recurring: Recurring) -> Iterator[tuple[Array, str]]:
    sound = np.ones(len(found.values), bool)
    for which, reason in faults(found, recurring):
        sound &= ~which
        yield which, reason
    if found.kind in ("categorical", "binary") and found.distinct:
        yield _rare(found.counts) & sound, "rare level"
    elif found.measured and sound.sum() > 2:
        # Copying a million values is spared where there is nothing to set aside.
        rest = slice(None) if sound.all() else sound
        for odd, reason in _outliers(found.values[rest], found.counts[rest]):
            if odd.any():
                sound[rest] = odd
                yield sound, reason
                return


def _rare(counts: Array) -> Array:
    """Too few rows to estimate anything by, unless the other levels have few as well."""
    return (counts < np.clip(counts.sum() / 100, 5, 20)) & (counts < counts.mean() / 2)


def _outliers(values: Array, counts: Array) -> Iterator[tuple[Array, str]]:
    for pair in ((0, 1), (1, 2)) if len(values) <= 10 else ():
        yield _strays(values, counts, pair), f"the rest are {pair[0]} or {pair[1]}"
    if counts.sum() >= 20:
        far = np.zeros(len(values), bool)
        far[0] = counts[0] == 1 and values[1] - values[0] > 5 * (values[-1] - values[1])
        far[-1] = counts[-1] == 1 and values[-1] - values[-2] > 5 * (values[-2] - values[0])
        yield far, "far from all the rest"


def _codes(values: Array, counts: Array, recurring: Recurring) -> Array:
    """Codes for missing, which stand clear of the other values.

    One is a usual code, or a round number that repeats. It must stand further off if it occurs
    once, and need only be beyond the rest if another variable has it as many times.
    """
    usual = _CODES.astype(values.dtype)
    places = np.searchsorted(values, usual).clip(max=len(values) - 1)
    coded = np.zeros(len(values), bool)
    coded[places[values[places] == usual]] = True
    unusual = np.zeros_like(coded)
    for end in (0, -1) if len(values) > _MANY else ():
        value = values[end]
        is_round = value % 1 == 0 if value < 0 else value > 0 and value % 100 == 0
        unusual[end] = is_round and counts[end] > 2 and not coded[end]
    coded |= unusual
    if not coded.any() or (~coded).sum() < 2 or counts[~coded].sum() < 4:
        return np.zeros_like(coded)
    low, high = values[~coded][[0, -1]]
    found, times = values[coded], counts[coded]
    gap = np.maximum(low - found, found - high)
    lone = times == 1
    needed = np.select(
        [unusual[coded] | (lone & (found % 10 != 9)), lone & (low == 0), lone, found == 9],
        [2, 2, 1, 0.75],
        0.5,
    )
    doubtful = unusual[coded] | (lone & (found == -1))
    clear = (gap >= 3) & (gap >= (high - low) * needed)
    clear &= (found != 9) | (
        (found > high) & (times < counts.sum() / 4) & (len(values) <= high - low + 2)
    )
    clear |= (found < 0) & (low >= 0) & (gap > np.where(doubtful, max((high - low) / 4, 1), 1))
    again = [
        (float(value), int(n)) in recurring.codes for value, n in zip(found, times, strict=True)
    ]
    coded[coded] = clear | (again & (gap > 0) & (times > 1))
    return coded


def _beyond_scale(values: Array, counts: Array) -> Array:
    """7, 8 or 9 after a short scale, across a gap that the tail of a count would not leave."""
    none = np.zeros(len(values), bool)
    if len(values) >= _MANY or values[0] not in (0, 1):
        return none
    scale = values == values[0] + np.arange(len(values))
    if scale.all() or scale.sum() < 2 or not np.isin(values[~scale], _SINGLE_DIGITS).all():
        return none
    gap = values[~scale][0] - values[scale][-1] - 1
    expected = gap * min(counts[scale][-1], counts[~scale].sum())
    is_few = counts[~scale].sum() <= counts.sum() * _MOST_CODED
    return ~scale if is_few and expected >= _MANY and counts[~scale].sum() > 2 else none


def _in_other_units(values: Array, counts: Array) -> Array:
    """The fewer of two tight sets of measurements that are far apart, as in mg/dL and µmol/L."""
    none, kept = np.zeros(len(values), bool), (values > 0) & (counts > 0)
    if not kept.sum() >= 3 * _MANY or values[0] < 0:
        return none
    logs, sizes = np.log(values[kept], dtype=float), counts[kept]
    cut = int(np.diff(logs).argmax()) + 1
    gap, ranges = logs[cut] - logs[cut - 1], (np.ptp(logs[:cut]), np.ptp(logs[cut:]))
    is_apart = gap >= max(np.log(_APART), max(ranges) / 2) and max(ranges) <= 3 * min(ranges)
    if not is_apart or min(cut, len(logs) - cut) < (_STEPS if gap > np.log(10) else _MANY):
        return none
    is_low = values < values[kept][cut]
    return kept & (is_low if sizes[:cut].sum() < sizes[cut:].sum() else ~is_low)


def _is_far_above_zero(values: Array, counts: Array) -> bool:
    """Whether, but for a few values of zero or less, the measurements come nowhere near zero.

    An amount that can be nothing, such as a wage or a dose, is skewed, has small values too, takes
    few values, or is often zero.
    """
    start = np.searchsorted(values, 0, "right")
    below = counts[:start].sum()
    if not 0 < below <= counts.sum() * _MOST_BELOW or len(values) - start < _MANY:
        return False
    passed = np.cumsum(counts[start:])
    shares = np.array([0, 0.01, 0.25, 0.5, 0.75])
    least, low, q1, median, q3 = values[start + np.searchsorted(passed, passed[-1] * shares)]
    nearest = values[np.flatnonzero(counts[:start])[-1]]
    if nearest < 0 and least - nearest < 2 * (median - least) and below < 3:
        return False  # A long tail may cross zero.
    remote = least >= median / 4 and low >= median * 0.4 and q3 - q1 <= median * 0.4
    return bool(remote and passed[-1] >= 30 and not (least % 1 == 0 and least < _STEPS))


def _has_gap_above_zero(values: Array, counts: Array) -> bool:
    """Whether the values thin out towards zero and then stop, however many zeros there are."""
    if values[0] != 0 or len(values) <= 3 * _MANY:
        return False
    values, counts = values[1:], counts[1:]
    least, median = values[0], values[np.searchsorted(counts.cumsum(), counts.sum() / 2)]
    is_thin = counts[values < 2 * least].sum() < counts.sum() / 5
    step = np.median(np.diff(values[:_MANY]))
    return bool(is_thin and least >= max(median / 10, _STEPS * step))


def _too_old(values: Array, counts: Array) -> Array:
    """A few, well clear of the rest. Ages in months or days pass that mark without a gap."""
    old, others = (values > OLDEST) & (counts > 0), values[(values <= OLDEST) & (counts > 0)]
    is_clear = old.any() and len(others) > _MANY and 60 <= others[-1] <= values[old][0] - 10
    is_few = counts[old].sum() <= max(counts.sum() / 200, 1)
    return old & bool(is_clear and is_few)


def _are_logs(values: Array) -> bool:
    """Of whole numbers, so that a zero stands for 1."""
    amounts = np.exp(values[:_MANY].clip(max=20), dtype=float)
    return bool(values[0] == 0 and np.abs(amounts - amounts.round()).max() < 0.02)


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
