"""A tree of variables, with its leaves down the left side."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list

from unknot.data.variables import Array
from unknot.output.charts.lettering import INK
from unknot.output.charts.sheet import (
    BLUE,
    DASHES,
    EDGE,
    GREY,
    ORANGE,
    RowLabels,
    reference_line,
    sheet,
)

_TOP, _RIGHT = 0.15, 0.25
_TALLEST = 7.8


def dendrogram(
    labels: Sequence[str], tree: Array, joined: int, cut: float, marked: Sequence[int], note: str
) -> Figure:
    """The first `joined` rows of the tree make the clusters, which alternate in colour."""
    order = leaves_list(tree)
    names = RowLabels.of([labels[at] for at in order], pitch=0.15)
    if names.height > _TALLEST:
        names = RowLabels([""] * len(order), 3 * EDGE, _TALLEST / len(order))
        note += " There are too many variables to name here."
        marked = []
    if marked:
        note += " A dot marks the representative of each that has several members."
    figure = sheet(_TOP + names.height + 0.45, note)
    axes = names.beside(figure, _TOP, _RIGHT, "Mean similarity at which they join")
    rows = np.argsort(order).astype(float).tolist()
    levels = [1.0] * len(rows)
    branches = []
    for one, other, distance, _ in tree:
        one, other, level = int(one), int(other), 1 - distance
        ends = [levels[one], level, level, levels[other]]
        branches.append(np.column_stack([ends, np.repeat([rows[one], rows[other]], 2)]))
        rows.append((rows[one] + rows[other]) / 2)
        levels.append(level)
    width = 1.3 if any(names.texts) else 0.5
    colours = _colours(tree, joined, rows)
    axes.add_collection(LineCollection(branches, colors=colours, lw=width, clip_on=False))
    places = [rows[at] for at in marked]
    axes.plot(np.ones(len(places)), places, "o", ms=4, color=INK, clip_on=False, zorder=3)
    reference_line(axes, cut, upright=True, dashes=DASHES)
    axes.set_xlim(1, 0)
    return figure


def _colours(tree: Array, joined: int, rows: Sequence[float]) -> list[str]:
    """Of each join."""
    leaves = len(tree) + 1
    tops = list(range(len(rows)))
    for at in reversed(range(joined)):
        for child in tree[at, :2].astype(int):
            tops[child] = tops[leaves + at]
    own = tops[leaves : leaves + joined]
    downwards = sorted(set(own), key=rows.__getitem__)
    colours = {top: ORANGE if at % 2 else BLUE for at, top in enumerate(downwards)}
    return [colours[top] for top in own] + [GREY] * (len(tree) - joined)
