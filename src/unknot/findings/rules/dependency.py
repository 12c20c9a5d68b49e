"""Exact relations among the columns, each traced to its cause."""

import re
from math import prod
from typing import NamedTuple

import numpy as np

from unknot.collinearity.dependencies import Relation
from unknot.collinearity.grouping import connected
from unknot.descriptives.crosstabs import count_cells
from unknot.design.factors import Factor
from unknot.findings.actions import command, formula_without, recheck
from unknot.findings.case import Case
from unknot.findings.rules.constant import constant_terms
from unknot.output.finding import Finding
from unknot.output.words import counted, listed

_MOST_CELLS = 4_000_000


class _Cause(NamedTuple):
    headline: str
    suggestion: str
    formula: str | None
    """The one that follows the suggestion."""
    code: str = "dependency"


def dependency(case: Case) -> list[Finding]:
    if not case.relations:
        return []
    with_higher = case.design.hierarchy.with_higher
    constants = set(with_higher(constant_terms(case)))
    relations = [each for each in case.relations if constants.isdisjoint(each.terms)]
    # The same cause shows again in each interaction of its members.
    groups = connected(with_higher(each.terms) for each in relations)
    return [
        _finding(case, [each for each in relations if each.terms[0] in group]) for group in groups
    ]


def _finding(case: Case, relations: list[Relation]) -> Finding:
    model, design = case.model, case.design
    terms = sorted({term for each in relations for term in each.terms})
    equations = [each.equation for each in relations]
    headline, suggestion, formula, code = (
        _by_construction(case, relations)
        or _nested(case, terms)
        or _empty_cells(case, relations)
        or _formula(case, relations)
    )
    columns = sorted({at for each in relations for at in each.weights if at})
    names = listed(design.columns[at].label for at in columns)
    lost = f"The data cannot separate the effects of {names}, so they have an infinite VIF and no"
    lost = lost if len(columns) > 1 else f"{names} has no"
    details = [f"{lost} estimate. The other terms are unaffected."]
    aside = case.severity(terms, "serious") == "note"
    return Finding(
        code,
        "caution" if aside else "serious",
        design.variables_of(terms),
        headline,
        details,
        suggestion,
        recheck(case, formula) if formula else command(model, "dependencies"),
        evidence={"equations": equations},
    )


def _formula(case: Case, relations: list[Relation]) -> _Cause:
    shown = "; ".join(_short(each.equation) for each in relations[:3])
    more = f", and {counted(len(relations) - 3, 'more relation')} hold," * (len(relations) > 3)
    headline = f"{shown}{more} in every row."
    spare: list[int] = []
    higher = case.design.hierarchy.higher
    for each in relations:
        if set(each.terms).isdisjoint(case.design.hierarchy.with_higher(spare)):
            # Of a factor and a column that it determines, the column is the one to spare.
            choices = sorted(
                case.droppable(each.terms),
                key=lambda term: (term in higher, case.design.df[term], -term),
            )
            if not choices:
                return _Cause(headline, "They are all protected, but one of them has to go.", None)
            spare.append(choices[0])
    suggestion = (
        "Leave out the one that matters least to your question. The fit is the same whichever "
        f"goes, but what the others' effects mean is not. Without {case.names(spare)}:"
    )
    if (case.design.df[spare] > 1).any() or any(term in higher for term in spare):
        suggestion = f"Merge the levels involved, or leave a term out. Without {case.names(spare)}:"
    return _Cause(headline, suggestion, formula_without(case.model, spare))


def _short(equation: str) -> str:
    """Each side is cut by itself, so that what is left is still an equation."""
    if len(equation) < 240:
        return equation
    sides = re.split(r" = (?![^\[]*\])", equation, maxsplit=1)  # Not the = of [site = A].
    return " = ".join(map(_first_terms, sides))


def _first_terms(side: str) -> str:
    cuts = [each.end() for each in re.finditer(r" [+-] (?![^\[]*\])", side)]
    if len(side) < 120 or not cuts:
        return side
    return side[: max(cut for cut in cuts if cut <= max(100, cuts[0]))] + "..."


def _factors(case: Case, term: int) -> list[Factor]:
    factors = case.design.factors
    return [factors[part] for part in case.design.formula.terms[term].parts if part in factors]


def _by_construction(case: Case, relations: list[Relation]) -> _Cause | None:
    """A relation that would hold in any data, as for R's a:b without a and b."""
    for relation in relations:
        columns = {at: case.design.columns[at] for at in relation.weights}
        factors = list({factor for column in columns.values() for factor, _ in column.cell})
        shape = [len(factor.levels) for factor in factors]
        if prod(shape) > _MOST_CELLS:
            continue
        sums = {column.powers: np.zeros(shape) for column in columns.values()}
        for at, column in columns.items():
            cell = tuple(dict(column.cell).get(factor, slice(None)) for factor in factors)
            sums[column.powers][cell] += relation.weights[at]
        scale = max(map(abs, relation.weights.values()))
        if all(np.abs(total).max() < 1e-6 * scale for total in sums.values()):
            last = case.design.formula.terms[relation.terms[-1]]
            headline = (
                f"The formula repeats itself: {last.name} holds a column that its other terms "
                "already give, whatever the data."
            )
            if len(_factors(case, relation.terms[-1])) < 2:
                shorter = formula_without(case.model, relation.terms[-1:])
                return _Cause(headline, "Leave it out:", shorter)
            crossed = f"{case.design.formula.text} + {' * '.join(map(str, last.parts))}"
            return _Cause(headline, "Write * for :, which adds the main effects:", crossed)
    return None


def _nested(case: Case, terms: list[int]) -> _Cause | None:
    mains = [term for term in terms if term not in case.design.hierarchy.lower]
    pair = [factor for term in mains for factor in _factors(case, term)]
    simple = all(len(case.design.formula.terms[term].parts) == 1 for term in mains)
    if not (simple and len(mains) == len(pair) == 2):
        return None
    if len(pair[0].levels) < len(pair[1].levels):
        mains, pair = mains[::-1], pair[::-1]
    if prod(len(factor.levels) for factor in pair) > _MOST_CELLS:
        return None
    if (np.count_nonzero(count_cells(case.model, pair), axis=1) > 1).any():
        return None
    fine, coarse = (factor.title for factor in pair)
    spare = case.droppable(mains[::-1])[:1]
    if len(pair[0].levels) == len(pair[1].levels):
        headline = f"{case.names(sorted(mains))} are one grouping under two names."
        suggestion = "Keep either one; the fit is the same:"
    else:
        headline = f"{fine} is nested in {coarse}: each level of {fine} has just one {coarse}."
        suggestion = (
            f"Leaving out {coarse} changes no fit. To study {coarse} itself, leave out {fine}, and "
            f"bear in mind that rows from one {fine} may not be independent:"
        )
    return _Cause(headline, suggestion, formula_without(case.model, spare) if spare else None)


def _empty_cells(case: Case, relations: list[Relation]) -> _Cause | None:
    term = relations[0].terms[-1]
    factors = _factors(case, term)
    parts = len(case.design.formula.terms[term].parts)
    lower = case.design.hierarchy.lower.get(term, ())
    own = set(relations[0].terms) <= {term, *lower}
    if not (factors and parts > 1 and own) or prod(len(f.levels) for f in factors) > _MOST_CELLS:
        return None
    counts, has_slope = count_cells(case.model, factors), len(factors) < parts
    sparse = np.argwhere(counts < (2 if has_slope else 1))
    if not len(sparse):
        return None
    cells = [
        " with ".join(f"{f.title} '{f.names[at]}'" for f, at in zip(factors, cell, strict=True))
        for cell in sparse
    ]
    lack = "There are too few rows for a slope in" if has_slope else "No row has"
    headline = (
        f"{lack} {listed(cells, 'or', 4)}, so {case.names([term])} cannot be fully estimated."
    )
    spare = case.droppable([term])
    suggestion = "Merge the sparse levels, or leave the interaction out:"
    formula = formula_without(case.model, spare) if spare else None
    return _Cause(headline, suggestion, formula, "too_few_rows" if has_slope else "dependency")
