"""Score tests of interactions that a model lacks, in one pass over a sample of its rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array, Variable
from unknot.diagnostics.score_tests import added_column_tests, score_step
from unknot.diagnostics.specification import before_absorbing, widened
from unknot.inference.distributions import chi_squared_test
from unknot.models.families.family import Check
from unknot.models.model import Model
from unknot.models.residuals import residuals

_SAMPLE = 20_000
"""The fewest rows on which large data are tested."""
_CELLS = 2_000_000

Pair = tuple[int, int]


class InteractionTest(NamedTuple):
    pair: Pair
    gain: float
    """About how far the deviance of all the rows would fall."""
    p_value: float
    """It assumes the model's own variance."""


def interaction_tests(model: Model, pairs: Sequence[Pair]) -> list[InteractionTest]:
    """For some pairs of terms, the smallest p-value first."""
    design, absorbed = model.design, model.design.absorbed
    products = [[(i, j) for i in design.spans[a] for j in design.spans[b]] for a, b in pairs]
    spans = np.split(np.arange(sum(map(len, products))), np.cumsum([*map(len, products)])[:-1])
    if model.parameters:
        return _ranked(_by_likelihood(model, pairs, np.concatenate(products), spans))
    columns, places = np.unique(np.concatenate(products), return_inverse=True)
    left, right = places.reshape(-1, 2).T

    def step(batch: Batch) -> tuple[Any, ...]:
        found = residuals(model, batch)
        values = before_absorbing(model, batch, found)[0].some(columns)
        added = values[:, left] * values[:, right]
        by_level = absorbed.sums(batch, added * found.weights[:, None]) if absorbed else ()
        added = np.column_stack([added * np.sqrt(found.weights)[:, None], found.pearson])
        block = found.block.weighted(found.weights)
        return (
            block.cross_products(),
            block.against(added),
            added.T @ added,
            by_level,
            block.used.sum(),
        )

    sample = max(_SAMPLE, _CELLS // (len(left) + len(design.columns)))
    most = None if absorbed else sample * model.source.height // model.n
    gram, crossed, own, by_level, n = replace(model.rows, most=most).run(step)
    # In a sample the residuals are not orthogonal to the design, so it is taken out of them too.
    whitening = model.fit.working.cov_factor
    crossed = whitening.T @ crossed
    inverse = np.linalg.pinv(whitening.T @ gram[:-1, :-1] @ whitening, 1e-10, hermitian=True)
    new = own - crossed.T @ inverse @ crossed
    if absorbed:
        new[:-1, :-1] -= absorbed.explained(by_level, own.diagonal()[:-1])
    tests = []
    for pair, span in zip(pairs, spans, strict=True):
        gain, df, _ = score_step(new[np.ix_(span, span)], new[span, -1], own.diagonal()[span])
        df_residual = n - model.rank - df
        if not df or df_residual < 3:
            continue
        test = chi_squared_test(gain, df)
        if not model.checks(Check.CALIBRATION):
            variance = max(new[-1, -1] - gain, model.rounding) / df_residual
            test = chi_squared_test(gain / variance, df, df_residual)
        tests.append(InteractionTest(pair, gain * model.n / n, test.p_value))
    return _ranked(tests)


def _by_likelihood(
    model: Model, pairs: Sequence[Pair], products: Array, spans: list[Array]
) -> list[InteractionTest]:
    """In all the rows, since a sample would have other risk sets."""

    def product(columns: Array, batch: Batch) -> Variable:
        return Variable(model.design.code(batch).some(columns).prod(axis=1))

    made = {f"\0product{at}": partial(product, each) for at, each in enumerate(products)}
    tests = added_column_tests(model, *widened(model, model.design.formula.variables, made), spans)
    return [
        InteractionTest(pair, each.gain, chi_squared_test(each.gain, each.df).p_value)
        for pair, each in zip(pairs, tests, strict=True)
        if each.df
    ]


def _ranked(tests: list[InteractionTest]) -> list[InteractionTest]:
    return sorted(tests, key=lambda each: (each.p_value, -each.gain))
