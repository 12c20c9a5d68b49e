"""Fitting a model, and predicting from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unknot.analyses.fit.dispersion import pearson_dispersion
from unknot.analyses.fit.robust import clustered_model, covariance_of, kind_of, marked, robust_facts
from unknot.analyses.fit.text import coefficients_drawn, fit_summary
from unknot.analyses.shared.forest import Series, forest
from unknot.analyses.shared.predictions import (
    Intervals,
    predicted,
    prediction_blocks,
    prediction_facts,
    prediction_tables,
)
from unknot.analyses.shared.results import (
    Analysis,
    callouts,
    introduction,
    notes_of,
    obtain_any,
    require_outcome,
    result,
)
from unknot.arguments import checked
from unknot.data.names import quoted
from unknot.diagnostics.extrapolation import Pattern, learn_pattern
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.findings.rules.assumption import overdispersion
from unknot.inference.covariance import Covariance, coefficients_under
from unknot.inference.distributions import drop_test
from unknot.inference.profile import firth_fit, firth_test, profiled
from unknot.inference.statistics import coefficients, fit_statistics, standardized
from unknot.models.model import Model
from unknot.models.new_rows import open_new_rows
from unknot.output.blocks import Block, Chart, Columns
from unknot.output.finding import Finding
from unknot.output.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Analysis):
    """A fitted model. Pass it to any other analysis in place of the data and formula."""

    estimated: Model = field(kw_only=True)
    """What predictions come from: the same as `model`, unless Firth's method was used."""
    covariance: Covariance = field(kw_only=True)

    @cached_property
    def _pattern(self) -> Pattern:
        return learn_pattern(self.model)

    @checked
    def predict(self, data: Any, *, level: float = 0.95) -> Result:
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
        made = prediction_tables(self.estimated, source, level, self.covariance, self._pattern)
        return predicted(self, source, made, Intervals(level, self.covariance))


def fit(
    data: Any,
    formula: str | None = None,
    *,
    family: str | None = None,
    weights: str | None = None,
    offset: str | None = None,
    level: float = 0.95,
    errors: str | None = None,
    cluster: str | None = None,
    firth: bool = False,
    profile: bool = False,
    new_data: Any = None,
) -> Fit:
    """How does the outcome depend on each predictor, with the others held fixed?

    Fits a linear, logistic or Poisson model, by least squares or maximum likelihood. Intervals
    are t for a linear model and Wald otherwise. A coefficient that the data cannot determine has
    no estimate, and a finding says why.

    Args:
        offset: A column added to the linear predictor as it is, like offset() in the formula.
        level: The confidence level of the intervals.
        errors: HC3 for errors that allow for unequal variance. HC2, HC1 and HC0 are also known.
        cluster: A column of ids, such as the patient, within which rows may be correlated.
        firth: Use Firth's penalized likelihood, which stays finite under separation.
        profile: Give profile-likelihood intervals and tests in place of Wald's.
        new_data: Rows to predict, which then make the main table.

    Example:
        >>> import unknot as uk
        >>> model = uk.fit(uk.example(), "CAL_change ~ PPD + GMP + smoker")
        >>> model.table["name"].to_list()
        ['(Intercept)', 'PPD', 'GMP', 'smokeryes']
    """
    if offset is not None:
        if not isinstance(formula, str):
            raise InputError("To use an offset, pass the data and a formula.")
        if not isinstance(offset, str):
            raise InputError("offset must be the name of a column. Add the offset to the data.")
        formula = f"{formula} + offset({quoted(offset)})"
    kind = kind_of(errors, cluster)
    if cluster is None:
        model = obtain_any(data, formula, family, weights)
    else:
        model = clustered_model(data, formula, family, weights, cluster)
    model = marked(model, robust=False)
    require_outcome(model, "A fit")
    if firth and not model.generalized:
        raise InputError("Firth's method is for logistic and Poisson models; this one is linear.")
    robust = bool(kind) or cluster is not None
    if robust and model.generalized and (firth or profile):
        raise InputError("Robust errors give Wald intervals, so they go without firth and profile.")
    findings = obstacles(Case(model))
    shown = firth_fit(model) if firth else model
    covariance = covariance_of(shown, kind, cluster is not None)
    inferred = (
        coefficients_under(shown, covariance, level) if robust else coefficients(shown, level)
    )
    facts: dict[str, Any] = fit_statistics(shown) | {"level": level, "errors": covariance.kind}
    facts["intervals"] = "Wald" if model.generalized else "t"
    if model.generalized and (firth or profile):  # For a linear model, t is the profile.
        inferred |= profiled(shown, level)
        facts["intervals"] = "penalized profile" if firth else "profile"
    if firth:
        facts |= _firth_facts(shown)
        findings = [_answered(each) if each.code == "separation" else each for each in findings]
    if model.family == "poisson":
        facts["dispersion"] = pearson_dispersion(model)
        findings += [] if robust else overdispersion(Case(model), facts["dispersion"])
    table = coefficient_table(model, inferred)
    if robust:
        facts |= robust_facts(model, covariance, table)
    tables: dict[str, Columns] = {"coefficients": table}
    inputs: list[Path] = []
    if new_data is not None:
        new = open_new_rows(model, new_data)
        tables = prediction_tables(shown, new, level, covariance, learn_pattern(model)) | tables
        facts |= prediction_facts(tables, new, notes_of(model))
        inputs += new.files

    def blocks() -> list[Block]:
        said = [
            *introduction(shown),
            coefficients_drawn(model, table, level),
            *fit_summary(model, facts),
        ]
        if new_data is not None:
            said += prediction_blocks(model, new, tables, Intervals(level, covariance))
        return said + callouts(findings)

    def charts() -> dict[str, Chart]:
        return forest("Estimates", [Series("estimate", model, inferred)], level)

    made = result("fit", model, tables, findings, blocks, facts, charts, inputs)
    passed_on = replace(made, model=marked(model, robust, firth))
    return Fit(**vars(passed_on), estimated=shown, covariance=covariance)


def _firth_facts(model: Model) -> dict[str, Any]:
    df = model.rank - model.design.formula.intercept
    test = drop_test(firth_test(model) if df else np.nan, df, 1, np.inf)
    return {
        "converged": model.converged,
        "penalized_log_likelihood": model.likelihood.kernel,
        "test_statistic": test.statistic,
        "test_p_value": test.p_value,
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
            table[model.generalized.ratio] = np.exp(table["estimate"])
            table["ratio_low"], table["ratio_high"] = np.exp([table["ci_low"], table["ci_high"]])
    return table | {"label": [design.columns[at].label for at in fitted]}
