"""A table of counts that is analysed as if each of its rows were one case."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import mul

import numpy as np

from unknot.data.source import Source
from unknot.data.variables import Labels, gaps
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, NotChecked
from unknot.formula.dot import is_identifier
from unknot.formula.syntax import names_in
from unknot.models.options import PRECISION
from unknot.models.weights import is_table

_MOST_ROWS = 10_000
_MOST_COLUMNS = 20
_FILLED = 0.75
"""Of the cells. An experiment with one yes or no for each combination fills half of them."""


@dataclass(frozen=True)
class UnusedCounts(Evidence):
    counts: str
    total: int


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    """The outcome must be a margin, so a table of means or of proportions is left alone."""
    spec, source, formula = case.model.spec, case.model.source, case.design.formula
    small = source.height <= _MOST_ROWS and len(source.names) <= _MOST_COLUMNS
    if source.stream or not small or spec.weight_type not in (None, PRECISION):
        return []
    assert case.design.outcome
    assert formula.outcome is not None
    if case.design.outcome.trials:
        return []
    modelled = names_in(formula.outcome, *formula.parts)
    cells = accumulate((_levels(name, source) for name in modelled), mul)
    if any(each > source.height / _FILLED for each in cells):
        return []
    unused = [name for name in source.names if name not in formula.variables]
    found = [
        UnusedCounts(name, total, severity="serious", variables=list(modelled), final=True)
        for name in ([spec.weights] if spec.weights else unused)
        if (total := _total(name, source))
        and is_table(name, replace(formula, weights=None), source, _FILLED)
    ]
    if len(found) != 1:
        return []
    return [NotChecked("anything else", "as the rows are not yet counted"), *found]


def _levels(name: str, source: Source) -> int:
    values = source.whole[name]
    return len(np.unique((values.codes if isinstance(values, Labels) else values)[~gaps(values)]))


def _total(name: str, source: Source) -> int:
    """Of a column that may hold counts, and otherwise 0. Equal steps number the rows."""
    with suppress(InputError):
        variable = source.variable(name)
        if isinstance(variable.values, Labels) or variable.temporal or is_identifier(name, source):
            return 0
        values = variable.values[:].astype(float)
        values = values[np.isfinite(values)]
        whole = (values >= 0).all() and not (values % 1).any()
        if whole and np.diff(values, 2).any() and values.sum() > len(values):
            return int(values.sum())
    return 0
