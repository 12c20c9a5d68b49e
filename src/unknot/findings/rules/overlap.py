"""A group of tangled terms: what it costs, and what can still be said."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from unknot.collinearity.joint_effect import joint_effect
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.groups import Group, find_groups
from unknot.findings.overlap_advice import advise
from unknot.findings.roles import compared
from unknot.findings.symptoms import crude_against_adjusted, pattern, significance
from unknot.inference.distributions import Test
from unknot.inference.kinds import infer
from unknot.output.finding import Finding
from unknot.output.old_table import OldTable
from unknot.output.words import capital, counted, effects, listed

_SHOWN = 8
_REFITTED_GROUPS = 5
"""Each refit of a generalized model costs several passes, so later groups get Wald tests only."""


def overlap(case: Case, earlier: Sequence[Finding]) -> list[Finding]:
    formulas = [set(f.variables) for f in earlier if f.code in ("dependency", "broken_identity")]
    groups = [
        group
        for group in find_groups(case)
        if not any(names.issuperset(case.design.variables_of(group.core)) for names in formulas)
    ]
    refitted = 0 if case.model.borrowed else _REFITTED_GROUPS
    return [_finding(case, group, at < refitted) for at, group in enumerate(groups)]


def _finding(case: Case, group: Group, refit: bool) -> Finding:
    design, terms, labels = case.design, group.terms, case.design.labels
    vifs = case.inflation.worst
    shown = terms[:_SHOWN] + [term for term in terms[_SHOWN:] if term in case.exposure]
    explainers = {labels[term]: [labels[at] for at in case.explainers(term)] for term in shown}
    table: dict[str, Any] = {"term": [labels[term] for term in shown], "vif": vifs[shown]}
    headings = {"adjusted": case.effect_name}
    evidence: dict[str, Any] = {"terms": [design.formula.terms[term].name for term in terms]}
    evidence |= {"vif": vifs[terms], "explained_by": explainers}
    before, after = [], _caption(case, shown, terms) + pattern(case, group)
    costly = vifs[terms].max() >= case.limits.serious_vif
    if not case.has_effects:
        table["widening"] = np.sqrt(vifs[shown])
    elif not case.has_estimates:
        costly = False
    else:
        members = compared(case, terms)
        joint = _joint_test(case, members, refit)
        if joint:
            kind = (
                "F"
                if case.model.family.name == "linear"
                else "likelihood ratio"
                if refit
                else "Wald"
            )
            tested = [design.formula.terms[term].name for term in members]
            evidence["joint_test"] = joint._asdict() | {"kind": kind, "terms": tested}
            before = significance(case, group, members, joint)
        costly = _is_costly(case, group, members, joint)
        if refit and (choices := _each_choice(case, members, shown)):
            table |= {key: case.effect(choices[key]) for key in ("adjusted", "kept_alone")}
            table["widening"] = choices["ci_ratio"]
            headings["widening"] = "CI ratio"
            for key in ("kept_alone", "ci_ratio"):
                evidence[key] = dict(zip(table["term"], choices[key], strict=True))
            after.insert(0, _about_choices(case, terms, members))
        after += crude_against_adjusted(case, group)
        if effect := _joint_effect(case, terms, members):
            evidence["joint_effect"] = effect
            after.append(_joint_effect_in_words(case, members, effect))
    table["explained_by"] = [explainers[name] for name in table["term"]]
    advice = advise(case, group)
    if advice.exposure_without:
        evidence["exposure_without"] = advice.exposure_without
    noun = "predictor" if len(design.variables_of(terms)) == len(terms) else "term"
    names = listed((labels[term] for term in terms), most=12)
    return Finding(
        "overlap",
        case.severity(terms, "serious" if costly else "caution"),
        design.variables_of(terms),
        f"{capital(counted(len(terms), noun, words=True))} overlap: {names}.",
        [*before, OldTable(table, headings), *after],
        advice.suggestion,
        advice.command,
        evidence=evidence,
    )


def _caption(case: Case, shown: list[int], terms: list[int]) -> list[str]:
    said = [f"The table has the {_SHOWN} most inflated."] * (len(shown) < len(terms))
    if (case.design.df[terms] > 1).any():
        said.append("Each VIF is that of the term's worst contrast, since some have several.")
    return said


def _about_choices(case: Case, terms: list[int], members: list[int]) -> str:
    dropped = "the rest of the group"
    if held := [term for term in terms if term not in members]:
        dropped += f", other than {case.names(held)}"
    return (
        f"'Kept alone' is refitted without {dropped}. The CI ratio is the width of the interval "
        "now over its width then."
    )


def _joint_test(case: Case, members: list[int], refit: bool) -> Test | None:
    """Wald's test fails under separation, where the likelihood ratio does not."""
    if not members or (case.model.separation and not refit):
        return None
    return infer(case.model).test(members) if refit else infer(case.model).quick_test(members)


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
    uses = Counter(name for at in range(len(design.spans)) for name in design.variables_of([at]))
    if any(uses[name] > 1 for name in design.variables_of(members)):
        return None
    return joint_effect(case.model, members)


def _joint_effect_in_words(case: Case, members: list[int], effect: dict[str, Any]) -> str:
    change = {
        "linear": f"{case.outcome} changes by",
        "logistic": "the odds are multiplied by",
        "poisson": "the rate is multiplied by",
    }.get(case.model.family.name or "", "the linear predictor changes by")
    value, low, high = effects([case.effect(effect[k]) for k in ("estimate", "ci_low", "ci_high")])
    return (
        f"Joint effect: where {case.names(members)} are each one SD higher, with all else held "
        f"fixed, {change} {value} (95% CI {low} to {high})."
    )


def _each_choice(case: Case, members: list[int], shown: list[int]) -> dict[str, Array] | None:
    """Each estimate as it is, and refitted without the other members that may be left out."""
    adjusted, alone, ratio = np.full((3, len(shown)), np.nan)
    for at, term in enumerate(shown):
        if not case.is_slope(term):
            continue
        adjusted[at] = case.estimate(term)
        others = [other for other in members if other != term]
        # A covariate alone would be a model without the exposures.
        if others and (term in members or case.exposure.isdisjoint(members)):
            alone[at], ratio[at] = case.estimate(term, others), case.widening(term, others)
    if np.isnan(alone).all():
        return None
    return {"adjusted": adjusted, "kept_alone": alone, "ci_ratio": ratio}
