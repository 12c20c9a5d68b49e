"""A group of tangled terms: what it costs, what can still be said, and what to do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unknot.diagnose.together import moving_together
from unknot.findings.case import Case
from unknot.findings.commands import command, formula_without
from unknot.findings.groups import Group, find_groups
from unknot.findings.symptoms import alone_and_together, pattern, significance
from unknot.models.distributions import Test
from unknot.models.inference import coefficients, refit_test, wald_test, without
from unknot.output.blocks import Table
from unknot.output.finding import Finding
from unknot.output.words import capital, counted, factor, listed, number

_SHOWN = 8
_REFITTED_GROUPS = 5
"""Each refit of a generalized model costs several passes, so later groups get Wald tests only."""


def overlap(case: Case, earlier: Sequence[Finding]) -> list[Finding]:
    explained = [set(each.variables) for each in earlier if each.evidence.get("explains_overlap")]
    groups = [
        group
        for group in find_groups(case)
        if not any(names.issuperset(case.design.variables_of(group.core)) for names in explained)
    ]
    return [_finding(case, group, at < _REFITTED_GROUPS) for at, group in enumerate(groups)]


def _finding(case: Case, group: Group, refit: bool) -> Finding:
    design, terms = case.design, group.terms
    vifs = case.inflation.worst[terms]
    shown = terms[:_SHOWN] + [term for term in terms[_SHOWN:] if term in case.exposure]
    table: dict[str, Any] = {
        "term": [design.labels[term] for term in shown],
        "vif": case.inflation.worst[shown],
        "widening": np.sqrt(case.inflation.worst[shown]),
    }
    evidence: dict[str, Any] = {
        "terms": [design.formula.terms[term].name for term in terms],
        "vif": vifs,
        "explained_by": {
            design.labels[term]: [design.labels[other] for other in group.explainers[term]]
            for term in terms
            if term in group.explainers
        },
    }
    before: list[str] = []
    after = pattern(case, group)
    costly = vifs.max() >= case.limits.serious_vif
    if design.outcome:
        joint = (refit_test if refit else wald_test)(case.model, terms)
        evidence["joint_test"] = joint._asdict() | {"kind": _kind(case, refit)}
        before = significance(case, group, joint)
        after += alone_and_together(case, group) + _together(case, group, evidence)
        costly = _is_costly(case, group, joint)
        if refit:
            table |= _each_choice(case, group, shown, evidence)
    table["explained_by"] = [
        [design.labels[other] for other in _explainers(case, group, term)] for term in shown
    ]
    if (design.df[shown] > 1).any():
        after.insert(0, "A term with several columns is shown by the VIF of its worst contrast.")
    kind = "predictor" if len(design.variables_of(terms)) == len(terms) else "term"
    names = listed((design.labels[term] for term in terms), most=12)
    suggestion, step = _advice(case, group, evidence)
    ratio = "OR" if case.model.family == "logistic" else "RR" if case.model.generalized else None
    return Finding(
        "overlap",
        case.severity(terms, "serious" if costly else "caution"),
        design.variables_of(terms),
        f"{capital(counted(len(terms), kind, spelt=True))} overlap: {names}.",
        [*before, Table(table, {"adjusted": f"{ratio or 'estimate'} here"}), *after],
        suggestion,
        step,
        evidence=evidence,
    )


def _kind(case: Case, refit: bool) -> str:
    return "F" if not case.model.generalized else "likelihood ratio" if refit else "Wald"


def _explainers(case: Case, group: Group, term: int) -> list[int]:
    if term in group.explainers:
        return group.explainers[term]
    finite = np.isfinite(case.inflation.worst[term])
    return case.tangles.explainers(term, case.limits.explained) if finite else []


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


def _together(case: Case, group: Group, evidence: dict[str, Any]) -> list[str]:
    design = case.design
    leads = [term for term in group.terms if design.columns[design.firsts[term]].powers]
    leads = sorted(
        filter(lambda term: case.is_slope(term), leads), key=lambda t: t not in case.exposure
    )
    related = any(t in design.hierarchy.higher or t in design.hierarchy.lower for t in group.terms)
    if related or not leads or not (effect := moving_together(case.model, group.terms, leads[0])):
        return []
    if np.isnan(effect["std_error"]):
        return []
    evidence["together"] = {"lead": design.labels[leads[0]], **effect}
    value, low, high = (
        number(case.effect(effect[key])) for key in ("estimate", "ci_low", "ci_high")
    )
    others = [term for term in group.terms if term != leads[0]]
    company = f"{case.names(others)} moving as it usually does"
    if len(others) > 1:
        company = f"the other {counted(len(others), '', spelt=True)[:-2]} moving as they usually do"
    change = {
        "linear": f"{case.outcome} changes by",
        "logistic": "the odds are multiplied by",
        "poisson": "the rate is multiplied by",
    }[case.model.family or "linear"]
    return [
        f"What these data do show: for each unit of {design.labels[leads[0]]}, with {company}, "
        f"{change} {value} (95% CI {low} to {high})."
    ]


def _each_choice(
    case: Case, group: Group, shown: list[int], evidence: dict[str, Any]
) -> dict[str, Any]:
    """Each member's estimate as it is, and if it were the only one of the group in the model."""
    design, higher = case.design, case.design.hierarchy.higher
    here, alone = np.full((2, len(shown)), np.nan)
    for at, term in enumerate(shown):
        if case.is_slope(term):
            gone = {each for t in group.terms if t != term for each in (t, *higher.get(t, ()))}
            smaller = without(case.model, design.columns_of(sorted(gone)))
            here[at] = case.coefficients["estimate"][design.firsts[term]]
            alone[at] = coefficients(smaller)["estimate"][design.firsts[term]]
    if np.isnan(here).all():
        return {}
    evidence["kept_alone"] = dict(zip((design.labels[term] for term in shown), alone, strict=True))
    return {"adjusted": case.effect(here), "kept_alone": case.effect(alone)}


def _advice(case: Case, group: Group, evidence: dict[str, Any]) -> tuple[str, str]:
    model, design = case.model, case.design
    step = command(model, "fit" if design.outcome else "vif")
    if case.goal == "predict":
        return (
            "Overlap does no harm to predictions, so long as new data keep the same pattern. "
            "The model can stay as it is:"
        ), step
    asked = [term for term in group.terms if term in case.exposure]
    if case.exposure and not asked:
        exposure = sorted(case.exposure)
        return (
            f"This leaves {case.names(exposure)} alone (VIF "
            f"{number(np.nanmax(case.inflation.worst[exposure], initial=1))}), so the model can stay "
            "as it is. Only the separate effects within the group are blurred:"
        ), step
    anchor = (asked or [term for term in group.terms if term in case.keep] or [None])[0]
    partners = _explainers(case, group, anchor) if anchor is not None else group.terms[:1]
    spare = case.droppable(partners) or case.droppable(group.terms)[:1]
    if not spare:
        return "All of them are protected, so keep the model and report them jointly:", step
    step = command(model, "check", formula_without(model, spare))
    if not asked:
        return (
            "The data cannot say which to keep. You can keep them all and report them jointly. If "
            "some measure the same thing, choose one; but dropping a confounder biases the rest. "
            f"To see the model without {case.names(spare)}:"
        ), step
    name, rival = design.labels[asked[0]], case.names(spare, "or")
    step = command(
        model, "check", formula_without(model, spare), {"exposure": design.variables_of(asked)[0]}
    )
    moved = ""
    if design.outcome and case.is_slope(asked[0]):
        higher, first = design.hierarchy.higher, design.firsts[asked[0]]
        gone = sorted({each for term in spare for each in (term, *higher.get(term, ()))})
        after = coefficients(without(model, design.columns_of(gone)))["estimate"][first]
        evidence["exposure_without"] = {"dropped": design.variables_of(spare), "estimate": after}
        now = case.effect(case.coefficients["estimate"][first])
        moved = f", and it moves from {number(now)} to {number(case.effect(after))}"
    return (
        f"If {rival} is a confounder, keep it: the price is an interval for {name} that is "
        f"{factor(np.sqrt(case.inflation.worst[asked[0]]))} wider. If it measures the same thing as "
        f"{name}, drop it; the effect of {name} then includes its share{moved}:"
    ), step
