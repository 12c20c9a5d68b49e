"""The calibration plot of a validation."""

from typing import TYPE_CHECKING

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.validation.curves import Target, calibration_curves, why_no_curve
from unknot.diagnostics.validation.held import Held
from unknot.diagnostics.validation.measures import predicts_events
from unknot.diagnostics.validation.optimism import Bootstrap, Optimism
from unknot.output.blocks import Chart
from unknot.output.words import number, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def calibration_chart(
    target: Target, held: Held, estimates: Array, resampling: tuple[Bootstrap, Optimism] | None
) -> dict[str, Chart]:
    if why_no_curve(target.model):
        return {}
    if (found := calibration_curves(target, held, estimates, resampling)) is None:
        return {}
    curves = {"New rows": found.observed}
    if found.corrected is not None:
        curves = {"Corrected for optimism": found.corrected, "Apparent": found.observed}
    what, is_chance = _quantity(target)
    if is_chance:
        curves = {name: np.clip(values, 0, 1) for name, values in curves.items()}
    note = (
        "The diagonal is perfect calibration. Outcomes are smoothed over the middle 96% of the "
        "predictions, whose spread is in grey."
    )
    if target.model.censored:
        note += " Censoring is taken to be unrelated to risk."

    def draw() -> "Figure":
        from unknot.output.charts import validation

        labels = f"Predicted {what}", f"Observed {what}"
        return validation.calibration_curves(found.predicted, curves, found.histogram, labels, note)

    name, observed = next(iter(curves.items()))
    worst = np.nan_to_num(np.abs(observed - found.predicted)).argmax()
    description = (
        f"Observed against predicted {what} ({name.lower()}). The widest gap is "
        f"{number(observed[worst])} observed against {number(found.predicted[worst])} predicted."
    )
    return {"calibration": Chart("Calibration", description, draw)}


def _quantity(target: Target) -> tuple[str, bool]:
    """What is predicted, and whether it is a probability."""
    model, outcome = target.model, target.model.design.outcome
    assert outcome
    if model.censored:
        return f"risk by time {plain(target.horizon)}", True
    if outcome.categories:
        relation = "=" if model.n_equations > 1 else "≥"
        name = outcome.categories.names[target.category]
        return f"probability of {outcome.title} {relation} {name}", True
    return ("risk", True) if predicts_events(model) else (outcome.title, False)
