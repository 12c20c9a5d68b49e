"""Pictures of fitted probabilities."""

from typing import TYPE_CHECKING

import numpy as np

from unknot.diagnostics.calibration import Cells, by_pattern, by_probability
from unknot.diagnostics.plot_summaries import roc_curve, wilson
from unknot.models.model import Model
from unknot.output.blocks import Chart
from unknot.output.words import counted, plain, share

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def calibration_chart(model: Model, cells: Cells) -> Chart:
    expected, observed = cells.expected / cells.n, cells.observed / cells.n
    worst = np.abs(observed - expected).argmax()

    def draw() -> "Figure":
        from unknot.output.charts.checks import calibration

        lines = f"lines are {plain(100 * model.spec.level)}% Wilson intervals"
        ends = wilson(cells, model.spec.level)
        if model.spec.robust:
            lines = "no intervals are drawn, as they would not be robust ones"
            ends = np.array([observed, observed])
        note = (
            f"Rows are grouped by predicted probability; {lines}. These are the rows that were "
            "fitted, so new rows may agree less well."
        )
        return calibration(expected, observed, ends, note)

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
