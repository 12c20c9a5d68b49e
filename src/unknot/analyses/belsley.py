"""Belsley's condition indices and variance proportions."""

from typing import Any

import numpy as np

from unknot.analyses.common import Analysis, callouts, introduction, obtain, result
from unknot.analyses.pictures.collinearity import belsley_chart
from unknot.diagnose.condition import Condition, condition
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.rules import obstacles
from unknot.models.model import Model
from unknot.output.blocks import Block, Chart, Columns, Heading, Table, Text, pick

_VIEWS = {
    "": (
        "Uncentred, with the intercept (Belsley's own, as in SPSS and SAS)",
        "A mean far from zero raises these indices even when the predictors are unrelated.",
    ),
    "_centred": (
        "Centred, without the intercept",
        "These show only the overlap of the predictors with each other.",
    ),
    "_weighted": ("Uncentred, under the fit's weights", "The two tables above use no weights."),
}
_SHOWN = 12


def belsley(
    data: Any, formula: str | None = None, *, family: str | None = None, weights: str | None = None
) -> Analysis:
    """How many near-dependencies are there, and which columns take part in each?

    With the columns scaled to length 1, each singular value gives a condition index (the largest
    value divided by it) and a share of each coefficient's variance. The main table, `condition`,
    is uncentred and unweighted; `condition_centred` and `condition_weighted` are the others, and
    each has its `proportions`.

    Example:
        >>> import unknot as uk
        >>> found = uk.belsley({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]})
        >>> found.tables["condition_centred"]["index"].round(3).to_list()
        [1.0, 3.0]
    """
    model = obtain(data, formula, family, weights)
    if model.borrowed and not model.source.has_rows:
        raise InputError(f"Condition indices need the rows, which {model.imported} does not keep.")
    views = {"": condition(model.unweighted, False), "_centred": condition(model.unweighted, True)}
    if model.unweighted is not model.geometry and not model.borrowed:
        views["_weighted"] = condition(model.geometry, False)
    tables: dict[str, Columns] = {}
    for suffix, view in views.items():
        tables["condition" + suffix], tables["proportions" + suffix] = _tables(model, view)
    facts = {f"condition_number{key}": view.indices.max(initial=1) for key, view in views.items()}
    findings = obstacles(Case(model))

    def blocks() -> list[Block]:
        said = introduction(model, "Condition indices of")
        for suffix in views:
            heading, remark = _VIEWS[suffix]
            said += [Heading(heading), *_drawn(model, views[suffix], tables["condition" + suffix])]
            said.append(Text(remark, quiet=True))
        advice = (
            "Each column's variance is shared among the dimensions. By a rule of thumb, an index "
            "above 30 that holds more than half the variance of two or more columns marks a "
            "near-dependency among them."
        )
        return [*said, Text(advice, quiet=True), *callouts(findings)]

    def charts() -> dict[str, Chart]:
        return belsley_chart(model, {"Uncentred": views[""], "Centred": views["_centred"]})

    return result("belsley", model, tables, findings, blocks, facts, charts)


def _tables(model: Model, view: Condition) -> tuple[Columns, Columns]:
    names = [model.design.columns[at].name for at in view.columns]
    indices = {
        "dimension": np.arange(1, len(names) + 1),
        "eigenvalue": view.eigenvalues,
        "index": view.indices,
        "variables": [[names[at] for at in np.flatnonzero(row > 0.5)] for row in view.proportions],
    }
    shares = {f"dimension_{at}": row for at, row in enumerate(view.proportions, 1)}
    return indices, {"name": names, **shares}


def _drawn(model: Model, view: Condition, table: Columns) -> list[Block]:
    size = len(view.columns)
    if size > _SHOWN:
        shown = pick(table, list(table), range(size - _SHOWN, size))
        return [
            Table(shown, {"variables": "holds over half the variance of"}),
            Text(f"These are the last {_SHOWN} of {size:,} dimensions.", quiet=True),
        ]
    shares = {f"share_{at}": column for at, column in enumerate(view.proportions.T)}
    labels = dict(zip(shares, (model.design.columns[at].label for at in view.columns), strict=True))
    columns = {**pick(table, ["index", "eigenvalue"]), **shares}
    return [Table(columns, labels, dict.fromkeys(shares, "proportion"))]
