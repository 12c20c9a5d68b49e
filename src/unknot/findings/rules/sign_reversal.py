"""An effect that is clearly one way alone and clearly the other way when adjusted."""

from dataclasses import dataclass

import numpy as np

from unknot.collinearity.grouping import connected
from unknot.data.variables import Array
from unknot.design.factors import Factor
from unknot.findings.actions import command, formula_without, recheck
from unknot.findings.case import Case
from unknot.inference.kinds import infer
from unknot.output.finding import Finding
from unknot.output.old_table import OldTable

_MOST_LEVELS = 12
"""Every pair of a factor's levels is compared, so that the reference level does not matter."""


@dataclass(frozen=True)
class _Reversal:
    term: int
    label: str
    crude: float
    adjusted: float
    p_values: tuple[float, float]
    turned_by: tuple[int, ...]


def sign_reversal(case: Case) -> list[Finding]:
    design, known = case.design, case.model.estimated
    terms = [
        term
        for term in case.crude
        if term not in design.hierarchy.related
        and known[design.spans[term]].all()
        and (design.df[term] == 1 or (_factor(case, term) and design.df[term] < _MOST_LEVELS))
    ]
    found = [each for term in terms if (each := _reversal(case, term, len(terms)))]
    # Effects turned by the same covariate, or by each other, have one cause.
    groups = connected([each.term, *each.turned_by] for each in found)
    return [_finding(case, [each for each in found if each.term in group]) for group in groups]


def _factor(case: Case, term: int) -> Factor | None:
    return case.design.factors.get(case.design.formula.terms[term].parts[0])


def _reversal(case: Case, term: int, tested: int) -> _Reversal | None:
    model, span, crude = case.model, case.design.spans[term], case.crude[term]
    low, high = np.triu_indices(len(span) + 1, 1)
    contrasts = (np.eye(len(span) + 1)[high] - np.eye(len(span) + 1)[low])[:, 1:]
    alone, adjusted = (
        contrasts @ crude.coefficients["estimate"],
        contrasts @ model.fit.estimates[span],
    )
    if not (opposed := alone * adjusted < 0).any():
        return None
    p_alone = crude.combination(contrasts)["p_value"]
    p_adjusted = infer(model).combination(contrasts, span)["p_value"]
    weaker = np.where(opposed, np.maximum(p_alone, p_adjusted), 1)
    at = int(weaker.argmin())
    if not weaker[at] < case.limits.alpha / tested / len(contrasts):
        return None
    label = case.design.labels[term]
    if factor := _factor(case, term):
        label += f": {factor.names[high[at]]} vs {factor.names[low[at]]}"
    turned_by = _turned_by(case, term, contrasts[at], np.sign(alone[at]))
    return _Reversal(term, label, alone[at], adjusted[at], (p_alone[at], p_adjusted[at]), turned_by)


def _turned_by(case: Case, term: int, contrast: Array, sign: float) -> tuple[int, ...]:
    """Crude less adjusted is the sum of each other term's effect times its slope on this one."""
    design, regression = case.design, case.model.fit
    centred = case.model.base.summary.root[1:, :-1]
    slopes = contrast @ np.linalg.pinv(centred[:, design.spans[term]]) @ centred
    pushes = sign * np.add.reduceat(slopes * regression.working.estimates, design.firsts)
    pushes[term] = -np.inf
    families = connected([at, *higher] for at, higher in design.hierarchy.higher.items())
    for family in families:  # How relatives share their push depends on the coding.
        pushes[list(family)] = pushes[list(family)].sum()
    strongest = int(pushes.argmax())
    family = next((each for each in families if strongest in each), {strongest})
    return tuple(at for at in sorted(family) if at not in design.hierarchy.lower)


def _finding(case: Case, reversals: list[_Reversal]) -> Finding:
    model, design = case.model, case.design
    terms = [each.term for each in reversals]
    covariates = list(dict.fromkeys(at for each in reversals for at in each.turned_by))
    first = reversals[0]
    alone, adjusted = ("positive", "negative") if first.crude > 0 else ("negative", "positive")
    headline = f"The effects of {case.names(terms)} turn round when adjusted."
    if len(reversals) == 1:
        headline = f"The effect of {first.label} is {alone} alone, but {adjusted} when adjusted."
    shown = reversals[:8]
    table = {
        "label": [each.label for each in shown],
        "crude": case.effect([each.crude for each in shown]),
        "crude_p": [each.p_values[0] for each in shown],
        "adjusted": case.effect([each.adjusted for each in shown]),
        "p_value": [each.p_values[1] for each in shown],
        "explained_by": [[design.labels[at] for at in each.turned_by] for each in shown],
    }
    spare = case.droppable(first.turned_by)
    return Finding(
        "sign_reversal",
        case.severity(terms, "caution"),
        design.variables_of([*terms, *covariates]),
        headline,
        [
            OldTable(
                table,
                {
                    "crude": f"crude {case.effect_name}",
                    "explained_by": "turned mostly by",
                    "crude_p": "p",
                },
                {"crude_p": "p_value"},
            ),
            "Both are significant, and both may be real: they answer different questions. The "
            f"adjusted effect compares rows that are alike in {case.names(covariates)}.",
        ],
        f"Report the adjusted effect if {case.names(first.turned_by)} is a confounder. If it lies "
        f"on the path from {design.labels[first.term]} to {case.outcome}, or measures the same "
        f"thing, {'leave it out' if spare else 'say so, since the model keeps it'}:",
        recheck(case, formula_without(model, spare)) if spare else command(model, "fit"),
        evidence={
            "effects": [
                {
                    "name": each.label,
                    "crude": each.crude,
                    "adjusted": each.adjusted,
                    "crude_p_value": each.p_values[0],
                    "adjusted_p_value": each.p_values[1],
                    "turned_by": design.variables_of(each.turned_by),
                }
                for each in reversals
            ]
        },
    )
