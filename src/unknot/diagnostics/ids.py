"""Telling a column that names units from a category, a count or a measurement."""

import numpy as np

from unknot.data.column_names import names_id
from unknot.data.variables import Array
from unknot.diagnostics.histories import is_one_history
from unknot.diagnostics.intraclass import (
    SAMPLE,
    agreement,
    effective_groups,
    groups_of,
    is_constant_in,
    sample_of,
    scaled,
)
from unknot.diagnostics.row_order import Columns, has_fractions
from unknot.formula.syntax import names_in

FEWEST_NAMED, FEWEST_REGULAR, FEWEST_OTHER = 3.9, 8, 20
"""Effective groups that an id needs: by its name (four, not quite equal in size), by its layout,
or with neither."""
_RECURRING = 0.25
"""The share of rows whose id is another row's too."""


def repeated_id(columns: Columns) -> str | None:
    """A column outside the model that is named as an id, and whose values recur."""
    model, sample = columns.model, sample_of(len(columns.residuals))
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
    sizes = np.bincount(groups_of(columns.values(name, sample_of(len(columns.residuals)))))
    are_many = effective_groups(sizes) >= FEWEST_REGULAR or len(sizes) >= FEWEST_OTHER
    return are_many and bool(sizes.mean() >= 2)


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
    fewest = FEWEST_REGULAR if balanced or together else FEWEST_OTHER
    if effective_groups(sizes) < (FEWEST_NAMED if named else fewest):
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
    if text and len(sizes) >= FEWEST_OTHER and outcome and outcome.factor:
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
