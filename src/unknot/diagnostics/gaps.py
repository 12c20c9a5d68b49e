"""Whether a variable is missing by design, in just the rows that another column marks.

For an outcome, most such columns mark a loss that can bias, as a day of dropout does. So only two
kinds count there.
"""

from collections.abc import Collection
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_age, names_dose, names_time
from unknot.data.source import Batch
from unknot.data.variables import Array, Labels, gaps
from unknot.errors import InputError
from unknot.formula.syntax import level_name
from unknot.models.model import Model
from unknot.models.rows import eligible_rows
from unknot.models.samples import MOST_VARIABLES
from unknot.output.words import listed

_FEWEST = 15
_SAMPLE = 2_000
_FEW_LEVELS = 12
_MOST, _NEARLY_ALL = 0.8, 0.9


class DosingRows(NamedTuple):
    """A record that has a row for each dose, and one for each sample."""

    other: str


class LateStart(NamedTuple):
    """A variable that is recorded only from some age or time."""

    other: str
    start: float


def division_of(sample: Batch, name: str) -> DosingRows | LateStart | None:
    absent, source = gaps(sample[name]), sample.source
    if min(absent.sum(), (~absent).sum()) < _FEWEST:
        return None
    for other in (e for e in source.names if names_dose(e) or names_age(e) or names_time(e)):
        try:
            values = sample[other]
        except InputError:  # The model itself does not use it.
            continue
        if isinstance(values, Labels) or other == name or source.variable(other).temporal:
            continue
        known = ~gaps(values)
        if names_dose(other):
            if not known[~absent].any() and known[absent].mean() >= _NEARLY_ALL:
                return DosingRows(other)
        elif known.all() and np.mean(values[absent] < values[~absent].min()) >= _NEARLY_ALL:
            return LateStart(other, float(values[~absent].min()))
    return None


class Skipped(NamedTuple):
    """A predictor that is missing where another column has some values, and hardly elsewhere."""

    name: str
    other: str
    value: str
    always: bool


def skipped_among(model: Model, gappy: Collection[str]) -> Skipped | None:
    """As a dose is for those who had no drug. No row shows what to impute for them."""
    if not gappy:
        return None
    sample = model.source.observed.sample(_SAMPLE)
    inside = eligible_rows(model, sample)
    for name, other in product(gappy, _dividers(model, sample)):
        values = sample[other]
        known = inside & ~gaps(values)
        if known.sum() < _NEARLY_ALL * inside.sum():
            continue
        codes = values.codes if isinstance(values, Labels) else values
        absent = gaps(sample[name])[known]
        if len(lacking := _values_that_lack(codes[known], absent)):
            names = [
                values.levels[each] if isinstance(values, Labels) else level_name(each)
                for each in lacking.tolist()
            ]
            always = bool(absent[np.isin(codes[known], lacking)].all())
            return Skipped(name, other, listed(names, "or", most=4), always)
    return None


def _values_that_lack(values: Array, absent: Array) -> Array:
    """There are none unless they hold most of the gaps."""
    distinct, groups = np.unique(values, return_inverse=True)
    counts, sizes = np.bincount(groups, absent), np.bincount(groups)
    chosen = (counts >= _FEWEST / 2) & (counts >= _NEARLY_ALL * sizes)
    if len(distinct) > _FEW_LEVELS:  # Of many, such as ids, some lack anything by chance.
        chosen &= counts == counts.max()
    return distinct[chosen & (counts[chosen].sum() >= _MOST * counts.sum())]


def _dividers(model: Model, sample: Batch) -> list[str]:
    """The model's variables, and then other columns that hold a few categories."""
    own = model.design.formula.variables
    names = [name for name in own if not sample.source.variable(name).temporal]
    for name in [each for each in model.source.names if each not in own][:MOST_VARIABLES]:
        with suppress(InputError):  # The model itself does not use it.
            if isinstance(values := sample[name], Labels) and len(values.levels) <= _FEW_LEVELS:
                names.append(name)
    return names
