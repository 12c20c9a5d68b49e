"""Variance inflation factors."""

from typing import Any, Unpack

import numpy as np

from unknot.analyses.shared.absorbed import ABSORBED_SHARE
from unknot.analyses.shared.by_column import by_column, by_equation
from unknot.analyses.shared.collinearity_pictures import vif_chart
from unknot.analyses.shared.naming import terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, columns_of, introduction, result
from unknot.collinearity.absorbed_share import absorbed_shares
from unknot.collinearity.auxiliary import auxiliary_models
from unknot.collinearity.vif import Inflation, inflation, pools
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.findings.wording.overlap import UNCENTRED
from unknot.inference.description import allowed_for
from unknot.inference.kinds import infer
from unknot.inference.survey import design_effects
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.output.blocks import Blocks, Section, Text, quiet
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import listed

_EXPLANATIONS = {
    "vif": "VIF: how many times larger a coefficient's variance is than it would be with unrelated "
    "predictors; R² is that of the term on the others. Rules of thumb draw the line at 4, 5 or 10, "
    "but no line makes a model safe or unsafe.",
    "gvif": "For a term of several columns, VIF is GVIF^(1/df).",
    "essential_vif": "The VIF after centring leaves out what another origin or reference would "
    "change.",
    "absorbed": ABSORBED_SHARE,
    "unweighted_vif": "VIF weights the rows as the fit does. The unweighted one is that of the "
    "predictors alone.",
}
_DESIGN_EFFECT = (
    "Design effect: a coefficient's variance over what a simple random sample of as many rows "
    "would give. It comes on top of the VIF. The effective n is the size of an equally good one."
)
_ROBUST = (
    "VIFs describe the predictors, whatever the errors; a robust interval may widen by another "
    "factor."
)


def vif(
    data: Any,
    formula: str | None = None,
    *,
    auxiliary: str | None = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """How much does collinearity widen each term's interval?

    VIF is 1 / (1 - R²), where R² is that of the term on all the others. `gvif` equals R's
    car::vif, `vif` is gvif^(1/df), and `essential_vif` is the part that no centring or reference
    level changes. With no formula, every column is a predictor. With interactions or powers, the
    table `predictors` pools each variable's terms, as car::vif(type = "predictor") does.
    In a survey, the table `design_effects` has each coefficient's, as svyglm(deff = TRUE) does.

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
        tables["predictors"] = columns_of(pooled)
    if model.survey and model.has(Need.ESTIMATES):
        tables["design_effects"] = by_equation(model, _design_effects)
    findings = obstacles(case)

    def blocks() -> Blocks:
        return [
            introduction(model, "VIFs of"),
            Section("vif", "", [_by_term(model, table), intercept_note(model)]),
            _by_predictor(model, tables["predictors"]) if pooled else None,
            _design_section(tables["design_effects"]) if "design_effects" in tables else None,
            _auxiliary_section(model, auxiliary, tables["auxiliary"]) if auxiliary else None,
            callouts(findings),
        ]

    return result("vif", model, tables, findings, blocks, facts, lambda: vif_chart(case))


def _design_effects(model: Model) -> Columns:
    fits = model.completed or (model,)  # What missing values cost is not the design's doing.
    effects = np.mean([design_effects(each, infer(each).covariance) for each in fits], axis=0)
    return by_column(model, {"design_effect": effects, "effective_n": model.n / effects})


def vif_table(model: Model, measured: Inflation) -> dict[str, Any]:
    table = {
        "term": list(model.design.names),
        "df": measured.df,
        "gvif": measured.gvif,
        "vif": measured.vif,
        "essential_vif": measured.essential,
        "worst_vif": measured.worst,
        "tolerance": 1 / measured.vif,
        "r2": 1 - 1 / measured.vif,
        "widening": np.sqrt(measured.vif),
    }
    if model.design.absorbed:
        table["absorbed"] = absorbed_shares(model.base)
    if model.unweighted is not model.geometry:
        plain = inflation(model.unweighted)
        table |= {"unweighted_gvif": plain.gvif, "unweighted_vif": plain.vif}
    return table | {"label": list(model.design.labels)}


def intercept_note(model: Model) -> list[Text]:
    """What VIFs mean where no intercept is written."""
    if not model.geometry.constant:
        return quiet(UNCENTRED)
    if not (terms := model.geometry.intercept_terms):
        return []
    names = listed(model.design.labels[term] for term in terms)
    said = f"The intercept is implied by {names}, so VIFs are centred, unlike those of car::vif."
    if len(terms) > 1:
        said += " Each of these has the VIF of its contrast with the rest of them."
    return quiet(said)


def _by_term(model: Model, table: Columns) -> Table:
    has_gvif = table["df"].max() > 1 and not model.geometry.intercept_terms
    keys = ["df", "gvif", "vif"] if has_gvif else ["vif"]
    for key in ("essential_vif", "unweighted_vif"):
        if key in table and not np.allclose(table[key], table["vif"], 1e-6, equal_nan=True):
            keys.append(key)
    if "absorbed" in table:
        keys.append("absorbed")
    notes = [text for key, text in _EXPLANATIONS.items() if key in keys]
    if model.spec.robust:
        notes.append(_ROBUST)
    return Table(table, ["label", *keys, "tolerance", "r2", "widening"], notes=notes)


def _by_predictor(model: Model, table: Columns) -> Section:
    gvif = None if model.geometry.intercept_terms else "gvif"
    partners = Column("pooled_with", "pooled with", "list")
    shown = Table(table, [Column("predictor", ""), "df", gvif, "vif", partners])
    return Section("by_predictor", "By predictor, each with its powers and interactions", [shown])


def _design_section(table: Columns) -> Section:
    effect = Column("design_effect", "design effect", "digits3")
    rows = {**table, "effective_n": np.round(table["effective_n"])}
    shown = Table(
        rows,
        ["label", effect, Column("effective_n", "effective n", "count")],
        notes=[_DESIGN_EFFECT],
    )
    return Section("design_effects", "What the survey's design costs", [shown])


def _auxiliary(model: Model, name: str) -> Columns:
    """One row for each of the term's columns and each column that it is regressed on."""
    model.require("An auxiliary regression", Need.SUBMODELS, Need.OBSERVED)
    terms = terms_named(model, name, "auxiliary", exactly=True)
    if len(terms) != 1:
        raise InputError(
            f"auxiliary takes one term, and '{name}' is in {len(terms)}. Name the term."
        )
    columns, span = model.design.columns, model.design.spans[terms[0]]
    others = np.setdiff1d(model.design.reported, span)
    fits = [infer(each).coefficients for each in auxiliary_models(model, terms[0])]
    return {
        "column": [columns[target].name for target in span for _ in others],
        "name": [columns[at].name for _ in span for at in others],
        **{key: np.concatenate([each[key][others] for each in fits]) for key in fits[0]},
    }


def _auxiliary_section(model: Model, name: str, table: Columns) -> Section:
    column = "column" if len(set(table["column"])) > 1 else None
    keys = [column, "name", "estimate", "std_error", "statistic", "p_value"]
    note = f"Its errors allow for {allowed_for(model)}." if model.spec.robust else None
    shown = Table(table, keys, notes=[note])
    return Section("auxiliary", f"Regression of {name} on the others", [shown])
