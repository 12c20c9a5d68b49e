"""Correlations between terms, in a form that no coding changes."""

from dataclasses import replace

import numpy as np

from unknot.collinearity.attribution import attribution
from unknot.data.variables import Array
from unknot.models.regression import Regression, solve


def centred_cosines(regression: Regression) -> Array:
    """Between the orthonormal columns of each term's own part, centred whatever the model."""
    if not regression.constant:
        design = regression.design
        design = replace(design, centring=replace(design.centring, constant={0: 1.0}))
        regression = solve(design, regression.summary, np.arange(len(design.columns)))
    return attribution(regression, 0).cosines
