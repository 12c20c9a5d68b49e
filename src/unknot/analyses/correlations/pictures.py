"""Variables in pairs: a heat map and a scatterplot matrix."""

from typing import TYPE_CHECKING

import numpy as np

from unknot.descriptives.association import Associations
from unknot.diagnostics.plot_data import values_of
from unknot.diagnostics.plot_summaries import grouped_order
from unknot.models.model import Model, Need
from unknot.output.blocks import Chart
from unknot.output.words import listed, share

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_VARIABLES = 6
_MOST_ROWS = 1_500
_MEASURES = (
    "Pearson's r for two numbers, the correlation ratio for a number and a category, and Cramér's "
    "V for two categories"
)


def pair_charts(model: Model, found: Associations) -> dict[str, Chart]:
    design, names, values = model.design, found.names, found.strength
    count, predictors = len(names), len(design.spans)
    sizes = np.nan_to_num(np.abs(values), nan=-1) - 2 * np.eye(count)
    if sizes.max() < 0:
        return {}
    one, other = divmod(int(sizes.argmax()), count)
    strongest = (
        f"The strongest pair is {names[one]} and {names[other]} ({share(values[one, other])})."
    )
    measures = _MEASURES if found.categorical.any() else "Pearson's r"
    closest = np.argsort(-sizes[:predictors, :predictors].max(axis=1), kind="stable")
    chosen = [*np.sort(closest[: _MOST_VARIABLES - count + predictors]), *range(predictors, count)]

    def heat_map() -> "Figure":
        from unknot.output.charts.matrices import heat_map

        order = [*grouped_order(values[:predictors, :predictors]), *range(predictors, count)]
        note = f"Cells show {measures}. Related variables are placed together"
        note += ", and the outcome last." if design.outcome else "."
        if np.isnan(values).any():
            note += " Grey: a variable never varies."
        return heat_map([names[at] for at in order], values[np.ix_(order, order)], note)

    def scatter() -> "Figure":
        from unknot.output.charts.pairs import scatter_matrix
        from unknot.output.charts.scatter import AxisData

        sample = values_of(model, [found.nodes[at] for at in chosen], _MOST_ROWS)
        factors = [design.factors.get(node) for node in design.formula.parts]
        factors += [design.outcome.factor] if design.outcome else []
        variables = [
            AxisData(names[at], each, factor.names if (factor := factors[at]) else ())
            for at, each in zip(chosen, sample, strict=True)
        ]
        note = f"Numbers are {measures}."
        if found.categorical[chosen].any():
            note += " Points are shaken apart within a level."
        if (shown := len(chosen) - count + predictors) < predictors:
            note += f" Of {predictors:,} predictors, these {shown} are the most related to another."
        if (taken := sample.shape[1]) < model.n:
            note += f" Points and bars are an even sample of {taken:,} of {model.n:,} rows."
        return scatter_matrix(variables, values[np.ix_(chosen, chosen)], note)

    description = f"Heat map of the associations among {count:,} variables. {strongest}"
    charts = {"heatmap": Chart("Correlations", description, heat_map)}
    if model.has(Need.ROWS):
        description = f"Scatterplots of each pair of {listed(names[at] for at in chosen)}."
        if one in chosen and other in chosen:
            description += f" {strongest}"
        charts["scatter"] = Chart("Scatterplot matrix", description, scatter)
    return charts
