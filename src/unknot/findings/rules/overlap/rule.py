"""A group of collinear terms: what it costs, and what can still be said."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unknot.collinearity.joint_effect import joint_effect
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.rules.dependency import Dependency
from unknot.findings.rules.identity import BrokenIdentity, HiddenIdentity
from unknot.findings.rules.overlap.decision import Decision, decision
from unknot.findings.rules.overlap.groups import Group, find_groups
from unknot.findings.rules.overlap.roles import compared
from unknot.findings.rules.overlap.symptoms import Changes, Pattern, crude_against_adjusted, pattern
from unknot.inference.distributions import Test
from unknot.inference.kinds import infer
from unknot.models.model import Need

FORMULAS = (Dependency, BrokenIdentity, HiddenIdentity)
"""Evidence that explains the collinearity of its variables."""

MOST_DETAILED = 8
_REFITTED_GROUPS = 5
"""Each refit of an iterative model costs several passes, so later groups get Wald tests only."""


class JointTest(NamedTuple):
    test: Test
    kind: str
    significant: bool
    p_values: dict[int, float]
    """Of each member's own test."""
    significant_members: list[int]


class Choices(NamedTuple):
    """Each detailed slope as it is, and refitted without the other members."""

    adjusted: Array
    without_others: Array
    ci_ratio: Array


class Effects(NamedTuple):
    members: list[int]
    """Those that are compared. The rest of the group is held fixed."""
    joint_test: JointTest | None
    joint_effect: dict[str, Any] | None
    choices: Choices | None
    changes: Changes


@dataclass(frozen=True)
class Overlap(Evidence):
    vifs: dict[int, float]
    """By term, the most inflated first."""
    explainers: dict[int, list[int]]
    """For the terms that are given in detail."""
    pattern: Pattern | None
    predictors_only: bool
    effects: Effects | None
    decision: Decision


def find(case: Case, earlier: Earlier) -> list[Overlap]:
    groups = find_groups(
        case, (each.explains or each.variables for each in earlier if _explains(each))
    )
    refitted = _REFITTED_GROUPS if case.model.has(Need.SUBMODELS) else 0
    return [_evidence(case, group, at < refitted) for at, group in enumerate(groups)]


def _explains(evidence: Evidence) -> bool:
    return bool(evidence.explains) or isinstance(evidence, FORMULAS)


def _evidence(case: Case, group: Group, refit: bool) -> Overlap:
    terms, vifs = group.terms, case.inflation.worst
    detailed = [
        term for at, term in enumerate(terms) if at < MOST_DETAILED or term in case.exposure
    ]
    effects = None
    costly = not case.has_effects and vifs[terms].max() >= case.limits.serious_vif
    if case.has_estimates:
        members = compared(case, terms)
        joint = _joint_test(case, members, refit)
        costly = _is_costly(case, group, members, joint.test if joint else None)
        choices = _each_choice(case, members, detailed) if refit else None
        changes = crude_against_adjusted(case, group)
        effects = Effects(members, joint, _joint_effect(case, terms, members), choices, changes)
    return Overlap(
        vifs={term: vifs[term] for term in terms},
        explainers={term: case.explainers(term) for term in detailed},
        pattern=pattern(case, group),
        predictors_only=not case.has_effects,
        effects=effects,
        decision=decision(case, group),
        severity=case.severity(terms, "serious" if costly else "caution"),
        variables=case.design.variables_of(terms),
    )


def _joint_test(case: Case, members: list[int], refit: bool) -> JointTest | None:
    """Wald's test fails under separation, where the likelihood ratio does not."""
    if not members or (case.model.separation and not refit):
        return None
    inference, alpha = infer(case.model), case.limits.alpha
    test = inference.test(members) if refit else inference.quick_test(members)
    is_wald = not (refit or inference.profile) and test.df_residual == np.inf
    kind = "Wald" if is_wald else inference.test_name
    p_values = {term: case.p_values[term] for term in members}
    significant = [term for term in members if p_values[term] < alpha]
    return JointTest(test, kind, test.p_value < alpha, p_values, significant)


def _is_costly(case: Case, group: Group, members: list[int], joint: Test | None) -> bool:
    """Whether the overlap has taken a conclusion away, and not only widened intervals."""
    limits = case.limits
    terms = [term for term in group.terms if term not in case.model.base.intercept_terms]
    if members and case.exposure.issuperset(members):
        terms = members
    elif terms != members:  # What is lost may be the effect of a term that is held fixed.
        joint = infer(case.model).quick_test(terms) if terms else None
    if not (joint and joint.p_value < limits.alpha):
        return False
    unclear = [term for term in terms if not case.p_values[term] < limits.alpha]
    if len(unclear) == len(terms):
        return True
    asked = [term for term in unclear if term in case.exposure or not case.exposure]
    return bool((case.inflation.worst[asked] >= limits.serious_vif).any())


def _joint_effect(case: Case, terms: list[int], members: list[int]) -> dict[str, Any] | None:
    """Only of numbers that can each rise while every other term stays as it is."""
    design = case.design
    if len(members) < 2 or (case.exposure.isdisjoint(members) and case.exposure & set(terms)):
        return None
    for term in members:
        column = design.columns[design.firsts[term]]
        if column.cell or not case.is_slope(term):
            return None
    uses = Counter(name for names in design.term_variables for name in names)
    if any(uses[name] > 1 for name in design.variables_of(members)):
        return None
    return joint_effect(case.model, members)


def _each_choice(case: Case, members: list[int], terms: list[int]) -> Choices | None:
    adjusted, without, ratio = np.full((3, len(terms)), np.nan)
    for at, term in enumerate(terms):
        if not case.is_slope(term):
            continue
        adjusted[at] = case.estimate(term)
        others = [other for other in members if other != term]
        # For a covariate, that would be a model without the exposures.
        if others and (term in members or case.exposure.isdisjoint(members)):
            without[at] = case.estimate(term, others)
            ratio[at] = case.widening(term, others)
    return None if np.isnan(without).all() else Choices(adjusted, without, ratio)
