"""Pictures of a logistic model's probabilities."""

from typing import TYPE_CHECKING

import numpy as np

from unknot.diagnostics.calibration import Cells, by_pattern, by_probability
from unknot.diagnostics.plot_summaries import roc_curve, wilson
from unknot.models.model import Model
from unknot.output.blocks import Chart
from unknot.output.words import counted, share

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def calibration_chart(cells: Cells) -> Chart:
    expected, observed = cells.expected / cells.n, cells.observed / cells.n
    worst = np.abs(observed - expected).argmax()

    def draw() -> "Figure":
        from unknot.output.charts.checks import calibration

        note = (
            "Rows are grouped by predicted probability; lines are 95% Wilson intervals. These are "
            "the rows that were fitted, so new rows may agree less well."
        )
        return calibration(expected, observed, wilson(cells), note)

    description = (
        f"Observed against predicted risk in {counted(len(cells.n), 'group')}. The widest gap is "
        f"{observed[worst]:.1%} observed against {expected[worst]:.1%} predicted."
    )
    return Chart("Calibration", description, draw)


def roc_chart(model: Model, auc: float) -> Chart:
    def draw() -> "Figure":
        from unknot.output.charts.checks import roc

        note = "The dashed line is chance. These are the rows fitted, which flatters the curve."
        return roc(roc_curve(by_probability(by_pattern(model))), f"AUC {share(auc, 3)}", note)

    return Chart("ROC curve", f"ROC curve, with an area of {share(auc, 3)} under it.", draw)
