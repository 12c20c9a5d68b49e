"""Curvature and unequal variance in the residuals, where they are large, and what removes them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.specification import (
    MOST_SQUARES,
    Specification,
    specification_tests,
    square_p_value,
    with_square,
)
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, NotChecked
from unknot.findings.rule import Condition, why_not
from unknot.findings.shifts import shifts, touches_exposure
from unknot.formula.syntax import Call, Chain, Constant, Name, Unary, bare, call
from unknot.formula.terms import Term
from unknot.formula.update import respelt
from unknot.inference.kinds import infer
from unknot.models.building import fit_formula, with_spec
from unknot.models.families.family import Check
from unknot.models.model import Model, Need
from unknot.models.rows import leaving_out, ranges

_CLEARLY = 1.5
"""How many times its threshold a measure must be, to be more than a note."""
_ENOUGH = 0.8
"""Of what the most flexible curve explains, the share at which a simpler one is preferred."""
_ERROR_CHANGE = 1.25
_SKEWED = 4
"""How many times further above its mean than below it a skewed predictor reaches."""


class Form(NamedTuple):
    """Another form of the model, which has been fitted."""

    kind: str
    """`log outcome` or `log-log`; or for a predictor `logarithm`, `square`, `spline` or `cubic`."""
    model: Model
    share: float = np.nan
    """Of the deviance, how much it explains. It is unknown if the outcome is another."""


@dataclass(frozen=True)
class Curvature(Evidence):
    term: int | None
    """None stands for the whole linear predictor."""
    share: float
    """The partial R² of the square."""
    p_value: float
    form: Form | None


@dataclass(frozen=True)
class UnequalVariance(Evidence):
    ratio: float
    """At high fitted values against low ones."""
    p_value: float
    error_ratio: float
    """Of a robust standard error to the ordinary one, where it is furthest from 1."""
    term: int | None
    form: Form | None


def find(case: Case, earlier: Earlier) -> list[Curvature | UnequalVariance | NotChecked]:
    """Rows that have a finding of their own must not be all that makes the pattern."""
    blamed = [row for each in earlier if not each.refit for row in each.rows]
    found: list[Curvature | UnequalVariance | NotChecked] = []
    if (pattern := _pattern(case)) and (
        not (rest := _without(case.model, blamed)) or persists(case, rest)
    ):
        found.append(pattern)
    if np.count_nonzero(case.design.df == 1) > MOST_SQUARES:
        found.append(NotChecked(f"curvature past the first {MOST_SQUARES} terms", "to save time"))
    return found


def advised_form(case: Case) -> Form | None:
    found = None if why_not(case, Condition.RESIDUALS) else _pattern(case)
    return found.form if found else None


def persists(case: Case, rest: Model) -> bool:
    """Whether the model's pattern, and not just any, is there in some of its rows."""
    found, measured = _pattern(case), specification_tests(rest.unpenalized or rest)
    if not isinstance(found, Curvature):
        return _is_unequal(case, measured)
    return any(measured.terms[at] == found.term for at, _ in _curves(case, rest, measured))


def _has_pattern(case: Case, model: Model) -> bool:
    measured = specification_tests(model.unpenalized or model)
    return any(_curves(case, model, measured)) or _is_unequal(case, measured)


def _pattern(case: Case) -> Curvature | UnequalVariance | None:
    model = case.model

    def search() -> Curvature | UnequalVariance | None:
        if model.deviance < 1e-10 * model.null_deviance:
            return None
        measured = specification_tests(model.unpenalized or model)
        # A missed curve makes the variance look unequal too.
        return _curvature(case, model, measured) or _unequal_variance(case, measured)

    return model.remember(("pattern", case.exposure, case.goal, case.limits), search)


def _without(model: Model, rows: list[int]) -> Model | None:
    rest = leaving_out(model, rows) if rows else None
    return rest if rest and (rest.unpenalized or rest).converged and rest.df_residual > 2 else None


def _least_curvature(case: Case) -> float:
    """The deviance of events falls less."""
    return case.limits.curvature / (2 if case.model.checks(Check.CALIBRATION) else 1)


def _curves(case: Case, model: Model, measured: Specification) -> Iterator[tuple[int, float]]:
    """The positions and p-values of the squares that matter, the strongest predictor's first."""
    large = np.flatnonzero(measured.curvature >= _least_curvature(case))
    for at in sorted(large, key=lambda at: (measured.terms[at] is None, -measured.curvature[at])):
        p_value = measured.p_values[at]
        if not infer(case.model).uses_deviance:
            p_value = square_p_value(model, measured.terms[at])
        if p_value < case.limits.alarm / len(measured.terms):
            yield int(at), p_value


def _curvature(case: Case, model: Model, measured: Specification) -> Curvature | None:
    for at, p_value in _curves(case, model, measured):
        term, share = measured.terms[at], measured.curvature[at]
        if not _outlasts_a_few_rows(case, model, term):
            continue
        form = _curve_in(case, term) if term is not None and model.has(Need.FORMULA) else None
        if not form or _has_pattern(case, form.model):
            form = on_log_scale(case) or form
        large = share >= _CLEARLY * _least_curvature(case) and p_value < case.limits.alarm**2
        return Curvature(
            term,
            share,
            p_value,
            form,
            severity="caution" if large and _bears_on_exposure(case, term) else "note",
            variables=[] if term is None else case.design.variables_of([term]),
        )
    return None


def _outlasts_a_few_rows(case: Case, model: Model, term: int | None) -> bool:
    """Whether a square is still needed without the rows that pull hardest on it."""
    curved = with_square(model.unpenalized or model, term)
    if not (curved.converged and curved.estimated[-1] and curved.has(Need.LEVERAGE)):
        return True
    kept = extremes(curved)
    square = np.zeros((1, len(curved.design.columns)))
    square[0, -1] = curved.fit.estimates[-1]
    loadings = kept.loadings(square)[:, 0]
    # A remote row that the curve passes through has no residual, so the straight fit's is used.
    pulls = loadings * (kept.pearson + loadings * np.sqrt(abs(model.deviance - curved.deviance)))
    rows = kept.rows[np.argsort(-pulls)[: np.clip(model.n // 20, 1, 3)]].tolist()
    if not (rest := _without(model, rows)):
        return True
    measured = specification_tests(rest.unpenalized or rest)
    at = measured.terms.index(term)
    large = measured.curvature[at] >= _least_curvature(case) / 2
    return bool(large and measured.p_values[at] < case.limits.alpha)


def _bears_on_exposure(case: Case, term: int | None) -> bool:
    if term is None or touches_exposure(case, [term]):
        return True
    columns = case.design.columns_of(case.exposure)
    before, after = case.coefficients, infer(with_square(case.model, term)).coefficients
    moves = np.abs(after["estimate"][columns] - before["estimate"][columns])
    return bool((moves >= before["std_error"][columns] / 2).any())


def _curve_in(case: Case, term: int) -> Form | None:
    """The simplest that does about as well as any."""
    formula = case.design.formula
    part = bare(formula.terms[term].parts[0])
    base = call("I", part) if isinstance(part, Chain | Unary) else part
    square, cube = (call("I", Chain((base, Constant(power)), ("^",))) for power in (2.0, 3.0))

    texts = {"square": formula.followed_by(f" + {square}")}
    if _can_replace(case, term):
        if isinstance(part, Name):
            texts = {"logarithm": _replaced(case, {term: call("log", part)})} | texts
        texts["spline"] = _replaced(case, {term: Call("ns", (("", part), ("", Constant(4.0))))})
    else:
        texts["cubic"] = formula.followed_by(f" + {square} + {cube}")
    fits = {kind: _fitted(case, text) for kind, text in texts.items()}
    forms = [
        Form(kind, fit, 1 - fit.deviance / case.model.deviance) for kind, fit in fits.items() if fit
    ]
    # Each further coefficient explains about this much by chance.
    gains = [each.share - (each.model.rank - case.model.rank) / case.model.n for each in forms]
    enough = (form for form, gain in zip(forms, gains, strict=True) if gain >= _ENOUGH * max(gains))
    return next(enough, None)


def on_log_scale(case: Case) -> Form | None:
    """The outcome's logarithm, perhaps with those of skewed predictors, if no pattern is left."""
    model, formula, outcome = case.model, case.design.formula, case.design.outcome
    assert outcome
    simple = isinstance(outcome.node, Name) and not (outcome.factor or formula.offsets)
    if not (simple and model.family.normal and model.has(Need.FORMULA)):
        return None
    plain = [at for at in range(len(formula.terms)) if _can_replace(case, at)]
    plain = [at for at in plain if isinstance(formula.terms[at].parts[0], Name)]
    lows, highs = ranges(model, [outcome.node, *(formula.terms[at].parts[0] for at in plain)]).T
    if lows[0] <= 0:
        return None
    means = model.base.root[0, case.design.firsts[plain]] / model.base.root[0, 0]
    skewed = (lows[1:] > 0) & (highs[1:] - means > _SKEWED * (means - lows[1:]))
    logs = {at: call("log", formula.terms[at].parts[0]) for at in np.compress(skewed, plain)}
    forms = []
    for kind, changes in (("log outcome", {}), *([("log-log", logs)] if logs else [])):
        right = _replaced(case, changes).rpartition("~")[2]
        fit = _fitted(case, f"log({outcome.node}) ~{right}")
        if fit and not _has_pattern(case, fit):
            forms.append(Form(kind, fit))
    return min(forms, key=lambda each: each.model.deviance, default=None)


def _can_replace(case: Case, term: int) -> bool:
    terms = case.design.formula.terms
    alone = len(terms[term].parts) == 1 and not case.factors_of(term)
    return alone and case.is_slope(term) and not any(each.stata for each in terms)


def _replaced(case: Case, changes: dict[int, Call]) -> str:
    formula = case.design.formula
    terms = [Term((changes[at],)) if at in changes else t for at, t in enumerate(formula.terms)]
    return respelt(formula, terms).text if changes else formula.text


def _fitted(case: Case, text: str) -> Model | None:
    model = case.model
    try:
        fit = fit_formula(model.spec, model.spec.formula(text, model.source), model.source)
    except InputError:  # Such as the logarithm of zero.
        return None
    return fit if fit.converged and fit.df_residual > 2 else None


def _is_unequal(case: Case, measured: Specification) -> bool:
    model, limits, ratio = case.model, case.limits, measured.variance_ratio
    if model.spec.robust or not model.checks(Check.EQUAL_VARIANCE) or not ratio > 0:
        return False
    large = max(ratio, 1 / ratio) >= limits.variance_ratio
    return bool(large and measured.variance_p_value < limits.alarm)


def _unequal_variance(case: Case, measured: Specification) -> UnequalVariance | None:
    """Its cost is how far the ordinary errors are from robust ones."""
    if not _is_unequal(case, measured):
        return None
    term, error_ratio = _worst_error(case)
    costly = max(error_ratio, 1 / error_ratio) >= _ERROR_CHANGE or case.goal == "predict"
    return UnequalVariance(
        measured.variance_ratio,
        measured.variance_p_value,
        error_ratio,
        term,
        on_log_scale(case) if measured.variance_ratio > 1 else None,
        severity="caution" if costly or term is None else "note",
    )


def _worst_error(case: Case) -> tuple[int | None, float]:
    model = case.model
    errors = "HC3" if model.has(Need.LEVERAGE) else "HC1"
    robust = with_spec(model, replace(model.spec, errors=errors, firth=False, profile=False))
    asked = [each for each in shifts(case, robust) if touches_exposure(case, [each.contrast.term])]
    if not asked:
        return None, np.nan
    worst = max(asked, key=lambda each: abs(np.log(each.widening)))
    return worst.contrast.term, 1 / worst.widening
