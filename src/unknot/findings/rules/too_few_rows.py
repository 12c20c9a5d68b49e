"""More coefficients than the rows, or the events, can carry."""

import numpy as np

from unknot.findings.actions import command
from unknot.findings.case import Case
from unknot.output.finding import Finding
from unknot.output.words import counted, plain

_FEWER = "Choose fewer terms from what is known of the subject, merge rare levels, or add rows."


def no_room(case: Case) -> list[Finding]:
    model = case.model
    columns = len(case.design.fitted)
    if not (model.overfull or (case.design.outcome and not model.df_residual)):
        return []
    effect = (
        "With more columns than rows, some columns repeat others whatever their values, so VIFs "
        "are infinite and coefficients have no single estimate."
        if model.overfull
        else "The fit passes through every row, and leaves nothing to estimate its errors from."
    )
    details = [effect, "That says nothing about how the predictors are related."]
    if model.source.height in (len(model.source.names), len(model.source.names) - 1):
        details.append("If this is a correlation matrix, give its --n (in Python, use uk.matrix).")
    if model.missing:
        details.append(f"Missing values cost {counted(model.source.height - model.n, 'row')}.")
    headline = f"{counted(model.n, 'row')} cannot carry {counted(columns, 'coefficient')}."
    evidence = {"n": model.n, "columns": columns}
    return [Finding("too_few_rows", "serious", [], headline, details, _FEWER, evidence=evidence)]


def too_few_rows(case: Case) -> list[Finding]:
    model, limits = case.model, case.limits
    slopes = model.rank - bool(model.base.constant)
    if (found := no_room(case)) or not slopes:
        return found
    count, unit, least = float(model.n), "rows", limits.rows_per_coefficient
    severity = "caution"
    if not np.isnan(model.events) and model.n / slopes >= least:
        count, unit, least = model.events, "events", limits.events_per_coefficient
        if (
            model.family.name == "logistic"
            and (others := model.base.summary.weight - count) < count
        ):
            count, unit = others, "rows without the event"
        severity = "caution" if count / slopes < least / 2 else "note"
    if not count / slopes < least - 1e-9:
        return []
    return [
        Finding(
            "too_few_rows",
            severity,
            [],
            f"Only {plain(count, 6)} {unit} for {counted(slopes, 'coefficient')}: "
            f"{count / slopes:.1f} each, where a rule of thumb asks for {plain(least)}.",
            [
                "Ratios then tend to be too extreme, and the fit flatters itself."
                if unit != "rows"
                else "Intervals are then wide, VIFs are high by chance alone, and R² is flattering."
            ],
            _FEWER + (" Firth's method reduces the bias:" if model.generalized else ""),
            command(model, "fit", options={"firth": True}) if model.generalized else "",
            evidence={"count": count, "unit": unit, "coefficients": slopes},
        )
    ]
