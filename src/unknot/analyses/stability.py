"""How far the results move under resampling and under small errors of measurement."""

from typing import Any, Unpack

import numpy as np

from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.collinearity.stability import (
    Draws,
    collect,
    distribution,
    jitter,
    measurements,
    vif_interval,
)
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.models.model import Need
from unknot.models.resampling import bootstrap, generator
from unknot.models.spec import ModelOptions
from unknot.output.blocks import Block, Heading, Text, pick
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import listed, plain
from unknot.progress import progress

_RESAMPLES = range(20, 100_001)


def stability(
    data: Any,
    formula: str | None = None,
    *,
    resamples: int = 500,
    noise: float = 0.05,
    seed: int = 0,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """How far do coefficients move, and how often do signs turn, if the data change a little?

    The model is refitted on bootstrap resamples of its rows, and again with normal noise added to
    its numeric predictors. The bootstrap also gives a 95% interval for each essential VIF.

    Args:
        resamples: The number of refits of each kind.
        noise: The noise's standard deviation, as a share of each predictor's. 0 adds none.
        seed: The same seed gives the same result.

    Example:
        >>> import unknot as uk
        >>> found = uk.stability(uk.example(), "CAL_change ~ plaque + bleeding", resamples=100)
        >>> low, high = found.tables["vif"].row(0)[2:4]
        >>> low < 11.6 < high
        True
    """
    if resamples not in _RESAMPLES:
        raise InputError(f"resamples must be a whole number from 20 to 100,000, not {resamples!r}.")
    if not 0 <= noise <= 1:
        raise InputError(f"noise is a share of a standard deviation, from 0 to 1, not {noise!r}.")
    random = generator(seed)
    case = Case(model := obtain(data, formula, options))
    if model.origin:
        model.require("Resampling", Need.OUTCOME)
    design = model.design
    draws = {
        "bootstrap": collect(
            model, bootstrap(model, random), progress(range(resamples), "Bootstrap")
        )
    }
    measured = measurements(model) if noise and design.outcome else {}
    if noisy := list(measured):
        refit = jitter(model, measured, noise, random)
        draws["noise"] = collect(model, refit, progress(range(resamples), "Noise"))
    low, high = vif_interval(case.inflation.essential, draws["bootstrap"].log_vifs, 0.95)
    tables = {"coefficients": _movement(case, draws)} if design.outcome else {}
    tables["vif"] = {
        "term": [term.name for term in design.formula.terms],
        "essential_vif": case.inflation.essential,
        "ci_low": low,
        "ci_high": high,
        "label": list(design.labels),
    }
    facts = {"resamples": resamples, "noise": noise, "seed": seed, "noise_added_to": noisy}
    findings = obstacles(case)

    def blocks() -> list[Block]:
        said = introduction(model, "Stability of")
        if design.outcome:
            said += _drawn(
                tables["coefficients"], "bootstrap", f"In {resamples:,} resamples of the rows"
            )
        if noisy:
            title = f"With noise of {plain(100 * noise)}% of an SD in {listed(noisy, most=5)}"
            said += _drawn(tables["coefficients"], "noise", title)
        shown = pick(tables["vif"], ["label", "essential_vif", "ci_low", "ci_high"])
        styles = dict.fromkeys(("ci_low", "ci_high"), "vif")
        return [
            *said,
            Heading("VIFs"),
            OldTable(shown, {"ci_low": "95% CI from"}, styles),
            *callouts(findings),
        ]

    return result("stability", model, tables, findings, blocks, facts)


def _movement(case: Case, draws: dict[str, Draws]) -> Columns:
    design, estimates = case.design, case.coefficients["estimate"]
    figures: dict[str, Array] = {"estimate": estimates, "std_error": case.coefficients["std_error"]}
    for kind, each in draws.items():
        values = np.where(np.isfinite(estimates), each.estimates, np.nan)
        drawn = distribution(values, 0.95)
        figures[f"{kind}_sd"] = drawn.sd
        figures[f"{kind}_low"], figures[f"{kind}_high"] = drawn.low, drawn.high
        with np.errstate(invalid="ignore"):
            turns = (values * estimates < 0).sum(axis=0)
            figures[f"{kind}_sign_turns"] = turns / np.isfinite(values).sum(axis=0)
        figures[f"{kind}_failed"] = np.isnan(values).sum(axis=0)
    columns = [design.columns[at] for at in design.fitted]
    return {
        "name": [column.name for column in columns],
        **{key: values[design.fitted] for key, values in figures.items()},
        "label": [column.label for column in columns],
    }


def _drawn(table: Columns, kind: str, title: str) -> list[Block]:
    parts = {
        "sd": ("SD", "std_error"),
        "low": ("95% from", "estimate"),
        "high": ("to", "estimate"),
        "sign_turns": ("sign turns", "share"),
    }
    labels = {f"{kind}_{key}": label for key, (label, _) in parts.items()}
    styles = {f"{kind}_{key}": style for key, (_, style) in parts.items()}
    said: list[Block] = [
        Heading(title),
        OldTable(pick(table, ["label", "estimate", "std_error", *labels]), labels, styles),
    ]
    if failed := table[f"{kind}_failed"][np.isfinite(table["estimate"])].max(initial=0):
        said.append(
            Text(
                f"Up to {failed:,} refits gave no finite estimate (a rare value was missed, "
                "or the rows separated). They are left out, so the true spread is wider.",
                quiet=True,
            )
        )
    return said
