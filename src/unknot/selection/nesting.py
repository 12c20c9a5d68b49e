"""Whether one model is a special case of another, and the test between them if it is."""

from typing import NamedTuple

import numpy as np

from unknot.inference.distributions import Test, chi_squared_test
from unknot.inference.kinds import infer
from unknot.inference.statistics import fit_measures
from unknot.models.model import Model
from unknot.models.nesting import is_nested, same_strata

NO_TEST = Test(np.nan, 0, np.nan, np.nan)


class Change(NamedTuple):
    relation: str | None = None
    """To the model before: larger, smaller, same, not nested or not comparable."""
    r2: float = np.nan
    test: Test = NO_TEST
    """Of the larger model's own kind."""
    likelihood_ratio: Test = NO_TEST
    """Only where there is a likelihood, and the errors rest on it."""
    larger: Model | None = None


def change(before: Model, after: Model) -> Change:
    """Between two models of one outcome on the same rows."""
    if not same_strata(before, after):
        return Change("not comparable")
    smaller, larger = sorted((before, after), key=lambda model: model.rank)
    if not is_nested(smaller, larger):
        return Change("not nested")
    if not (df := larger.rank - smaller.rank):
        return Change("same")
    relation = "larger" if after is larger else "smaller"
    if smaller.fits_perfectly():
        return Change(relation)
    inference = infer(larger)
    gain = 2 * (larger.log_likelihood() - smaller.log_likelihood())
    valid = inference.uses_deviance and np.isfinite(gain)
    r2 = fit_measures(after)["r2"] - fit_measures(before)["r2"]
    return Change(
        relation,
        r2 if same_baseline(before, after) else np.nan,
        inference.test_against(smaller),
        chi_squared_test(max(gain, 0), df) if valid else NO_TEST,
        larger,
    )


def name_of_test(model: Model) -> str:
    """F, Wald F, Wald, likelihood ratio or penalized likelihood ratio."""
    inference = infer(model)
    if inference.test_name == "F" and not inference.uses_deviance:
        return f"{inference.chi_squared_name} F"
    return inference.test_name


def same_baseline(one: Model, other: Model) -> bool:
    """Whether their R² are shares of the same total."""
    first, second = one.design.formula, other.design.formula
    return first.intercept == second.intercept and {*first.offsets} == {*second.offsets}
