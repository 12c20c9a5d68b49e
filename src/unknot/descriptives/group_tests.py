"""Whether a variable differs between groups: the classical tests, or those of the rows' design."""

from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Variable
from unknot.descriptives.fisher import MOST_CASES, fisher_exact
from unknot.descriptives.groups import Frequencies, Grouping, Moments, Sample, group_moments
from unknot.descriptives.rao_scott import MOST_CELLS, rao_scott
from unknot.design.factors import Factor
from unknot.errors import InputError
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name, Node, call, names_in
from unknot.formula.terms import Formula, Term
from unknot.inference.distributions import chi_squared_tail, f_tail
from unknot.inference.kinds import infer
from unknot.models.building import fit_formula
from unknot.models.families.multinomial import MULTINOMIAL
from unknot.models.model import Model
from unknot.models.spec import Spec, Uncertainty
from unknot.models.survey import Survey

_RANKS = "\0ranks"
_LEAST_EXPECTED = 5
_FEWEST_FOR_NORMAL = 50
"""R's choice: the size of a group from which a rank sum is taken as normal."""


class Method(StrEnum):
    WELCH_T = "Welch's t test"
    WELCH_F = "Welch's analysis of variance"
    WILCOXON = "Wilcoxon rank-sum test"
    KRUSKAL = "Kruskal-Wallis test"
    PEARSON = "Pearson's χ² test"
    FISHER = "Fisher's exact test"
    SIMULATED_FISHER = "Fisher's test by simulation"
    WALD_MEANS = "Wald test"
    WALD_RANKS = "Wald test of mean ranks"
    WALD_SHARES = "Wald test in a multinomial model"
    RAO_SCOTT = "Rao-Scott χ² test"


class GroupTest(NamedTuple):
    p_value: float = np.nan
    method: Method | None = None


def is_simple(spec: Spec) -> bool:
    """Whether the classical tests hold. None of those used here assumes equal variances."""
    return spec.independent_rows and not spec.is_survey


def compare_means(grouping: Grouping, node: Node, found: Moments) -> GroupTest:
    """As R's t.test and oneway.test or, in a survey, svyttest and regTermTest."""
    if not _can_differ(found):
        return GroupTest()
    if not is_simple(grouping.spec):
        return _wald(grouping, node, Method.WALD_MEANS)
    n, means, variances = _present(found)
    if len(n) == 2 and variances.sum() > 0:
        parts = variances / n
        df = parts.sum() ** 2 / np.sum(parts**2 / (n - 1))
        return GroupTest(float(f_tail(np.ptp(means) ** 2 / parts.sum(), 1, df)), Method.WELCH_T)
    if not (variances > 0).all():
        return GroupTest()
    k = len(n)
    precisions = n / variances
    between = precisions @ (means - np.average(means, weights=precisions)) ** 2 / (k - 1)
    excess = np.sum((1 - precisions / precisions.sum()) ** 2 / (n - 1)) / (k**2 - 1)
    statistic = between / (1 + 2 * (k - 2) * excess)
    return GroupTest(float(f_tail(statistic, k - 1, 1 / (3 * excess))), Method.WELCH_F)


def compare_ranks(grouping: Grouping, node: Node, found: Moments, sample: Sample) -> GroupTest:
    """As R's wilcox.test and kruskal.test. Every row is ranked within the sample.

    In a survey it is as svyranktest, but tied rows share the middle of their weight, where in R
    their rank depends on the order of the rows.
    """
    if not _can_differ(found):
        return GroupTest()
    ranked = _ranked(grouping, node, sample)
    if not is_simple(grouping.spec):
        return _wald(ranked, Name(_RANKS), Method.WALD_RANKS)
    ranks = group_moments(ranked, {Name(_RANKS): (0.5, 1)})[Name(_RANKS)]
    if not _can_differ(ranks):
        return GroupTest()
    n, means, _ = _present(ranks)
    statistic = n @ (means - ranks.mean[-1]) ** 2 / ranks.variance[-1]
    if len(n) > 2:
        return GroupTest(float(chi_squared_tail(statistic, len(n) - 1)), Method.KRUSKAL)
    if n.max() < _FEWEST_FOR_NORMAL and (exact := _exact_rank_sum(sample, node, n)):
        return GroupTest(exact, Method.WILCOXON)
    excess = abs(means[0] - ranks.mean[-1]) * n[0] * n.sum()  # Of a rank sum over its mean.
    continuity = (1 - 0.5 / max(excess, 0.5)) ** 2
    return GroupTest(float(chi_squared_tail(statistic * continuity, 1)), Method.WILCOXON)


def _exact_rank_sum(sample: Sample, node: Node, n: Array) -> float | None:
    """None if any cases are tied."""
    from scipy.stats import mannwhitneyu  # Slow to import.

    known = np.isfinite(sample.values[node])
    values, groups = sample.values[node][known], sample.groups[known]
    if len(np.unique(values)) != n.sum():
        return None
    first = groups == groups[0]
    return float(mannwhitneyu(values[first], values[~first], method="exact").pvalue)


def compare_shares(grouping: Grouping, factor: Factor, found: Frequencies) -> GroupTest:
    """Pearson's test, or Fisher's if a cell expects under 5. Under a design, as R's svychisq."""
    table = found.counts[:-1][found.n[:-1] > 0]
    if min(table.shape) < 2:
        return GroupTest()
    if not is_simple(grouping.spec):
        return _by_design(grouping, factor) if table.size <= MOST_CELLS else GroupTest()
    expected = np.outer(table.sum(axis=1) / table.sum(), table.sum(axis=0))
    if expected.min() < _LEAST_EXPECTED and table.sum() <= MOST_CASES:
        p_value, exact = fisher_exact(table)
        return GroupTest(p_value, Method.FISHER if exact else Method.SIMULATED_FISHER)
    df = (table.shape[0] - 1) * (table.shape[1] - 1)
    statistic = np.sum((table - expected) ** 2 / expected)
    return GroupTest(float(chi_squared_tail(statistic, df)), Method.PEARSON)


def _can_differ(found: Moments) -> bool:
    return bool(np.count_nonzero(found.n[:-1]) > 1 and found.variance[-1] > 0)


def _present(found: Moments) -> tuple[Array, Array, Array]:
    """The sizes, means and variances of the groups that have a value."""
    present = np.flatnonzero(found.n[:-1])
    return found.n[present], found.mean[present], found.variance[present]


def _ranked(grouping: Grouping, node: Node, sample: Sample) -> Grouping:
    """With a column that has the share of the weight below each value, and half of that at it."""
    known = np.isfinite(sample.values[node])
    distinct, places = np.unique(sample.values[node][known], return_inverse=True)
    weights = np.bincount(places, None if sample.weights is None else sample.weights[known])
    below = np.append(0, np.cumsum(weights) / weights.sum())

    def ranks(batch: Batch) -> Variable:
        values = numbers(node, batch, {})
        found, at = np.unique(values, return_inverse=True)  # In order, they are found faster.
        low, high = (below[np.searchsorted(distinct, found, side)] for side in ("left", "right"))
        return Variable(np.where(np.isfinite(found), (low + high) / 2, np.nan)[at])

    return replace(grouping, source=overlaid(grouping.source, names_in(node), {_RANKS: ranks}))


def _fitted(grouping: Grouping, spec: Spec, outcome: Node | None, *others: Node) -> Model:
    assert grouping.by
    terms = tuple(Term((node,)) for node in (grouping.by.node, *others))
    return fit_formula(spec, Formula(outcome, terms), grouping.source)


def _wald(grouping: Grouping, outcome: Node, method: Method) -> GroupTest:
    spec = grouping.spec.linear
    if method is Method.WALD_SHARES:
        spec = replace(spec, family=MULTINOMIAL)
    try:
        p_value = infer(_fitted(grouping, spec, outcome)).test([0]).p_value
    except InputError:  # Such as too few clusters among the rows that have a value.
        return GroupTest()
    return GroupTest() if np.isnan(p_value) else GroupTest(p_value, method)


def _by_design(grouping: Grouping, factor: Factor) -> GroupTest:
    assert grouping.by
    spec = grouping.spec
    if spec.uncertainty in (Uncertainty.MULTIWAY, Uncertainty.SERIES):
        return _wald(grouping, call("factor", factor.node), Method.WALD_SHARES)
    errors = None if spec.is_survey else spec.errors
    model = _fitted(grouping, replace(spec, family=None, errors=errors), None, factor.node)
    if model.clusters and not model.survey:  # They are then the units of a survey with one stratum.
        count = len(model.clusters.ids)
        model = replace(model, survey=Survey(None, np.array([count]), np.zeros(count, np.intp)))
    factors = model.design.factors
    p_value = rao_scott(model, factors[grouping.by.node], factors[factor.node])
    return GroupTest() if np.isnan(p_value) else GroupTest(p_value, Method.RAO_SCOTT)
