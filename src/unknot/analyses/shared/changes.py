"""What the remedies that rewrite a formula share: the new model, and before beside after."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unknot.analyses.fit.text import r2_name
from unknot.analyses.shared.forest import change_chart
from unknot.analyses.shared.results import Analysis, result
from unknot.data.variables import Array
from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.inference.kinds import infer
from unknot.inference.statistics import fit_measures
from unknot.inference.wald import Estimates
from unknot.models.model import Model, Need
from unknot.output.blocks import Blocks, Chart, quiet
from unknot.output.finding import Finding
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import apart, fixed, listed, share

MOST_SHOWN = 30
"""Rows of a table that are printed."""
_LONGEST_CALL = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Changed(Analysis):
    """A remedied model. Pass it to any other analysis in place of the data and formula."""

    formula: str = field(kw_only=True)


def changed(
    kind: str,
    models: tuple[Model, Model],
    tables: Mapping[str, Columns],
    findings: list[Finding],
    blocks: Callable[[], Blocks],
    facts: Mapping[str, Any],
) -> Changed:
    before, after = models
    known = {"formula_before": before.design.formula.text, **facts}
    if after.design.outcome:
        known |= {f"{key}_before": value for key, value in compared_measures(before).items()}
        known |= compared_measures(after)

    def charts() -> dict[str, Chart]:
        shown = tables["coefficients"]["label"] if after.design.outcome else []
        own = (after.design.columns[at].label for at in after.design.fitted)
        return change_chart(before, after, kind == "center", dict(zip(own, shown, strict=False)))

    made = result(kind, after, tables, findings, blocks, known, charts)
    return Changed(**vars(made), formula=after.design.formula.text)


def compared_measures(model: Model) -> dict[str, float]:
    """There is no AIC where the model's kind of inference rules out comparing fits by it."""
    measures = fit_measures(model)
    aic = measures["aic"] if infer(model).uses_deviance else np.nan
    return {key: measures[key] for key in ("r2", "adj_r2", "sigma", "deviance")} | {"aic": aic}


def fit_name(model: Model) -> str:
    return r2_name(model) if model.family.normal else model.family.measure.name


def paired(values: Any, places: Sequence[int | None]) -> Any:
    """The values at some places, and NaN where there is no place."""
    return np.append(values, np.nan)[[-1 if at is None else at for at in places]]


def coefficient_changes(before: Model, after: Model, in_order: bool = False) -> dict[str, Any]:
    """The new model's coefficients, beside those of the same name or, if `in_order`, place."""
    old, new = infer(before).coefficients, infer(after).coefficients
    fitted = after.design.fitted
    columns = [after.design.columns[at] for at in fitted]
    known = {column.name: at for at, column in enumerate(before.design.columns)}
    places = fitted.tolist() if in_order else [known.get(column.name) for column in columns]
    table: dict[str, Any] = {"name": [column.name for column in columns]}
    table |= {f"{key}_before": paired(old[key], places) for key in ("estimate", "std_error")}
    table |= {key: new[key][fitted] for key in ("estimate", "std_error", "ci_low", "ci_high")}
    return table | {"label": [column.label for column in columns]}


def before_and_after(table: Columns, model: Model) -> Table:
    columns: list[str | Column] = [
        "label",
        Column("estimate_before", f"{model.family.scale.link_name} before", "estimate"),
        Column("estimate", "after"),
        Column("std_error_before", "SE before"),
        Column("std_error", "after"),
    ]
    return Table(table, columns, most=MOST_SHOWN)


def vif_columns(key: str, before: bool = True) -> list[Column]:
    if not before:
        return [Column(key, "VIF")]
    return [Column(f"{key}_before", "VIF before"), Column(key, "after")]


def beyond_margin(changes: Array, new: Estimates) -> Array:
    """Whether each coefficient came from so far that its new interval leaves out the old value."""
    with np.errstate(invalid="ignore"):
        old = new["estimate"] - changes
    return (old < new["ci_low"]) | (old > new["ci_high"])


def widened_note(case: Case, verdicts: str) -> str:
    if not case.overdispersed:
        return ""
    return (
        f"As the outcome is overdispersed, {verdicts} by {case.judged.family.title} errors. The "
        f"tables keep the {case.model.family.title} model's own."
    )


def costs(table: Columns, before: Case, after: Case) -> Blocks:
    """The fit and the estimates that moved, together, since either alone would mislead."""
    model = after.model
    old, new = compared_measures(before.model), compared_measures(model)

    def change(key: str, digits: int, show: Callable[[float, int], str]) -> str:
        return "from {} to {}".format(*apart([old[key], new[key]], digits, show))

    if model.family.normal:
        fit = f"{fit_name(model)} goes {change('r2', 2, share)}"
    else:
        fit = f"Deviance goes {change('deviance', 1, fixed)}"
    overdispersed = before.overdispersed or after.overdispersed
    if np.isfinite([old["aic"], new["aic"]]).all() and not overdispersed:
        fit += f", and AIC {change('aic', 1, fixed)}"
    was, now = table["estimate_before"], table["estimate"]
    judged = {k: each[model.design.fitted] for k, each in infer(after.judged).coefficients.items()}
    moved = beyond_margin(now - np.where(np.isfinite(was), was, np.nan), judged)
    moved[: model.design.formula.intercept] = False
    shifts = listed(
        (
            "{} ({} to {})".format(table["label"][at], *apart([was[at], now[at]]))
            for at in np.flatnonzero(moved)
        ),
        most=5,
    )
    return [
        f"{fit}.",
        f"Moved by more than the new margin of error: {shifts}." if shifts else None,
        quiet(widened_note(after, "changes are judged")),
    ]


def next_step(model: Model) -> Blocks:
    """The call that runs the new formula, and a caveat if it would then use more rows."""
    formula = model.design.formula
    if not (model.has(Need.FORMULA) and formula.terms):
        return []
    call = action(model, "fit" if model.design.outcome else "vif")
    if len(str(call)) > _LONGEST_CALL:
        return ["The new formula is in .formula, and in the facts of --format json."]
    freed = [n for n in model.missing if n in model.source.names and n not in formula.variables]
    caveat = (
        "Before and after use the same rows. That call also takes in rows that lack only "
        f"{listed(freed, 'or')}, so its figures may differ."
    )
    return ["To use it:", call, quiet(caveat if freed else None)]
