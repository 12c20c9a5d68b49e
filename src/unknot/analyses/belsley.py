"""Belsley's condition indices and variance proportions."""

from dataclasses import replace
from typing import Any

import numpy as np

from unknot.analyses.common import Analysis, callouts, introduction, obtain, result
from unknot.analyses.pictures.collinearity import belsley_chart
from unknot.diagnose.condition import Condition, condition
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.rules import obstacles
from unknot.models.model import Model
from unknot.models.refits import refit
from unknot.output.blocks import Block, Chart, Columns, Heading, Table, Text, pick
from unknot.output.words import fixed, listed, number
from unknot.remedy.centring import centred_formula

_VIEWS = {
    "": (
        "Uncentred, with the intercept (Belsley's own, as in SPSS and SAS)",
        "A mean far from zero raises these indices even when the predictors are unrelated.",
    ),
    "_centred": (
        "Centred, without the intercept",
        "These show only the overlap of the predictors with each other.",
    ),
    "_essential": (
        "The same fit recoded, and then centred",
        "These show only the overlap of the predictors with each other.",
    ),
    "_weighted": ("Uncentred, under the fit's weights", "The tables above use no weights."),
}
_SHOWN = 12


def belsley(
    data: Any, formula: str | None = None, *, family: str | None = None, weights: str | None = None
) -> Analysis:
    """How many near-dependencies are there, and which columns take part in each?

    With the columns scaled to length 1, each singular value gives a condition index (the largest
    value divided by it) and a share of each coefficient's variance. The main table, `condition`,
    is uncentred and unweighted; `condition_centred` and `condition_weighted` are the others, and
    each has its `proportions`. In `condition_essential`, variables are centred before they are
    multiplied or raised to a power, and an intercept that a factor implies is taken out.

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
    if recoded := _recoded(model):
        views["_essential"] = condition(recoded.unweighted, True)
    if model.unweighted is not model.geometry and not model.borrowed:
        views["_weighted"] = condition(model.geometry, False)
    tables: dict[str, Columns] = {}
    for suffix, view in views.items():
        tables["condition" + suffix], tables["proportions" + suffix] = _tables(view)
    facts = {f"condition_number{key}": view.indices.max(initial=1) for key, view in views.items()}
    findings = obstacles(Case(model))

    def blocks() -> list[Block]:
        said = introduction(model, "Condition indices of")
        for suffix in views:
            heading, remark = _VIEWS[suffix]
            said += [Heading(heading), *_drawn(views[suffix], tables["condition" + suffix])]
            if suffix == "_centred" and recoded:
                said.append(Text(_effect_of_coding(model, views["_centred"], views["_essential"])))
            elif suffix in ("_centred", "_essential"):
                said.append(Text(_overlap_left(model) or remark, quiet=True))
            else:
                said.append(Text(remark, quiet=True))
        advice = (
            "Each column's variance is shared among the dimensions. By a rule of thumb, an index "
            "above 30 that holds more than half the variance of two or more columns marks a "
            "near-dependency among them. If the intercept is one, or the index falls on centring, "
            "it comes from where zero lies, and not from overlap of the predictors."
        )
        return [*said, Text(advice, quiet=True), *callouts(findings)]

    def charts() -> dict[str, Chart]:
        shown = {"Uncentred": views[""], "Centred": views["_centred"]}
        if recoded and model.design.formula.intercept:  # Then the columns are in the same places.
            shown = {"Uncentred": views[""], "Centred before multiplying": views["_essential"]}
        return belsley_chart(model, shown)

    return result("belsley", model, tables, findings, blocks, facts, charts)


def _recoded(model: Model) -> Model | None:
    """The same predictors without the near-dependencies due to their coding, if there are any."""
    design = model.design
    centred = centred_formula(design)
    implied = bool(design.centring.constant) and not design.formula.intercept
    if model.imported or not model.source.has_rows or not (centred or implied):
        return None
    intercept = bool(design.centring.constant)
    return refit(model, replace(centred or design.formula, outcome=None, intercept=intercept))


def _effect_of_coding(model: Model, centred: Condition, essential: Condition) -> str:
    design = model.design
    causes, changes = [], []
    if design.centring.constant and not design.formula.intercept:
        causes.append("from columns that add up to the intercept")
        changes.append("the intercept written out")
    if centred_formula(design):
        products = listed((design.labels[term] for term in design.hierarchy.lower), most=3)
        causes.append(f"from products and powers ({products}), which resemble their own parts")
        changes.append("the variables centred first")
    was, now = (view.indices.max(initial=1) for view in (centred, essential))
    return (
        f"Besides any overlap, these indices come {listed(causes)}. The largest is {fixed(was, 1)} "
        f"here, and {number(now)} with {listed(changes)}, which gives the same fit."
    )


def _overlap_left(model: Model) -> str:
    """What else raises centred indices, where the model has it."""
    design, others = model.design, []
    if design.hierarchy.lower:
        others.append("of each product or power with its own parts")
    if any(len(factor.levels) > 2 for factor in design.factors.values()):
        others.append("of a factor's own columns, which depends on its reference level")
    said = f"These show the overlap of the predictors, and any that is left {listed(others)}."
    return said if others else ""


def _tables(view: Condition) -> tuple[Columns, Columns]:
    names = [view.design.columns[at].name for at in view.columns]
    indices = {
        "dimension": np.arange(1, len(names) + 1),
        "eigenvalue": view.eigenvalues,
        "index": view.indices,
        "variables": [[names[at] for at in np.flatnonzero(row > 0.5)] for row in view.proportions],
    }
    shares = {f"dimension_{at}": row for at, row in enumerate(view.proportions, 1)}
    return indices, {"name": names, **shares}


def _drawn(view: Condition, table: Columns) -> list[Block]:
    size = len(view.columns)
    if size > _SHOWN:
        shown = pick(table, list(table), range(size - _SHOWN, size))
        return [
            Table(shown, {"variables": "holds over half the variance of"}),
            Text(f"These are the last {_SHOWN} of {size:,} dimensions.", quiet=True),
        ]
    shares = {f"share_{at}": column for at, column in enumerate(view.proportions.T)}
    labels = dict(zip(shares, (view.design.columns[at].label for at in view.columns), strict=True))
    columns = {**pick(table, ["index", "eigenvalue"]), **shares}
    return [Table(columns, labels, dict.fromkeys(shares, "proportion"))]
