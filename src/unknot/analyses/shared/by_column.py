"""A table with a row for each coefficient."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.models.equations import category_of, equations
from unknot.models.model import Model
from unknot.output.tables import Columns, Table
from unknot.output.words import listed

_MOST_IN_FULL = 60
"""Columns of one term. A reader may want each of fifty states, but not each of 500 patients."""
_FIRST_FEW = 5


def by_column(model: Model, figures: Mapping[str, Array]) -> Columns:
    """Each of the `figures` has a value for every column of the design."""
    reported = model.design.reported
    columns = [model.design.columns[at] for at in reported]
    return {
        "name": [column.name for column in columns],
        **{key: values[reported] for key, values in figures.items()},
        "label": [column.label for column in columns],
    }


def by_equation(model: Model, table_of: Callable[[Model], Columns]) -> Columns:
    """The model's table or, if it has several equations, theirs under each other.

    They then gain the column `outcome`, and each `label` says which category it is about.
    """
    if not category_of(model):
        return table_of(model)
    tables = [_of_category(each, table_of(each)) for each in equations(model)]
    return {key: _joined([table[key] for table in tables]) for key in tables[0]}


def _of_category(equation: Model, table: Columns) -> Columns:
    if not table:
        return table
    named = {"outcome": [category_of(equation)] * len(next(iter(table.values()))), **table}
    if "label" in table:
        named["label"] = [in_equation(equation, label) for label in table["label"]]
    return named


def in_equation(model: Model, label: str) -> str:
    return f"[{category}] {label}" if (category := category_of(model)) else label


def _joined(parts: list[Any]) -> Any:
    is_array = isinstance(parts[0], np.ndarray)
    return np.concatenate(parts) if is_array else [each for part in parts for each in part]


def long_terms(design: Design) -> list[int]:
    """Those with too many coefficients to read."""
    return [at for at, span in enumerate(design.spans) if len(span) > _MOST_IN_FULL]


def is_shown(design: Design) -> Array:
    """For each row of such a table, whether people see it."""
    hidden = [at for term in long_terms(design) for at in design.spans[term][_FIRST_FEW:]]
    return ~np.isin(design.reported, hidden)


def shortened(table: Table, design: Design) -> Table:
    """Such a table with only the first few rows of each long term."""
    if not long_terms(design):
        return table
    count = len(next(iter(table.data.values())))  # Each equation has the same rows.
    rows = np.flatnonzero(np.resize(is_shown(design), count)).tolist()
    return replace(table, rows=rows, notes=[shortening_note(design), *table.notes])


def shortening_note(design: Design) -> str | None:
    counts = [f"{design.df[at]:,} of {design.labels[at]}" for at in long_terms(design)]
    note = f"Only the first {_FIRST_FEW} coefficients are shown of the {listed(counts)}."
    return f"{note} The result's tables have them all." if counts else None
