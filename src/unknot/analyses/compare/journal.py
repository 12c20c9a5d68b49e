"""Several models side by side, as a journal prints them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unknot.analyses.compare.journal_notes import journal_notes
from unknot.analyses.compare.styles import Estimate, Lines, Style
from unknot.analyses.compare.summaries import adjustments, summaries
from unknot.analyses.shared.coefficient_rows import Row, coefficient_rows
from unknot.analyses.shared.labels import Labelling
from unknot.analyses.shared.results import model_name
from unknot.findings.case import Case
from unknot.formula.syntax import unquoted
from unknot.inference.kinds import infer
from unknot.inference.statistics import standardized
from unknot.models.equations import category_of, equations
from unknot.models.model import Model
from unknot.output.cells import REFERENCE, UNKNOWN, Figures
from unknot.output.tables import Column, Role, Spanner, Table
from unknot.output.words import capital, exact_percent, p_value
from unknot.selection.nesting import Change


class _Line(NamedTuple):
    label: str
    role: Role
    cells: dict[int, Sequence[Figures | None]]
    """For each model that has any, those of its first columns."""


def journal_table(
    cases: Sequence[Case], changes: Sequence[Change], style: Style, named: Labelling
) -> Table:
    models = [case.model for case in cases]
    first = models[0]
    rows = _rows(models, style, named)
    lines: list[_Line] = []
    for beside in zip(*map(equations, models), strict=True):
        if category := category_of(beside[0]):
            lines.append(_Line(f"{category} vs {_reference_category(first)}", "heading", {}))
        estimates = [_estimates(model, named) for model in beside]
        lines += [line for row in rows for line in _lines(row, beside, estimates, style)]
    has_gaps = any(UNKNOWN in cells for line in lines for cells in line.cells.values())
    for label, cells in [*adjustments(models, named), *summaries(cases, changes, style)]:
        lines.append(_Line(label, "summary", {at: [cell] for at, cell in enumerate(cells)}))
    data, columns = _columns(lines, models, style)
    return Table(
        data,
        columns,
        caption=_caption(models, named),
        notes=journal_notes(cases, changes, style, named, rows, has_gaps),
        roles=[line.role for line in lines],
        number=1,
    )


def _rows(models: Sequence[Model], style: Style, named: Labelling) -> list[Row]:
    rows = coefficient_rows([model.design for model in models], named, style.references)
    places = {at: 0 for at, model in enumerate(models) if 0 in model.design.reported}
    if not (style.constant and places):
        return rows
    constant = Row("Constant", "coefficient", places=places)
    return [constant, *rows] if style.constant == "first" else [*rows, constant]


def _reference_category(model: Model) -> str:
    assert model.design.outcome
    assert model.design.outcome.categories
    return model.design.outcome.categories.names[0]


def _estimates(model: Model, named: Labelling) -> list[Estimate]:
    """For each column of the design."""
    table = infer(model).coefficients
    units = np.array([named.unit(column) for column in model.design.columns])
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = [table[key] * units for key in ("estimate", "std_error", "ci_low", "ci_high")]
        betas = [None, *(table["estimate"] * standardized(model))[1:]]
    return list(map(Estimate, *scaled, table["p_value"], betas))


def _lines(
    row: Row, models: Sequence[Model], estimates: Sequence[Sequence[Estimate]], style: Style
) -> Iterator[_Line]:
    if row.kind == "coefficient":
        found = {at: estimates[at][place] for at, place in row.places.items()}
        error = np.fmin.reduce([each.std_error for each in found.values()])
        cells = {at: _cells(each, models[at], error, style) for at, each in found.items()}
    else:
        cells = {at: _term_cells(row, models[at], term, style) for at, term in row.places.items()}
    for depth in range(max(map(len, cells.values()))):
        shown = {at: each[depth] for at, each in cells.items() if depth < len(each)}
        yield _Line("", "continued", {**shown}) if depth else _Line(row.label, row.role, {**shown})


def _cells(found: Estimate, model: Model, error: float, style: Style) -> Lines:
    if not np.isfinite(found.estimate):
        return [[UNKNOWN]]
    return style.cells(found, model.family.scale, error)


def _term_cells(row: Row, model: Model, term: int, style: Style) -> Lines:
    if row.kind in ("factor", "reference"):
        return [[REFERENCE if row.kind == "reference" else None]]
    if row.kind == "curve" and not style.stars:
        return [[Figures("Included"), Figures(p_value(infer(model).type_ii_test(term).p_value))]]
    return [[Figures("Included")]]


def _columns(
    lines: Sequence[_Line], models: Sequence[Model], style: Style
) -> tuple[dict[str, list[str | None]], list[Column | Spanner]]:
    headings = style.headings(models[0].family.scale, exact_percent(models[0].spec.level))
    data: dict[str, list[str | None]] = {"label": [line.label for line in lines]}
    columns: list[Column | Spanner] = [Column("label")]
    for at in range(len(models)):
        name = style.model.format(at + 1)
        own = [Column(f"{at} {heading}", heading or name) for heading in headings]
        for place, column in enumerate(own):
            rows = (line.cells.get(at, ()) for line in lines)
            data[column.key] = [cells[place] if place < len(cells) else None for cells in rows]
        columns += [Spanner(name, own)] if own[1:] and models[1:] else own
    return data, columns


def _caption(models: Sequence[Model], named: Labelling) -> str:
    first = models[0]
    outcome = first.design.outcome
    assert outcome
    title = named.expression(outcome.title, outcome.node)
    if outcome.survival and outcome.title not in named.labels:
        stop = outcome.survival.parts.stop
        title = named.expression(unquoted(stop), stop)
        title = "time to the event" if title == unquoted(stop) else title
    return f"{capital(model_name(first))}{'s' if models[1:] else ''} of {title}"
