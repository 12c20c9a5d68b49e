"""A missed curve.

It needs a partial R² of `curvature`, or less if it bears on the exposure's estimate.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from unknot.data.column_names import names_time
from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.pulls import largest_dfbetas
from unknot.diagnostics.residual_sample import Bend, bends, with_bend
from unknot.diagnostics.scale import likelihood_gain
from unknot.diagnostics.score_tests import unexplained
from unknot.diagnostics.specification import (
    Specification,
    specification_tests,
    square_p_value,
    with_square,
)
from unknot.engine.triangular import squares
from unknot.findings.case import Case
from unknot.findings.forms import (
    ZERO_TERM,
    Form,
    aic_gain,
    columns_asked,
    shift_under,
    with_curve,
    with_logged_predictors,
)
from unknot.findings.places import places_of
from unknot.findings.rules.assumption.patterns import (
    CLEARLY,
    DECISIVE_GAIN,
    GROSSLY,
    MOST_REFITS,
    Curvature,
    Pattern,
    SpikeAtZero,
    WrongScale,
    explained_by,
    few_of,
    least_share,
    most_influential,
    without,
)
from unknot.findings.shifts import Shift, touches_exposure
from unknot.inference.kinds import infer
from unknot.models.equations import equations
from unknot.models.model import Model, Need
from unknot.models.residuals import has_residuals
from unknot.models.submodels import refit
from unknot.models.theta import deviance_beside
from unknot.output.finding import SEVERITIES

_CURVE_IN_EXPOSURE = 0.05
"""Of what the exposure explains, the share that its square must add. Its slopes one SD either side
of the mean then differ by more than half of the one slope."""
_SQUARES_SUFFICE = 20_000
"""Rows, past which a square has the power to show any such curve."""
_FEWEST_VALUES = 15
_CONFOUNDING = 0.1
"""The usual change-in-estimate criterion."""
_NO_EFFECT = 0.1
"""A p-value. An estimate beyond it, with a curve and without, must move further to matter."""


def curves(case: Case, model: Model, measured: Specification) -> Iterator[tuple[int, float]]:
    """The positions and p-values of the squares that matter: first those that move the exposure.

    A square may be small, if it is beyond doubt and is large beside the exposure's own effect.
    """
    columns = columns_asked(case, case.exposure)
    fits = [each.fit for each in equations(model)]
    variances = np.concatenate([squares(fit.cov_factor[columns]) for fit in fits])
    estimates = np.concatenate([fit.estimates[columns] for fit in fits])
    errors, moves = np.sqrt(variances * model.dispersion), measured.moves[places_of(model, columns)]
    # A square shows only a part of what a spline would move, so a quarter of enough will do.
    enough = np.maximum(errors / 2, _CONFOUNDING * np.abs(estimates)) / 4
    bearing = (np.abs(moves) / enough[:, None]).max(axis=0, initial=0)
    for at, term in enumerate(measured.terms):
        if term is None or bearing[at] < 1 or term in case.exposure:
            bearing[at] = 0
        if term is not None and term in case.exposure:
            bearing[at] = measured.gains[at] >= _CURVE_IN_EXPOSURE * explained_by(model, term)
    large = measured.curvature >= least_share(case)
    whole = np.array([term is None for term in measured.terms])
    tests = 1 if len(model.design.columns) == 2 else len(measured.terms)  # One square, twice.
    ranked = np.lexsort((-measured.curvature, -bearing, whole))
    for at in ranked[(large | (bearing > 0))[ranked]]:
        p_value = measured.p_values[at]
        level = case.limits.alarm / tests if large[at] else case.limits.alarm**2
        if not infer(case.model).uses_deviance and (large[at] or p_value < level):
            p_value = square_p_value(model, measured.terms[at])
        if p_value < level:
            yield int(at), p_value


def find_curvature(case: Case, measured: Specification) -> Curvature | None:
    """The costliest of the first few. With no exposure that is the strongest."""
    found: list[Curvature] = []
    for at, p_value in islice(curves(case, case.model, measured), MOST_REFITS):
        term, share = measured.terms[at], measured.curvature[at]
        if found and (term is None or not case.exposure):
            break
        if _outlasts_a_few_rows(case, term, share) and not _is_borrowed(case, measured, at):
            found += _priced(case, Curvature(term, share, p_value=p_value, severity="note"))
    if all(each.term is None for each in found):
        found = _beyond_squares(case) or found
    return min(found, key=lambda each: SEVERITIES.index(each.severity), default=None)


def _is_borrowed(case: Case, measured: Specification, at: int) -> bool:
    """Whether a square only stands in for the stronger one of a correlated term."""
    own = [place for place, term in enumerate(measured.terms) if term is not None]
    strongest = max(own, key=lambda place: measured.curvature[place], default=at)
    if at not in own or strongest == at:
        return False
    model = case.model.unpenalized or case.model
    both = with_square(with_square(model, measured.terms[strongest]), measured.terms[at])
    added = [len(both.design.spans) - 1]
    return both.converged and infer(both).quick_test(added).p_value >= case.limits.alpha


def _priced(case: Case, found: Curvature) -> list[Curvature]:
    """With its advised form and its severity, unless it is too slight for a note."""
    term, share = found.term, found.share
    form = None if term is None else with_curve(case, term)
    if not found.by_square:
        share = form.share if form else 0
        if share < least_share(case) * (1 if case.goal == "predict" else CLEARLY):
            return []
    shift = None
    if case.exposure and term is not None and term not in case.exposure:
        curved = form or Form("square", with_square(case.model, term))
        shift = shift_under(case, curved, case.exposure)
    elif term is not None and term in case.design.hierarchy.higher and case.goal == "explain":
        # The product of two correlated numbers can stand in for the square of one.
        shift = shift_under(case, form, [term])
        shift = shift if shift and shift.changes_conclusion else None
    severity = _cost_of_curve(case, term, max(share, form.share if form else 0), shift)
    if severity == "note" and share < least_share(case) * (CLEARLY if shift else 1):
        return []
    gross = len(case.design.spans) == 1 and share >= GROSSLY * least_share(case)
    gross |= aic_gain(case, form) >= CLEARLY * DECISIVE_GAIN
    if not (gross or found.p_value < case.limits.alarm**2):
        severity = "note"
    if found.by_square and case.model.estimator.iterative and case.model.has(Need.MEAN):
        share = _refitted_share(case, term, share)
    variables = [] if term is None else case.design.variables_of([term])
    if form and form.kind == ZERO_TERM:
        found = SpikeAtZero(**vars(found))
    return [
        replace(found, share=share, form=form, shift=shift, severity=severity, variables=variables)
    ]


def _refitted_share(case: Case, term: int | None, score: float) -> float:
    """A score test can be far from the fall in the deviance, which is what a reader would check."""
    model = case.model.unpenalized or case.model
    if model.likelihood.is_large or not (curved := with_square(model, term)).converged:
        return score
    return (model.deviance - deviance_beside(curved, model)) / unexplained(model)


def bends_in(model: Model, level: float) -> list[Bend]:
    """Those of the straight terms that are significant at a level, which they share."""
    model = model.unpenalized or model
    if not (model.has(Need.ONE_EQUATION) and has_residuals(model) and model.base.constant):
        return []
    straight = [each for each in specification_tests(model).terms if each is not None]
    found = bends(model, straight)
    return [each for each in found if each.p_value * len(found) < level]


def _beyond_squares(case: Case) -> list[Curvature]:
    """A step or a plateau, or a curve whose square is set by a few remote rows."""
    model, alarm = case.model.unpenalized or case.model, case.limits.alarm
    if not (model.has(Need.FORMULA) and (bend := next(iter(bends_in(model, alarm)), None))):
        return []
    # Pearson residuals understate the share of the deviance, most of all for rare events.
    if bend.share < least_share(case) / 4 or _marks_groups(case, bend):
        return []
    if not (bent := with_bend(model, bend)).converged:
        return []
    added = range(len(model.design.spans), len(bent.design.spans))
    p_value = infer(bent).quick_test(added).p_value
    # A curve that hides the exposure's whole effect is worth a word on less evidence.
    is_hidden = bend.term in case.exposure and case.p_values[bend.term] >= case.limits.alpha
    if not p_value < (alarm / 5 if is_hidden else alarm**2):
        return []
    if not is_bent(case, without(model, most_influential(model)) or model, bend.term):
        return []
    return _priced(case, Curvature(bend.term, 0, by_square=False, p_value=p_value, severity="note"))


def _marks_groups(case: Case, bend: Bend) -> bool:
    """A spline through a few values fits their groups, whatever else sets those apart."""
    names = case.design.term_variables[bend.term]
    return bend.distinct < _FEWEST_VALUES and not any(map(names_time, names))


def is_bent(case: Case, model: Model, term: int | None) -> bool:
    return any(each.term == term for each in bends_in(model, case.limits.alarm))


def find_logarithms(case: Case) -> list[Pattern]:
    """A square follows the long tail of a skewed predictor, and so can miss a curve in the rest."""
    model = case.model
    if model.n > _SQUARES_SUFFICE or not (logged := with_logged_predictors(case)):
        return []
    if logged.share < CLEARLY * least_share(case) or aic_gain(case, logged) < DECISIVE_GAIN:
        return []
    names = logged.model.design.names
    terms = [at for at, name in enumerate(case.design.names) if name not in names]
    shift = shift_under(case, logged, case.exposure)
    moves = shift and (shift.changes_conclusion or _confounds(shift))
    severity = "caution" if moves or touches_exposure(case, terms) else "note"
    variables = case.design.variables_of(terms)
    return [WrongScale(form=logged, shift=shift, severity=severity, variables=variables)]


def logarithms_help(found: WrongScale, other: Model) -> bool:
    """In a fit to some of the rows."""
    assert found.form
    logged = refit(other, found.form.model.design.formula)
    return logged.converged and likelihood_gain(other, logged) >= DECISIVE_GAIN / 2


def _cost_of_curve(case: Case, term: int | None, share: float, shift: Shift | None) -> str:
    if shift and _confounds(shift):
        moved_out = shift.size >= 2 and shift.matters(case.limits.alpha)
        return "serious" if moved_out or shift.changes_conclusion else "caution"
    if shift:
        before, after = (
            each["p_value"] < case.limits.alpha for each in (shift.before, shift.after)
        )
        tips = before != after and share >= CLEARLY * least_share(case)
        is_gross = share >= GROSSLY * case.limits.curvature
        return "caution" if shift.changes_conclusion or tips or is_gross else "note"
    return "caution" if term in case.exposure or share >= CLEARLY * least_share(case) else "note"


def _confounds(shift: Shift) -> bool:
    before, after = shift.before["estimate"], shift.after["estimate"]
    is_null = min(shift.before["p_value"], shift.after["p_value"]) >= _NO_EFFECT
    is_large = abs(after - before) >= _CONFOUNDING * abs(before)
    return is_large and shift.size >= (1 if is_null else 0.5)


def _outlasts_a_few_rows(case: Case, term: int | None, share: float) -> bool:
    """Whether a square is still needed without the rows that pull hardest on it."""
    model = case.model
    curved = with_square(model.unpenalized or model, term)
    if not (curved.converged and curved.estimated[-1]):
        return True
    if not (rest := without(model, _pulling(model, curved, few_of(model)))):
        return True
    measured = specification_tests(rest.unpenalized or rest)
    at = measured.terms.index(term)
    if share < least_share(case):
        return bool(measured.p_values[at] < case.limits.alarm)
    large = measured.curvature[at] >= least_share(case) / 2
    return bool(large and measured.p_values[at] < case.limits.alpha)


def _pulling(model: Model, curved: Model, count: int) -> list[int]:
    """The rows that pull hardest on the last column of `curved`, in each equation."""
    square = np.zeros((1, len(curved.design.columns)))
    if curved.parameters:
        square[0, -1] = 1
        pulling = (largest_dfbetas(each, square, count) for each in equations(curved))
        return [row for each in pulling for row in each]
    if not curved.has(Need.LEVERAGE):
        return []
    kept = extremes(curved)
    square[0, -1] = curved.fit.estimates[-1]
    loadings = kept.loadings(square)[:, 0]
    # A remote row that the curve passes through has no residual, so the straight fit's is used.
    gain = abs(model.deviance - deviance_beside(curved, model))
    pulls = loadings * (kept.pearson + loadings * np.sqrt(gain))
    return kept.rows[np.argsort(-pulls)[:count]].tolist()
