"""Levels of a predictor that have only a few rows in some category of the outcome."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unknot.diagnostics.outcome_counts import crosstabs
from unknot.findings.case import Case
from unknot.findings.evidence import (
    NO_CLAIM,
    Earlier,
    Evidence,
    Inconclusive,
)
from unknot.findings.rules.too_few_rows import TooFewRows
from unknot.output.words import counted

SPARSE = 5
"""A rule of thumb: the count below which Wald's interval for an odds ratio is unreliable."""
_VERY_SPARSE = 3


class Cell(NamedTuple):
    rows: int
    term: int
    level: str
    category: int


@dataclass(frozen=True)
class SparseCells(Evidence):
    cells: list[Cell]
    """The smallest first."""


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    """An empty cell is separation. Beside an exposure, only its own cells are worth a finding."""
    cells = sorted(
        Cell(int(table.counts[level, category]), term, table.levels[level], category)
        for term, table in crosstabs(case.model, list(range(len(case.design.spans)))).items()
        for level, category in np.argwhere((table.counts > 0) & (table.counts < SPARSE)).tolist()
    )
    related = case.design.hierarchy.with_higher(case.exposure)
    asked = [each for each in cells if each.term in related or not case.exposure]
    is_told = not case.exposure and any(isinstance(each, TooFewRows) for each in earlier)
    if not asked or is_told or case.model.separation or case.goal == "predict":
        if cells:
            return [Inconclusive(detail=f"one has {counted(cells[0].rows, 'row')}")]
        return [NO_CLAIM] if case.model.separation else []
    severity = "caution" if case.exposure and asked[0].rows < _VERY_SPARSE else "note"
    variables = case.design.variables_of(dict.fromkeys(each.term for each in asked))
    return [SparseCells(asked, severity=severity, variables=variables)]
