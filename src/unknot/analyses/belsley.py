"""Belsley's condition indices and variance proportions."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from unknot.analyses.shared.collinearity_pictures import belsley_chart
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.collinearity.condition_indices import Condition, condition
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.models.submodels import refit
from unknot.output.blocks import Blocks, Chart, Section, quiet
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import apart, listed
from unknot.remedy.centring import centred_formula

_TITLES = {
    "": "Uncentred, with the intercept (Belsley's own, as in SPSS and SAS)",
    "_centred": "Centred, without the intercept",
    "_essential": "Centred before multiplying, too",
    "_weighted": "Uncentred, under the fit's weights",
}
_REMARKS = {
    "": "A mean far from zero raises these indices even when the predictors are unrelated.",
    "_weighted": "The tables above use no weights.",
}
_GUIDE = (
    "Each column's variance is shared among the dimensions. By a rule of thumb, an index above 30 "
    "that holds more than half the variance of two or more columns marks a near-dependency among "
    "them. If the intercept is one, or the index falls on centring, it comes from where zero lies, "
    "and not from collinearity of the predictors."
)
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
    if not model.has(Need.SUBMODELS):  # Its covariance says nothing of the columns' means.
        model.require("Finding condition indices", Need.ROWS)
    views = {"": condition(model.unweighted, False), "_centred": condition(model.unweighted, True)}
    if recoded := _centred_first(model):
        views["_essential"] = condition(recoded.unweighted, True)
    if model.unweighted is not model.geometry and model.has(Need.SUBMODELS):
        views["_weighted"] = condition(model.geometry, False)
    tables: dict[str, Columns] = {}
    for suffix, view in views.items():
        tables["condition" + suffix], tables["proportions" + suffix] = _tables(view)
    facts = {f"condition_number{key}": view.indices.max(initial=1) for key, view in views.items()}
    findings = obstacles(Case(model))

    def section(suffix: str) -> Section:
        table = _shown(views[suffix], tables["condition" + suffix])
        remark: Blocks = quiet(_REMARKS.get(suffix) or _causes(model))
        if suffix == "_centred" and recoded:
            remark = [_effect_of_products(views["_centred"], views["_essential"])]
        return Section("condition" + suffix, _TITLES[suffix], [table, remark])

    def blocks() -> Blocks:
        shown = [suffix for suffix in views if suffix or not model.design.absorbed]
        indices = Section("indices", "", [*map(section, shown), quiet(_GUIDE)])
        return [introduction(model, "Condition indices of"), indices, callouts(findings)]

    def charts() -> dict[str, Chart]:
        title = "Centred before multiplying" if recoded else "Centred"
        centred = views.get("_essential", views["_centred"])
        uncentred = {} if model.design.absorbed else {"Uncentred": views[""]}
        return belsley_chart(model, uncentred | {title: centred})

    return result("belsley", model, tables, findings, blocks, facts, charts)


def _centred_first(model: Model) -> Model | None:
    """The same predictors with the variables centred inside products and powers, if any can be."""
    if not model.has(Need.FORMULA) or not (formula := centred_formula(model.design)):
        return None
    spec = replace(model.spec, family=None, firth=False)  # They would ask for an outcome.
    return refit(replace(model, spec=spec), replace(formula, outcome=None))


def _effect_of_products(centred: Condition, essential: Condition) -> str:
    was, now = apart([view.indices.max(initial=1) for view in (centred, essential)])
    return (
        "A product or power resembles its own parts, which raises these indices without any "
        f"collinearity of the predictors. The largest is {was} here, and {now} with the variables "
        "centred first, which gives the same fit."
    )


def _causes(model: Model) -> str:
    """What raises the centred indices of this model."""
    design, causes = model.design, []
    if design.hierarchy.lower or any(each.degree + len(each.cell) > 1 for each in design.columns):
        causes.append("products or powers that share a variable")
    if any(len(factor.levels) > 2 for factor in design.factors.values()):
        causes.append("the columns of one factor, most of all if its reference level is rare")
    if not causes:
        return "These show only the collinearity of the predictors with each other."
    others = listed(causes, "and of")
    return f"These show the collinearity of the predictors, but also that of {others}."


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


def _shown(view: Condition, table: Columns) -> Table:
    if (size := len(view.columns)) > _SHOWN:
        held = Column("variables", "holds over half the variance of")
        note = f"These are the last {_SHOWN} of {size:,} dimensions."
        last = range(size - _SHOWN, size)
        return Table(table, ["dimension", "eigenvalue", "index", held], rows=last, notes=[note])
    shares = {f"share_{at}": column for at, column in enumerate(view.proportions.T)}
    labels = (view.design.columns[at].label for at in view.columns)
    columns = (Column(key, label, "decimals2") for key, label in zip(shares, labels, strict=True))
    return Table({**table, **shares}, ["index", "eigenvalue", *columns])
