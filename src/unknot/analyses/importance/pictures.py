"""The shares of R², as bars."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from unknot.analyses.importance.text import ranked
from unknot.analyses.shared.shares import variation_name
from unknot.findings.case import Case
from unknot.models.model import Model
from unknot.output.blocks import Chart
from unknot.output.tables import Columns
from unknot.output.words import exact_percent, share

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 25


def importance_chart(model: Model, table: Columns, facts: Mapping[str, Any]) -> dict[str, Chart]:
    if not np.isfinite(table["shapley"]).all():
        return {}
    order = ranked(table)[:_MOST_BARS]
    labels, values = [table["label"][at] for at in order], table["shapley"][order]
    whole = f"the {variation_name(model)} of {Case(model).outcome}"
    scale = f"Share of {whole}"
    total = share(facts["r2"], 3)

    def draw() -> "Figure":
        from unknot.output.charts.importance import importance_bars

        weights = table["relative_weight"][order]
        note = f"Bars are Shapley shares, which add up to {total}."
        if len(order) < len(table["label"]):
            note += f" These are the {len(order)} largest of {len(table['label']):,}."
        if not facts["exact"]:
            note += f" They are estimated from {facts['orders']:,} random orders of entry."
        intervals = None
        if facts["resamples"]:
            intervals = table["ci_low"][order], table["ci_high"][order]
            note += f" Lines are their {exact_percent(model.spec.level)} bootstrap intervals."
        if np.isfinite(weights).all():
            note += " Diamonds are relative weights."
        note += " A share is no causal effect."
        return importance_bars(labels, values, weights, intervals, scale, note)

    largest = "; ".join(f"{labels[at]}, {share(values[at], 3)}" for at in range(len(order))[:3])
    description = f"The model explains {total} of {whole}. The largest shares are: {largest}."
    return {"importance": Chart("Importance of each predictor", description, draw)}
