"""What the remedies that rewrite a formula share: the new model, and before beside after."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unknot.analyses.fit.text import r2_name
from unknot.analyses.shared.forest import change_chart
from unknot.analyses.shared.results import Analysis, result
from unknot.errors import InputError
from unknot.findings.actions import command
from unknot.inference.kinds import infer
from unknot.inference.statistics import fit_statistics
from unknot.models.model import Model
from unknot.output.blocks import Block, Blocks, Chart, Command, Text, head, pick
from unknot.output.finding import Finding
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import apart, fixed, listed, share

_MOST_SHOWN = 30
"""Rows of a table that are printed."""

_COMPARED = ("r2", "adj_r2", "sigma", "deviance", "aic")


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
    centred: bool = False,
) -> Changed:
    before, after = models
    known = {"formula_before": before.design.formula.text, **facts}
    if after.design.outcome:
        for model, suffix in ((before, "_before"), (after, "")):
            statistics = fit_statistics(model)
            known |= {key + suffix: statistics[key] for key in _COMPARED}

    def charts() -> dict[str, Chart]:
        shown = tables["coefficients"]["label"] if after.design.outcome else []
        own = (after.design.columns[at].label for at in after.design.fitted)
        return change_chart(before, after, centred, dict(zip(own, shown, strict=False)))

    made = result(kind, after, tables, findings, blocks, known, charts)
    return Changed(**vars(made), formula=after.design.formula.text)


def require_own_formula(model: Model, purpose: str) -> None:
    if model.origin:
        raise InputError(f"{purpose} rewrites a formula: pass the data and not {model.origin}.")
    if not model.source.has_rows:
        raise InputError(f"{purpose} needs the rows themselves, and a matrix has none.")


def paired(values: Any, places: Sequence[int | None]) -> Any:
    """The values at some places, and NaN where there is no place."""
    return np.append(values, np.nan)[[-1 if at is None else at for at in places]]


def coefficient_changes(before: Model, after: Model, in_order: bool = False) -> dict[str, Any]:
    """The new model's coefficients, beside those of the same name or, if `in_order`, place."""
    old, new, fitted = infer(before).coefficients, infer(after).coefficients, after.design.fitted
    columns = [after.design.columns[at] for at in fitted]
    known = {column.name: at for at, column in enumerate(before.design.columns)}
    places = fitted.tolist() if in_order else [known.get(column.name) for column in columns]
    table: dict[str, Any] = {"name": [column.name for column in columns]}
    table |= {f"{key}_before": paired(old[key], places) for key in ("estimate", "std_error")}
    table |= {key: new[key][fitted] for key in ("estimate", "std_error", "ci_low", "ci_high")}
    return table | {"label": [column.label for column in columns]}


def before_and_after(table: Columns, keys: Sequence[str], labels: Mapping[str, str]) -> list[Block]:
    count = len(table[keys[0]])
    styles = {key: key.removesuffix("_before") for key in keys}
    said: list[Block] = [OldTable(head(pick(table, keys), _MOST_SHOWN), labels, styles)]
    if count > _MOST_SHOWN:
        said.append(
            Text(f"The first {_MOST_SHOWN} of {count:,}; .tables has them all.", quiet=True)
        )
    return said


def drawn_coefficients(table: Columns, model: Model) -> list[Block]:
    keys = ["label", "estimate_before", "estimate", "std_error_before", "std_error"]
    scale = {"logistic": "log odds", "poisson": "log rate"}.get(model.family.name or "", "estimate")
    headings = ["", f"{scale} before", "after", "SE before", "after"]
    return before_and_after(table, keys, dict(zip(keys, headings, strict=True)))


def costs(table: Columns, before: Model, after: Model) -> list[Block]:
    """The fit and the estimates that moved, together, since either alone would mislead."""
    old, new = fit_statistics(before), fit_statistics(after)

    def change(key: str, digits: int, show: Callable[[float, int], str]) -> str:
        return "from {} to {}".format(*apart([old[key], new[key]], digits, show))

    if after.generalized:
        fit = f"Deviance goes {change('deviance', 1, fixed)}"
    else:
        fit = f"{r2_name(after)} goes {change('r2', 2, share)}"
    if np.isfinite([old["aic"], new["aic"]]).all():
        fit += f", and AIC {change('aic', 1, fixed)}"
    was, now = table["estimate_before"], table["estimate"]
    moved = np.isfinite(was) & ((was < table["ci_low"]) | (was > table["ci_high"]))
    moved[: after.design.formula.intercept] = False
    said: list[Block] = [Text(f"{fit}.")]
    if shifts := [
        "{} ({} to {})".format(table["label"][at], *apart([was[at], now[at]]))
        for at in np.flatnonzero(moved)
    ]:
        said.append(Text(f"Moved by more than the new margin of error: {listed(shifts, most=5)}."))
    return said


def next_step(model: Model) -> list[Block]:
    """The call that runs the new formula, and a caveat if it would then use more rows."""
    formula = model.design.formula
    call = command(model, "fit" if model.design.outcome else "vif")
    if model.origin or not formula.terms:
        return []
    if len(call) > 1000:
        return [Text("The new formula is in .formula, and in the facts of --format json.")]
    said: list[Block] = [Text("To use it:"), Command(call)]
    if freed := [
        n for n in model.missing if n in model.source.names and n not in formula.variables
    ]:
        said.append(
            Text(
                "Before and after use the same rows. That call also takes in rows that lack only "
                f"{listed(freed, 'or')}, so its figures may differ.",
                quiet=True,
            )
        )
    return said
