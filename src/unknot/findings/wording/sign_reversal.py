"""Crude and adjusted effects of opposite signs."""

from unknot.findings.actions import action, formula_without
from unknot.findings.case import Case
from unknot.findings.rules.sign_reversal import Reversal, SignReversal
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding
from unknot.output.tables import Column, Table
from unknot.output.words import effects, listed


def word_sign_reversal(case: Case, found: SignReversal) -> Finding:
    reversals, first = found.reversals, found.reversals[0]
    terms = [each.term for each in reversals]
    names = listed((case.design.labels[term] for term in terms), most=4)
    headline = f"The effects of {names} change sign when adjusted."
    if len(reversals) == 1:
        crude, adjusted = ("positive", "negative") if first.crude > 0 else ("negative", "positive")
        headline = f"The effect of {first.label} is {crude} unadjusted, but {adjusted} adjusted."
    detail = (
        f"The adjusted effect compares rows that are alike in {case.names(found.covariates)}, so "
        "the two answer different questions (Simpson's paradox, or suppression)."
    )
    if len(reversals) == 1 and first.adjusted_p_value >= case.limits.alpha:
        headline = f"The effect of {first.label} is {crude} unadjusted, but not once adjusted."
    if first.without is not None and len(case.design.spans) > 2:
        estimate = effects([case.effect(first.without)])[0]
        detail += (
            f" Without {case.names(first.turned_by)}, the {case.effect_name} for {first.label} is "
            f"{estimate}."
        )
    if crossed := [term for term in terms if term in case.design.hierarchy.higher]:
        detail += f" For {case.names(crossed)}, the model is taken without its interactions."
    figures = [
        {
            "name": each.label,
            "crude": each.crude,
            "adjusted": each.adjusted,
            "crude_p_value": each.crude_p_value,
            "adjusted_p_value": each.adjusted_p_value,
            "without": each.without,
            "turned_by": case.design.variables_of(each.turned_by),
        }
        for each in reversals
    ]
    details = _table(case, reversals), detail
    return finding(
        "sign_reversal", found, headline, details, _advice(case, first), {"effects": figures}
    )


def _advice(case: Case, reversal: Reversal) -> Advice:
    name, others = case.names([reversal.term]), case.names(reversal.turned_by)
    suggestion = (
        f"If {others} is a confounder, report the adjusted effect of {name}. If it is a mediator, "
        "the total effect is the one without it."
    )
    if reversal.without is None or not case.can_drop([*reversal.turned_by]):
        return Advice(suggestion, action(case.model, "fit"), "To see the adjusted fit:")
    smaller = action(case.model, "fit", formula_without(case.model, reversal.turned_by))
    return Advice(suggestion, smaller, "To see that fit:")


def _table(case: Case, reversals: list[Reversal]) -> Table:
    data = {
        "label": [each.label for each in reversals],
        "crude": case.effect([each.crude for each in reversals]),
        "crude_p": [each.crude_p_value for each in reversals],
        "adjusted": case.effect([each.adjusted for each in reversals]),
        "p_value": [each.adjusted_p_value for each in reversals],
        "explained_by": [[case.design.labels[at] for at in each.turned_by] for each in reversals],
    }
    crude = Column("crude", f"crude {case.effect_name}"), Column("crude_p", "p", "p")
    turned_by = Column("explained_by", "mostly due to")
    return Table(data, ["label", *crude, "adjusted", "p_value", turned_by], most=8)
