"""How well a model predicts rows that it was not fitted to."""

from dataclasses import replace

import numpy as np

from unknot.models.folds import Folds
from unknot.models.model import Model


def cv_error(model: Model, folds: Folds) -> float:
    """The error of a model on folds that were made for any model with the same rows.

    It is NaN if some fold leaves no finite fit, as under separation.
    """
    folds = folds if folds.model is model else replace(folds, model=model)
    deviance = 0.0
    for fold in range(folds.count):
        deviance += folds.held_out(fold)
        if np.isnan(deviance):
            return np.nan
    return error_of(model, deviance)


def error_of(model: Model, deviance: float) -> float:
    """From the deviance of all rows: its weighted mean, as the family measures error."""
    return float(model.family.measure.error(deviance / model.base.summary.weight))
