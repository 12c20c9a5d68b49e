"""The rows of a journal's table of coefficients: a term at a time, a factor's levels indented."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from unknot.analyses.shared.by_column import long_terms
from unknot.analyses.shared.labels import Labelling
from unknot.design.columns import Column
from unknot.design.design import Design
from unknot.output.tables import Role

Kind = Literal["coefficient", "factor", "reference", "curve", "many"]
"""A curve's basis coefficients mean nothing, and those of many levels are too many to read. Each
of those terms has one row.
"""


@dataclass(frozen=True)
class Row:
    label: str
    kind: Kind
    role: Role = "plain"
    places: dict[int, int] = field(default_factory=dict)
    """For each design that has it, the position of a coefficient's column, or else of the term."""


def coefficient_rows(
    designs: Sequence[Design], named: Labelling, references: bool = True
) -> list[Row]:
    """All but the constant, in the order in which the terms first appear.

    Without `references`, a factor's own row names its reference level.
    """
    terms: dict[Hashable, dict[Hashable, Row]] = {}
    for number, design in enumerate(designs):
        for term, span in enumerate(design.spans):
            parts = frozenset(design.formula.terms[term].parts)
            against = frozenset(part.reference for at in span for part in design.columns[at].parts)
            rows = terms.setdefault((parts, against), {})
            for key, row, place in _term_rows(design, term, named, references):
                rows.setdefault(key, row).places[number] = place
    return [row for rows in terms.values() for row in rows.values()]


def _term_rows(
    design: Design, term: int, named: Labelling, references: bool
) -> list[tuple[Hashable, Row, int]]:
    """Each with what identifies it within the term, and its place."""
    title = named.term(design, term)
    columns = {int(at): design.columns[at] for at in design.spans[term]}
    first = next(iter(columns.values()))
    if any(base.column is not None for base, _ in first.powers):
        return [("curve", Row(title, "curve"), term)]
    if term in long_terms(design):
        return [("many", Row(title, "many"), term)]
    is_factor = len(first.cell) == 1 and not first.powers
    if not is_factor or (len(columns) == 1 and not references):
        return [
            (column.key, Row(column_label(design, column, named), "coefficient"), at)
            for at, column in columns.items()
        ]
    reference = next(iter(first.parts)).reference
    if reference is not None and not references:
        title += f" (vs {reference})"
    rows: list[tuple[Hashable, Row, int]] = [("factor", Row(title, "factor"), term)]
    if reference is not None and references:
        rows.append(("reference", Row(reference, "reference", "level"), term))
    for at, column in columns.items():
        ((factor, level),) = column.cell
        rows.append((column.key, Row(factor.names[level], "coefficient", "level"), at))
    return rows


def column_label(design: Design, column: Column, named: Labelling) -> str:
    """Such as "Age × Sex (male vs female), per 10"."""
    term = design.formula.terms[column.term]
    levels = {part.title: part for part in column.parts if part.level is not None}
    pieces = []
    for node in term.parts:
        piece = named.part(design, node)
        if node in design.factors:
            _, level, reference = levels[design.label(node)]
            piece += f" ({level})" if reference is None else f" ({level} vs {reference})"
        pieces.append(piece)
    label = " × ".join(pieces)
    if any(design.columns[at].powers != column.powers for at in design.spans[column.term]):
        label += f", degree {column.degree}"
    return label + named.per_unit(column)
