"""Curvature, poor calibration and unequal variance."""

from unknot.findings.actions import action, recheck, robust_fit
from unknot.findings.case import Case
from unknot.findings.rules.assumption import Curvature, UnequalVariance
from unknot.findings.wording.advice import Advice, finding
from unknot.formula.syntax import Chain, Constant, Unary, bare, call
from unknot.models.families.family import Check
from unknot.output.finding import Finding
from unknot.output.words import factor, p_is, percent


def word_assumption(case: Case, found: Curvature | UnequalVariance) -> Finding:
    if isinstance(found, Curvature):
        return _curvature(case, found)
    return _unequal_variance(case, found)


def _curvature(case: Case, found: Curvature) -> Finding:
    explains = f"would explain {percent(found.share)} of what is left ({p_is(found.p_value)})."
    if found.term is None:
        headline = "The residuals curve with the fitted values."
        if case.model.checks(Check.CALIBRATION):
            headline = "The fitted probabilities are poorly calibrated."
        detail = f"The square of the linear predictor {explains}"
        advice = _another_scale(case, found)
    else:
        headline = f"The link between {case.names([found.term])} and {case.outcome} is curved."
        detail = f"Its square {explains} A missed curve also distorts the terms it overlaps with."
        advice = _add_square(case, found.term)
    kind = "calibration" if found.term is None and not case.model.family.normal else "curvature"
    figures = {"kind": kind, "share": found.share, "p_value": found.p_value}
    return finding("assumption", found, headline, [detail], advice, figures)


def _add_square(case: Case, term: int) -> Advice:
    formula = case.design.formula
    part = bare(formula.terms[term].parts[0])
    base = call("I", part) if isinstance(part, Chain | Unary) else part
    square = call("I", Chain((base, Constant(2.0)), ("^",)))
    suggestion = "Allow a curve, with a square, a logarithm or a spline."
    return Advice(suggestion, recheck(case, f"{formula.text} + {square}"))


def _another_scale(case: Case, found: Curvature) -> Advice:
    formula = case.design.formula
    suggestion = "An interaction may be missing, or a variable may need another scale."
    logged = f"log({formula.outcome}) ~{formula.text.rpartition('~')[2]}"
    if found.can_take_log and (step := recheck(case, logged)):
        return Advice(suggestion, step, "To try the logarithm:")
    return Advice(suggestion, action(case.model, "residuals"), "To look at the residuals:")


def _unequal_variance(case: Case, found: UnequalVariance) -> Finding:
    family, ratio = case.model.family, found.ratio
    times = factor(max(ratio, 1 / ratio) ** 0.5)
    more, less = ("high", "low") if ratio > 1 else ("low", "high")
    residuals, fault = "residuals", "not equal"
    if not family.normal:
        residuals, fault = "Pearson residuals", f"not that of a {family.title} model"
    headline = f"The {residuals} spread {times} more at {more} fitted values than at {less} ones."
    detail = (
        f"The variance is {fault} ({p_is(found.p_value)}). That does not bias the estimates, but "
        "their errors and intervals may be off."
    )
    scale = "the outcome's logarithm" if ratio > 1 and found.can_take_log else "another scale"
    advice = Advice(
        f"Weights, or {scale}, can even it out.",
        robust_fit(case.model),
        "To keep the model, with errors that allow for unequal variance:",
    )
    figures = {"kind": "unequal_variance", "ratio": ratio, "p_value": found.p_value}
    return finding("assumption", found, headline, [detail], advice, figures)
