"""A fit's coefficients and summary, as people read them."""

from typing import Any

import numpy as np

from unknot.inference.statistics import centred_r2
from unknot.models.model import Model
from unknot.output.blocks import Block, Text, pick
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns, Table
from unknot.output.words import fixed, interval_from, number, p_is, share


def coefficients_drawn(model: Model, table: Columns, level: float) -> Table:
    if model.generalized:
        ends = [model.family.scale.keys[0], "ratio_low", "ratio_high", "p_value"]
    else:
        ends = ["ci_low", "ci_high", "p_value", "standardized"]
    labels = dict.fromkeys(("ci_low", "ratio_low"), interval_from(level))
    return OldTable(pick(table, ["label", "estimate", "std_error", *ends]), labels)


def fit_summary(model: Model, facts: dict[str, Any]) -> list[Block]:
    said = []
    tested = facts["test_df"] > 0 and not np.isnan(facts["test_p_value"])
    statistic, p_value = number(facts["test_statistic"]), p_is(facts["test_p_value"])
    robust = facts.get("errors", "ordinary") != "ordinary"
    if not model.generalized:
        df = facts["test_df_residual"] if robust else model.df_residual
        said.append(
            f"R² {share(facts['r2'])}{_about(model)}, adjusted {share(facts['adj_r2'])}; "
            f"residual SD {number(facts['sigma'])}."
        )
        said += [f"F({facts['test_df']:,}, {df:,}) = {statistic}, {p_value}."] * tested
    else:
        said.append(
            f"Deviance {fixed(facts['deviance'], 1)} on {model.df_residual:,} df "
            f"({fixed(facts['null_deviance'], 1)} with no predictor)."
        )
        name = "Wald" if robust else "Likelihood ratio"
        said += [f"{name} χ²({facts['test_df']:,}) = {statistic}, {p_value}."] * tested
    if tested and model.base.constant and not model.design.formula.intercept:
        said.append("That tests every coefficient against zero, the implied intercept included.")
    said.append(f"AIC {fixed(facts['aic'], 1)}, BIC {fixed(facts['bic'], 1)}.")
    if facts["intervals"] == "profile":
        said.append("Intervals and p-values are from the profile likelihood.")
    if facts["intervals"] == "penalized profile":
        said.append("Estimates, intervals and tests are from Firth's penalized likelihood.")
    return [Text(" ".join(said)), *([Text(_robust_summary(facts))] if robust else [])]


def r2_name(model: Model) -> str:
    """With no written intercept R² is as in R, where it looks far better than it is."""
    return "R²" if model.design.formula.intercept else "R² about zero"


def _about(model: Model) -> str:
    if model.design.formula.intercept:
        return ""
    if model.base.constant:
        return f" (about zero, as in R; {share(centred_r2(model))} about the mean)"
    return " (about zero: there is no intercept)"


def _robust_summary(facts: dict[str, Any]) -> str:
    allowed = "unequal variance"
    if facts["cluster"]:
        allowed = f"correlation within {facts['n_clusters']:,} clusters of {facts['cluster']}"
    said = f"Errors, intervals and tests allow for {allowed} ({facts['errors']})."
    return " ".join([said, *facts["cautions"]])
