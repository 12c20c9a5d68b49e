"""A group of collinear terms: what it costs, and what can still be said."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from unknot.collinearity.joint_effect import joint_effect
from unknot.collinearity.lags import DistributedLag, distributed_lag
from unknot.collinearity.levels import is_binary
from unknot.collinearity.trends import Trend, common_trend
from unknot.findings.case import Case
from unknot.findings.evidence import (
    NO_CLAIM,
    Earlier,
    Evidence,
    Inconclusive,
)
from unknot.findings.places import Effect
from unknot.findings.reversals import SWING, Reversal, is_material, reversals_among
from unknot.findings.rules.influence.evidence import InfluentialRows
from unknot.findings.rules.overlap.choices import (
    Choice,
    ExposureCost,
    each_choice,
    exposure_cost,
    slope,
)
from unknot.findings.rules.overlap.cost import Cost, confirmed, cost_of, is_lost
from unknot.findings.rules.overlap.groups import Group, exposure_pairs, find_groups
from unknot.findings.rules.overlap.pairwise import Pairwise, pairwise
from unknot.findings.rules.overlap.roles import compared, is_fixed_effects, several_exposures
from unknot.inference.distributions import Test
from unknot.inference.kinds import infer
from unknot.models.model import Need
from unknot.output.words import number

_REFITTED_GROUPS = 5
"""Each refit of an iterative model costs several passes, so later groups get Wald tests only."""
_DETAILED = 8
_DROPPED_SINGLY = 4
_NOISE = 1_000
"""Our choice: a VIF."""
_TWIN_VIF = 20
_NEARLY = 0.8
"""Of the threshold, the VIF from which there is no all-clear."""
_HARDLY_WIDER = 1.2
"""Our choice: the ratio of an exposure's intervals below which its covariates cost it nothing."""


class JointTest(NamedTuple):
    test: Test
    kind: str
    p_values: dict[int, float]
    """Of each member's own test."""


@dataclass(frozen=True)
class Overlap(Evidence):
    vifs: dict[int, float]
    """By term, the most inflated first."""
    explainers: dict[int, list[int]]
    """For the terms that are given in detail."""
    lead: int
    """The exposure, or else the most inflated term."""
    members: list[int]
    """Those that are compared. The rest of the group is held fixed."""
    cost: Cost
    pairwise: Pairwise | None
    trend: Trend | None = None
    lag: DistributedLag | None = None
    is_first: bool = False
    """What holds for every group is said of the first."""
    joint_test: JointTest | None = None
    joint_effect: dict[str, Any] | None = None
    choices: dict[int, Choice] = field(default_factory=dict)
    """By place."""
    exposure: ExposureCost | None = None
    without_each: dict[int, Effect] = field(default_factory=dict)
    """The exposure's slope without one covariate, for those that explain it most."""
    reversals: list[Reversal] = field(default_factory=list)
    """Of members whose sign is turned by other members."""
    other_groups: list[list[int]] = field(default_factory=list)
    """Those that would add nothing in a finding of their own."""


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    """The costliest first."""
    groups = find_groups(case, (each.explains for each in earlier if _still_explains(case, each)))
    found = _ranked(case, [_described(case, group) for group in groups])
    if case.has_estimates:
        found += _lost_to_partners(case, groups, earlier)
        refitted = {each.lead for each in found[:_REFITTED_GROUPS] if _is_question(case, each)}
        found = _ranked(
            case, [_judged(case, each, each.lead in refitted, earlier) for each in found]
        )
    found = _gathered(case, [each for each in found if _is_news(case, each)])
    if case.has_estimates:
        found = [_estimated(case, each, each.lead in refitted) for each in found]
    if found:
        return [replace(found[0], is_first=True), *found[1:]]
    vifs = np.nan_to_num(case.inflation.worst, posinf=np.inf)
    if np.isinf(vifs).any() or any(each.explains for each in earlier):
        return [NO_CLAIM]
    if vifs.max(initial=1) >= _NEARLY * case.limits.vif:
        worst = int(vifs.argmax())
        where = "for a contrast of" if case.design.df[worst] > 1 else "for"
        seen = f"a VIF of {number(vifs[worst])} {where} {case.names([worst])}"
        return [Inconclusive(detail=seen)]
    return [NO_CLAIM] if groups else []


def _still_explains(case: Case, cause: Evidence) -> bool:
    """A relation that has lost a member does not account for the collinearity that is left."""
    is_ended = cause.refit and not {*cause.explains} <= {*case.design.formula.variables}
    return bool(cause.explains) and not is_ended


def _lost_to_partners(case: Case, groups: list[Group], earlier: Earlier) -> list[Overlap]:
    """Below the usual VIF, only an exposure's lost conclusion is worth a note."""
    taken = {term for group in groups for term in group.terms}
    taken.update(case.design.terms_with([name for each in earlier for name in each.explains]))
    pairs = (_described(case, each) for each in exposure_pairs(case, taken))
    return [each for each in pairs if _loses_conclusion(case, each)]


def _loses_conclusion(case: Case, found: Overlap) -> bool:
    choice = found.exposure and found.exposure.choice
    return bool(choice and is_lost(choice, case.limits.alpha))


def _is_news(case: Case, found: Overlap) -> bool:
    """Not if it is harmless and due to fixed effects, or mild and costs an exposure nothing."""
    if found.severity != "note" or case.goal != "explain":
        return True
    if any(is_fixed_effects(case, at) for at in [found.lead, *found.explainers[found.lead][:1]]):
        return False
    if case.exposure and found.lead not in case.exposure:
        return found.vifs[found.lead] >= case.limits.vif
    if not (found.exposure and (choice := found.exposure.choice)):
        return True
    vanishes = choice.without.p_value < case.limits.alpha <= choice.adjusted.p_value
    return vanishes or choice.ci_ratio >= _HARDLY_WIDER or found.vifs[found.lead] >= case.limits.vif


def _gathered(case: Case, found: list[Overlap]) -> list[Overlap]:
    """The first of the groups that are beside the question speaks for them all.

    To predict, the cost is the whole model's, so one group always does.
    """
    main, aside = [], []
    for each in found:
        if case.goal == "explain" and (each.severity != "note" or each.lead in case.exposure):
            main.append(each)
        else:
            aside.append(each)
    if not aside:
        return main
    combined = replace(
        aside[0],
        other_groups=[list(each.vifs) for each in aside[1:]],
        reversals=[one for each in aside for one in each.reversals],
        variables=case.design.variables_of(term for each in aside for term in each.vifs),
    )
    return [*main, combined]


def _ranked(case: Case, found: list[Overlap]) -> list[Overlap]:
    return sorted(found, key=lambda f: (-f.cost, f.lead not in case.exposure, -f.vifs[f.lead]))


def _described(case: Case, group: Group) -> Overlap:
    terms, vifs = group.terms, case.inflation.worst
    lead = next((term for term in terms if term in case.exposure), group.core[0])
    detailed = [term for at, term in enumerate(terms) if at < _DETAILED or term == lead]
    cost = cost_of(case, terms)
    return Overlap(
        vifs={term: vifs[term] for term in terms},
        explainers={term: case.explainers(term, group.tied.get(term, ())) for term in detailed},
        lead=lead,
        members=[at for at in compared(case, terms) if not _is_noise(case, group, at)],
        cost=cost,
        pairwise=pairwise(case, terms),
        trend=common_trend(case.model, [lead, *(term for term in terms if term != lead)]),
        exposure=exposure_cost(case, terms) if case.goal == "explain" else None,
        severity=cost.severity,
        variables=case.design.variables_of(terms),
    )


def _has_twin(case: Case, terms: list[int]) -> bool:
    """Whether a term outside some is so like one of them that it cannot be held fixed."""
    others = [
        at for at in np.flatnonzero(case.inflation.worst >= _TWIN_VIF).tolist() if at not in terms
    ]
    pairs = product(terms[:_DETAILED], others[: 10 * _DETAILED])
    return any(case.attribution.closeness(*pair) ** 2 >= 1 - 1 / _TWIN_VIF for pair in pairs)


def _is_noise(case: Case, group: Group, term: int) -> bool:
    """Whether a relation with its own finding leaves a term no estimate to test or to add up."""
    is_covariate = term in group.tied and term not in case.exposure
    return bool(is_covariate and _NOISE <= case.inflation.worst[term] < np.inf)


def _is_question(case: Case, found: Overlap) -> bool:
    """Nothing is refitted for effects that are not."""
    is_asked = case.goal == "explain" and (not case.exposure or found.lead in case.exposure)
    return is_asked and case.model.has(Need.SUBMODELS)


def _choices(case: Case, found: Overlap) -> dict[int, Choice]:
    detailed = [found.lead] if found.exposure else list(found.explainers)
    return each_choice(case, found.members, detailed)


def _judged(case: Case, found: Overlap, refit: bool, earlier: Earlier) -> Overlap:
    """With its final severity. No refit can give a cost to a group that has none."""
    choices = _choices(case, found) if refit and found.cost > Cost.NONE else {}
    cost = confirmed(case, found.cost, list(found.vifs), choices)
    is_clear = not case.exposure and (case.p_values[list(found.vifs)] < case.limits.alpha).all()
    reversals = _reversals(case, list(found.vifs), bool(is_clear))
    reversals = [each for each in reversals if not _rests_on_rows(each, earlier)]
    is_turned = not is_clear and any(is_material(case, each) for each in reversals)
    return replace(
        found,
        cost=cost,
        severity=(max(cost, Cost.PRECISION) if is_turned else cost).severity,
        reversals=reversals,
    )


def _rests_on_rows(reversal: Reversal, earlier: Earlier) -> bool:
    moved = (one for each in earlier if isinstance(each, InfluentialRows) for one in each.moved)
    own = (each for each in moved if each.contrast.label == reversal.label)
    return any(each.after["estimate"] * reversal.crude > 0 for each in own)


def shows_choices(case: Case, found: Overlap) -> bool:
    """Whether the members' estimates without each other are worth the reader's time."""
    is_harmless = found.severity == "note" and found.cost is Cost.NONE
    return not is_harmless or several_exposures(case, list(found.vifs))


def _estimated(case: Case, found: Overlap, refit: bool) -> Overlap:
    """For a group with a finding of its own. Slow refits are made only for figures to be shown."""
    wanted = refit and (shows_choices(case, found) or not _refits_are_slow(case))
    return replace(
        found,
        joint_test=_joint_test(case, found.members, wanted),
        joint_effect=_joint_effect(case, list(found.vifs), found.members),
        lag=_lag(case, found) if refit else None,
        choices=_choices(case, found) if wanted else {},
        without_each=_without_each(case, found) if refit else {},
    )


def _lag(case: Case, found: Overlap) -> DistributedLag | None:
    """If lags are the main source of the group's collinearity."""
    lag = distributed_lag(case.model, [*dict.fromkeys([found.lead, *found.vifs])])
    return lag if lag and {*found.explainers[found.lead][:1]} <= {*lag.terms} else None


def _reversals(case: Case, terms: list[int], is_clear: bool) -> list[Reversal]:
    """A slow refit is made only where it could raise the severity."""
    if case.goal == "predict" or not (case.model.has(Need.OUTCOME) and case.model.base.constant):
        return []
    least_swing = (np.inf if is_clear else SWING) if _refits_are_slow(case) else 0
    found = reversals_among(case, terms, least_swing)
    return [each for each in found if {*each.turned_by} <= {*terms}]


def _refits_are_slow(case: Case) -> bool:
    return case.model.estimator.iterative and case.model.likelihood.is_large


def _joint_test(case: Case, members: list[int], refit: bool) -> JointTest | None:
    """Wald's test fails under separation, where the likelihood ratio does not."""
    if not members or (case.model.separation and not refit):
        return None
    inference = infer(case.model)
    test = inference.test(members) if refit else inference.quick_test(members)
    is_wald = not (refit or inference.profile) and test.df_residual == np.inf
    kind = "Wald" if is_wald else inference.test_name
    return JointTest(test, kind, {term: case.p_values[term] for term in members})


def _joint_effect(case: Case, terms: list[int], members: list[int]) -> dict[str, Any] | None:
    """Only of amounts that can each rise by an SD while all else stays, and no fixed effects."""
    design = case.design
    if len(members) < 2 or (case.exposure.isdisjoint(members) and case.exposure & set(terms)):
        return None
    if (
        (case.dummies[terms] > 1).any()
        or not case.model.has(Need.ONE_EQUATION)
        or _has_twin(case, members)
    ):
        return None
    for term in members:
        column = design.columns[design.firsts[term]]
        if column.cell or not case.is_slope(term) or is_binary(case.model.base, term):
            return None
    uses = Counter(name for names in design.term_variables for name in names)
    if any(uses[name] > 1 for name in design.variables_of(members)):
        return None
    return joint_effect(case.model, members)


def _without_each(case: Case, found: Overlap) -> dict[int, Effect]:
    """Each covariate may have a role of its own."""
    cost = found.exposure
    if not (cost and cost.choice and len(cost.covariates) > 1):
        return {}
    ranked = dict.fromkeys([*found.explainers[found.lead], *cost.covariates])
    singly = [term for term in ranked if term in cost.covariates][:_DROPPED_SINGLY]
    return {term: slope(case, case.design.firsts[cost.term], [term]) for term in singly}
