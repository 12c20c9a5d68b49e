"""Cells of a predictor and the outcome that have few rows."""

from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.findings.rules.sparse_cells import SPARSE, SparseCells
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding
from unknot.output.tables import Column, Table
from unknot.output.words import capital, counted


def word_sparse_cells(case: Case, found: SparseCells) -> Finding:
    assert case.design.outcome
    assert case.design.outcome.categories
    cells, categories = found.cells, case.design.outcome.categories.names
    names = case.names(dict.fromkeys(each.term for each in cells))
    headline = (
        f"{capital(counted(len(cells), 'cell', words=True))} of {case.outcome} by {names} "
        f"{'have' if cells[1:] else 'has'} fewer than {SPARSE} rows."
    )
    figures = {
        "level": [each.level for each in cells],
        "category": [categories[each.category] for each in cells],
        "n": [each.rows for each in cells],
    }
    shown = [Column("level", "where", "text"), Column("category", case.outcome, "text")]
    details: list[str | Table] = [
        Table(dict(figures), [*shown, Column("n", "rows")], most=6),
        f"The {case.effect_name}s that rest on so few rows may be too far from 1 (sparse-data "
        "bias), and their intervals are only rough.",
    ]
    advice = Advice(
        "Report these counts with the estimates, or merge levels or categories that are alike.",
        action(case.model, "fit"),
        "To see the test of each whole term:",
    )
    return finding(
        "too_few_rows", found, headline, details, advice, {"kind": "sparse_cells"} | figures
    )
