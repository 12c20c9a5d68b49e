"""Proportional hazards or odds: the test by term, the ratios part by part, and their picture."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from unknot.analyses.shared.by_column import by_column, shortened
from unknot.data.variables import Array
from unknot.diagnostics.plot_summaries import group_means
from unknot.diagnostics.proportional_hazards import (
    partial_likelihood,
    scaled_schoenfeld,
    time_scale,
)
from unknot.diagnostics.proportional_odds import FEWEST_ROWS, categories_of, compared_categories
from unknot.diagnostics.proportionality import HAZARDS, Proportionality, proportionality_of
from unknot.inference.kinds import infer
from unknot.models.model import Model
from unknot.output.blocks import Blocks, Chart, Section
from unknot.output.tables import Column, Columns, Interval, Spanner, Table
from unknot.output.words import capital, counted, exact_percent, listed, p_is, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PANELS = 12
_MOST_WITH_INTERVALS = 2
_FIGURES = ("estimate", "std_error", "ci_low", "ci_high", "p_value")
_OVER_TIME = (
    "A small p suggests that a term's hazard ratio rises or falls over time, so that the model's "
    "is an average."
)


def _tested(model: Model) -> Proportionality | None:
    assumed = proportionality_of(model) if model.converged else None
    return assumed if assumed and not assumed.why_untestable(model) else None


def proportionality_tables(model: Model) -> dict[str, Columns]:
    if not (assumed := _tested(model)):
        return {}
    tests = assumed.tests(model).terms
    by_term = {
        "term": list(model.design.names),
        "statistic": [each.statistic for each in tests],
        "df": [each.df for each in tests],
        "p_value": [each.p_value for each in tests],
        "label": list(model.design.labels),
    }
    tables = [_ratios(model, assumed.part, *each) for each in assumed.parts(model)]
    by_part = {key: [value for table in tables for value in table[key]] for key in tables[0]}
    return {"proportionality": by_term, f"{assumed.part}s": by_part}


def _ratios(model: Model, key: str, name: str, part: Model | None) -> Columns:
    unknown = np.full(len(model.design.columns), np.nan)
    figures = {each: infer(part).coefficients[each] if part else unknown for each in _FIGURES}
    table = by_column(model, figures | model.family.scale.columns(figures))
    return {key: [name] * len(table["name"]), **table}


def proportionality_section(model: Model, tables: Mapping[str, Columns]) -> Section | None:
    if not (assumed := _tested(model)):
        return None
    statistic = "χ²" if assumed.tests(model).overall.df_residual == np.inf else "F"
    columns: list[str | Column] = ["label", Column("statistic", statistic), "df", "p_value"]
    notes = [_OVER_TIME if assumed is HAZARDS else _odds_note(model)]
    if model.spec.robust:
        notes.append("The tests use the model's robust errors.")
    blocks: Blocks = [
        Table(tables["proportionality"], columns, notes=[" ".join(notes)], most=60),
        _side_by_side(model, assumed, tables[f"{assumed.part}s"]),
    ]
    return Section("proportionality", f"{capital(assumed.name)}, by term", blocks)


def _odds_note(model: Model) -> str:
    note = (
        "A small p suggests that a term's odds ratio differs between the cuts of the outcome, so "
        "that the model's is an average."
    )
    names = categories_of(model).names
    if rare := sorted({*range(1, len(names) - 1)} - {*compared_categories(model).tolist()}):
        note += (
            f" The cuts on either side of {listed((names[at] for at in rare), 'or')} are not "
            f"compared, as under {FEWEST_ROWS} rows are in it or beyond it."
        )
    return note


def _side_by_side(model: Model, assumed: Proportionality, table: Columns) -> Table:
    scale, count = model.family.scale, len(model.design.reported)
    names = table[assumed.part][::count]
    data = {"label": table["label"][:count]}
    columns: list[str | Column | Spanner] = ["label"]
    for at, name in enumerate(names):
        ratio, low, high = keys = [f"{key}_{at}" for key in scale.keys]
        for key, source in zip(keys, scale.keys, strict=True):
            data[key] = table[source][at * count : (at + 1) * count]
        if len(names) > _MOST_WITH_INTERVALS:
            columns.append(Column(ratio, name, "effect"))
        else:
            interval = Interval(model.spec.level, low, high, format="effect")
            columns.append(Spanner(name, [Column(ratio, scale.name, "effect"), interval]))
    if assumed is HAZARDS:
        note = f"Each period of {_time_name(model)} is fitted alone, with about half of the events."
    else:
        outcome = categories_of(model).title
        note = f"Odds ratios from a logistic model of {outcome} being above each category."
    if not np.isfinite(table["std_error"]).all():
        note += f" Where a ratio is 0, infinite or missing, that {assumed.part} cannot estimate it."
    return shortened(Table(data, columns, notes=[note]), model.design)


def _time_name(model: Model) -> str:
    assert model.design.outcome
    assert model.design.outcome.survival
    return model.design.label(model.design.outcome.survival.parts.stop)


def proportionality_chart(model: Model) -> Chart | None:
    if not (assumed := _tested(model)):
        return None
    design, (terms, overall) = model.design, assumed.tests(model)
    slopes = np.flatnonzero(model.estimated[1:]) + 1
    p_values = np.array([terms[design.columns[at].term].p_value for at in slopes])
    if not len(columns := np.sort(slopes[np.argsort(p_values, kind="stable")[:MOST_PANELS]])):
        return None
    labels = [design.columns[at].label for at in columns]
    remark = ""
    if len(columns) < len(slopes):
        remark = f" These are the {len(columns)} of {len(slopes):,} columns with the smallest p."

    def draw() -> "Figure":
        if assumed is HAZARDS:
            return _schoenfeld(model, columns, labels, remark)
        return _by_cut(model, assumed, columns, labels, remark)

    shown = "Scaled Schoenfeld residuals over time" if assumed is HAZARDS else "Odds ratios by cut"
    description = f"{shown}, for {listed(labels, most=6)}."
    if not np.isnan(overall.p_value):
        description += f" The test of {assumed.name} has {p_is(overall.p_value)}."
    return Chart(capital(assumed.name), description, draw)


def _schoenfeld(model: Model, columns: Array, labels: list[str], remark: str) -> "Figure":
    from unknot.output.charts.proportionality import over_time
    from unknot.output.charts.scatter import AxisData, Scatter

    places, residuals = scaled_schoenfeld(model, columns)
    scale, times = time_scale(model)[places], partial_likelihood(model).risk_sets.times[places]
    x = AxisData(_time_name(model), scale)
    variance, bars = None, ", ±2 standard errors"
    if model.spec.robust:
        variance, bars = np.nan, ", with no error bars, as they would not be robust ones"
    panels = [
        Scatter(x, AxisData(label, each), group_means(scale, each, variance=variance))
        for label, each in zip(labels, residuals, strict=True)
    ]
    ticks = _time_ticks(np.sort(times), np.sort(scale))
    note = (
        f"Scaled Schoenfeld residuals of {counted(len(places), 'event')}. Rings are their means in "
        f"groups{bars}. Each estimates the log hazard ratio at its time, and should stay near the "
        f"dashed line, which is the model's. Time is on the Kaplan-Meier scale.{remark}"
    )
    return over_time(panels, model.fit.estimates[columns], ticks, note)


def _time_ticks(times: Array, scale: Array) -> tuple[Array, list[str]]:
    """The places and names of a few round times, evenly spread along the scale."""
    evenly = np.interp(scale[0] + np.ptp(scale) * np.array([0.1, 0.5, 0.9]), scale, times)
    digits = 2 + int(np.log10(max(evenly[-1] / (np.ptp(evenly) or np.inf), 1)))
    rounded = sorted({float(f"{each:.{digits}g}") for each in evenly})
    return np.interp(rounded, times, scale), list(map(plain, rounded))


def _by_cut(
    model: Model, assumed: Proportionality, columns: Array, labels: list[str], remark: str
) -> "Figure":
    from unknot.output.charts.proportionality import by_cut

    scale, categories = model.family.scale, categories_of(model)
    tables = [_ratios(model, assumed.part, *each) for each in assumed.parts(model)]
    places = np.searchsorted(model.design.reported, columns)
    ratios = np.array([[table[key][places] for key in scale.keys] for table in tables]).T
    note = (
        f"Odds ratios from a logistic model at each cut, with {exact_percent(model.spec.level)} "
        f"intervals. They should stay near the dashed line, which is the model's.{remark}"
    )
    common = scale(model.fit.estimates[columns])
    return by_cut(f"{categories.title} above", categories.names[:-1], labels, ratios, common, note)
