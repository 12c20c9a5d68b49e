"""Curvature, poor calibration, a missed interaction, skewness and unequal variance."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.contrasts.predictors import Predictor
from unknot.contrasts.slopes import point_label, question_about
from unknot.data.column_names import names_duration, names_measure
from unknot.diagnostics.outcome_shape import has_single_events, raw_outcome
from unknot.errors import InputError
from unknot.findings.actions import action, robust_fit
from unknot.findings.case import Case
from unknot.findings.forms import ZERO_TERM, Form
from unknot.findings.rules.assumption.patterns import (
    Curvature,
    Interaction,
    Pattern,
    Skewness,
    SpikeAtZero,
    UnequalVariance,
    WrongScale,
)
from unknot.findings.thresholds import CLEAR_DISPERSION
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.refits import (
    on_predictions,
    refit_figures,
    shift_in_words,
    try_form,
    with_logs,
)
from unknot.inference.kinds import infer
from unknot.inference.statistics import fit_measures
from unknot.models.families.family import Check
from unknot.models.model import Need
from unknot.output.finding import Finding
from unknot.output.words import effects, factor, listed, number, p_is, percent, plain


def word_assumption(case: Case, found: Pattern) -> Finding:
    worded = _SYMPTOMS[type(found)](case, found)
    figures = {**worded.evidence, "p_value": found.p_value, "remedy": None}
    figures["outcome_shape"] = found.shape.kind if found.shape else None
    more = shift_in_words(case, found.form, found.shift), _outcome(case, found)
    details = [*worded.details, *filter(None, more)]
    figures |= refit_figures(case, found.shift)
    if not (form := found.form):
        return replace(worded, details=details, evidence=figures)
    if falls := _dispersions(case, found, form):
        figures |= {"dispersion": falls[0], "dispersion_refit": falls[1]}
        details.append(
            "That makes the counts look overdispersed: allowing for it, the dispersion falls "
            f"from {number(falls[0], 2)} to {number(falls[1], 2)}."
        )
    figures |= {"remedy": form.kind, "remedy_share": form.share, "remains": found.remains}
    worded = replace(worded, details=details, evidence=figures)
    remedy = _remedy(case, found, form) + on_predictions(case, form)
    if found.deferred:
        first = "Try that once the exact relation among the predictors is ended."
        return replace(worded, suggestion=f"{remedy} {first}", action=None, lead_in="")
    # An interaction that a search turned up is a hypothesis.
    firm = found.severity != "note" and form.kind != "interaction"
    return replace(
        worded,
        suggestion=remedy,
        action=try_form(case, form),
        lead_in="To check that model:",
        recommended=form.model.design.formula.text if firm else None,
    )


def _dispersions(case: Case, found: Pattern, form: Form) -> tuple[float, float] | None:
    """Without a curve and with it, if it accounts for most of an overdispersion."""
    if not (isinstance(found, Curvature | Interaction | WrongScale) and case.overdispersed):
        return None
    before, after = case.model.pearson_dispersion, form.model.pearson_dispersion
    return (before, after) if after < min(CLEAR_DISPERSION, 1 + (before - 1) / 3) else None


def _remedy(case: Case, found: Pattern, form: Form) -> str:
    if found.remains:
        return f"{with_logs(case, form)} the model fits better, though some of the pattern remains."
    if form.is_rescaling and isinstance(found, Interaction):
        return f"{with_logs(case, form)} the model fits better, and needs no such interaction."
    if form.logs_outcome:
        return f"{with_logs(case, form)} the model fits better, and effects are relative changes."
    unexplained = "residual sum of squares" if case.model.family.normal else "deviance"
    gain = f"the {unexplained} falls by {percent(form.share)}"
    if not case.model.has(Need.MEAN):
        gain = (
            f"the likelihood-ratio χ² rises by {number(case.model.deviance - form.model.deviance)}"
        )
    elif case.model.family.theta:  # Each fit's deviance is on the scale of its own theta.
        before, after = (fit_measures(each)["aic"] for each in (case.model, form.model))
        gain = f"the AIC falls by {number(before - after, 2)}"
    name = (
        case.names([found.term]) if isinstance(found, Curvature) and found.term is not None else ""
    )
    return {
        "log predictors": f"{with_logs(case, form)}, {gain}.",
        "logarithm": f"{with_logs(case, form)}, {gain}.",
        "square": "Adding the square allows for the curve.",
        ZERO_TERM: (
            "If 0 means that it was not measured, make it missing. If it is a true zero, give it a "
            f"term of its own, with which {gain}."
        ),
        "cubic": f"With its square and cube, {gain}.",
        "spline": f"With a natural spline in {name}, {gain}.",
        "interaction": (
            "A search found it, so it is a hypothesis. If it makes sense in the subject, add it"
            + ("." if case.goal == "predict" else " and report the effects separately.")
        ),
    }[form.kind]


def _outcome(case: Case, found: Pattern) -> str | None:
    """The variance shrinks towards a bound, so one at the other end does not explain it."""
    if not (shape := found.shape):
        return None
    name = raw.name if (raw := raw_outcome(case.model)) else case.outcome
    ratio = found.ratio if isinstance(found, UnequalVariance) else np.nan
    explains = ratio < 1 if shape.kind == "ceiling" else ratio > 1
    if shape.kind == "binary":
        return f"{name} has only two values, which a logistic model allows for."
    if shape.kind == "count":
        said = "If the outcome is a count, that is the likely cause: try a negative binomial model."
        is_measured = names_measure(name) or names_duration(name)
        return said if explains and not (found.form or is_measured) else None
    cause = "may be the cause" if explains and not found.form else "may play a part"
    return (
        f"A {shape.kind} effect {cause}: {name} is {plain(shape.bound)} in {percent(shape.share)} "
        "of the rows, which a two-part or censored (Tobit) model allows for."
    )


def _modelled(case: Case) -> str:
    if not case.model.family.scale.is_ratio:
        return case.outcome
    scale = f"the {case.model.family.scale.link_name}"
    return scale if case.model.censored else f"{scale} of {case.outcome}"


def _size(case: Case, found: Curvature | Interaction) -> str:
    if not case.model.has(Need.MEAN):
        return f"improves the fit ({p_is(found.p_value)})."
    measure = "partial R²" if case.model.family.normal else "partial deviance R²"
    return f"has a {measure} of {percent(found.share)} ({p_is(found.p_value)})."


def _curvature(case: Case, found: Curvature) -> Finding:
    kind = "curvature"
    if found.term is None:
        headline = "The residuals curve with the fitted values."
        if case.model.checks(Check.CALIBRATION):
            kind = "calibration"
        if has_single_events(case.model) and kind == "calibration":  # Many trials show any misfit.
            headline = "The fitted probabilities are poorly calibrated."
        name = "the linear predictor (the link test)"
        suggestion = "An interaction may be missing, or a variable may need another scale."
        if not case.design.variables_of(range(len(case.design.spans)))[1:]:
            suggestion = (
                "It needs a more flexible curve (a spline, or more knots), or another scale."
            )
    else:
        name = case.names([found.term])
        headline = f"The relation of {_modelled(case)} to {name} is not linear."
        suggestion = "Allow a curve, with a square, a logarithm or a spline."
    details = [f"The square of {name} {_size(case, found)}"]
    if not found.by_square:
        details = [f"The residuals bend with {name} ({p_is(found.p_value)} for a spline)."]
    if found.term in case.exposure:
        details[0] += " One slope is then only an average over its range."
    advice = Advice(suggestion, action(case.model, "residuals"), "To look at the residuals:")
    figures = {"kind": kind, "share": found.share}
    return finding("assumption", found, headline, details, advice, figures)


def _spike_at_zero(case: Case, found: SpikeAtZero) -> Finding:
    (name,) = found.variables
    headline = f"The rows where {name} is 0 are off the line of the others (a spike at zero)."
    detail = f"No other value comes near 0, and those rows make the relation to {name} look curved."
    figures = {"kind": "curvature", "share": found.share}
    return finding("assumption", found, headline, [detail], Advice(""), figures)


def _wrong_scale(case: Case, found: WrongScale) -> Finding:
    headline = f"The relation of {_modelled(case)} to {listed(found.variables)} is not linear."
    if found.variables[1:]:
        headline = f"{listed(found.variables)} are skewed, and fit better on the log scale."
    detail = "A straight line in a skewed predictor is set by its few largest values."
    figures = {"kind": "curvature", "share": found.form.share if found.form else np.nan}
    return finding("assumption", found, headline, [detail], Advice(""), figures)


def _product(case: Case, found: Interaction) -> Finding:
    one, other = (case.names([term]) for term in found.pair)
    headline = f"The effect of {one} on {_modelled(case)} seems to depend on {other} (interaction)."
    if found.form and found.form.is_rescaling and not found.remains:
        headline = f"The scale may be wrong: without logarithms, {one} and {other} interact."
    given = "" if found.curved is None else f"With a curve in {case.names([found.curved])} too, "
    details = [f"{given}{one} × {other} {_size(case, found)}", _range_of_effects(case, found)]
    if found.rival is not None:
        details.append(f"A curve in {case.names([found.rival])} would explain about as much.")
    figures = {"kind": "interaction", "share": found.share}
    return finding("assumption", found, headline, details, Advice(""), figures)


def _range_of_effects(case: Case, found: Interaction) -> str | None:
    """The least and the greatest effect, if it is in the term's scale and has one moderator."""
    if not found.form or found.form.is_rescaling or len(found.variables) != 2:
        return None
    if not case.model.has(Need.ONE_EQUATION):
        return None
    model, (name, moderator) = found.form.model, found.variables
    try:
        asked = question_about(model, name, [], {})
        if asked.moderators != [moderator]:
            return None
        if by := asked.continuous_moderator:
            low, high = _shared_range(asked.of, by)
            if not low < high:
                return None
            asked = replace(asked, varied={by: (low, high)})
    except InputError:  # There are too many effects, or too many rows to find usual values in.
        return None
    points = asked.points()
    rows = np.vstack([each.rows(points) for each in asked.effects])
    fitted = infer(found.form.model).contrast(rows)
    table, lows, highs = (
        fitted[key].reshape(len(asked.effects), -1) for key in ("estimate", "ci_low", "ci_high")
    )
    if not (np.isfinite([table, lows, highs]).all() and table.shape[1] > 1):
        return None
    # By their intervals, so that a level with few rows does not stand for an extreme.
    widest = int((lows.max(axis=1) - highs.min(axis=1)).argmax())
    ends = sorted({highs[widest].argmin(), lows[widest].argmax()})
    if not ends[1:]:
        ends = sorted([table[widest].argmin(), table[widest].argmax()])
    cases = [*asked.cases()][widest * table.shape[1] :]
    first, last = (
        f"{size} at {point_label(cases[at][1], cases[at][1])}"
        for at, size in zip(ends, effects(case.effect(table[widest, ends]).tolist()), strict=True)
    )
    label = asked.effects[widest].label
    return f"Allowing for it, the {case.effect_name} for {label} is {first}, and {last}."


def _shared_range(of: Predictor, by: Predictor) -> tuple[float, float]:
    """What lies within the moderator's outer deciles at each level, or in each half, of `of`."""
    groups = of.observed > of.typical if of.continuous else of.observed
    deciles = [
        np.quantile(by.observed[groups == each], [0.1, 0.9], method="nearest")
        for each in np.unique(groups)
    ]
    return float(np.max(deciles, axis=0)[0]), float(np.min(deciles, axis=0)[1])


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
        f"({p_is(found.p_value)})."
    )
    if np.isnan(ratio) and found.errors:
        terms = sorted(case.exposure) or [found.errors.contrast.term]
        names = listed(case.design.variables_of(terms))
        detail = f"The spread of the residuals depends on {names} ({p_is(found.p_value)})."
    error_ratio = 1 / found.errors.widening if found.errors else np.nan
    advice = Advice("", robust_fit(case.model), "To keep the model, with robust errors:")
    if case.goal == "predict":
        detail += f" So prediction intervals are too narrow at {more} fitted values."
        advice = Advice("", action(case.model, "residuals"), "To look at the residuals:")
    elif found.errors:
        detail += (
            f" The robust standard error for {found.errors.contrast.label} is "
            f"{percent(abs(error_ratio - 1))} {'larger' if error_ratio > 1 else 'smaller'} than "
            "the ordinary one"
        )
        old, new = (each["p_value"] for each in (found.errors.before, found.errors.after))
        flips = (old < case.limits.alpha) != (new < case.limits.alpha)
        detail += f" ({p_is(new)}, against {p_is(old)})." if flips else "."
    figures = {"kind": "unequal_variance", "ratio": ratio, "error_ratio": error_ratio}
    return finding("assumption", found, headline, [detail], advice, figures)


def _skewness(case: Case, found: Skewness) -> Finding:
    headline = f"{case.outcome} is skewed, and a conclusion depends on its scale."
    detail = (
        f"The residuals have a skewness of {number(found.skewness, 2)}, where normal ones have 0."
    )
    figures = {"kind": "skewed_outcome", "skewness": found.skewness}
    return finding("assumption", found, headline, [detail], Advice(""), figures)


_SYMPTOMS: dict[type[Pattern], Callable[[Case, Any], Finding]] = {
    Curvature: _curvature,
    SpikeAtZero: _spike_at_zero,
    WrongScale: _wrong_scale,
    Interaction: _product,
    Skewness: _skewness,
    UnequalVariance: _unequal_variance,
}
