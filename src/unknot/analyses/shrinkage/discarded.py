"""Principal components that were left out although they bear on the outcome."""

import numpy as np

from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.inference.distributions import chi_squared_test
from unknot.inference.kinds import infer
from unknot.models.model import Model
from unknot.remedy.shrinkage.tuning import Tuned

_LEAST_SHARE = 0.01
"""Of the outcome's variance. With many rows, any component at all would be significant."""


def discarded_that_matter(model: Model, tuned: Tuned, loadings: Array) -> tuple[list[int], str]:
    """The numbers of those that pass a Bonferroni test, and the name of that test."""
    case, kept = Case(model), int(tuned.setting)
    gains = -np.diff(tuned.deviances[kept:])
    large = kept + np.flatnonzero(gains >= _LEAST_SHARE * model.null_deviance)
    if not len(large):
        return [], ""
    if model.spec.robust:
        name = "robust Wald tests in the ordinary fit"
        weights = loadings[:, large].T * tuned.scaled.scales
        p_values = infer(model).combination(weights, tuned.scaled.varying)["p_value"]
    else:
        judged = case.judged
        name = "likelihood ratio tests" if judged.family.fixed_dispersion else "F tests"
        name = f"{judged.family.title} {name}" if case.overdispersed else name
        p_values = np.array([_p_value(judged, tuned, gains[at - kept]) for at in large])
    return (1 + large[p_values < case.limits.alarm / len(gains)]).tolist(), name


def _p_value(model: Model, tuned: Tuned, gain: float) -> float:
    """A linear model adds the one component to those kept, which works with few rows too."""
    df = np.inf if model.family.fixed_dispersion else model.df_residual
    dispersion = model.dispersion
    if model.family.normal:
        df = model.n - tuned.setting - 1 - model.design.formula.intercept
        dispersion = max(tuned.deviance - gain, 1e-15 * gain) / df if df > 0 else np.nan
    return chi_squared_test(gain / dispersion, 1, df).p_value
