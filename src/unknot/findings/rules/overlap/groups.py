"""Which terms are collinear enough to report, and how they fall into groups.

A group starts from a term whose worst contrast has a VIF after centring of `vif`, and more than
chance would give. The bar is `member_vif` when the model is significant though no term is. It takes
in the few terms that give the `explained` share of that log VIF. A group of more than five is split
into its tight clusters. An exposure that loses its conclusion to one covariate needs a lower VIF.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from unknot.collinearity.clusters import variable_clusters
from unknot.collinearity.dummies import dummy_sets
from unknot.collinearity.grouping import connected
from unknot.collinearity.vif import Inflation, inflation
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.thresholds import Thresholds
from unknot.inference.distributions import wilks_tail
from unknot.inference.kinds import infer
from unknot.models.model import Model

_LONG_SEARCH = 12
_SLIGHT = 1.5
"""Our choice: a VIF too small for its term to be called collinear."""
_UNSPLIT = 5
"""Our choice: the terms beyond which a group is split into its tight clusters."""
_HAIR = 1.2
"""Simulated: the factor by which a VIF must pass its threshold to be more than mild."""
PARTNER_VIF = 2.5
"""Allison's rule of thumb: the VIF from which one covariate may cost an exposure its conclusion."""

Tied = dict[int, list[int]]
"""For a term in a relation that has a finding of its own, the other terms in that relation."""


@dataclass(frozen=True, eq=False)
class Group:
    terms: list[int]
    """The most inflated first."""
    core: list[int]
    """Those whose own VIF raised the alarm."""
    tied: Tied


def are_collinear(model: Model, measured: Inflation, least: float, limits: Thresholds) -> Array:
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
    p_values = wilks_tail(plain.essential, design.df, others, model.n_within - 1 - others - lower)
    return (
        high
        & (p_values < limits.alarm / len(kept))
        & (plain.worst >= min(least, limits.member_vif))
    )


def adjusted_vif(case: Case, terms: Iterable[int]) -> float:
    """The largest finite one, as adjusted R² gives it and not as a strong fit's weights do."""
    model = case.model
    vifs = np.minimum(case.inflation.worst, case.base_inflation.worst)[list(terms)]
    largest = np.max(vifs, initial=0, where=np.isfinite(vifs))
    return largest * model.df_residual / max(model.n_within - 1, 1)


def is_mild(case: Case, terms: Iterable[int]) -> bool:
    return adjusted_vif(case, terms) < _HAIR * case.limits.vif


def find_groups(case: Case, explained: Iterable[Iterable[str]] = ()) -> list[Group]:
    """`explained` are sets of variables whose collinearity with each other has a known cause."""
    worst, tied = case.inflation.worst, _tied(case, explained)
    core = _inflated(case, case.limits.vif, tied)
    is_masked = not tied and _is_masked(case)
    if is_masked and not core:
        core = _inflated(case, case.limits.member_vif, tied)
    if not core:
        return []

    def by_vif(terms: set[int]) -> list[int]:
        """An infinite one has another cause, so it comes last."""
        sizes = {term: float(f"{worst[term]:.9g}") if worst[term] < np.inf else 0 for term in terms}
        return sorted(terms, key=lambda term: (-sizes[term], case.design.labels[term]))

    links = []
    covered: set[int] = set()
    for term in by_vif(core):
        if term not in covered and (others := case.explainers(term, tied.get(term, ()))):
            # Terms with a slight VIF are left out, unless they are most of the explainers.
            clear = [at for at in others if worst[at] >= _SLIGHT or at in case.exposure]
            links.append([term, *(clear if 2 * len(clear) >= len(others) else others)])
            if len(others) > _LONG_SEARCH:  # Its members would only find it again.
                covered.update(others)
    # Any one number of an exact relation is made up for by the rest, so they come together.
    exact = {term for link in links for term in link if np.isinf(worst[term])}
    links += [[term, *tied.get(term, ())] for term in sorted(exact) if case.design.df[term] == 1]
    wholes = _enlarged(case, connected(links), tied)
    # If only the whole is significant, its parts would each seem not to matter.
    most = _LONG_SEARCH if is_masked and not case.exposure else _UNSPLIT
    parts = [whole for whole in wholes if len(whole) <= most]
    for whole in (each for each in wholes if len(each) > most):
        parts += _split(case, by_vif(whole), core, tied)
    return [Group(by_vif(each), by_vif(each & core), tied) for each in parts]


def exposure_pairs(case: Case, taken: set[int]) -> list[Group]:
    """Each exposure that is not significant, with a covariate that alone inflates it somewhat."""
    pairs = []
    for term in sorted(case.exposure - taken):
        if not PARTNER_VIF <= case.inflation.worst[term] < case.limits.vif:
            continue
        if case.p_values[term] >= case.limits.alpha and term in _inflated(case, PARTNER_VIF, {}):
            pairs += [
                Group([term, other], [term], {})
                for other in case.explainers(term)[:1]
                if case.attribution.on_group([other])[0][term] >= PARTNER_VIF
            ]
    return pairs


def _tied(case: Case, explained: Iterable[Iterable[str]]) -> Tied:
    tied: Tied = {}
    for names in map(set, explained):
        terms = {at for at, own in enumerate(case.design.term_variables) if names.issuperset(own)}
        for term in terms:
            tied[term] = sorted(terms.union(tied.get(term, ())) - {term})
    return tied


def _inflated(case: Case, least: float, tied: Tied) -> set[int]:
    """A known relation accounts for the VIF that its own terms make, and for no more."""
    terms = np.flatnonzero(are_collinear(case.model, case.inflation, least, case.limits)).tolist()
    return {
        term
        for term in terms
        if term not in tied or case.attribution.vif_beyond(term, tied[term]) >= least
    }


def _split(case: Case, terms: list[int], core: set[int], tied: Tied) -> list[set[int]]:
    """A large group's tight clusters. Terms that only link them, and mild clusters, are left out.

    A cluster takes in those explainers of its most inflated term that are in none. An inflated
    term that is in none also joins its closest explainer. An exposure takes all of its explainers.
    """
    by_hand = [each for each in dummy_sets(case.model.base) if {*each} & {*terms}]
    if len({*terms}.difference(*by_hand)) + len(by_hand) <= _UNSPLIT:
        return [set(terms)]
    least = 1 - 1 / case.limits.member_vif
    clusters = variable_clusters(case.attribution.similarities(terms), least)
    links = [[terms[at] for at in each.members] for each in clusters if len(each.members) > 1]
    clustered = {term for link in links for term in link}
    leads = {link[0] for link in links} | case.exposure
    explainers = {
        term: [at for at in case.explainers(term, tied.get(term, ())) if at in terms]
        for term in terms
        if term in core and (term in leads or term not in clustered)
    }
    for term, others in explainers.items():
        closest = [] if term in clustered else others[:1]
        links.append([term, *closest, *(at for at in others if at not in clustered)])
    parts = connected(links + by_hand)
    for term in case.exposure & explainers.keys():
        own = set(explainers[term])
        parts = [part | own if term in part else part - own for part in parts]
    parts = [
        part
        for part in connected([*filter(None, parts), *by_hand])
        if len(part) > 1 and part & core
    ]
    wanted = [part for part in parts if part & case.exposure or not is_mild(case, part & core)]
    is_whole = not wanted or (len(wanted) == 1 and 2 * len(wanted[0]) > len(terms))
    return [set(terms)] if is_whole else wanted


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


def _enlarged(case: Case, groups: list[set[int]], tied: Tied) -> list[set[int]]:
    """Each term joins the other group that explains it best, if that one explains enough.

    A term that has a group already brings it along, as when near copies have paired off.
    """
    design, n, limits = case.design, case.model.n_within, case.limits
    inflated = np.isfinite(case.inflation.worst) & (case.inflation.worst >= limits.member_vif)
    inflated[list(tied)] = False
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
