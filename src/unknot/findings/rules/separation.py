"""Rows that the predictors fit perfectly, so that some coefficients run to infinity."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.outcome_shape import has_single_events
from unknot.diagnostics.separation import (
    Pure,
    pure_cells,
    pure_ranges,
    responsible,
    separated_rows,
    separation_by,
)
from unknot.engine.triangular import norms
from unknot.findings.actions import fit_without
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, Sign
from unknot.findings.rules.too_few_rows import is_short
from unknot.inference.kinds import infer
from unknot.models.excerpts import MOST_ROWS
from unknot.models.model import Model, Need
from unknot.models.rows import leaving_out
from unknot.models.separation import Separation
from unknot.output.words import percent

_MOST_LISTED = 1000
_MOST_REFITS = 3
SPARSE_LEVEL = 0.1
"""The share of the rows up to which a separation is that of a sparse level."""
_NEAR_COPY = 0.9
"""A correlation with a binary outcome that only an almost two-valued predictor can reach."""
_FEWEST_FOR_COPY = 40
_ALL_BUT_TIES = 0.9
"""A share of the rows."""
_NO_GAP = 0.02
"""The share of a number's range that may lie between the two outcomes, if they are a cut of it."""
_ALMOST_ALL = 0.8
"""Our choice: a share of the deviance."""
_STRONG = 0.4
"""A share of the deviance, below which a few rows cannot be all that prevents separation."""
_GROWTH = 4
_DECISIVE = 100
"""An odds ratio."""
_LARGE_EFFECT = 2
"""On the link scale, over two standard deviations. Below it the two tests cannot differ much."""


@dataclass(frozen=True)
class Separated(Evidence):
    terms: dict[int, list[Pure]]
    """Those responsible, each with any of its values that fix the outcome."""
    rows_fitted: int
    complete: bool
    infinite: Array
    """The columns that have no finite estimate."""
    is_copy: bool
    """Whether one term has one value in the rows with the event, and another in the rest."""
    cut: tuple[float, float] | None
    """The close values between which one number divides the outcomes."""
    penalized: bool


@dataclass(frozen=True)
class NearCopy(Evidence):
    term: int
    correlation: float
    """With the outcome."""
    separates: bool = False
    """Whether it does so by itself."""


@dataclass(frozen=True)
class NearlySeparated(Evidence):
    p_values: dict[int, float]
    """By the likelihood ratio, for the terms in which Wald's test finds nothing."""


@dataclass(frozen=True)
class HeldByRows(Evidence):
    """Only its rows, which the model fits worst, keep the slopes from growing."""

    growth: float
    """Of the linear predictor's SD without them. It is infinite if the rest are separated."""


@dataclass(frozen=True)
class Decisive(Evidence):
    term: int
    """It has two values, and one of them all but fixes the outcome."""


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    separated = _separated(case)
    if separated and (separated.is_copy or separated.cut is not None):
        refit = None if separated.penalized else fit_without(case, [*separated.terms])
        return [replace(separated, refit=refit)]
    copy = _near_copy(case)
    if copy and (not separated or [*separated.terms] == [copy.term]):
        return [replace(copy, separates=bool(separated))]
    found = [each for each in (copy, separated or _nearly_separated(case)) if each]
    return [*(found or _decisive(case) or _held_by_rows(case) or _almost_perfect(case))]


def _separated(case: Case) -> Separated | None:
    """Under Firth's method it is that of the unpenalized fit, and only a note."""
    model, design = case.model.unpenalized or case.model, case.design
    if (separation := model.separation) is None:
        return None
    complete = separation.rows == model.n
    penalized = model is not case.model
    infinite = design.fitted if complete else np.flatnonzero(model.fit.relations.any(axis=1))
    if not len(infinite):  # Rounding can hide which they are, in a column of a vast range.
        infinite = design.fitted
    suspects = sorted({design.columns[at].term for at in infinite if at})
    terms = responsible(model, separation, suspects)
    shown = separation
    if complete and len(terms) == 2:  # One of them may only break the other's ties.
        for term in terms:
            if (single := separation_by(model, [term])).rows >= _ALL_BUT_TIES * model.n:
                terms, shown = [term], single
    pure = {term: _pure_values(model, shown, term, by_itself=len(terms) == 1) for term in terms}
    is_copy = shown.rows == model.n and len(terms) == 1 and _has_two_values(pure[terms[0]])
    is_number = len(terms) == 1 and not case.factors_of(terms[0])
    divides = is_number and shown.rows >= max(_ALL_BUT_TIES * model.n, _FEWEST_FOR_COPY)
    severity = "serious"
    if case.exposure and case.exposure.isdisjoint([*terms, *suspects]):
        severity = "note"
    elif not case.exposure and separation.rows <= SPARSE_LEVEL * model.n:
        severity = "caution"
    return Separated(
        pure,
        shown.rows,
        complete,
        infinite,
        is_copy=is_copy,
        cut=_cut(pure[terms[0]], tied=shown.rows < model.n) if divides else None,
        penalized=penalized,
        severity="note" if penalized else severity,
        variables=design.variables_of(terms),
        rows=[] if complete else separated_rows(model, separation, _MOST_LISTED),
    )


def _near_copy(case: Case) -> NearCopy | None:
    model, design = case.model, case.design
    if not (design.outcome and design.outcome.factor) or model.n < _FEWEST_FOR_COPY:
        return None
    root = model.base.summary.root[1:]
    with np.errstate(all="ignore"):
        r = root[:, -1] @ root / norms(root.T) / np.linalg.norm(root[:, -1])
    r = np.where(design.df == 1, np.nan_to_num(r[design.firsts]), 0)
    if not len(r) or abs(r[term := int(np.abs(r).argmax())]) < _NEAR_COPY:
        return None
    severity = "serious" if model.separation else "caution"
    return NearCopy(term, r[term], severity=severity, variables=design.variables_of([term]))


def _nearly_separated(case: Case) -> NearlySeparated | None:
    """Wald's statistic falls as an estimate grows very large: the Hauck-Donner effect."""
    model, limits = case.model, case.limits
    inference = infer(model)
    plain = inference.uses_deviance and not inference.profile
    if not (plain and model.converged and model.family.fixed_dispersion):
        return None
    firsts = case.design.firsts
    estimates, wald = (case.coefficients[key][firsts] for key in ("estimate", "p_value"))
    sizes = np.abs(estimates) * 2 * model.base.deviations[firsts] / model.base.summary.weight**0.5
    large = np.flatnonzero((sizes >= _LARGE_EFFECT) & (wald >= limits.alpha))
    terms = [term for term in large[np.argsort(-sizes[large])].tolist() if case.is_slope(term)]
    tests = {term: inference.test([term]).p_value for term in terms[:_MOST_REFITS]}
    tests = {term: p for term, p in tests.items() if p < min(limits.alarm, wald[term] / 50)}
    if not tests:
        return None
    severity = "serious" if min(tests.values()) < limits.alarm**2 else "caution"
    variables = case.design.variables_of(tests)
    return NearlySeparated(tests, severity=case.severity(tests, severity), variables=variables)


def _decisive(case: Case) -> list[Decisive]:
    """Such a predictor is seldom a cause. A treatment may be one, so an exposure makes a note."""
    model, design = case.model, case.design
    if not (model.family.two_valued and model.converged and case.has_estimates):
        return []
    sizes = np.abs(model.fit.estimates[design.firsts])
    for term in np.flatnonzero(sizes >= np.log(_DECISIVE)).tolist():
        at, root = design.firsts[term], model.base.root
        is_dummy = np.isclose(root[:, 0] @ root[:, at], root[:, at] @ root[:, at])
        if not (
            is_dummy and case.is_slope(term) and (case.can_drop([term]) or term in case.exposure)
        ):
            continue
        if sizes[term] - 2 * case.coefficients["std_error"][at] >= np.log(_DECISIVE / 2):
            severity = "caution" if case.exposure and term not in case.exposure else "note"
            return [Decisive(term, severity=severity, variables=design.variables_of([term]))]
    return []


def _held_by_rows(case: Case) -> list[HeldByRows]:
    """With too few events that is to be expected, and has its own finding."""
    model = case.model
    is_plain = (
        has_single_events(model) and model.converged and model.has(Need.LEVERAGE, Need.FORMULA)
    )
    if not (
        is_plain and model.n <= MOST_ROWS and not model.unpenalized and not model.design.weighted
    ):
        return []
    if model.deviance_explained < _STRONG or case.goal != "explain" or is_short(case):
        return []
    if model.spec.profile:  # Its intervals hold all the same.
        return []
    kept = extremes(model)
    worst = kept.rows[np.argsort(-np.abs(kept.pearson))].tolist()
    for rows in (worst[:count] for count in range(1, _MOST_REFITS + 1)):
        if not (rest := leaving_out(model, rows)):
            break
        if rest.separation and rest.separation.rows < _ALL_BUT_TIES * rest.n:
            break  # That is a sparse level.
        growth = np.inf if rest.separation else _spread(model, rest) / _spread(model, model)
        if growth >= _GROWTH:
            return [HeldByRows(growth, severity="caution", rows=sorted(rows))]
    return []


def _spread(model: Model, fit: Model) -> float:
    """Of a fit's linear predictor, in the model's rows."""
    return float(np.linalg.norm(model.base.root[1:, :-1] @ np.nan_to_num(fit.fit.estimates)))


def _almost_perfect(case: Case) -> list[Sign]:
    """The estimates are finite, but only the few rows where the outcomes mix hold them down."""
    model = case.model
    if not (has_single_events(model) and model.deviance_explained >= _ALMOST_ALL):
        return []
    explained = f"the model explains {percent(model.deviance_explained)} of the deviance"
    return [Sign("near separation", f"{explained}, so its ratios rest on few rows")]


def _has_two_values(pures: list[Pure]) -> bool:
    return len(pures) == 2 and all(len(np.unique(each.values, axis=0)) == 1 for each in pures)


def _cut(sides: list[Pure], tied: bool) -> tuple[float, float] | None:
    if len(sides) < 2 or _has_two_values(sides):
        return None
    least, below, above, most = np.sort(np.concatenate([each.values for each in sides]))
    touching = tied or above - below <= _NO_GAP * (most - least)
    return (float(below), float(above)) if touching else None


def _pure_values(model: Model, found: Separation, term: int, by_itself: bool) -> list[Pure]:
    """Levels can be listed, and so can the range of one number that separates by itself."""
    design = model.design
    parts = design.formula.terms[term].parts
    if all(part in design.factors for part in parts):
        return pure_cells(model, found, [design.factors[part] for part in parts])
    if (
        by_itself
        and term not in design.hierarchy.lower
        and design.df[term] == len(parts) == 1
        and model.has(Need.FORMULA)
    ):
        return pure_ranges(model, found, parts[0])
    return []
