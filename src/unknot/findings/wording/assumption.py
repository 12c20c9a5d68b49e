"""Curvature, poor calibration and unequal variance."""

from dataclasses import replace

import numpy as np

from unknot.findings.actions import action, question, robust_fit
from unknot.findings.case import Case
from unknot.findings.rules.assumption import Curvature, Form, UnequalVariance
from unknot.findings.wording.advice import Advice, finding
from unknot.models.families.family import Check
from unknot.output.action import Action
from unknot.output.finding import Finding
from unknot.output.words import factor, listed, p_is, percent


def word_assumption(case: Case, found: Curvature | UnequalVariance) -> Finding:
    if isinstance(found, Curvature):
        return _curvature(case, found)
    return _unequal_variance(case, found)


def _curvature(case: Case, found: Curvature) -> Finding:
    measure = "partial R²" if case.model.family.normal else "partial deviance R²"
    size = f"has a {measure} of {percent(found.share)} ({p_is(found.p_value)})."
    if found.term is None:
        headline = "The residuals curve with the fitted values."
        if case.model.checks(Check.CALIBRATION):
            headline = "The fitted probabilities are poorly calibrated."
        detail = f"The square of the linear predictor {size}"
        suggestion = "An interaction may be missing, or a variable may need another scale."
    else:
        headline = f"The relation of {case.outcome} to {case.names([found.term])} is not linear."
        detail = f"The square of {case.names([found.term])} {size}"
        suggestion = "Allow a curve, with a square, a logarithm or a spline."
    kind = "calibration" if found.term is None and not case.model.family.normal else "curvature"
    figures: dict[str, object] = {"kind": kind, "share": found.share, "p_value": found.p_value}
    if not (form := found.form):
        advice = Advice(suggestion, action(case.model, "residuals"), "To look at the residuals:")
        return finding("assumption", found, headline, [detail], advice, figures)
    formula = form.model.design.formula.text
    figures |= {"remedy": form.kind, "remedy_share": form.share}
    advice = Advice(_tried(case, found, form), try_form(case, form))
    worded = finding("assumption", found, headline, [detail], advice, figures)
    return replace(worded, recommended=None if found.severity == "note" else formula)


def try_form(case: Case, form: Form) -> Action | None:
    """The question names its variables, since their terms may have changed."""
    design = form.model.design
    named = {"exposure": case.exposure, "keep": case.keep}
    asked = question(case, design.formula)
    for key, terms in named.items():
        if not {case.design.names[at] for at in terms} <= {*design.names}:
            asked[key] = case.design.variables_of(sorted(terms))
    return action(case.model, "check", design.formula.text, asked)


def with_logs(case: Case, form: Form) -> str:
    new = [each for each in form.model.design.labels if each not in case.design.labels]
    return f"With {listed([f'log({case.outcome})', *new], most=3)}"


def _tried(case: Case, found: Curvature, form: Form) -> str:
    if found.term is None or np.isnan(form.share):
        return f"{with_logs(case, form)}, no such pattern is left."
    name = case.names([found.term])
    change = {
        "logarithm": f"Using log({name})",
        "square": "Adding the square",
        "cubic": "Adding its square and cube",
        "spline": f"A natural spline in {name}",
    }[form.kind]
    unexplained = "residual sum of squares" if case.model.family.normal else "deviance"
    return f"{change} lowers the {unexplained} by {percent(form.share)}."


def _unequal_variance(case: Case, found: UnequalVariance) -> Finding:
    family, ratio = case.model.family, found.ratio
    times = factor(max(ratio, 1 / ratio) ** 0.5)
    more, less = ("high", "low") if ratio > 1 else ("low", "high")
    headline = "The variance is unequal (heteroscedasticity)."
    residuals = "residuals"
    if not family.normal:
        headline = f"The variance is not that of a {family.title} model."
        residuals = "Pearson residuals"
    detail = (
        f"The {residuals} spread {times} as much at {more} fitted values as at {less} ones "
        f"({p_is(found.p_value)}). That does not bias the estimates."
    )
    if found.term is not None:
        change = percent(abs(found.error_ratio - 1))
        detail += (
            f" The robust standard error for {case.names([found.term])} is {change} "
            f"{'larger' if found.error_ratio > 1 else 'smaller'} than the ordinary one."
        )
    suggestion = f"{with_logs(case, found.form)}, no such pattern is left." if found.form else ""
    advice = Advice(suggestion, robust_fit(case.model), "To keep the model, with robust errors:")
    figures = {
        "kind": "unequal_variance",
        "ratio": ratio,
        "p_value": found.p_value,
        "error_ratio": found.error_ratio,
        "remedy": found.form.kind if found.form else None,
    }
    return finding("assumption", found, headline, [detail], advice, figures)
