"""A table with a row for each coefficient."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from unknot.data.variables import Array
from unknot.design.design import Design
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
    rows = np.flatnonzero(is_shown(design)).tolist()
    return replace(table, rows=rows, notes=[shortening_note(design), *table.notes])


def shortening_note(design: Design) -> str | None:
    counts = [f"{design.df[at]:,} of {design.labels[at]}" for at in long_terms(design)]
    note = f"Only the first {_FIRST_FEW} coefficients are shown of the {listed(counts)}."
    return f"{note} The result's tables have them all." if counts else None
