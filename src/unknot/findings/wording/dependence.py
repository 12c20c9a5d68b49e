"""What every finding of dependent rows says: one interval, as fitted and as advised."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.places import column_at, equation_at, label_at
from unknot.findings.rules.dependent_rows.costs import WIDER, Dependence, is_of_curve
from unknot.findings.rules.dependent_rows.units import (
    Duplicates,
)
from unknot.findings.wording.advice import Advice, finding
from unknot.inference.kinds import infer
from unknot.output.action import Action
from unknot.output.finding import Finding
from unknot.output.tables import Column, Interval, Table
from unknot.output.words import (
    factor,
    listed,
    number,
)

Fits = Mapping[str, Mapping[str, float] | None]
"""One coefficient in other fits, each under a few words on what that is."""
_FEW_DF = 5


def with_costs(
    case: Case,
    found: Dependence,
    headline: str,
    details: list[str],
    errors: str,
    advice: Advice,
    figures: Mapping[str, Any],
    others: Fits | None = None,
) -> Finding:
    cost, label = found.costs[0], costliest(case, found)
    if found.advised.n < case.model.n and not isinstance(found, Duplicates):
        errors += f", in {found.advised.n:,} rows"
    fits = {"uncorrected": cost.before, errors: cost.after, **(others or {})}
    if case.model.spec == found.advised.spec and others:
        del fits[errors]
    figures = {
        **figures,
        "coefficient": label,
        "as_fitted": reported(case, cost.before),
        "advised": reported(case, cost.after),
        "widening": cost.widening,
        "options": {key: value for key, value in found.options.items() if value},
    }
    if cost.is_lost(case.limits.alpha):
        named = [*found.variables, *case.design.variables_of(sorted(case.exposure))]
        found = replace(found, variables=list(dict.fromkeys(named)))
    table = None if is_of_curve(case, cost.place) else _table(case, label, fits)
    return finding("dependent_rows", found, headline, [*details, table], advice, figures)


def price(case: Case, found: Dependence, lead: str = "Allowing for that") -> str:
    cost, label, alpha = found.costs[0], costliest(case, found), case.limits.alpha
    if np.isnan(cost.widening):
        unit = "cluster" if found.advised.clusters else "row"
        return f"No interval for {label} can be had, as one {unit} decides it."
    times = max(cost.widening, 1 / cost.widening)
    change = f"is {factor(times)} {'wider' if cost.widening > 1 else 'narrower'}"
    change = change if times > 1.05 else "hardly changes"
    if is_of_curve(case, cost.place):
        names = case.design.term_variables[column_at(case.model, cost.place).term]
        return f"{lead}, an interval for the curve in {listed(names)} {change}."
    said = f"{lead}, the interval for {label} {change}"
    if cost.is_lost(alpha) or (cost.is_gained(alpha) and not isinstance(found, Duplicates)):
        said += f", and the effect is then {'not ' if cost.is_lost(alpha) else ''}significant"
    advised = equation_at(found.advised, cost.place)
    whitened = advised.fit.cov_factor[[cost.place % len(case.design.columns)]]
    if (df := float(np.min(infer(advised).df_of(whitened)))) < _FEW_DF:
        said += f". It has only {number(df, 2)} degrees of freedom"
    widest = max(found.costs, key=lambda each: np.nan_to_num(each.widening))
    if cost.widening < 1 and widest.widening >= WIDER:
        other = label_at(case.model, widest.place)
        said += f". That for {other} is {factor(widest.widening)} wider"
    lost = [each.place for each in found.costs[1:] if each.is_lost(alpha) and each.widening > 1]
    if labels := [label_at(case.model, at) for at in lost if not is_of_curve(case, at)]:
        too = " too" if cost.is_lost(alpha) else ""
        said += f". Significance is lost for {listed(labels, most=4)}{too}"
    return f"{said}."


def mostly_variance(times: float, of_dependence: str) -> str:
    return (
        f"Most of that comes from the variance of single rows: robust errors with no "
        f"{of_dependence} make it {factor(times)} wider."
    )


def _table(case: Case, label: str, fits: Fits) -> Table:
    rows = {name: reported(case, row) or {} for name, row in fits.items() if row}
    data: dict[str, list[Any]] = {"fit": list(rows)}
    for key in ("estimate", "ci_low", "ci_high", "p_value"):
        data[key] = [row[key] for row in rows.values()]
    estimate = Column("estimate", case.effect_name, "effect")
    interval = Interval(case.model.spec.level, format="effect")
    return Table(data, [Column("fit", label, "text"), estimate, interval, "p_value"])


def reported(case: Case, row: Mapping[str, float] | None) -> dict[str, float] | None:
    """Effects as people report them. The error stays on the link scale."""
    if row is None:
        return None
    effects = {key: float(case.effect(row[key])) for key in ("estimate", "ci_low", "ci_high")}
    return effects | {key: row[key] for key in ("std_error", "p_value")}


def costliest(case: Case, found: Dependence) -> str:
    return label_at(case.model, found.costs[0].place)


def with_advised_errors(case: Case, found: Dependence, formula: str | None = None) -> Action | None:
    options = {**found.options, **question(case, case.design.formula)}
    return action(case.model, "check", formula, options)
