"""A group of tangled terms: what it costs, and what can still be said."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unknot.diagnose.together import moving_together
from unknot.findings.case import Case
from unknot.findings.groups import Group, find_groups
from unknot.findings.overlap_advice import advise
from unknot.findings.symptoms import alone_and_together, pattern, significance
from unknot.models.distributions import Test
from unknot.models.inference import refit_test, wald_test
from unknot.output.blocks import Table
from unknot.output.finding import Finding
from unknot.output.words import capital, counted, listed, number, spelt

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
    table["widening"] = np.sqrt(vifs[shown])
    evidence: dict[str, Any] = {"terms": [design.formula.terms[term].name for term in terms]}
    evidence |= {"vif": vifs[terms], "explained_by": explainers}
    before, after = [], _caption(case, shown, terms) + pattern(case, group)
    costly = vifs[terms].max() >= case.limits.serious_vif
    if case.has_effects:
        joint = (refit_test if refit else wald_test)(case.model, terms)
        kind = "F" if case.model.family == "linear" else "likelihood ratio" if refit else "Wald"
        evidence["joint_test"] = joint._asdict() | {"kind": kind}
        before, costly = significance(case, group, joint), _is_costly(case, group, joint)
        after += alone_and_together(case, group)
        if together := _together(case, group):
            evidence["together"] = together
            after.append(_together_in_words(case, group, together))
        if refit and any(map(case.is_slope, shown)):
            here, alone = _each_choice(case, group, shown)
            evidence["kept_alone"] = dict(zip(table["term"], alone, strict=True))
            table |= {"adjusted": case.effect(here), "kept_alone": case.effect(alone)}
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
        [*before, Table(table, {"adjusted": case.effect_name}), *after],
        advice.suggestion,
        advice.command,
        evidence=evidence,
    )


def _caption(case: Case, shown: list[int], terms: list[int]) -> list[str]:
    said = [f"The table has the {_SHOWN} most inflated."] * (len(shown) < len(terms))
    if (case.design.df[terms] > 1).any():
        said.append("Each VIF is that of the term's worst contrast, since some have several.")
    return said


def _is_costly(case: Case, group: Group, joint: Test) -> bool:
    """Whether the overlap has taken a conclusion away, and not only widened intervals."""
    limits = case.limits
    unclear = [term for term in group.terms if not case.p_values[term] < limits.alpha]
    if not joint.p_value < limits.alpha:
        return False
    if len(unclear) == len(group.terms):
        return True
    asked = [term for term in unclear if term in case.exposure or not case.exposure]
    return bool((case.inflation.worst[asked] >= limits.serious_vif).any())


def _together(case: Case, group: Group) -> dict[str, Any] | None:
    """Led by the exposure, or else by the most inflated number."""
    design = case.design
    if any(term in design.hierarchy.related for term in group.terms):
        return None
    leads = [t for t in group.terms if case.is_slope(t) and design.columns[design.firsts[t]].powers]
    if not leads:
        return None
    lead = min(leads, key=lambda term: term not in case.exposure)
    effect = moving_together(case.model, group.terms, lead)
    return {"lead": design.labels[lead], **effect} if effect else None


def _together_in_words(case: Case, group: Group, effect: dict[str, Any]) -> str:
    others = [term for term in group.terms if case.design.labels[term] != effect["lead"]]
    company = f"the other {spelt(len(others))} moving as they usually do"
    if len(others) == 1:
        company = f"{case.names(others)} moving as it usually does"
    change = {
        "linear": f"{case.outcome} changes by",
        "logistic": "the odds are multiplied by",
        "poisson": "the rate is multiplied by",
    }.get(case.model.family or "", "the linear predictor changes by")
    value, low, high = (number(case.effect(effect[k])) for k in ("estimate", "ci_low", "ci_high"))
    return (
        f"What these data do show: for each unit of {effect['lead']}, with {company}, "
        f"{change} {value} (95% CI {low} to {high})."
    )


def _each_choice(case: Case, group: Group, shown: list[int]) -> tuple[list[float], list[float]]:
    """Each member's estimate as it is, and if it were the only one of the group in the model."""
    here = [case.estimate(term) if case.is_slope(term) else np.nan for term in shown]
    return here, [
        case.estimate(term, [t for t in group.terms if t != term])
        if case.is_slope(term)
        else np.nan
        for term in shown
    ]
