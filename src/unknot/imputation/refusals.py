"""What cannot be imputed, as it is past a limit or would come out biased."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from unknot import limits
from unknot.data.source import Source
from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.formula.syntax import Name, names_in
from unknot.imputation.table import ImputationTable, Target
from unknot.imputation.within import WithinRegression

_SAMPLE_SIZE = 500
_FEWEST_ROWS = 10
_ROUNDING = 1e-5
"""A share of a sum of squares."""


def beyond_limits(source: Source, columns: int, count: int) -> Iterator[str]:
    """Each of these functions gives its reasons as clauses."""
    if not source.has_rows:
        yield "it needs the rows themselves"
    if source.stream:
        yield "it needs the rows in memory, and not in a streamed file, a lazy frame or Spark"
    if columns > limits.IMPUTED_COLUMNS:
        yield f"the model has {columns:,} columns, and the limit is {limits.IMPUTED_COLUMNS:,}"
    if (cells := source.height * columns * count) > limits.IMPUTED_CELLS:
        yield (
            f"rows × columns × imputations come to {cells:,}, and the limit is "
            f"{limits.IMPUTED_CELLS:,}"
        )


def unsuited(table: ImputationTable) -> Iterator[str]:
    for each in table.targets:
        others = table.matrix.shape[1] - len(each.columns)
        most = min(limits.IMPUTED_LEVELS, limits.IMPUTED_COEFFICIENTS // others + 1)
        if each.classes is not None and (levels := len(each.own) + 1) > most:
            yield (
                f"{each.name} has {levels:,} levels, and in this model the limit is {most}. Group "
                f"its levels, or write addNA({Name(each.name)})"
            )
        if each.groups:
            yield from _group_variable(table, each)
        elif table.effects and not each.within:
            yield from _under_effects(table, each)
    yield from _stored_products(table)


def _group_variable(table: ImputationTable, target: Target) -> Iterator[str]:
    """Means by group show an interaction only where its other variables are balanced."""
    assert target.groups
    if target.additive or (target.groups.examples(target.observed) >= 0).all():
        return
    forms = [part for part in table.model.design.formula.parts if target.name in names_in(part)]
    partners = np.setdiff1d(table.partners(target), target.columns)
    if forms[1:] or np.ptp(target.groups.means(table.matrix[:, partners]), axis=0).max() > 1e-9:
        yield (
            f"{target.name} has one value a group, and imputing it would flatten its interaction "
            "or curve"
        )


def _under_effects(table: ImputationTable, target: Target) -> Iterator[str]:
    if short := [name for name, groups in table.effects.items() if groups.are_short]:
        yield (
            f"{target.name} would be biased by the small groups of {short[0]}. Beside their "
            "effects, only a number with no interaction or curve can be imputed, in a linear model "
            "without precision weights"
        )
    known = np.arange(len(table.model.design.columns))
    known = np.setdiff1d(known, np.concatenate([each.columns for each in table.targets]))
    regression = WithinRegression(list(table.effects.values()), target.observed)
    if regression.is_exact(table.matrix[:, [*known, target.own[0]]]):
        yield f"{target.name} follows from the fixed effects. Fill it in from them"


def _stored_products(table: ImputationTable) -> Iterator[str]:
    """A column that is a square, or a product of two others, in any units and about any centre."""
    design = table.model.design
    names = {
        design.spans[at][0]: design.labels[at]
        for at, term in enumerate(design.formula.terms)
        if len(term.parts) == len(design.spans[at]) == 1
    }
    variables = {at: {*design.term_variables[design.columns[at].term]} for at in names}
    rows = np.flatnonzero(table.known.all(axis=1))
    rows = rows[:: len(rows) // _SAMPLE_SIZE + 1]
    if len(rows) < _FEWEST_ROWS:
        return
    sample = table.matrix[rows]
    places = [at for at in names if _commonest(sample[:, at]) <= len(rows) - _FEWEST_ROWS]
    values = sample[:, places]
    for one, other in combinations_with_replacement(places, 2):
        terms = np.column_stack([sample[:, [0, one, other]], sample[:, one] * sample[:, other]])
        linear, curved = (_unexplained(values, each) for each in (terms[:, :-1], terms))
        for at in np.compress((curved < _ROUNDING * linear) & (linear > 1e-12), places):
            stored = not variables[at] & (variables[one] | variables[other])
            if stored and not table.known[:, [one, other, at]].all():
                term = f"I({names[one]}^2)" if one == other else f"{names[one]}:{names[other]}"
                yield f"{names[at]} would no longer follow from {term}. Write that in its place"


def _commonest(values: Array) -> int:
    return int(np.unique(values, return_counts=True)[1].max())


def _unexplained(values: Array, predictors: Array) -> Array:
    return squares((values - predictors @ (np.linalg.pinv(predictors, 1e-10) @ values)).T)
