"""Ids whose rows have residuals that agree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_age, names_id
from unknot.data.variables import Array
from unknot.diagnostics.histories import is_one_history
from unknot.diagnostics.row_order import Columns, has_fractions, is_evenly_spaced
from unknot.formula.syntax import names_in
from unknot.inference.distributions import f_tail, two_sided

SAMPLE = 20_000
"""Of a million rows that come in pairs, so many hold 200 whole pairs."""
_FEWEST_NAMED, FEWEST_REGULAR, _FEWEST_OTHER = 4, 8, 20
"""Effective groups that an id needs: by its name, by its layout, or with neither."""
_FEWEST_PAIRS = 6
MOST_TRIED = 6
_NAMED, _ASSIGNED = 5, 12
"""How much more of the alarm a named id may spend, and one within which the exposure is fixed."""
_HINT, _ALIKE = 0.05, 0.5
"""A p-value that is enough in a panel with such an intraclass correlation: one unit can rule it."""
_FEW_UNITS = 30
"""The effects of fewer could pass for a curve in anything that is fixed within them."""
_RECURRING = 0.25
"""The share of rows whose id is another row's too."""
NOTABLE = 0.1
"""An intraclass correlation."""
_TAILS = (0.01, 0.99)
_FIRST = slice(100)


class Agreement(NamedTuple):
    """Among pairs of rows that are in one group."""

    icc: float
    p_value: float
    z: float


class Unit(NamedTuple):
    names: tuple[str, ...]
    groups: Array
    """Each row's group."""
    agreement: Agreement
    named: bool
    sure: bool
    """If not, only the design speaks for it: it is named as an id, and fixes the exposure."""
    beyond_curve: bool = False
    """Whether the residuals that agree are those left by a curve that the model lacks."""


def groups_of(values: Array) -> Array:
    """Each row's group, in the order of the values. One with no value is a group by itself."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def cells_of(one: Array, other: Array) -> Array:
    return groups_of(one.astype(np.int64) * (other.max() + 1) + other)


def scaled(residuals: Array) -> Array:
    """Centred and clipped, so that no few rows decide a test."""
    clipped = np.clip(residuals, *np.quantile(residuals[:: len(residuals) // SAMPLE + 1], _TAILS))
    return (clipped - clipped.mean()) / (clipped.std() or 1)


def agreement(residuals: Array, groups: Array, apart: Array | None = None) -> Agreement:
    """The intraclass correlation, from the pairs that are not also in one cluster of `apart`.

    The sum of the groups' squared totals is compared with a beta distribution that has the range,
    mean and variance it would have if each row, or each of those cells, had its sign at random.
    """
    sums = residuals
    sizes: Array = np.ones(len(residuals))
    if apart is not None:
        cells = cells_of(groups, apart)
        sums, sizes = np.bincount(cells, residuals), np.bincount(cells, sizes)
        groups = groups[np.unique(cells, return_index=True)[1]]
    shared = np.bincount(groups)[groups] > 1
    groups, sums, sizes = groups[shared], sums[shared], sizes[shared]
    pairs = np.sum(np.bincount(groups, sizes) ** 2) - np.sum(sizes**2)
    squares = sums**2
    mean = squares.sum()
    variance = 2 * (np.sum(np.bincount(groups, squares) ** 2) - np.sum(squares**2))
    if pairs < 2 * _FEWEST_PAIRS or variance <= 0:
        return Agreement(0.0, 1.0, 0.0)
    total = np.sum(np.bincount(groups, sums) ** 2)
    most = np.sum(np.bincount(groups) * np.bincount(groups, squares))
    df = 2 * max(mean * (most - mean) / variance - 1, 1) / most * np.array([mean, most - mean])
    p_value = f_tail(total / df[0] / (max(most - total, 1e-12 * most) / df[1]), *df)
    # Each group counts by its rows, and not by its pairs, or the largest would decide.
    rows = np.bincount(groups, sizes)
    own = rows**2 - np.bincount(groups, sizes**2)
    products = np.bincount(groups, sums) ** 2 - np.bincount(groups, squares)
    icc = np.average(products[own > 0] / own[own > 0], weights=rows[own > 0])
    return Agreement(min(float(icc), 1.0), float(p_value), (total - mean) / np.sqrt(variance))


def find_unit(columns: Columns, alarm: float, exposure: Sequence[str]) -> Unit | None:
    """The id within which residuals agree most surely, beyond any clusters that the model has."""
    found = _surest(columns, columns.beyond_curve, alarm, exposure)
    if columns.beyond_curve is columns.residuals:
        return found
    if (found := found and found._replace(beyond_curve=True)) and found.sure:
        return found
    raw = _surest(columns, columns.residuals, alarm, exposure)
    return raw if raw and raw.groups.max() < _FEW_UNITS else found


def repeated_id(columns: Columns) -> str | None:
    """A column outside the model that is named as an id, and whose values recur."""
    model, sample = columns.model, _sample(len(columns.residuals))
    for name in filter(names_id, columns.variables):
        values = columns.values(name, sample)
        if name in model.design.formula.variables or has_fractions(values):
            continue
        groups = groups_of(values)
        if np.mean(np.bincount(groups)[groups] > 1) < _RECURRING:
            continue
        if is_id(columns, name, values, scaled(columns.residuals[sample])):
            return None if is_one_history(model, groups_of(columns.values(name))) else name
    return None


def few_repeats(columns: Columns) -> tuple[str, int] | None:
    """An id that is nearly unique, and how many of its values recur. They may be entered twice."""
    for name in columns.variables:
        if names_id(name) and name.lower().endswith("id") and len(columns.residuals) <= SAMPLE:
            sizes = np.bincount(groups_of(columns.values(name)))
            if 0 < sizes[sizes > 1].sum() < _RECURRING * sizes.sum():
                return name, int(np.sum(sizes > 1))
    return None


def names_many_groups(columns: Columns, name: str) -> bool:
    """Whether a column of text has enough levels for clusters, and rows that share them."""
    if not columns.is_text(name):
        return False
    sizes = np.bincount(groups_of(columns.values(name, _sample(len(columns.residuals)))))
    are_many = effective_groups(sizes) >= FEWEST_REGULAR or len(sizes) >= _FEWEST_OTHER
    return are_many and bool(sizes.mean() >= 2)


def alike_within(columns: Columns, name: str, alpha: float) -> Agreement | None:
    """Whatever the column holds, if residuals agree within each of several values."""
    sample = _sample(len(columns.residuals))
    groups = groups_of(columns.values(name, sample))
    if effective_groups(np.bincount(groups)) < _FEWEST_NAMED:
        return None
    found = agreement(scaled(columns.beyond_curve[sample]), groups)
    return found if found.p_value < alpha and found.icc >= NOTABLE else None


def _surest(
    columns: Columns, residuals: Array, alarm: float, exposure: Sequence[str]
) -> Unit | None:
    model, residuals = columns.model, scaled(residuals)
    apart = model.clusters.of(model.source.whole)[columns.positions] if model.clusters else None
    sample = _sample(len(residuals))
    exposed = [columns.values(name, sample) for name in exposure if name in columns.variables]
    screened, assigned, crossed = {}, set(), set()
    for name in columns.variables:
        inside = name in model.design.formula.variables
        if inside and (name in model.spec.roles or not names_id(name)):
            continue
        if (
            name in columns.follow_up
            or names_age(name)
            or has_fractions(columns.values(name, _FIRST))
        ):
            continue
        if has_fractions(values := columns.values(name, sample)):
            continue
        groups = groups_of(values)
        if effective_groups(np.bincount(groups)) >= (_FEWEST_OTHER if inside else _FEWEST_NAMED):
            within = None if apart is None else apart[sample]
            screened[name] = agreement(residuals[sample], groups, within)
            if exposed and all(is_constant_in(each, groups) for each in exposed):
                assigned.add(name)
            elif exposed and names_id(name) and _are_blocks(groups, exposed[0]):
                crossed.add(name)
    hinted = (name for name, found in screened.items() if found.p_value < _HINT)
    keys = {name for name in hinted if _is_panel_id(columns, name)}
    named = keys | {name for name in screened if names_id(name) and screened[name].p_value < 1}
    bars = {name: alarm / len(screened) for name in screened}
    bars |= {
        name: alarm * (_ASSIGNED if name in assigned else _NAMED) / len(named) for name in named
    }
    bars |= dict.fromkeys(crossed, _HINT)
    sure = {name for name, found in screened.items() if found.p_value < bars[name]}
    sure |= {name for name in keys if screened[name].icc > _ALIKE}
    times = columns.time_names()

    def merit(name: str) -> tuple[bool, bool, bool, bool, float]:
        return name in sure, name in assigned, name in named, name not in times, screened[name].z

    passed = sorted(sorted(sure | (named & assigned)), key=merit, reverse=True)
    for name in passed[: None if len(residuals) <= SAMPLE else MOST_TRIED]:
        values = columns.values(name)
        if np.isnan(values).mean() > 0.02:
            continue
        is_date = columns.variables[name].temporal == "date" or name.lower() == "date"
        is_date = is_date and _is_crossed(columns, name, exposure)
        if name not in keys and not is_date and not is_id(columns, name, values, residuals):
            continue
        groups = groups_of(values)
        if is_one_history(columns.model, groups):
            continue
        unit = Unit(
            (name,), groups, agreement(residuals, groups, apart), name in named, name in sure
        )
        return unit if model.clusters else _with_partner(columns, unit, residuals, sample)
    return None


def _is_crossed(columns: Columns, name: str, exposure: Sequence[str]) -> bool:
    """Whether the exposure differs among rows with one value, as when two devices share a day."""
    groups = groups_of(columns.values(name))
    return any(
        not is_constant_in(columns.values(each), groups)
        for each in exposure
        if each in columns.variables
    )


def _are_blocks(groups: Array, exposure: Array) -> bool:
    """Whether every group has each of a few treatments equally often, as only a design gives."""
    levels = groups_of(exposure)
    if not 0 < levels.max() < MOST_TRIED:
        return False
    sizes = np.bincount(cells_of(groups, levels))
    return bool(len(sizes) == (groups.max() + 1) * (levels.max() + 1) and np.ptp(sizes) == 0)


def _is_panel_id(columns: Columns, name: str) -> bool:
    """Whether it has at most one row at each of some times, and a row at most of them."""
    if name in (times := columns.time_names()):
        return False
    for time in times[:MOST_TRIED]:
        ids, periods = (groups_of(columns.values(each, slice(SAMPLE))) for each in (name, time))
        is_dense = periods.max() and (ids.max() + 1) * (periods.max() + 1) < 1.5 * len(ids)
        if (
            is_dense
            and ids.max() + 1 > _FEWEST_NAMED
            and cells_of(ids, periods).max() + 1 == len(ids)
        ):
            return True
    return False


def _sample(count: int) -> Array:
    """At random, since rows that are evenly spread would miss neighbours."""
    if count <= SAMPLE:
        return np.arange(count)
    return np.unique(np.random.default_rng(0).integers(count, size=SAMPLE))


def effective_groups(sizes: Array) -> float:
    """The number of equal groups that would make two rows as likely to share one."""
    return float(sizes.sum() ** 2 / np.sum(sizes.astype(float) ** 2))


def is_id(columns: Columns, name: str, values: Array, residuals: Array) -> bool:
    """Whether a column names units, and is no category, count, measurement or form of the outcome.

    An id has many values. Their order means nothing, so neighbouring ids are no more alike than
    others, and the outer ones are no rarer than those in the middle. With no telling name, numbers
    must also be laid out as ids are, or have an attribute, as a patient has a sex.
    """
    known = ~np.isnan(values)
    groups, residuals = groups_of(values[known]), residuals[known]
    sizes = np.bincount(groups)
    text, named = columns.is_text(name), names_id(name)
    balanced = np.mean(sizes == np.median(sizes)) >= 0.8 and np.median(sizes) > 1
    together = np.count_nonzero(np.diff(groups)) + 1 <= 1.05 * len(sizes)
    fewest = FEWEST_REGULAR if balanced or together else _FEWEST_OTHER
    if effective_groups(sizes) < (_FEWEST_NAMED if named else fewest):
        return False
    edge = max(len(sizes) // 8, 1)
    has_tail = min(sizes[:edge].mean(), sizes[-edge:].mean()) < 0.5 * sizes.mean()
    means = np.bincount(groups, residuals) / sizes
    lag = len(sizes) // 20 + 1 if together else 1  # Codes that are next in a file may be near.
    weights = np.minimum(sizes[lag:], sizes[:-lag])
    neighbours = np.average(means[lag:] * means[:-lag], weights=weights)
    most = 0.8 if balanced and together else 0.5
    is_smooth = neighbours > most * agreement(residuals, groups).icc
    if named:  # "school" may be years of it, of which few have none.
        rises_from_zero = np.nanmin(values) == 0 and sizes[:edge].mean() < 0.5 * sizes.mean()
        return bool(text or together or not (rises_from_zero or (has_tail and is_smooth)))
    if sizes[sizes > 1].sum() < 0.75 * sizes.sum() or (not text and (has_tail or is_smooth)):
        return False
    outcome = columns.model.design.outcome
    measured = [] if balanced or not outcome else names_in(outcome.node)
    # Many names, each with one value of a yes or no, are units and no bands of the outcome.
    if text and len(sizes) >= _FEWEST_OTHER and outcome and outcome.factor:
        measured = []
    if measured and all(is_constant_in(columns.values(each)[known], groups) for each in measured):
        return False
    counted_off = sizes.mean() >= 5 and len(sizes) > 0.8 * np.ptp(values[known])
    laid_out = bool(text or balanced or together or counted_off)
    return laid_out or _has_attribute(columns, groups, known)


def _has_attribute(columns: Columns, groups: Array, known: Array) -> bool:
    """Whether a column is fixed within each group, and goes up and down from one to the next."""
    firsts = np.unique(groups, return_index=True)[1]
    for name in columns.variables:
        values = columns.values(name)[known]
        steps = np.diff(values[firsts])
        if min(np.mean(steps > 0), np.mean(steps < 0)) > 0.1 and is_constant_in(values, groups):
            return True
    return False


def is_constant_in(values: Array, groups: Array) -> bool:
    last = np.empty(groups.max() + 1)
    last[groups] = values
    return bool(np.array_equal(last[groups], values, equal_nan=True))


def _with_partner(columns: Columns, unit: Unit, residuals: Array, sample: Array) -> Unit:
    """The id with a second column, if its values are used again under each value of that.

    Rows that share only the id are then unrelated, and the pair has attributes that the id lacks.
    """
    ids, residuals_seen = groups_of(unit.groups[sample]), residuals[sample]
    seen = {name: columns.values(name, sample) for name in columns.variables}
    varying = [name for name, values in seen.items() if not is_constant_in(values, ids)]
    times = columns.time_names()
    whole = [name for name in varying if name not in times and np.all(seen[name] % 1 == 0)]
    partners = {name: groups_of(seen[name]) for name in whole}
    ranked = sorted(partners, key=lambda name: (not names_id(name), partners[name].max()))
    for name in ranked[: 2 * MOST_TRIED]:
        cells = cells_of(ids, partners[name])
        if cells.max() < 1.5 * ids.max() or np.bincount(cells).mean() < 1.5:
            continue
        attributes = sum(
            is_constant_in(seen[other], cells) and not is_constant_in(seen[other], partners[name])
            for other in varying
        )
        if attributes < (1 if names_id(name) else 3):
            continue
        inside = agreement(residuals_seen, cells)
        across = agreement(residuals_seen, ids, partners[name])
        if inside.z > 3 and abs(across.icc) < inside.icc / 3 and abs(across.z) < 3:
            index = cells_of(unit.groups, groups_of(columns.values(name)))
            found = agreement(residuals, index)
            return Unit((name, *unit.names), index, found, unit.named, sure=True)
    return unit


class Panel(NamedTuple):
    name: str
    time: str
    autocorrelation: float
    p_value: float


def panels(columns: Columns, names: list[str]) -> Iterator[Panel]:
    """For each set of fixed effects that has a series in each level, how its residuals persist."""
    times = columns.time_names()
    for name in names:
        if name in times or not times:
            continue
        groups = groups_of(columns.values(name))
        sizes = np.bincount(groups)
        if effective_groups(sizes) < _FEWEST_NAMED or sizes.mean() < 3:
            continue
        for time in times[:MOST_TRIED]:
            values = columns.times(time)
            order = np.lexsort((values, groups))
            same = np.diff(groups[order]) == 0
            steps = np.diff(values[order])[same]
            if (steps > 0).all() and is_evenly_spaced(steps):
                ordered = scaled(columns.beyond_curve)[order]
                # Residuals about a level's own mean correlate at -1/(rows - 1) by themselves.
                own = ordered[1:] ** 2 + ordered[:-1] ** 2
                bias = own / 2 / np.maximum(sizes[groups[order][1:]] - 1, 1)
                excess = (ordered[1:] * ordered[:-1] + bias)[same]
                z = excess.sum() / np.sqrt(np.sum(excess**2) or np.nan)
                yield Panel(name, time, excess.mean(), two_sided(max(z, 0), np.inf) / 2)
                break
