"""Which terms overlap enough to report, and how they fall into groups."""

from dataclasses import dataclass

import numpy as np

from unknot.diagnose.inflation import Inflation, inflation
from unknot.findings.case import Case
from unknot.findings.grouping import connected
from unknot.findings.thresholds import Thresholds
from unknot.models.distributions import wilks_tail
from unknot.models.inference import overall_test
from unknot.models.model import Model
from unknot.sources.variables import Array

_LONG_SEARCH = 12


@dataclass(frozen=True, eq=False)
class Group:
    terms: list[int]
    """The most inflated first."""
    core: list[int]
    """Those whose own VIF raised the alarm."""
    explainers: dict[int, list[int]]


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
    if not core and case.design.outcome and np.nanmax(worst, initial=0) >= limits.member_vif:
        if overall_test(model).p_value < limits.alpha and (case.p_values >= limits.alpha).all():
            core = np.flatnonzero(
                overlapping(model, case.inflation, limits.member_vif, limits)
            ).tolist()
    if not core:
        return []

    def by_vif(terms: set[int] | list[int]) -> list[int]:
        return sorted(
            terms, key=lambda term: (-float(f"{worst[term]:.9g}"), case.design.labels[term])
        )

    explainers: dict[int, list[int]] = {}
    covered: set[int] = set()
    for term in by_vif(core):
        if term not in covered:
            explainers[term] = case.tangles.explainers(term, limits.explained)
            if len(explainers[term]) > _LONG_SEARCH:  # Its members would only find it again.
                covered.update(explainers[term])
    groups = connected([term, *others] for term, others in explainers.items() if others)
    _enlarge(case, groups)
    return [Group(by_vif(each), by_vif(each.intersection(core)), explainers) for each in groups]


def _enlarge(case: Case, groups: list[set[int]]) -> None:
    """Add each loose term to the group that explains it best, if that one explains enough."""
    design, n = case.design, case.model.n
    loose = np.isfinite(case.inflation.worst) & (case.inflation.worst >= case.limits.member_vif)
    loose[[term for group in groups for term in group]] = False
    best, home = np.zeros(len(loose)), np.zeros(len(loose), int)
    for at, group in enumerate(groups if loose.any() else ()):
        worst, average, rank = case.tangles.on_group(group)
        unlikely = wilks_tail(average, design.df, rank, n - 1 - rank) < case.limits.alarm / len(
            loose
        )
        better = loose & unlikely & (worst >= case.limits.member_vif) & (worst > best)
        best[better], home[better] = worst[better], at
    for term in np.flatnonzero(best).tolist():
        groups[home[term]].add(term)
