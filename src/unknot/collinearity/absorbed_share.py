"""How much of each term the fixed effects absorb."""

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import norms, squares, svd
from unknot.models.regression import Regression


def absorbed_shares(regression: Regression) -> Array:
    """The R² of each term on the effects: for several columns, their mean squared canonical r."""
    between = regression.between
    whole = np.vstack([between, regression.root[1:]])
    lengths = norms(whole.T)

    def share(span: Array) -> float:
        if not len(varying := span[lengths[span] > regression.noise[span]]):
            return np.nan
        axes, sizes, _ = svd(whole[:, varying] / lengths[varying])
        return float(squares(axes[: len(between), sizes > 1e-7].T).mean())

    return np.minimum([share(span) for span in regression.design.spans], 1)
