"""Whether one model is a special case of another, and the test between them if it is."""

from typing import NamedTuple

import numpy as np

from unknot.inference.distributions import Test, drop_test
from unknot.inference.kinds import infer
from unknot.inference.statistics import fit_measures
from unknot.models.model import Model
from unknot.models.nesting import is_nested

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
    if not is_nested(smaller, larger):
        return Change("not nested")
    if not (df := larger.rank - smaller.rank):
        return Change("same")
    relation = "larger" if after is larger else "smaller"
    if smaller.fits_perfectly():
        return Change(relation)
    ratio = np.maximum(2 * (larger.log_likelihood() - smaller.log_likelihood()), 0)
    r2 = fit_measures(after)["r2"] - fit_measures(before)["r2"]
    return Change(
        relation,
        r2 if same_baseline(before, after) else np.nan,
        infer(larger).test_against(smaller),
        drop_test(ratio if np.isfinite(ratio) else np.nan, df, 1, np.inf),
    )


def same_baseline(one: Model, other: Model) -> bool:
    """Whether their R² are shares of the same total."""
    first, second = one.design.formula, other.design.formula
    return first.intercept == second.intercept and {*first.offsets} == {*second.offsets}
