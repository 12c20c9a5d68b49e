"""Codes for categories that are given one slope."""

from dataclasses import replace

from unknot.findings.case import Case
from unknot.findings.forms import Form
from unknot.findings.rules.coded_predictors import Coded, CodedPredictors
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.refits import try_form
from unknot.output.finding import Finding
from unknot.output.words import effects, p_is


def word_coded_predictors(case: Case, found: CodedPredictors) -> Finding:
    assert found.advised
    names = case.names(each.term for each in found.coded)
    if found.coded[1:]:
        headline = f"{names} look like codes for categories, but each is given one slope."
        suggestion = "If they are categories, enter them as factors."
    else:
        headline = f"{names} looks like a code for categories, but is given one slope."
        suggestion = "If its values are categories, enter it as a factor."
    details = ["One slope puts the categories in the order of their codes, in equal steps."]
    details += [_test(case, each) for each in found.coded]
    formula = found.advised.design.formula.text
    figures: dict[str, object] = {"kind": "coded_predictor", "formula": formula}
    figures["p_value"] = [each.p_value for each in found.coded]
    if shift := found.shift:
        before, after = (case.effect(each["estimate"]) for each in (shift.before, shift.after))
        figures |= {"exposure": shift.contrast.label, "estimate": before, "estimate_refit": after}
        old, new = effects([before, after])
        factors = "factors" if found.coded[1:] else "a factor"
        details.append(
            f"With {factors}, the {case.effect_name} for {shift.contrast.label} goes from {old} "
            f"({p_is(shift.before['p_value'])}) to {new} ({p_is(shift.after['p_value'])})."
        )
    advice = Advice(
        suggestion, try_form(case, Form("factor", found.advised)), "To check that model:"
    )
    worded = finding("outcome_type", found, headline, details, advice, figures)
    return replace(worded, recommended=None if found.severity == "note" else formula)


def _test(case: Case, coded: Coded) -> str:
    values = f"{case.names([coded.term])} runs from {coded.levels[0]} to {coded.levels[-1]}"
    if coded.p_value < case.limits.alpha:
        return f"{values}, and fits better as a factor ({p_is(coded.p_value)})."
    if coded.p_value >= case.limits.alpha:
        return (
            f"{values}. A factor is not a clearly better fit ({p_is(coded.p_value)}), but other "
            "codes would give another slope."
        )
    return f"{values}."
