"""Crude and adjusted effects of opposite signs."""

from unknot.collinearity.trends import is_trend
from unknot.findings.actions import action, formula_without
from unknot.findings.case import Case
from unknot.findings.reversals import Reversal
from unknot.findings.rules.overlap.roles import is_fixed_effects
from unknot.findings.rules.sign_reversal import SignReversal
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding
from unknot.output.tables import Column, Table
from unknot.output.words import effects, listed


def word_sign_reversal(case: Case, found: SignReversal) -> Finding:
    reversals, first = found.reversals, found.reversals[0]
    said = [what_differs(case, reversals)]
    if first.without is not None and len(case.design.spans) > 2 and not _is_within(case, first):
        estimate = effects([case.effect(first.without)])[0]
        said.append(
            f"Without {case.names(first.turned_by)}, the {case.effect_name} for {first.label} is "
            f"{estimate}."
        )
    terms = dict.fromkeys(each.term for each in reversals)
    if crossed := [term for term in terms if term in case.design.hierarchy.higher]:
        said.append(f"For {case.names(crossed)}, the model is taken without its interactions.")
    details = _table(case, reversals), " ".join(said)
    headline, figures = what_reverses(case, reversals), reversal_figures(case, reversals)
    return finding(
        "sign_reversal", found, headline, details, _advice(case, first), {"effects": figures}
    )


def what_reverses(case: Case, reversals: list[Reversal]) -> str:
    first = reversals[0]
    if len(reversals) > 1:
        names = listed(dict.fromkeys(case.design.labels[each.term] for each in reversals), most=4)
        return f"The effects of {names} change sign when adjusted."
    crude, adjusted = ("positive", "negative") if first.crude > 0 else ("negative", "positive")
    if first.adjusted_p_value >= case.limits.alpha:
        return f"The {crude} crude effect of {first.label} is not seen in this adjusted model."
    if first.crude_p_value >= case.limits.alpha:
        return f"The {adjusted} effect of {first.label} shows only when adjusted."
    return f"The effect of {first.label} is {crude} unadjusted, but {adjusted} adjusted."


def what_differs(case: Case, reversals: list[Reversal]) -> str:
    """Why the crude and the adjusted effect can both be right."""
    covariates = dict.fromkeys(at for each in reversals for at in each.mostly_due_to)
    names = listed((case.design.labels[at] for at in covariates), most=4)
    first, alpha = reversals[0], case.limits.alpha
    is_clear = max(first.crude_p_value, first.adjusted_p_value) < alpha
    if all(_is_within(case, each) and each.mostly_due_to == each.turned_by for each in reversals):
        said = (
            f"The adjusted effect is within levels of {names}. The crude one also has the "
            "differences between them"
        )
        return f"{said} (Simpson's paradox)." if is_clear else f"{said}."
    said = f"The adjusted effect compares rows that are alike in {names}"
    return f"{said}, so the two answer different questions." if is_clear else f"{said}."


def reversal_figures(case: Case, reversals: list[Reversal]) -> list[dict[str, object]]:
    return [
        {
            "name": each.label,
            "crude": each.crude,
            "adjusted": each.adjusted,
            "crude_p_value": each.crude_p_value,
            "adjusted_p_value": each.adjusted_p_value,
            "without": each.without,
            "turned_by": case.design.variables_of(each.turned_by),
            "mostly_due_to": case.design.variables_of(each.mostly_due_to),
        }
        for each in reversals
    ]


def _is_within(case: Case, reversal: Reversal) -> bool:
    """Any factor of several columns may be a set of fixed effects."""
    return bool((case.dummies[list(reversal.turned_by)] > 1).any())


def _advice(case: Case, reversal: Reversal) -> Advice:
    name, others = case.names([reversal.term]), case.names(reversal.turned_by)
    if any(is_fixed_effects(case, term) for term in reversal.turned_by):
        return Advice(f"Keep {others}, and report the effect of {name} as one within its levels.")
    may_go = reversal.term in case.exposure and case.can_drop([*reversal.turned_by])
    if not may_go or any(is_trend(case.model, term) for term in reversal.turned_by):
        return Advice(f"With the adjusted effect of {name}, say that it holds {others} fixed.")
    if reversal.without is None:  # To drop it would not bring back the crude effect.
        return Advice(
            f"Keep the confounders. For a total effect, leave out anything that {name} causes."
        )
    return Advice(
        f"If {others} is a confounder, keep it in the model. For a total effect, "
        f"adjust for nothing that {name} itself causes.",
        action(case.model, "fit", formula_without(case.model, reversal.turned_by)),
        f"To see the fit without {others}:",
    )


def _table(case: Case, reversals: list[Reversal]) -> Table:
    labels = case.design.labels
    data = {
        "label": [each.label for each in reversals],
        "crude": case.effect([each.crude for each in reversals]),
        "crude_p": [each.crude_p_value for each in reversals],
        "adjusted": case.effect([each.adjusted for each in reversals]),
        "p_value": [each.adjusted_p_value for each in reversals],
        "explained_by": [[labels[at] for at in each.mostly_due_to] for each in reversals],
    }
    crude = Column("crude", f"crude {case.effect_name}"), Column("crude_p", "p", "p")
    turned_by = Column("explained_by", "mostly due to")
    return Table(data, ["label", *crude, "adjusted", "p_value", turned_by], most=8)
