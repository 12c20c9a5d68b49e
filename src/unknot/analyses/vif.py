"""Variance inflation factors."""

from typing import Any, Unpack

import numpy as np

from unknot.analyses.shared.collinearity_pictures import vif_chart
from unknot.analyses.shared.naming import terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.collinearity.auxiliary import auxiliary_regression
from unknot.collinearity.vif import Inflation, inflation
from unknot.collinearity.vif_by_predictor import Pool, pools
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.findings.symptoms import UNCENTRED
from unknot.models.model import Model
from unknot.models.spec import ModelOptions
from unknot.output.blocks import Block, Heading, Text, pick
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import listed

_EXPLANATIONS = {
    "vif": "VIF: how many times larger a coefficient's variance is than it would be with unrelated "
    "predictors; R² is that of the term on the others. Rules of thumb draw the line at 4, 5 or 10, "
    "but no line makes a model safe or unsafe.",
    "gvif": "For a term of several columns, VIF is GVIF^(1/df).",
    "essential_vif": "The essential VIF leaves out what centring or another reference level would "
    "change.",
    "unweighted_vif": "VIF uses the fit's weights, as car::vif does. The unweighted one is that of "
    "the predictors alone.",
}


def vif(
    data: Any,
    formula: str | None = None,
    *,
    auxiliary: str | None = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """How much does overlap with the other terms widen each term's interval?

    VIF is 1 / (1 - R²), where R² is that of the term on all the others. `gvif` equals R's
    car::vif, `vif` is gvif^(1/df), and `essential_vif` is the part that no centring or reference
    level changes. With no formula, every column is a predictor. With interactions or powers, the
    table `predictors` pools each variable's terms, as car::vif(type = "predictor") does.

    An intercept that is implied, as in "y ~ 0 + group + x", counts as one in every column but
    `gvif`. With no intercept at all, the VIFs are uncentred.

    Args:
        auxiliary: A predictor whose regression on the others is to be shown.

    Example:
        >>> import unknot as uk
        >>> table = uk.vif({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]}).table
        >>> table["vif"].round(3).to_list()
        [2.778, 2.778]
    """
    case = Case(model := obtain(data, formula, options))
    table = vif_table(model, case.inflation)
    tables: dict[str, Columns] = {"vif": table}
    facts = {"max_vif": np.fmax.reduce(table["vif"]), "centred": bool(model.geometry.constant)}
    if auxiliary is not None:
        tables["auxiliary"] = _auxiliary(model, auxiliary)
    if pooled := pools(model.geometry):
        tables["predictors"] = {
            key: [getattr(each, key) for each in pooled] for key in Pool._fields
        }
    findings = obstacles(case)

    def blocks() -> list[Block]:
        generalized = table["df"].max() > 1 and not model.geometry.intercept_terms
        keys = ["label", *(["df", "gvif"] if generalized else []), "vif"]
        for key in ("essential_vif", "unweighted_vif"):
            if key in table and not np.allclose(table[key], table["vif"], 1e-6, equal_nan=True):
                keys.append(key)
        shown = OldTable(pick(table, [*keys, "tolerance", "r2", "widening"]))
        said = [*introduction(model, "VIFs of"), shown]
        said += [Text(text, quiet=True) for key, text in _EXPLANATIONS.items() if key in keys]
        said += intercept_note(model)
        said += _pooled_blocks(model, tables["predictors"]) if pooled else []
        if auxiliary is not None:
            regression = tables["auxiliary"]
            keys = ["column"] * (len(set(regression["column"])) > 1)
            keys += ["name", "estimate", "std_error", "statistic", "p_value"]
            said += [
                Heading(f"Regression of {auxiliary} on the others"),
                OldTable(pick(regression, keys)),
            ]
        return said + callouts(findings)

    return result("vif", model, tables, findings, blocks, facts, lambda: vif_chart(case))


def vif_table(model: Model, measured: Inflation) -> dict[str, Any]:
    table = {
        "term": [term.name for term in model.design.formula.terms],
        "df": measured.df,
        "gvif": measured.gvif,
        "vif": measured.vif,
        "essential_vif": measured.essential,
        "worst_vif": measured.worst,
        "tolerance": 1 / measured.vif,
        "r2": 1 - 1 / measured.vif,
        "widening": np.sqrt(measured.vif),
    }
    if model.unweighted is not model.geometry:
        plain = inflation(model.unweighted)
        table |= {"unweighted_gvif": plain.gvif, "unweighted_vif": plain.vif}
    return table | {"label": list(model.design.labels)}


def intercept_note(model: Model) -> list[Block]:
    """What VIFs mean where no intercept is written."""
    if not model.geometry.constant:
        return [Text(UNCENTRED, quiet=True)]
    if not (terms := model.geometry.intercept_terms):
        return []
    names = listed(model.design.labels[term] for term in terms)
    said = f"The intercept is implied by {names}, so VIFs are centred, unlike those of car::vif."
    if len(terms) > 1:
        said += " Each of these has the VIF of its contrast with the rest of them."
    return [Text(said, quiet=True)]


def _pooled_blocks(model: Model, table: Columns) -> list[Block]:
    if model.geometry.intercept_terms:
        table = pick(table, [key for key in table if key != "gvif"])
    labels = {"predictor": "", "pooled_with": "pooled with"}
    return [
        Heading("By predictor, each with its powers and interactions", part="pooled"),
        OldTable(table, labels, {"predictor": "text", "pooled_with": "variables"}),
    ]


def _auxiliary(model: Model, name: str) -> Columns:
    if model.borrowed:
        raise InputError(f"For an auxiliary regression, pass the data and not {model.origin}.")
    terms = terms_named(model, name, "auxiliary", exactly=True)
    if len(terms) != 1:
        raise InputError(
            f"auxiliary takes one term, and '{name}' is in {len(terms)}. Name the term."
        )
    return auxiliary_regression(model, terms[0])
