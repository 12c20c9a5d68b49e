"""How far the results move under resampling and under small errors of measurement."""

from typing import Any, Unpack

import numpy as np

from unknot.analyses.shared.by_column import by_column, by_equation, shortened
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.resampled import resampled_units, split_subjects
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.collinearity.stability import collect, distribution, jitter, measurements, vif_interval
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.inference.description import unit_name
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.models.resampling import (
    bootstrap,
    generator,
    grouping,
)
from unknot.output.blocks import Blocks, Section, quiet
from unknot.output.tables import Column, Columns, Interval, Table
from unknot.output.words import exact_percent, listed


def stability(
    data: Any,
    formula: str | None = None,
    *,
    resamples: int = 500,
    noise: float = 0.05,
    seed: int = 0,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """How far do coefficients move, and how often do signs reverse, if the data change a little?

    The model is refitted on bootstrap resamples of its rows, or of its whole clusters, and again
    with normal noise added to its numeric predictors. The bootstrap also gives an interval for each
    VIF after centring.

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
    if not 20 <= resamples <= 100_000:
        raise InputError(f"resamples must be a whole number from 20 to 100,000, not {resamples!r}.")
    if not 0 <= noise <= 1:
        raise InputError(f"noise is a share of a standard deviation, from 0 to 1, not {noise!r}.")
    random = generator(seed)
    model = obtain(data, formula, options)
    if not model.has(Need.FORMULA):  # Its VIFs may rest on weights that only a refit can give.
        model.require("Resampling", Need.OUTCOME)
    model.require("Resampling", Need.ROWS)
    resampled = resampled_units(model)
    case = Case(model)
    design, level = model.design, model.spec.level
    draws = collect(model, bootstrap(model, random), resamples, "Bootstrap")
    estimates = {"bootstrap": draws.estimates}
    titles = {"bootstrap": f"In {resamples:,} resamples of {resampled}"} if design.outcome else {}
    measured = measurements(model) if noise and design.outcome else {}
    if noisy := list(measured):
        refit = jitter(model, measured, noise, random)
        estimates["noise"] = collect(model, refit, resamples, "Noise").estimates
        names = listed(noisy, most=5)
        titles["noise"] = f"With noise of {exact_percent(noise)} of an SD in {names}"
    low, high = vif_interval(case.inflation.essential, draws.log_vifs, level)
    tables: dict[str, Columns] = {}
    if design.outcome:
        tables["coefficients"] = by_equation(model, lambda each: _movement(each, estimates))
    tables["vif"] = {
        "term": list(design.names),
        "essential_vif": case.inflation.essential,
        "ci_low": low,
        "ci_high": high,
        "label": list(design.labels),
    }
    facts = {"resamples": resamples, "noise": noise, "seed": seed, "noise_added_to": noisy}
    facts["resampled"] = "clusters" if model.clusters else unit_name(model)
    findings = obstacles(case)

    def blocks() -> Blocks:
        note = f"Intervals are from resamples of {resampled}." if grouping(model) else None
        interval = Interval(level, format="digits3")
        vifs = Table(tables["vif"], ["label", "essential_vif", interval], notes=[note])
        return [
            introduction(model, "Stability of"),
            quiet(split_subjects(model)),
            [
                Section(kind, title, [_table(model, tables["coefficients"], kind)])
                for kind, title in titles.items()
            ],
            Section("vif", "VIFs", [vifs]),
            callouts(findings),
        ]

    return result("stability", model, tables, findings, blocks, facts)


def _causes(model: Model) -> str:
    if model.censored:
        return "a rare value was missed, or the likelihood had no maximum"
    if model.design.outcome and model.design.outcome.categories:
        return "a rare value or a category of the outcome was missed, or the rows separated"
    return "a rare value was missed, or the rows separated"


def _movement(model: Model, draws: dict[str, Array]) -> Columns:
    coefficients = infer(model).coefficients
    estimates = coefficients["estimate"]
    figures = {"estimate": estimates, "std_error": coefficients["std_error"]}
    for kind, each in draws.items():
        values = np.where(np.isfinite(estimates), each[:, model.equation or 0], np.nan)
        drawn = distribution(values, model.spec.level)
        with np.errstate(invalid="ignore"):
            turns = (values * estimates < 0).sum(axis=0) / np.isfinite(values).sum(axis=0)
        figures |= {
            f"{kind}_sd": drawn.sd,
            f"{kind}_low": drawn.low,
            f"{kind}_high": drawn.high,
            f"{kind}_sign_turns": turns,
            f"{kind}_failed": np.isnan(values).sum(axis=0),
        }
    return by_column(model, figures)


def _table(model: Model, table: Columns, kind: str) -> Table:
    level = model.spec.level
    heading = f"{exact_percent(level)} range"
    drawn: list[Column | Interval] = [
        Column(f"{kind}_sd", "SD"),
        Interval(level, f"{kind}_low", f"{kind}_high", heading=heading, format="estimate"),
        Column(f"{kind}_sign_turns", "sign reversals", "percent"),
    ]
    failed = table[f"{kind}_failed"][np.isfinite(table["estimate"])].max(initial=0)
    note = (
        f"Up to {failed:,} refits gave no finite estimate ({_causes(model)}). They are left out, "
        "so the true spread is wider."
    )
    estimate = Column("estimate", model.family.scale.link_name)
    shown = Table(table, ["label", estimate, "std_error", *drawn], notes=[note] if failed else [])
    return shortened(shown, model.design)
