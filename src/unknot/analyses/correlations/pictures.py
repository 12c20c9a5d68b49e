"""Variables in pairs: a heat map and a scatterplot matrix."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unknot.descriptives.association import Associations
from unknot.diagnostics.plot_data import values_of
from unknot.diagnostics.plot_summaries import grouped_order
from unknot.formula.syntax import Node
from unknot.models.model import Model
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


def pair_charts(
    model: Model, found: Associations, names: Sequence[str], nodes: Sequence[Node]
) -> dict[str, Chart]:
    design, count = model.design, len(names)
    predictors = count - bool(design.outcome)
    values = np.where(np.logical_or.outer(*[found.categorical] * 2), abs(found.value), found.value)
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

        order = np.append(grouped_order(values[:predictors, :predictors]), range(predictors, count))
        order = order.astype(int)
        note = f"Cells show {measures}. Related variables are placed together"
        note += ", and the outcome last." if design.outcome else "."
        note += " Grey: a variable never varies." * bool(np.isnan(values).any())
        return heat_map([names[at] for at in order], values[np.ix_(order, order)], note)

    def scatter() -> "Figure":
        from unknot.output.charts.clouds import Variable
        from unknot.output.charts.pairs import scatter_matrix

        sample = values_of(model, [nodes[at] for at in chosen], _MOST_ROWS)
        factors = [design.factors.get(node) for node in nodes[:predictors]]
        factors += [design.outcome.factor] if design.outcome else []
        variables = [
            Variable(names[at], each, factor.names if (factor := factors[at]) else ())
            for at, each in zip(chosen, sample, strict=True)
        ]
        note = f"Numbers are {measures}."
        note += " Points are shaken apart within a level." * bool(found.categorical[chosen].any())
        if len(chosen) < count:
            note += (
                f" Of {predictors:,} predictors, these {len(chosen) - count + predictors} are the "
                "most related to another."
            )
        if sample.shape[1] < model.n:
            note += (
                f" Points and bars are an even sample of {sample.shape[1]:,} of {model.n:,} rows."
            )
        return scatter_matrix(variables, values[np.ix_(chosen, chosen)], note)

    description = f"Heat map of the associations among {count:,} variables. {strongest}"
    charts = {"heatmap": Chart("Correlations", description, heat_map)}
    if model.source.has_rows:
        description = f"Scatterplots of each pair of {listed(names[at] for at in chosen)}."
        description += f" {strongest}" * (one in chosen and other in chosen)
        charts["scatter"] = Chart("Scatterplot matrix", description, scatter)
    return charts
