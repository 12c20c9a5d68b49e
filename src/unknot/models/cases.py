"""Counting cases, where frequency weights stand for too many to repeat their rows."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array, gaps
from unknot.design.screening import OUTSIDE_SUBSET, complete
from unknot.engine.passes import Rows
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name
from unknot.formula.terms import Formula


class Tally(NamedTuple):
    """The cases in the data. Without frequency weights, each row is one."""

    total: int
    missing: Counter[str]
    """Of those left out, how many lack each variable."""


def cases_in(batch: Batch, counts: str | None) -> Array:
    """For each row. One with no count is one case, so that it is reported as missing."""
    if counts is None:
        return np.ones(len(batch), np.int64)
    return np.nan_to_num(numbers(Name(counts), batch, {}), nan=1).astype(np.int64)


def tally(formula: Formula, batch: Batch, counts: str | None) -> Tally:
    cases = cases_in(batch, counts)
    total = int(cases.sum())
    missing: Counter[str] = Counter()
    if OUTSIDE_SUBSET in formula.auxiliary:
        outside = gaps(batch[OUTSIDE_SUBSET])
        missing[OUTSIDE_SUBSET] = int(cases[outside].sum())
        cases[outside] = 0
    missing.update({name: int(cases[gaps(batch[name])].sum()) for name in formula.required})
    return Tally(total, +missing)


def count_complete(source: Source, names: Sequence[str], counts: str | None) -> int:
    """The cases that have all of some variables."""
    if not (names or counts):
        return source.height
    formula = Formula(None, (), auxiliary=tuple(names))
    rows = Rows(source, formula.variables, len(names) + 1).also([counts] if counts else [])
    return rows.run(lambda batch: int(cases_in(batch, counts)[complete(formula, batch)].sum()))
