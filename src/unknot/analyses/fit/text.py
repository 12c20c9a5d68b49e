"""A fit's coefficients and summary, as people read them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.analyses.shared.by_column import long_terms, shortened
from unknot.analyses.shared.cautions import overall_test_cautions
from unknot.diagnostics.risks import risks_above_one
from unknot.findings.actions import action
from unknot.formula.syntax import Name, names_in
from unknot.formula.terms import Term
from unknot.inference.kinds import infer
from unknot.inference.statistics import centred_r2
from unknot.models.model import Model
from unknot.output.blocks import Block, Blocks, Section, Text
from unknot.output.tables import Column, Columns, Interval, Table
from unknot.output.words import capital, counted, fixed, number, p_is, share


def estimate_columns(model: Model) -> list[str | Column | Interval]:
    """Where effects are ratios, the ratio is shown too, and the interval is for it."""
    scale = model.family.scale
    effect, low, high = scale.keys
    ratio = [Column(effect, scale.name, "effect")] if scale.is_ratio else []
    return ["estimate", "std_error", *ratio, Interval(model.spec.level, low, high), "p_value"]


def coefficients_drawn(model: Model, table: Columns) -> Table | str:
    if not len(model.design.reported):
        return "With no predictor, there is no coefficient."
    beta = None if model.family.scale.is_ratio else "standardized"
    return shortened(Table(table, ["label", *estimate_columns(model), beta]), model.design)


def thresholds_drawn(model: Model, table: Columns) -> Section:
    note = "Each is the log odds of lying below it, with every predictor at 0 or its reference."
    columns: list[str | Interval] = ["name", "estimate", "std_error", Interval(model.spec.level)]
    return Section("thresholds", "Thresholds", [Table(table, columns, notes=[note])])


def absorbing_advice(model: Model) -> Blocks:
    """For large factors that are in no other term, where the family allows it."""
    design, formula = model.design, model.design.formula
    large = [
        term
        for at in long_terms(design)
        if (term := formula.terms[at]).parts[0] in design.factors
        and len(term.parts) == 1
        and design.terms_with(design.term_variables[at]) == [at]
        and design.labels[at] in design.term_variables[at]
        and design.term_variables[at][0] in formula.required
    ]
    rest = tuple(term for term in formula.terms if term not in large)
    if not (large and rest and model.family.normal) or any(term.stata for term in rest):
        return []
    names = (Term(tuple(map(Name, names_in(*term.parts)))) for term in large)
    other = replace(formula, terms=rest, intercept=True, absorbed=(*formula.absorbed, *names))
    advice = "If they are only to be adjusted for, absorb them, for the same slopes in less time:"
    return [advice, action(model, "fit", str(other))]


def fit_summary(model: Model, facts: dict[str, Any]) -> list[Block]:
    said = [_goodness_of_fit(model, facts)]
    if facts.get("concordance", np.nan) >= 0:
        said.append(f"Concordance {share(facts['concordance'])}.")
    if not np.isnan(facts["test_p_value"]):
        said.append(_overall_test(model, facts))
        if model.base.constant and not model.design.formula.intercept:
            said.append(
                "That tests every coefficient against zero, the implied intercept included."
            )
    if infer(model).uses_deviance and not np.isnan(facts["aic"]):
        said.append(f"AIC {fixed(facts['aic'], 1)}, BIC {fixed(facts['bic'], 1)}.")
    paragraphs = [" ".join(said), *_theta(facts), *_risks(model), *overall_test_cautions(model)]
    return list(map(Text, paragraphs))


def _theta(facts: dict[str, Any]) -> Iterator[str]:
    theta, error = facts.get("theta", np.nan), facts.get("theta_std_error", np.nan)
    if np.isinf(theta):
        yield (
            "Theta is infinite: the counts vary no more than a Poisson model allows, so these are "
            "its estimates and errors."
        )
    elif theta > 0:
        shown = number(theta) + (f" (std. error {number(error)})" if error > 0 else "")
        yield f"Theta {shown}: a count's variance is its mean + mean² / theta."


def _risks(model: Model) -> Iterator[str]:
    """What a Poisson likelihood does to an event or its absence."""
    if not model.family.working_likelihood:
        return
    if not model.spec.robust:
        yield (
            "These errors take the events as Poisson counts, so they are too large unless events "
            "are rare. Robust errors, the default, allow for that."
        )
    if model.converged and (above := risks_above_one(model)).rows:
        yield (
            f"The fitted risk is above 1 in {counted(above.rows, 'row')} (at most "
            f"{number(above.highest)}), so the risk ratios cannot hold there. For predictions, "
            "use a logistic model."
        )


def _goodness_of_fit(model: Model, facts: dict[str, Any]) -> str:
    if model.family.normal:
        within = f", within {share(facts['within_r2'])}" if "within_r2" in facts else ""
        return (
            f"R² {share(facts['r2'])}{_about(model)}, adjusted {share(facts['adj_r2'])}{within}; "
            f"residual SD {number(facts['sigma'])}."
        )
    if model.family.joint:
        name = "Log partial likelihood" if model.censored else "Log-likelihood"
        basis = " under weights of mean 1" if model.spec.is_survey else ""
        fitted, null = (fixed(-facts[key] / 2, 1) for key in ("deviance", "null_deviance"))
        return f"{name} {fitted}{basis} ({null} with no predictor)."
    dispersion = "" if model.family.fixed_dispersion else f"; dispersion {number(model.dispersion)}"
    basis = "under weights of mean 1" if model.spec.is_survey else f"on {model.df_residual:,} df"
    if model.family.theta:  # With no predictor there would be another theta.
        known = np.isfinite(facts["log_likelihood"])
        likelihood = f"; log-likelihood {fixed(facts['log_likelihood'], 1)}" if known else ""
        return f"Deviance {fixed(facts['deviance'], 1)} {basis}{likelihood}."
    return (
        f"Deviance {fixed(facts['deviance'], 1)} {basis} "
        f"({fixed(facts['null_deviance'], 1)} with no predictor){dispersion}."
    )


def _overall_test(model: Model, facts: dict[str, Any]) -> str:
    df = infer(model).overall_test().df_residual
    degrees = f"{facts['test_df']:,}" if df == np.inf else f"{facts['test_df']:,}, {df:,.0f}"
    name = capital(statistic_name(model))
    return f"{name}({degrees}) = {number(facts['test_statistic'])}, {p_is(facts['test_p_value'])}."


def statistic_name(model: Model) -> str:
    inference = infer(model)
    return f"{inference.test_name} χ²" if inference.covariance.df == np.inf else "F"


def r2_name(model: Model) -> str:
    """With no written intercept R² is as in R, where it looks far better than it is."""
    return "R²" if model.design.formula.intercept else "R² about zero"


def _about(model: Model) -> str:
    if model.design.formula.intercept:
        return ""
    if model.base.constant:
        return f" (about zero, as in R; {share(centred_r2(model))} about the mean)"
    return " (about zero: there is no intercept)"
