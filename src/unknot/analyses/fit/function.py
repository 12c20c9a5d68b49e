"""Fitting a model, and predicting from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from unknot.analyses.fit.text import (
    absorbing_advice,
    coefficients_drawn,
    fit_summary,
    thresholds_drawn,
)
from unknot.analyses.shared.by_column import by_column, by_equation
from unknot.analyses.shared.cautions import overall_test_cautions
from unknot.analyses.shared.forest import Series, forest
from unknot.analyses.shared.imputation import beside_complete_cases, pooled_tables
from unknot.analyses.shared.obtain import obtain_any
from unknot.analyses.shared.predictions import (
    interval_notes,
    predicted,
    prediction_blocks,
    prediction_facts,
    tabulated,
)
from unknot.analyses.shared.results import Analysis, callouts, introduction, notes_of, result
from unknot.arguments import checked
from unknot.contrasts.prediction import predict
from unknot.diagnostics.concordance import concordance
from unknot.diagnostics.extrapolation import Pattern, learn_pattern
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.inference.kinds import infer
from unknot.inference.statistics import fit_statistics, standardized
from unknot.inference.thresholds import thresholds
from unknot.models.families.family import Check
from unknot.models.model import Model, Need
from unknot.models.new_rows import open_new_rows
from unknot.models.options import ModelOptions
from unknot.output.blocks import Blocks, Chart, Section
from unknot.output.result import Result
from unknot.output.tables import Columns


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Analysis):
    """A fitted model. Pass it to any other analysis in place of the data and formula."""

    @cached_property
    def _pattern(self) -> Pattern:
        return learn_pattern(self.model)

    @checked
    def predict(self, data: Any, *, level: float | None = None) -> Result:
        """What does the model expect for these rows?

        The table has the `estimate` (on the outcome's own scale, such as a probability)
        with its confidence interval and, for a linear model, the interval for one new value.
        A row is `unusual` if it lies outside the pattern of the rows fitted, as it can even when
        each of its values is within range.

        >>> import unknot as uk
        >>> model = uk.fit({"x": [1, 2, 3, 4], "y": [2, 4, 5, 9]}, "y ~ x")
        >>> round(model.predict({"x": [5]}).table["estimate"][0], 1)
        10.5
        """
        source = open_new_rows(self.model, data)
        level = self.model.spec.updated({"level": level}).level
        inference = replace(infer(self.model), level=level)
        tables = tabulated(*predict(inference, source), source, self._pattern)
        return predicted(self, source, tables, inference)


def fit(
    data: Any, formula: str | None = None, *, new_data: Any = None, **options: Unpack[ModelOptions]
) -> Fit:
    """How does the outcome depend on each predictor, with the others held fixed?

    Fits a linear, generalized linear, ordinal, multinomial or Cox model. Intervals
    are t where the dispersion is estimated, and Wald otherwise. A coefficient that the data cannot
    determine has no estimate, and a finding says why.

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
    inference = infer(model)
    findings = obstacles(Case(model))
    facts = fit_facts(model)
    if model.censored:  # Pooled fits have no one risk for a row.
        is_known = model.settled and model.has(Need.ROWS)
        facts["concordance"] = concordance(model) if is_known else np.nan
    tables: dict[str, Columns] = {"coefficients": coefficient_table(model)}
    tables |= pooled_tables(model, tables["coefficients"]) | threshold_tables(model)
    new = None if new_data is None else open_new_rows(model, new_data)
    if new is not None:
        tables = tabulated(*predict(inference, new), new, learn_pattern(model)) | tables
        facts |= prediction_facts(tables, new, notes_of(model) + interval_notes(inference))

    def blocks() -> Blocks:
        return [
            introduction(model),
            Section("coefficients", "", [coefficients_drawn(model, tables["coefficients"])]),
            thresholds_drawn(model, tables["thresholds"]) if "thresholds" in tables else None,
            absorbing_advice(model),
            Section("summary", "", fit_summary(model, facts)),
            beside_complete_cases(model, tables),
            None if new is None else prediction_blocks(model, new, tables, inference),
            callouts(findings),
        ]

    def charts() -> dict[str, Chart]:
        return forest("Estimates", [Series("estimate", model)])

    inputs = () if new is None else new.files
    return Fit(**vars(result("fit", model, tables, findings, blocks, facts, charts, inputs)))


def fit_facts(model: Model) -> dict[str, Any]:
    inference = infer(model)
    facts: dict[str, Any] = fit_statistics(model) | {"intervals": inference.intervals}
    if model.unpenalized:
        facts["penalized_log_likelihood"] = model.kernel + model.penalty
    estimated = not (model.family.fixed_dispersion or model.family.normal)
    if estimated or model.checks(Check.OVERDISPERSION):
        converged = (model.unpenalized or model).converged
        facts["dispersion"] = model.pearson_dispersion if converged else np.nan
    if model.spec.robust:
        df = inference.overall_test().df_residual
        facts["n_clusters"] = inference.covariance.clusters
        facts["test_df_residual"] = df if np.isfinite(df) else None
        facts["cautions"] = overall_test_cautions(model)
    return facts


def coefficient_table(model: Model) -> Columns:
    return by_equation(model, _coefficients)


def threshold_tables(model: Model) -> dict[str, Columns]:
    table = thresholds(model)
    return {"thresholds": table} if table else {}


def _coefficients(model: Model) -> Columns:
    figures = dict(infer(model).coefficients)
    with np.errstate(over="ignore", invalid="ignore"):
        figures["standardized"] = figures["estimate"] * standardized(model)
    return by_column(model, figures | model.family.scale.columns(figures))
