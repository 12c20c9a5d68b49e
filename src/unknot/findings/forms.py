"""Other forms of a model, each of them fitted, and what they do to the exposure's estimate."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_time
from unknot.diagnostics import scale
from unknot.diagnostics.interactions import Pair
from unknot.diagnostics.score_tests import unexplained
from unknot.diagnostics.specification import specification_tests
from unknot.findings.case import Case
from unknot.findings.places import label_at, row_of
from unknot.findings.rules import too_few_rows
from unknot.findings.shifts import Contrast, Shift, changes_conclusion
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, Unary, bare, call
from unknot.inference.kinds import infer
from unknot.models.equations import equations
from unknot.models.excerpts import MOST_ROWS
from unknot.models.model import Model, Need
from unknot.models.rows import gather, ranges
from unknot.models.theta import deviance_beside

_ENOUGH = 0.8
"""Of what the most flexible curve explains, the share at which a simpler one is preferred, unless
what it misses would be a finding again."""
_FOR_MANY_KNOTS = 200
"""Rows, from which a spline may have the knots to follow a step or a wave."""
_FINER = 0.15
"""Of what the usual spline leaves, the share that those knots must explain."""
_MANY_STEPS = 10
ZERO_TERM = "term for zero"
_SIMPLE = (ZERO_TERM, "logarithm", "square")
_APART = 0.25
"""The least of the values above zero, as a share of their median."""


class Form(NamedTuple):
    kind: str
    """`log outcome`, `log predictors` or `log-log`; `interaction`; or for one predictor
    `logarithm`, `square`, `spline`, `cubic` or `term for zero`."""
    model: Model
    share: float = np.nan
    """Of what is unexplained, how much it explains. It is unknown if the outcome is another."""

    @property
    def logs_outcome(self) -> bool:
        return self.kind in ("log outcome", "log-log")

    @property
    def is_curve(self) -> bool:
        return not self.is_rescaling and self.kind != "interaction"

    @property
    def is_rescaling(self) -> bool:
        return self.logs_outcome or self.kind == "log predictors"


def on_log_scale(case: Case) -> Form | None:
    if not (fit := scale.on_log_scale(case.model)):
        return None
    old, new = case.design.formula, fit.design.formula
    if new.outcome == old.outcome:
        return Form("log predictors", fit, _share(case, fit))
    return Form("log outcome" if new.terms == old.terms else "log-log", fit)


def with_logged_predictors(case: Case) -> Form | None:
    logged = on_log_scale(case)
    return logged if logged and not logged.logs_outcome else None


def aic_gain(case: Case, form: Form | None) -> float:
    if form is None:
        return 0
    return scale.likelihood_gain(case.model, form.model) - 2 * (form.model.rank - case.model.rank)


def with_interaction(case: Case, pair: Pair) -> Form | None:
    product = ":".join(case.design.names[term] for term in sorted(pair))
    return _fitted(case, "interaction", case.design.formula.followed_by(f" + {product}"))


def with_curve(case: Case, term: int) -> Form | None:
    """The simplest that does about as well as the best, and says the same of the exposure."""
    model, formula = case.model, case.design.formula
    if not model.has(Need.FORMULA):
        return None
    written = formula.terms[term].parts[0]
    part = bare(written)
    base = call("I", part) if isinstance(part, Chain | Unary) else part
    square, cube = (call("I", Chain((base, Constant(power)), ("^",))) for power in (2.0, 3.0))

    def instead(kind: str, curve: Node) -> Form | None:
        return _fitted(case, kind, str(scale.substituted(formula, {written: curve})))

    tried = [_fitted(case, "square", formula.followed_by(f" + {square}"))]
    if case.is_slope(term) and not any(each.stata for each in formula.terms):
        logarithm = instead("logarithm", call("log", part)) if isinstance(part, Name) else None
        if not logarithm and _starts_at_zero(model, part):
            logarithm = instead("logarithm", call("log", Chain((part, Constant(1.0)), ("+",))))
            logarithm = logarithm if logarithm and _is_straight(case, logarithm, term) else None
        spline = instead("spline", _spline(part, 4))
        finer = instead("spline", _spline(part, 8)) if model.n >= _FOR_MANY_KNOTS else None
        is_finer = spline and finer and 1 - finer.share <= (1 - _FINER) * (1 - spline.share)
        tried = [
            _with_zero_term(case, part),
            logarithm,
            *tried,
            spline,
            finer if is_finer else None,
        ]
    else:
        tried.append(_fitted(case, "cubic", formula.followed_by(f" + {square} + {cube}")))
    forms = [each for each in tried if each]
    forms = [each for each in forms if each.kind in _SIMPLE or _is_affordable(case, each)]
    is_forecast = case.goal == "predict" and any(map(names_time, case.design.term_variables[term]))
    if is_forecast and any(each.kind == "spline" for each in forms):  # A square would turn round.
        forms = [each for each in forms if each.kind != "square"]
    # Each further coefficient explains about this much by chance.
    chance = model.pearson_dispersion / unexplained(model)
    gains = [each.share - (each.model.rank - model.rank) * chance for each in forms]
    most = max(gains, default=0)
    least = max(_ENOUGH * most, most - case.limits.curvature * (1 - most))
    enough = [form for form, gain in zip(forms, gains, strict=True) if gain >= least]
    if not enough:
        return None
    best = _verdicts(case, forms[int(np.argmax(gains))], term)
    return next(form for form in enough if _verdicts(case, form, term) == best)


def _with_zero_term(case: Case, part: Node) -> Form | None:
    """For a measurement whose zeros lie apart from all its other values."""
    if not isinstance(part, Name):
        return None
    values = gather(case.model, [part], most=MOST_ROWS)[1]
    others = values[values != 0]
    distinct = np.unique(others)
    if len(others) == len(values) or len(distinct) < _MANY_STEPS:
        return None
    if distinct[0] < max(_APART * np.median(others), 3 * np.diff(distinct).min()):
        return None
    zero = call("I", Chain((part, Constant(0.0)), ("==",)))
    return _fitted(case, ZERO_TERM, case.design.formula.followed_by(f" + {zero}"))


def _starts_at_zero(model: Model, part: Node) -> bool:
    """And runs so far that 1 is a small step."""
    if not isinstance(part, Name):
        return False
    least, most = ranges(model, [part]).ravel()
    return bool(least == 0 and most >= _MANY_STEPS)


def _is_straight(case: Case, form: Form, term: int) -> bool:
    measured = specification_tests(form.model.unpenalized or form.model)
    tests = zip(measured.terms, measured.p_values, strict=True)
    return not any(at == term and p_value < case.limits.alarm for at, p_value in tests)


def _spline(part: Node, df: int) -> Call:
    return Call("ns", (("", part), ("", Constant(float(df)))))


def _is_affordable(case: Case, form: Form) -> bool:
    return not too_few_rows.is_short(replace(case, model=form.model))


def _verdicts(case: Case, form: Form, curved: int) -> list[bool]:
    """Whether each exposure is significant. A curve that is too stiff can make one so."""
    names, inference = form.model.design.names, infer(form.model)
    asked = (case.design.names[at] for at in sorted(case.exposure - {curved}))
    tests = (inference.quick_test([names.index(name)]) for name in asked if name in names)
    return [each.p_value < case.limits.alpha for each in tests]


def _fitted(case: Case, kind: str, text: str) -> Form | None:
    fit = scale.refitted(case.model, text)
    return Form(kind, fit, _share(case, fit)) if fit else None


def _share(case: Case, fit: Model) -> float:
    return (case.model.deviance - deviance_beside(fit, case.model)) / unexplained(case.model)


def columns_asked(case: Case, asked: Iterable[int]) -> list[int]:
    """Of some terms and their interactions, those whose coefficient no centring changes."""
    hierarchy = case.design.hierarchy
    terms = [term for term in hierarchy.with_higher(asked) if term not in hierarchy.higher]
    return [at for at in case.design.columns_of(terms).tolist() if case.model.estimated[at]]


def shift_under(case: Case, form: Form | None, asked: Iterable[int]) -> Shift | None:
    """Of some terms' coefficients that the form still has, the one that it changes most.

    Logarithms keep each column's place but not its units, so only its test can be compared.
    """
    if form is None:
        return None
    fits = zip(case.equations, equations(form.model), strict=True)
    terms = list(asked)
    found = [each for own, fit in fits for each in _shifts(own, form._replace(model=fit), terms)]
    return max(found, key=lambda each: (each.changes_conclusion, each.size), default=None)


def _shifts(case: Case, form: Form, asked: list[int]) -> list[Shift]:
    # A label holds the reference level, which a fit to fewer rows may have lost.
    names = [column.label for column in form.model.design.columns]
    found = []
    for at in columns_asked(case, asked):
        column = case.design.columns[at]
        if not (form.is_rescaling or column.label in names):
            continue
        place = at if form.is_rescaling else names.index(column.label)
        before = row_of(case.coefficients, at)
        after = row_of(infer(form.model).coefficients, place)
        changes = bool(changes_conclusion(before, after, case.limits.alpha))
        size = 0.0
        if names[place] == column.label and not form.logs_outcome:
            size = abs(after["estimate"] - before["estimate"]) / before["std_error"]
        contrast = Contrast(column.term, label_at(form.model, place), np.ones(1))
        if np.isfinite([size, before["p_value"], after["p_value"]]).all():
            found.append(Shift(contrast, before, after, size, changes))
    return found
