"""Fitting a model, and predicting from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from unknot.analyses.fit.text import coefficients_drawn, fit_summary
from unknot.analyses.shared.forest import Series, forest
from unknot.analyses.shared.obtain import obtain_any
from unknot.analyses.shared.predictions import (
    predicted,
    prediction_blocks,
    prediction_facts,
    prediction_tables,
)
from unknot.analyses.shared.results import Analysis, callouts, introduction, notes_of, result
from unknot.arguments import checked
from unknot.diagnostics.extrapolation import Pattern, learn_pattern
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.inference.kinds import infer
from unknot.inference.statistics import fit_statistics, standardized
from unknot.inference.wald import Inference
from unknot.models.building import with_spec
from unknot.models.families.family import Check
from unknot.models.model import Model, Need
from unknot.models.new_rows import open_new_rows
from unknot.models.spec import ModelOptions
from unknot.output.blocks import Block, Chart
from unknot.output.finding import Finding
from unknot.output.result import Result
from unknot.output.tables import Columns
from unknot.output.words import listed

_FEW_CLUSTERS = 30


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Analysis):
    """A fitted model. Pass it to any other analysis in place of the data and formula."""

    @cached_property
    def _pattern(self) -> Pattern:
        return learn_pattern(self.model)

    @checked
    def predict(self, data: Any, *, level: float | None = None) -> Result:
        """What does the model expect for these rows?

        The table has the `estimate` (a probability or a count, for a logistic or Poisson model)
        with its confidence interval and, for a linear model, the interval for one new value.
        A row is `unusual` if it lies outside the pattern of the rows fitted, as it can even when
        each of its values is within range.

        >>> import unknot as uk
        >>> model = uk.fit({"x": [1, 2, 3, 4], "y": [2, 4, 5, 9]}, "y ~ x")
        >>> round(model.predict({"x": [5]}).table["estimate"][0], 1)
        10.5
        """
        source = open_new_rows(self.model, data)
        inference = infer(with_spec(self.model, self.model.spec.updated({"level": level})))
        return predicted(
            self, source, prediction_tables(inference, source, self._pattern), inference
        )


def fit(
    data: Any, formula: str | None = None, *, new_data: Any = None, **options: Unpack[ModelOptions]
) -> Fit:
    """How does the outcome depend on each predictor, with the others held fixed?

    Fits a linear, logistic or Poisson model, by least squares or maximum likelihood. Intervals
    are t for a linear model and Wald otherwise. A coefficient that the data cannot determine has
    no estimate, and a finding says why.

    Args:
        new_data: Rows to predict, which then make the main table.

    Example:
        >>> import unknot as uk
        >>> model = uk.fit(uk.example(), "CAL_change ~ PPD + GMP + smoker")
        >>> model.table["name"].to_list()
        ['(Intercept)', 'PPD', 'GMP', 'smokeryes']
    """
    model = obtain_any(data, formula, options)
    model.require("A fit", Need.OUTCOME)
    inference, level = infer(model), model.spec.level
    inferred, covariance = inference.coefficients, inference.covariance
    findings = obstacles(Case(model.unpenalized or model))
    facts: dict[str, Any] = fit_statistics(model) | {"level": level, "errors": covariance.kind}
    facts["intervals"] = inference.intervals
    if model.unpenalized:
        facts["penalized_log_likelihood"] = model.kernel + model.penalty
        findings = [_answered(each) if each.code == "separation" else each for each in findings]
    if model.checks(Check.OVERDISPERSION) or not (
        model.family.fixed_dispersion or model.family.normal
    ):
        facts["dispersion"] = (
            model.pearson_dispersion if (model.unpenalized or model).converged else np.nan
        )
    table = coefficient_table(model, inferred)
    if model.spec.robust:
        facts |= robust_facts(inference, table)
    tables: dict[str, Columns] = {"coefficients": table}
    inputs: list[Path] = []
    if new_data is not None:
        new = open_new_rows(model, new_data)
        tables = prediction_tables(inference, new, learn_pattern(model)) | tables
        facts |= prediction_facts(tables, new, notes_of(model))
        inputs += new.files

    def blocks() -> list[Block]:
        said = [
            *introduction(model),
            coefficients_drawn(model, table, level),
            *fit_summary(model, facts),
        ]
        if new_data is not None:
            said += prediction_blocks(model, new, tables, inference)
        return said + callouts(findings)

    def charts() -> dict[str, Chart]:
        return forest("Estimates", [Series("estimate", model, inferred)], level)

    made = result("fit", model, tables, findings, blocks, facts, charts, inputs)
    return Fit(**vars(made))


def robust_facts(inference: Inference, table: Columns) -> dict[str, Any]:
    test, covariance = inference.overall_test(), inference.covariance
    count, cautions = covariance.clusters, []
    if count and count < _FEW_CLUSTERS:
        cautions.append(f"With only {count} clusters, the errors may well be too small.")
    if len(lost := np.flatnonzero(np.isnan(table["std_error"]) & np.isfinite(table["estimate"]))):
        cautions.append(
            f"No robust error for {listed((table['label'][at] for at in lost), most=5)}: the fit "
            f"is exact in the {'clusters' if count else 'rows'} that decide the estimate."
        )
    if test.df and np.isnan(test.p_value):
        few = "too few clusters for so many coefficients" if count else "such a row"
        cautions.append(f"There is no overall test with {few}.")
    return {
        "cluster": inference.model.spec.cluster,
        "n_clusters": count,
        "test_df_residual": covariance.df if np.isfinite(covariance.df) else None,
        "cautions": cautions,
    }


def _answered(separation: Finding) -> Finding:
    detail = (
        "Firth's estimates are finite all the same. Trust their direction more than their size."
    )
    return replace(
        separation,
        severity="note",
        details=[detail],
        suggestion="Report the method with the estimates.",
        command="",
    )


def coefficient_table(model: Model, inferred: Columns) -> dict[str, Any]:
    design, fitted = model.design, model.design.fitted
    table: dict[str, Any] = {"name": [design.columns[at].name for at in fitted]}
    table |= {key: values[fitted] for key, values in inferred.items()}
    with np.errstate(over="ignore", invalid="ignore"):
        table["standardized"] = table["estimate"] * standardized(model)[fitted]
        if model.generalized:
            table[model.family.scale.keys[0]] = np.exp(table["estimate"])
            table["ratio_low"], table["ratio_high"] = np.exp([table["ci_low"], table["ci_high"]])
    return table | {"label": [design.columns[at].label for at in fitted]}
