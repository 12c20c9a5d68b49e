"""A joint likelihood that rises for ever: the values that cause it, and a change that ends it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unknot.collinearity.levels import factor_of
from unknot.data.variables import Array
from unknot.design.outcome import OutcomeKind
from unknot.diagnostics.outcome_counts import (
    Crosstab,
    category_counts,
    crosstabs,
    ranges_by_category,
)
from unknot.diagnostics.scale import refitted, substituted
from unknot.diagnostics.separation import sufficient
from unknot.errors import InputError
from unknot.findings.actions import formula_without
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, Sign
from unknot.findings.places import has_finite_slopes
from unknot.findings.rewriting import collapsed
from unknot.findings.rules.separation import SPARSE_LEVEL
from unknot.findings.rules.too_few_rows import is_scarce
from unknot.formula.functions import subject
from unknot.formula.survival import STRATA
from unknot.formula.syntax import Call, Constant, Node, call
from unknot.inference.kinds import infer
from unknot.models.model import Need
from unknot.models.submodels import refit, submodel

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_MOST_LEVELS = 12

_NEARLY_ALL = 0.7
"""Our choice: a share of the deviance."""


class Gap(NamedTuple):
    """Along one number, the rows of some categories all lie below those of the rest."""

    below: list[int]
    ends: tuple[float, float]
    """The greatest value of those, and the least of the rest."""


class Remedy(NamedTuple):
    kind: str
    """`strata`, `merge`, `drop` or `reference`."""
    formula: str
    """It has been fitted. Its estimates are finite, or under another reference some of them."""


@dataclass(frozen=True)
class Monotone(Evidence):
    terms: list[int]
    """Those responsible."""
    tables: dict[int, Crosstab]
    levels: dict[int, list[int]]
    """For some of the terms, the rows of their tables that lack an outcome."""
    gaps: dict[int, Gap]
    direction: int
    """For censored times, the sign of one slope that runs to infinity by itself, or else 0."""
    complete: bool
    scarce: bool
    """Whether the model has so few events for its size that chance is the likely cause."""
    remedy: Remedy | None
    p_value: float
    """Of the terms by the likelihood ratio, where that can be had."""


def find(case: Case, earlier: Earlier) -> list[Monotone | Sign]:
    model, design = case.model, case.design
    if model.separation is None:
        is_near = not model.censored and model.deviance_explained >= _NEARLY_ALL
        return [Sign("near separation", "its ratios rest on few rows")] if is_near else []
    suspects = sorted({design.columns[at].term for at in np.flatnonzero(model.separated) if at})
    suspects = suspects or list(range(len(design.spans)))
    has_values = model.has(Need.VALUES, Need.FORMULA)
    tables = crosstabs(model, suspects) if has_values else {}
    levels = {term: own for term in tables if (own := _lacking(case, tables[term].counts))}
    numeric = [term for term in suspects if has_values and term not in tables]
    gaps = {term: gap for term in numeric if (gap := _gap(case, term))}
    # An interaction's cells only repeat what the levels of a main effect show.
    lower = design.hierarchy.lower
    levels = {
        at: each for at, each in levels.items() if levels.keys().isdisjoint(lower.get(at, ()))
    }
    terms = sorted({*levels, *gaps}) or sufficient(model, suspects)
    rows = sum(tables[term].counts[each].sum() for term, each in levels.items())
    is_sparse = bool(levels) and not gaps and rows <= SPARSE_LEVEL * model.n
    severity = "caution" if is_sparse and not case.exposure else "serious"
    if case.exposure and case.exposure.isdisjoint([*terms, *suspects]):
        severity = "note"
    found = Monotone(
        terms,
        {term: tables[term] for term in levels},
        levels,
        gaps,
        0 if levels else _direction(case, terms),
        model.separation.rows == model.n,
        is_scarce(case),
        None,
        _likelihood_ratio(case, terms),
        severity=severity,
        variables=design.variables_of(terms),
    )
    if not has_values:
        return [found]
    tried = (each for each in _remedies(case, found) if refitted(model, each.formula))
    return [replace(found, remedy=_other_reference(case) or next(tried, None))]


def _other_reference(case: Case) -> Remedy | None:
    """If it is the reference category that is set apart, it takes every estimate with it."""
    model, outcome = case.model, case.design.outcome
    if case.has_estimates or model.n_equations < 2 or not (outcome and outcome.categories):
        return None
    level = outcome.categories.levels[1 + int(category_counts(model)[1:].argmax())]
    node = Call("relevel", (("", outcome.node), ("ref", Constant(level))))
    formula = replace(case.design.formula, outcome=node)
    try:
        helps = has_finite_slopes(refit(model, formula))
    except InputError:
        return None
    return Remedy("reference", str(formula)) if helps else None


def _lacking(case: Case, counts: Array) -> list[int]:
    """The levels whose outcomes are enough to send an estimate to infinity."""
    assert case.design.outcome
    kind, seen = case.design.outcome.kind, counts > 0
    has_rows = counts.sum(axis=1) > 0
    if kind is OutcomeKind.ORDERED:
        lacks = ~seen[:, 1:].any(axis=1) | ~seen[:, :-1].any(axis=1)
        if not (lacks & has_rows).any():  # Or no level has rows on both sides of a category.
            before = np.logical_or.accumulate(seen, axis=1)[:, :-2]
            after = np.logical_or.accumulate(seen[:, ::-1], axis=1)[:, ::-1][:, 2:]
            lacks |= not (before & after).any(axis=0).all()
    else:
        lacks = ~seen[:, 1] if kind is OutcomeKind.SURVIVAL else ~seen.all(axis=1)
    return np.flatnonzero(lacks & has_rows).tolist()


def _gap(case: Case, term: int) -> Gap | None:
    """Unordered categories need one gap. Ordered ones share a slope, so they need every gap."""
    design, outcome = case.design, case.design.outcome
    parts = design.formula.terms[term].parts
    if not (outcome and outcome.categories and design.df[term] == len(parts) == 1):
        return None
    low, high = ranges_by_category(case.model, parts[0]).T
    order = np.lexsort((high, low))
    below, above = np.maximum.accumulate(high[order])[:-1], low[order][1:]
    apart = below <= above
    if outcome.kind is OutcomeKind.ORDERED:
        apart &= apart.all() and (np.abs(np.diff(order)) == 1).all()
    if not apart.any():
        return None
    at = int(np.where(apart, above - below, -1).argmax())
    return Gap(sorted(order[: at + 1].tolist()), (float(below[at]), float(above[at])))


def _direction(case: Case, terms: list[int]) -> int:
    model = case.model
    if terms[1:] or not (model.censored and case.is_slope(terms[0]) and model.has(Need.SUBMODELS)):
        return 0
    univariable = submodel(model, terms)
    return int(np.sign(univariable.fit.estimates[1])) if univariable.separation else 0


def _likelihood_ratio(case: Case, terms: list[int]) -> float:
    inference = infer(case.model)
    is_asked = len(terms) == 1 and terms[0] in case.exposure and inference.uses_deviance
    return inference.test(terms).p_value if is_asked else np.nan


def _remedies(case: Case, found: Monotone) -> Iterator[Remedy]:
    """Those that keep the most come first."""
    design, terms = case.design, found.terms
    formula = design.formula
    if any(term.stata for term in formula.terms):  # Respelling would recode them.
        return
    is_free = case.can_drop(design.hierarchy.with_higher(terms))
    factors = {term: factor_of(design, term) for term in terms}
    is_grouping = all(factors[term] or term in found.tables for term in terms)
    is_plain = design.hierarchy.related.isdisjoint(terms)
    stratified = []
    if case.model.censored and is_free and is_grouping and is_plain:
        strata = [call(STRATA, _variable(formula.terms[term].parts[0])) for term in terms]
        rest = tuple(term for at, term in enumerate(formula.terms) if at not in terms)
        text = str(replace(formula, terms=rest, strata=(*formula.strata, *strata)))
        stratified = [Remedy("strata", text)]
    if (design.df[terms] > _MOST_LEVELS).any():
        yield from stratified
    merges = {
        factor.node: merged
        for term, factor in factors.items()
        if factor and term in found.levels and (merged := _merged(case, found, term))
    }
    if len(merges) == len(terms):
        yield Remedy("merge", str(substituted(formula, merges)))
    yield from stratified
    if is_free and not case.has_estimates:  # Otherwise it would only confound those that hold.
        yield Remedy("drop", formula_without(case.model, terms))


def _variable(part: Node) -> Node:
    is_plain = isinstance(part, Call) and part.function == "factor" and not part.arguments[1:]
    return subject(part) if isinstance(part, Call) and is_plain else part


def _merged(case: Case, found: Monotone, term: int) -> Node | None:
    """The levels at fault join their nearest neighbour, if two levels are then left."""
    factor, lacking = factor_of(case.design, term), found.levels[term]
    assert factor
    if len(rest := sorted({*range(len(factor.levels))} - {*lacking})) < 2:
        return None
    # Bands such as "< 15" and "15-25" do not sort in their own order.
    starts = [match[0] for each in factor.names if (match := _NUMBER.search(each))]
    places = [*map(float, starts)] if len(starts) == len(factor.names) else range(len(factor.names))
    return collapsed(
        factor, lacking, min(rest, key=lambda at: abs(places[at] - places[lacking[0]]))
    )
