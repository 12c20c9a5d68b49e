"""What else can make rows look like outliers: the scale, a curve, or unequal variance."""

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.outcome_shape import outcome_shape
from unknot.diagnostics.residual_sample import variance_near
from unknot.diagnostics.scale import on_log_scale
from unknot.diagnostics.specification import specification_tests
from unknot.engine.triangular import squares
from unknot.findings.case import Case
from unknot.findings.shifts import other_than, within
from unknot.inference.covariance import model_based
from unknot.inference.distributions import chi_squared_test
from unknot.inference.kinds import infer
from unknot.models.model import Model
from unknot.models.residuals import has_residuals
from unknot.models.rows import leaving_out
from unknot.models.theta import with_theta_held

_TAMED = 0.25
"""Of how far some rows are out of line, as a χ², the share that another form may leave."""


def gain_without(model: Model, rest: Model, rows: list[int]) -> float:
    """`rest` leaves out the rows. A theta of its own would put its deviance on another scale."""
    if model.family.theta:
        rest = leaving_out(with_theta_held(model), rows) or rest
    with np.errstate(all="ignore"):
        return float(np.divide(max(model.deviance - rest.deviance, 0), rest.dispersion))


def sd_ratio(case: Case, rest: Model) -> float:
    """Of the other rows' residuals, at one end of the fit against the other, if it is clear."""
    if rest.family.two_valued or rest.df_residual < 10 or not has_residuals(rest):
        return 1
    measured = specification_tests(rest.unpenalized or rest)
    if not (measured.variance_p_value < case.limits.alarm and measured.variance_ratio > 0):
        return 1
    return max(measured.variance_ratio, 1 / measured.variance_ratio) ** 0.5


def local_variance(case: Case, rows: list[int], rest: Model) -> float:
    """That of other rows like these, as a multiple of the average, if it is clearly greater."""
    if rest.family.two_valued or not has_residuals(rest):
        return 1
    return variance_near(case.model, rows, rest, case.limits.alarm)


def are_much_of_a_level(case: Case, rest: Model) -> bool:
    """Whether most of the rows are much of one level, which then just varies more than others."""
    count = case.model.n - rest.n
    before, after = (_level_sizes(case, each) for each in (case.model, rest))
    lost = before - after
    return bool(((lost > max(count / 2, 2.5)) & (lost > before / 3)).any())


def are_the_tail(case: Case, rows: list[int], errors: Array | None) -> bool:
    """Whether outliers are a tenth of the rows, and all above the fit, of a skewed count or score.

    To leave those out would be to select on the outcome.
    """
    if errors is None or len(rows) < max(3, case.model.n / 10) or errors.min() < 0:
        return False
    shape = outcome_shape(case.model)
    return bool(shape and shape.kind in ("count", "floor"))


def _level_sizes(case: Case, model: Model) -> Array:
    """Two for each column, or NaN if it is no dummy; and for each term, its reference level's."""
    root = model.base.root[:, :-1] * (model.n / model.base.summary.weight) ** 0.5
    ones = root[:, 0] @ root
    ones[~np.isclose(ones, squares(root.T))] = np.nan
    return np.append(ones, [model.n - ones[span].sum() for span in case.design.spans])


def logs_matter(case: Case) -> bool:
    """Whether they make the exposure significant, or no longer so."""
    if not (case.exposure and (logged := on_log_scale(case.model))):
        return False
    terms = sorted(case.exposure)
    before, after = case.p_values[terms], infer(logged).term_p_values()[terms]
    return bool(((before < case.limits.alpha) != (after < case.limits.alpha)).any())


def suit_logs_without(model: Model, rows: list[int]) -> bool:
    others = within(model, other_than(rows))
    return bool(others and on_log_scale(others))


def are_ordinary(case: Case, other: Model, rows: list[int]) -> bool:
    """Whether rows are in line with the others in another form of the model."""
    if not (without := leaving_out(other, rows)):
        return False
    test = chi_squared_test(gain_without(other, without, rows), len(rows), model_based(without).df)
    return bool(test.p_value >= case.limits.alarm / case.model.n)


def cures(case: Case, other: Model, rows: list[int], rest: Model) -> bool:
    """Whether no row dominates another form of the model, and these are far less out of line."""
    if extremes(other).cooks_distance.max() >= 1 or not (without := leaving_out(other, rows)):
        return False
    before, after = gain_without(case.model, rest, rows), gain_without(other, without, rows)
    if are_ordinary(case, other, rows):
        return True
    is_dominated = extremes(case.model).cooks_distance.max() >= 1
    is_tail = rest.family.normal and all(
        specification_tests(e).skewness >= 1 for e in (case.model, rest)
    )
    return bool(after < _TAMED * before and (is_dominated or is_tail))
