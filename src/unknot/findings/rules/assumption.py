"""A missed curve or interaction, or unequal variance, where it matters, and what removes it.

A curve needs a partial R² of `curvature`, or less if it bears on the exposure's estimate. The
advice is a logarithm, a square or a spline, or logarithms of the outcome too if they fit better.
Unequal variance is a note unless a robust error differs by 25%.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.interactions import Pair, interaction_tests
from unknot.diagnostics.outcome_shape import Shape, outcome_shape
from unknot.diagnostics.pulls import largest_dfbetas
from unknot.diagnostics.score_tests import unexplained
from unknot.diagnostics.specification import (
    MOST_SQUARES,
    Specification,
    specification_tests,
    square_p_value,
    with_square,
)
from unknot.engine.triangular import squares
from unknot.findings import pairs
from unknot.findings.actions import robust_errors
from unknot.findings.case import Case
from unknot.findings.evidence import INCONCLUSIVE, Earlier, Evidence, NotChecked
from unknot.findings.forms import (
    Form,
    aic_gain,
    columns_asked,
    on_log_scale,
    shift_under,
    with_curve,
    with_interaction,
)
from unknot.findings.places import places_of
from unknot.findings.rule import Condition, why_not
from unknot.findings.rules import overdispersion, weak_patterns
from unknot.findings.rules.failed_fit import UnloggedOffset
from unknot.findings.rules.too_few_rows import is_scarce
from unknot.findings.shifts import Shift, shifts, touches_exposure
from unknot.inference.kinds import infer
from unknot.models.building import with_spec
from unknot.models.equations import equations
from unknot.models.families.family import Check
from unknot.models.model import Model, Need
from unknot.models.rows import leaving_out
from unknot.models.theta import deviance_beside
from unknot.output.finding import SEVERITIES

_CLEARLY = 1.5
"""How many times its threshold a partial R² must be, to be more than a note."""
_GROSSLY = 5
"""The same for a model's only predictor, on less evidence. An interaction needs the reciprocal."""
_CLOSE_FIT = 0.999
"""The R² from which what is left is worth no finding, unless it costs the exposure."""
_CURVE_IN_EXPOSURE = 0.05
"""Of what the exposure explains, the share that its square must add. Its slopes one SD either side
of the mean then differ by more than half of the one slope."""
_MODIFICATION = 0.25
"""The same for an interaction: in two equal groups, one effect is then three times the other."""
_CONFOUNDING = 0.1
"""The usual change-in-estimate criterion."""
_NO_EFFECT = 0.1
"""A p-value. An estimate beyond it, with a curve and without, must move further to matter."""
_SKEWED = 1.5
_ERROR_CHANGE = 1.25
_NEAR_COPIES = 0.95
_AS_MUCH = 0.75
_MOST_REFITS = 3


@dataclass(frozen=True, kw_only=True)
class Pattern(Evidence):
    p_value: float = np.nan
    form: Form | None = None
    """The advised refit."""
    shift: Shift | None = None
    """What that does to the exposure's estimate."""
    remains: bool = False
    """Whether some of the pattern is left on the log scale."""
    shape: Shape | None = None
    """Of an outcome that a linear model may not suit."""
    deferred: bool = False
    """Whether the formula has a relation among its terms, which the refit would bring back."""


@dataclass(frozen=True)
class Curvature(Pattern):
    term: int | None
    """None stands for the whole linear predictor."""
    share: float
    """The partial R² of the square."""


@dataclass(frozen=True)
class Interaction(Pattern):
    pair: Pair
    """The exposure or the curved term, and then the term that modifies its effect."""
    share: float
    rival: int | None = None
    """A term whose curve would explain the same."""


@dataclass(frozen=True)
class UnequalVariance(Pattern):
    ratio: float
    """At high fitted values against low ones."""
    errors: Shift | None
    """From ordinary errors to robust ones, for the coefficient where that matters most."""


@dataclass(frozen=True)
class Skewness(Pattern):
    skewness: float


def find(case: Case, earlier: Earlier) -> list[Pattern | NotChecked]:
    """Rows that have a finding of their own must not be all that makes a pattern."""
    if any(isinstance(each, UnloggedOffset) for each in earlier):
        return []
    model, patterns = case.model, _patterns(case)
    blamed = [row for each in earlier if not each.refit for row in each.rows]
    if patterns and (rest := _without(model, blamed)):
        patterns = [each for each in patterns if _is_in(case, each, rest)]
    if patterns and is_scarce(case):
        sure = case.limits.alarm**3
        patterns = [e if e.p_value < sure else replace(e, severity="note") for e in patterns]
    deferred = any(each.explains and each.severity != "note" and not each.refit for each in earlier)
    if deferred:  # Its refit is of terms that cannot be read one by one.
        patterns = [
            replace(each, shift=None, severity=max(each.severity, "caution", key=SEVERITIES.index))
            for each in patterns
        ]
    close = model.family.normal and model.deviance <= (1 - _CLOSE_FIT) * model.null_deviance
    found: list[Pattern | NotChecked] = [
        INCONCLUSIVE
        if close and not _costs_exposure(case, each)
        else replace(each, deferred=deferred)
        for each in patterns
    ]
    if not (close or blamed):
        found += weak_patterns.signs(case, patterns)
    if np.count_nonzero(case.design.df == 1) > MOST_SQUARES:
        found.append(NotChecked(f"curvature past the first {MOST_SQUARES} terms", "to save time"))
    if not any(isinstance(each, Interaction) for each in found):
        found += pairs.untested(case)
    return [*found, *overdispersion.undecided(case)]


def _costs_exposure(case: Case, found: Pattern) -> bool:
    return bool(case.exposure) and found.severity != "note"


def advised_form(case: Case) -> Form | None:
    found = [] if why_not(case, Condition.RESIDUALS) else _patterns(case)
    return found[0].form if found else None


def persists(case: Case, rest: Model) -> bool:
    """Whether the model's first pattern, and not just any, is there in some of its rows."""
    return any(_is_in(case, each, rest) for each in _patterns(case)[:1])


def _is_in(case: Case, found: Pattern, other: Model) -> bool:
    """`other` has the model's terms in the same places."""
    if isinstance(found, Interaction):
        tests = interaction_tests(other.unpenalized or other, [found.pair])
        return any(each.p_value < case.limits.alpha for each in tests)
    measured = specification_tests(other.unpenalized or other)
    if isinstance(found, Curvature):
        return any(measured.terms[at] == found.term for at, _ in _curves(case, other, measured))
    return measured.skewness >= 1 if isinstance(found, Skewness) else _is_unequal(case, measured)


def _patterns(case: Case) -> list[Pattern]:
    key = "patterns", case.exposure, case.goal, case.limits
    return case.model.remember(key, lambda: _search(case))


def _search(case: Case) -> list[Pattern]:
    """A wrong mean makes the variance look unequal too, and a wrong scale can cause them all."""
    model = case.model
    if model.deviance < 1e-10 * model.null_deviance:
        return []
    measured = specification_tests(model.unpenalized or model)
    curve = _curvature(case, measured)
    found = _told_apart(case, curve, _interaction(case, curve))
    if not found and _is_unequal(case, measured):
        found = [_unequal_variance(case, measured)]
    if not found:
        return _skewness(case, measured)
    if model.family.normal and not isinstance(found[0], Interaction):
        found[0] = replace(found[0], shape=outcome_shape(model))
    logged = on_log_scale(case)
    # Another scale answers another question, so it must do better than mending this one.
    if not logged or aic_gain(case, logged) <= max(aic_gain(case, each.form) for each in found):
        return found
    first = found[0]
    term = first.term if isinstance(first, Curvature) else None
    is_untouched = term is not None and case.design.names[term] in logged.model.design.names
    if is_untouched and first.form and not logged.logs_outcome:
        return found
    remains = _is_in(case, first, logged.model)
    if remains and (isinstance(first, Interaction) or not logged.logs_outcome):
        return found
    shift = shift_under(case, logged, case.exposure)
    severity = "caution" if shift and shift.changes_conclusion else first.severity
    return [replace(first, form=logged, shift=shift, remains=remains, severity=severity)]


def _skewness(case: Case, measured: Specification) -> list[Pattern]:
    """A long tail can hide every other pattern. It matters if logs change a conclusion."""
    skewed = case.model.family.normal and measured.skewness >= _SKEWED
    logged = on_log_scale(case) if skewed else None
    if not (logged and logged.logs_outcome):
        return []
    shift = shift_under(case, logged, case.exposure or range(len(case.design.spans)))
    if not (shift and shift.changes_conclusion):
        return []
    kept = extremes(case.model)
    highest = kept.rows[np.argsort(-kept.pearson)[: np.clip(case.model.n // 40, 1, 3)]].tolist()
    rest = _without(case.model, highest)
    if rest and specification_tests(rest).skewness < _SKEWED / 2:  # A few rows are not a tail.
        return []
    return [Skewness(measured.skewness, form=logged, shift=shift, severity="caution")]


def _told_apart(case: Case, curve: Curvature | None, product: Interaction | None) -> list[Pattern]:
    """Each can pass for the other, so each is tested in the fit that has both."""
    if not (curve and product and product.form):
        return [each for each in (curve, product) if each]
    fit = product.form.model
    both = infer(with_square(fit, curve.term))
    tests: dict[int, Curvature | Interaction] = {_added(case, fit): product}
    tests[len(fit.design.spans)] = curve
    real = [each for at, each in tests.items() if both.test([at]).p_value < case.limits.alpha]
    if curve.term is None:  # The interaction is then the more useful thing to be told.
        return [product]
    real.sort(key=lambda each: (SEVERITIES.index(each.severity), -each.share))
    # A product of numbers bends as a square does, and one bend gets one cure.
    if curve.term in product.pair and not case.dummies[[*product.pair]].any():
        real = real[:1]
    return [*real] or [replace(product, rival=curve.term)]


def _without(model: Model, rows: list[int]) -> Model | None:
    rest = leaving_out(model, rows) if rows else None
    return rest if rest and (rest.unpenalized or rest).converged and rest.df_residual > 2 else None


def _least_share(case: Case) -> float:
    """The deviance of events, and of categories, falls less."""
    outcome = case.design.outcome
    discrete = case.model.checks(Check.CALIBRATION) or (outcome and outcome.categories)
    return case.limits.curvature / (2 if discrete else 1)


def _explained_by(model: Model, term: int) -> float:
    """About how far the deviance would rise without a term."""
    span = model.design.spans[term]
    if not model.has(Need.ONE_EQUATION):
        return float(infer(model).quick_test([term]).statistic)
    factor, estimates = model.fit.cov_factor[span], model.fit.estimates[span]
    return float(estimates @ np.linalg.pinv(factor @ factor.T) @ estimates)


def _curves(case: Case, model: Model, measured: Specification) -> Iterator[tuple[int, float]]:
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
            bearing[at] = measured.gains[at] >= _CURVE_IN_EXPOSURE * _explained_by(model, term)
    large = measured.curvature >= _least_share(case)
    whole = np.array([term is None for term in measured.terms])
    ranked = np.lexsort((-measured.curvature, -bearing, whole))
    for at in ranked[(large | (bearing > 0))[ranked]]:
        p_value = measured.p_values[at]
        level = case.limits.alarm / len(measured.terms) if large[at] else case.limits.alarm**2
        if not infer(case.model).uses_deviance and (large[at] or p_value < level):
            p_value = square_p_value(model, measured.terms[at])
        if p_value < level:
            yield int(at), p_value


def _curvature(case: Case, measured: Specification) -> Curvature | None:
    """The costliest of the first few. With no exposure that is the strongest."""
    found: list[Curvature] = []
    for tried, (at, p_value) in enumerate(_curves(case, case.model, measured)):
        term, share = measured.terms[at], measured.curvature[at]
        if tried >= _MOST_REFITS or (found and (term is None or not case.exposure)):
            break
        if not _outlasts_a_few_rows(case, term, share):
            continue
        form = None if term is None else with_curve(case, term)
        shift = None
        if case.exposure and term is not None and term not in case.exposure:
            curved = form or Form("square", with_square(case.model, term))
            shift = shift_under(case, curved, case.exposure)
        severity = _cost_of_curve(case, term, max(share, form.share if form else 0), shift)
        if severity == "note" and share < _least_share(case) * (_CLEARLY if shift else 1):
            continue
        gross = len(case.design.spans) == 1 and share >= _GROSSLY * _least_share(case)
        found.append(
            Curvature(
                term,
                share,
                p_value=p_value,
                form=form,
                shift=shift,
                severity=severity if gross or p_value < case.limits.alarm**2 else "note",
                variables=[] if term is None else case.design.variables_of([term]),
            )
        )
    return min(found, key=lambda each: SEVERITIES.index(each.severity), default=None)


def _cost_of_curve(case: Case, term: int | None, share: float, shift: Shift | None) -> str:
    if shift and _confounds(shift):
        moved_out = shift.size >= 2 and shift.matters(case.limits.alpha)
        return "serious" if moved_out or shift.changes_conclusion else "caution"
    if shift:
        before, after = (
            each["p_value"] < case.limits.alpha for each in (shift.before, shift.after)
        )
        tips = before != after and share >= _CLEARLY * _least_share(case)
        return "caution" if shift.changes_conclusion or tips else "note"
    return "caution" if term in case.exposure or share >= _CLEARLY * _least_share(case) else "note"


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
    if not (rest := _without(model, _pulling(model, curved, min(max(model.n // 20, 1), 3)))):
        return True
    measured = specification_tests(rest.unpenalized or rest)
    at = measured.terms.index(term)
    if share < _least_share(case):
        return bool(measured.p_values[at] < case.limits.alarm)
    large = measured.curvature[at] >= _least_share(case) / 2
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


def _interaction(case: Case, curve: Curvature | None) -> Interaction | None:
    """Of the exposure with a covariate, or of a factor with a term that seems to be curved."""
    model, tried = case.model, pairs.with_exposure(case)
    if curve:
        suspects = pairs.with_factors(case, curve.term)
        tried += [pair for pair in suspects if not {pair, pair[::-1]} & {*tried}]
    # The product of near copies is a square, and no interaction.
    tried = [pair for pair in tried if abs(case.attribution.closeness(*pair)) < _NEAR_COPIES]
    if not tried:
        return None
    level = case.limits.alarm / len(tried)
    for pair, gain, p_value in weak_patterns.products(case, tried)[:_MOST_REFITS]:
        exposed = pair[0] in case.exposure
        large = gain >= _CLEARLY * _least_share(case) * unexplained(model)
        modifies = exposed and gain >= _MODIFICATION * _explained_by(model, pair[0])
        least = _least_share(case) / _GROSSLY * unexplained(model)
        sizeable = large or (modifies and gain >= least)
        if not (p_value < level and sizeable and (form := with_interaction(case, pair))):
            continue
        # Robust errors are not misled by a few rows or by unequal variance.
        added = [_added(case, form.model)]
        p_value = infer(form.model).test(added).p_value
        if not p_value < level or _is_a_curve(case, pair, form):
            continue
        if infer(_robust(form.model)).test(added).p_value < case.limits.alpha:
            costly = large and p_value < level / 10 and touches_exposure(case, [*pair])
            return Interaction(
                pair,
                form.share,
                p_value=p_value,
                form=form,
                severity="caution" if costly else "note",
                variables=case.design.variables_of(pair),
            )
    return None


def _is_a_curve(case: Case, pair: Pair, form: Form) -> bool:
    """Whether the square of one of two numbers explains most of what their product does."""
    if case.dummies[[*pair]].any():
        return False
    measured = specification_tests(case.model.unpenalized or case.model)
    own = [at for at, term in enumerate(measured.terms) if term in pair]
    return bool(measured.curvature[own].max(initial=0) >= _AS_MUCH * form.share)


def _added(case: Case, larger: Model) -> int:
    """The term that the model lacks."""
    known = {frozenset(term.parts) for term in case.design.formula.terms}
    return [frozenset(term.parts) in known for term in larger.design.formula.terms].index(False)


def _robust(model: Model) -> Model:
    if model.spec.robust:
        return model
    spec = replace(model.spec, errors=robust_errors(model), firth=False, profile=False)
    return with_spec(model, spec)


def _is_unequal(case: Case, measured: Specification) -> bool:
    model, limits, ratio = case.model, case.limits, measured.variance_ratio
    if model.spec.robust or not model.checks(Check.EQUAL_VARIANCE) or not ratio > 0:
        return False
    large = max(ratio, 1 / ratio) >= limits.variance_ratio
    return bool(large and measured.variance_p_value < limits.alarm)


def _unequal_variance(case: Case, measured: Specification) -> UnequalVariance:
    """Its cost is how far the ordinary errors fall short of robust ones."""
    shown = [
        each
        for each in shifts(case, _robust(case.model))
        if touches_exposure(case, [each.contrast.term]) and each.contrast.weights.sum()
    ]
    worst = min(shown, key=lambda each: (not each.changes_conclusion, each.widening), default=None)
    costly = not worst or worst.changes_conclusion or worst.widening <= 1 / _ERROR_CHANGE
    return UnequalVariance(
        measured.variance_ratio,
        worst,
        p_value=measured.variance_p_value,
        severity="caution" if costly or case.goal == "predict" else "note",
    )
