"""Pictures of calibration and discrimination."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from unknot.analyses.residuals.proportionality import MOST_PANELS
from unknot.data.variables import Array
from unknot.diagnostics.calibration import Cells, by_pattern, by_probability
from unknot.diagnostics.plot_summaries import roc_curve, wilson
from unknot.diagnostics.proportional_odds import categories_of
from unknot.diagnostics.review import Review
from unknot.models.model import Model
from unknot.output.blocks import Chart
from unknot.output.words import counted, exact_percent, listed, share

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def calibration_charts(model: Model, reviewed: Review) -> dict[str, Chart]:
    charts = {}
    if reviewed.deciles:
        charts["calibration"] = _calibration(model, reviewed.deciles)
        charts["roc"] = _roc(model, cast(float, reviewed.facts["auc"]))
    if reviewed.by_category:
        charts["calibration"] = _by_category(model, reviewed.by_category)
    return charts


def _no_intervals(model: Model) -> str:
    if model.spec.robust:
        return "they would not be robust ones"
    return "" if model.family.fixed_dispersion else "they would not allow for the dispersion"


def _shares(model: Model, cells: Cells) -> Array:
    """For each group: the share expected, that observed, and the two ends of its interval."""
    observed = cells.observed / cells.n
    ends = [observed, observed] if _no_intervals(model) else wilson(cells, model.spec.level)
    return np.array([cells.expected / cells.n, observed, *ends])


def _calibration_note(model: Model) -> str:
    lines = f"lines are {exact_percent(model.spec.level)} Wilson intervals"
    if reason := _no_intervals(model):
        lines = f"no intervals are drawn, as {reason}"
    return (
        f"Rows are grouped by predicted probability; {lines}. These are the rows that were "
        "fitted, so new rows may agree less well."
    )


def _by_category(model: Model, categories: Sequence[Cells]) -> Chart:
    names = categories_of(model).names[:MOST_PANELS]

    def draw() -> "Figure":
        from unknot.output.charts.checks import calibrations

        note = _calibration_note(model)
        if len(names) < len(categories):
            note += f" These are the first {len(names)} of {len(categories)} categories."
        return calibrations(
            names, [_shares(model, each) for each in categories[: len(names)]], note
        )

    description = f"Observed against predicted shares of {listed(names, most=6)}, in groups."
    return Chart("Calibration", description, draw)


def _calibration(model: Model, cells: Cells) -> Chart:
    expected, observed = cells.expected / cells.n, cells.observed / cells.n
    worst = np.abs(observed - expected).argmax()

    def draw() -> "Figure":
        from unknot.output.charts.checks import calibration

        return calibration(_shares(model, cells), _calibration_note(model))

    description = (
        f"Observed against predicted risk in {counted(len(cells.n), 'group')}. The widest gap is "
        f"{observed[worst]:.1%} observed against {expected[worst]:.1%} predicted."
    )
    return Chart("Calibration", description, draw)


def _roc(model: Model, auc: float) -> Chart:
    def draw() -> "Figure":
        from unknot.output.charts.checks import roc

        note = "The dashed line is chance. These are the rows fitted, which flatters the curve."
        return roc(roc_curve(by_probability(by_pattern(model))), f"AUC {share(auc, 3)}", note)

    return Chart("ROC curve", f"ROC curve, with an area of {share(auc, 3)} under it.", draw)
