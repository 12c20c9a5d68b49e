"""Belsley's condition indices and variance proportions."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from unknot.analyses.shared.collinearity_pictures import belsley_chart
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.collinearity.condition_indices import Condition, condition
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.models.model import Model
from unknot.models.spec import ModelOptions
from unknot.models.submodels import refit
from unknot.output.blocks import Block, Chart, Heading, Text, pick
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import apart, listed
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
        "Centred before multiplying, too",
        "These show only the overlap of the predictors with each other.",
    ),
    "_weighted": ("Uncentred, under the fit's weights", "The tables above use no weights."),
}
_SHOWN = 12


def belsley(data: Any, formula: str | None = None, **options: Unpack[ModelOptions]) -> Analysis:
    """How many near-dependencies are there, and which columns take part in each?

    With the columns scaled to length 1, each singular value gives a condition index (the largest
    value divided by it) and a share of each coefficient's variance. The main table, `condition`,
    is uncentred and unweighted; `condition_centred` and `condition_weighted` are the others, and
    each has its `proportions`. In `condition_essential`, variables are centred before they are
    multiplied or raised to a power.

    Example:
        >>> import unknot as uk
        >>> found = uk.belsley({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]})
        >>> found.tables["condition_centred"]["index"].round(3).to_list()
        [1.0, 3.0]
    """
    model = obtain(data, formula, options)
    if model.borrowed and not model.source.has_rows:
        raise InputError(f"Condition indices need the rows, which {model.origin} does not keep.")
    views = {"": condition(model.unweighted, False), "_centred": condition(model.unweighted, True)}
    if recoded := _centred_first(model):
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
                said.append(Text(_effect_of_products(views[suffix], views["_essential"])))
            elif suffix in ("_centred", "_essential"):
                said.append(Text(_other_causes(model) or remark, quiet=True))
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
        title, key = (
            ("Centred before multiplying", "_essential") if recoded else ("Centred", "_centred")
        )
        return belsley_chart(model, {"Uncentred": views[""], title: views[key]})

    return result("belsley", model, tables, findings, blocks, facts, charts)


def _centred_first(model: Model) -> Model | None:
    """The same predictors with the variables centred inside products and powers, if any can be."""
    if model.origin or not (formula := centred_formula(model.design)):
        return None
    return refit(model, replace(formula, outcome=None))


def _effect_of_products(centred: Condition, essential: Condition) -> str:
    was, now = apart([view.indices.max(initial=1) for view in (centred, essential)])
    return (
        "A product or power resembles its own parts, which raises these indices without any "
        f"overlap of the predictors. The largest is {was} here, and {now} with the variables "
        "centred first, which gives the same fit."
    )


def _other_causes(model: Model) -> str:
    """What else raises centred indices, if the model has any of it."""
    design, causes = model.design, []
    if design.hierarchy.lower or any(each.degree + len(each.cell) > 1 for each in design.columns):
        causes.append("products or powers that share a variable")
    if any(len(factor.levels) > 2 for factor in design.factors.values()):
        causes.append("the columns of one factor, most of all if its reference level is rare")
    if not causes:
        return ""
    return f"These show the overlap of the predictors, but also that of {listed(causes, 'and of')}."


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
            OldTable(shown, {"variables": "holds over half the variance of"}),
            Text(f"These are the last {_SHOWN} of {size:,} dimensions.", quiet=True),
        ]
    shares = {f"share_{at}": column for at, column in enumerate(view.proportions.T)}
    labels = dict(zip(shares, (view.design.columns[at].label for at in view.columns), strict=True))
    columns = {**pick(table, ["index", "eigenvalue"]), **shares}
    return [OldTable(columns, labels, dict.fromkeys(shares, "proportion"))]
