"""Rows that the predictors fit perfectly, so that some coefficients run to infinity."""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.separation import Pure, pure_cells, pure_ranges, responsible, separated_rows
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.models.model import Model, Need

_MOST_LISTED = 1000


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
    penalized: bool


def find(case: Case, earlier: Earlier) -> list[Separated]:
    """Under Firth's method it is that of the unpenalized fit, and only a note."""
    model, design = case.model.unpenalized or case.model, case.design
    if (separation := model.separation) is None:
        return []
    complete = separation.rows == model.n
    penalized = model is not case.model
    infinite = design.fitted if complete else np.flatnonzero(model.fit.relations.any(axis=1))
    suspects = sorted({design.columns[at].term for at in infinite if at})
    terms = responsible(model, separation, suspects)
    pure = {term: _pure_values(model, term, by_itself=len(terms) == 1) for term in terms}
    return [
        Separated(
            pure,
            separation.rows,
            complete,
            infinite,
            is_copy=complete and len(terms) == 1 and _has_two_values(pure[terms[0]]),
            penalized=penalized,
            severity="note" if penalized else "serious",
            variables=design.variables_of(terms),
            rows=[] if complete else separated_rows(model, separation, _MOST_LISTED),
        )
    ]


def _has_two_values(pures: list[Pure]) -> bool:
    return len(pures) == 2 and all(len(np.unique(each.values, axis=0)) == 1 for each in pures)


def _pure_values(model: Model, term: int, by_itself: bool) -> list[Pure]:
    """Levels can be listed, and so can the range of one number that separates by itself."""
    assert model.separation
    design = model.design
    parts = design.formula.terms[term].parts
    if all(part in design.factors for part in parts):
        return pure_cells(model, model.separation, [design.factors[part] for part in parts])
    if by_itself and design.df[term] == len(parts) == 1 and model.has(Need.FORMULA):
        return pure_ranges(model, model.separation, parts[0])
    return []
