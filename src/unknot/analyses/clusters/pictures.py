"""The tree of variables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unknot.collinearity.clusters import Cluster
from unknot.data.variables import Array
from unknot.output.blocks import Chart
from unknot.output.words import counted, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def tree_chart(
    labels: Sequence[str], tree: Array, found: Sequence[Cluster], least: float | None
) -> dict[str, Chart]:
    """The largest cluster comes first. With no `least`, the cut is drawn between two joins."""
    if not len(tree):
        return {}
    joined = len(labels) - len(found)
    levels = np.concatenate([[1], 1 - tree[:, 2], [0]])
    cut = levels[joined : joined + 2].mean() if least is None else least
    marked = [each.representative for each in found if len(each.members) > 1]
    count = counted(len(found), "cluster")

    def draw() -> "Figure":
        from unknot.output.charts.dendrogram import dendrogram

        note = f"Variables that join further left are more alike. The dashed line makes {count}."
        return dendrogram(labels, tree, joined, cut, marked, note)

    description = f"The {len(labels):,} variables make {count}."
    if marked:
        description += f" The largest has {listed(labels[at] for at in found[0].members)}."
    return {"dendrogram": Chart("Clusters of variables", description, draw)}
