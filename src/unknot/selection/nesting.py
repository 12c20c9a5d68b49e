"""Whether one model is a special case of another, and the test between them if it is."""

from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows
from unknot.engine.rank import noise_of, regress
from unknot.engine.summary import Sums, summarise
from unknot.inference.distributions import Test, drop_test
from unknot.inference.statistics import fit_statistics, fits_perfectly, nested_test
from unknot.models.model import Model

_NO_TEST = Test(np.nan, 0, np.nan, np.nan)


class Change(NamedTuple):
    relation: str | None = None
    """To the model before: larger, smaller, same or not nested."""
    r2: float = np.nan
    test: Test = _NO_TEST
    """F for linear models, and otherwise the same as `ratio`."""
    ratio: Test = _NO_TEST


def change(before: Model, after: Model) -> Change:
    """Between two models of one outcome on the same rows."""
    smaller, larger = sorted((before, after), key=lambda model: model.rank)
    if not is_within(smaller, larger):
        return Change("not nested")
    if not (df := larger.rank - smaller.rank):
        return Change("same")
    relation = "larger" if after is larger else "smaller"
    if fits_perfectly(smaller):
        return Change(relation)
    ratio = np.maximum(
        2 * (larger.likelihood.log_likelihood - smaller.likelihood.log_likelihood), 0
    )
    r2 = fit_statistics(after)["r2"] - fit_statistics(before)["r2"]
    return Change(
        relation,
        r2 if same_baseline(before, after) else np.nan,
        nested_test(larger, smaller.likelihood.deviance, larger.likelihood.deviance, df),
        drop_test(ratio if np.isfinite(ratio) else np.nan, df, 1, np.inf),
    )


def same_baseline(one: Model, other: Model) -> bool:
    """Whether their R² are shares of the same total."""
    first, second = one.design.formula, other.design.formula
    return first.intercept == second.intercept and {*first.offsets} == {*second.offsets}


def is_within(smaller: Model, larger: Model) -> bool:
    """Whether the larger can give every linear predictor that the smaller can.

    So x is within poly(x, 2), a dose within factor(dose), a total within its parts, and offset(x)
    within x. The rows are read only where neither the names nor the deviances settle it.
    """
    offsets = {*smaller.design.formula.offsets} == {*larger.design.formula.offsets}
    if offsets and _columns(smaller) <= _columns(larger):
        return True
    slack = 1e-5 * smaller.likelihood.null_deviance
    if smaller.likelihood.deviance + slack < larger.likelihood.deviance:
        return False
    return smaller.source.has_rows and _is_spanned(smaller, larger)


def _columns(model: Model) -> set[object]:
    columns = (model.design.columns[at] for at in model.design.fitted)
    return {
        (frozenset((factor.node, level) for factor, level in column.cell), column.powers)
        for column in columns
    }


def _is_spanned(smaller: Model, larger: Model) -> bool:
    """Put both designs and the gap between their offsets side by side, and find the rank."""
    inner, outer = smaller.design, larger.design
    start = len(outer.columns)
    width = start + len(inner.fitted) + 2

    def code(batch: Batch) -> tuple[DesignBlock, Sums]:
        one, other = outer.code(batch), inner.code(batch)
        dense = np.zeros((len(batch), width), order="F")
        dense[:, :start] = one.full()[:, :-1]
        dense[:, start:-2] = other.full()[:, inner.fitted]
        dense[:, -2] = other.offset - one.offset
        return DesignBlock(dense, np.arange(width), (), one.used, None, 0.0).weighted(
            one.weights
        ), {}

    rows = Rows(larger.source, outer.formula.variables, width).also(inner.formula.variables)
    summary = summarise(rows, code)[0]
    grain = np.concatenate([outer.grain[:-1], inner.grain[inner.fitted], [0, 0]])
    noise = noise_of(summary, grain, bool(outer.centring.constant))
    found = regress(summary, np.append(outer.fitted, np.arange(start, width - 1)), noise)
    return not found.kept[len(outer.fitted) :].any()
