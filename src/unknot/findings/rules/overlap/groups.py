"""Which terms overlap enough to report, and how they fall into groups."""

from dataclasses import dataclass

import numpy as np

from unknot.collinearity.grouping import connected
from unknot.collinearity.vif import Inflation, inflation
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.thresholds import Thresholds
from unknot.inference.distributions import wilks_tail
from unknot.inference.kinds import infer
from unknot.models.model import Model

_LONG_SEARCH = 12


@dataclass(frozen=True, eq=False)
class Group:
    terms: list[int]
    """The most inflated first."""
    core: list[int]
    """Those whose own VIF raised the alarm."""


def overlapping(model: Model, measured: Inflation, least: float, limits: Thresholds) -> Array:
    """For each term, whether its VIF reaches `least` and is more than chance would give.

    Chance is judged without weights: a strong logistic fit makes even independent predictors
    look related, since its weight falls on the rows where their effects cancel.
    """
    high = np.isfinite(measured.worst) & (measured.worst >= least)
    if not high.any():
        return high
    design = model.design
    plain = measured if model.unweighted is model.geometry else inflation(model.unweighted)
    kept = np.add.reduceat(model.base.working.kept, design.firsts, dtype=int)
    kept[model.base.intercept_terms[:1]] -= 1
    lower, higher = np.zeros((2, len(kept)), dtype=int)
    for relatives, counts in ((design.hierarchy.lower, lower), (design.hierarchy.higher, higher)):
        for term, others in relatives.items():
            counts[term] = kept[others].sum()
    others = kept.sum() - kept - lower - higher
    p_values = wilks_tail(plain.essential, design.df, others, model.n - 1 - others - lower)
    return (
        high
        & (p_values < limits.alarm / len(kept))
        & (plain.worst >= min(least, limits.member_vif))
    )


def find_groups(case: Case) -> list[Group]:
    model, limits, worst = case.model, case.limits, case.inflation.worst
    core = np.flatnonzero(overlapping(model, case.inflation, limits.vif, limits)).tolist()
    if not core and _is_masked(case):
        inflated = overlapping(model, case.inflation, limits.member_vif, limits)
        core = np.flatnonzero(inflated).tolist()
    if not core:
        return []

    def by_vif(terms: set[int] | list[int]) -> list[int]:
        return sorted(
            terms, key=lambda term: (-float(f"{worst[term]:.9g}"), case.design.labels[term])
        )

    links = []
    covered: set[int] = set()
    for term in by_vif(core):
        if term not in covered and (others := case.explainers(term)):
            links.append([term, *others])
            if len(others) > _LONG_SEARCH:  # Its members would only find it again.
                covered.update(others)
    groups = _enlarged(case, connected(links))
    return [Group(by_vif(each), by_vif(each.intersection(core))) for each in groups]


def _is_masked(case: Case) -> bool:
    """Whether the model is significant though no term is."""
    worst, limits = case.inflation.worst, case.limits
    if not (case.design.outcome and (worst >= limits.member_vif).any()):
        return False
    model, terms = case.model, np.arange(len(case.design.spans))
    if not case.design.centring.constant:
        terms = np.delete(terms, model.base.intercept_terms)
    if not (case.p_values[terms] >= limits.alpha).all():
        return False
    # Where the intercept is implied, the overall test would be of the intercept too.
    if model.base.intercept_terms:
        return infer(model).quick_test(terms.tolist()).p_value < limits.alpha
    return infer(model).overall_test().p_value < limits.alpha


def _enlarged(case: Case, groups: list[set[int]]) -> list[set[int]]:
    """Each term joins the other group that explains it best, if that one explains enough.

    A term that has a group already brings it along, as when near copies have paired off.
    """
    design, n, limits = case.design, case.model.n, case.limits
    inflated = np.isfinite(case.inflation.worst) & (case.inflation.worst >= limits.member_vif)
    best, home = np.zeros(len(inflated)), np.zeros(len(inflated), int)
    for at, group in enumerate(groups):
        worst, average, rank = case.attribution.on_group(group)
        better = inflated & (worst >= limits.member_vif) & (worst > best)
        better[list(group)] = False
        if better.any():
            chance = wilks_tail(average, design.df, rank, n - 1 - rank)
            better &= chance < limits.alarm / len(inflated)
            best[better], home[better] = worst[better], at
    joins = ([term, min(groups[home[term]])] for term in np.flatnonzero(best).tolist())
    return connected([*groups, *joins])
