"""A whole path of the elastic net at once, by proximal gradient steps with Polyak's momentum.

One matrix product serves every penalty. The steps needed grow with the condition index, so this
is for columns that are not collinear.
"""

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import norms
from unknot.remedy.shrinkage.standardized import Scaled

_MOST_CONDITION_INDEX = 20
_TOLERANCE = 1e-9
"""A bound on the slopes' error, as a share of their length."""
_ROUNDS, _STEPS = 30, 10


def proximal_path(scaled: Scaled, l1: Array, l2: Array) -> Array:
    """A column of slopes for each pair of penalties, NaN unless it is shown to be the minimum."""
    path = np.full((len(l1), len(scaled.varying)), np.nan)
    if len(scaled.x) < len(scaled.varying):
        return path.T
    least, most = np.linalg.eigvalsh(scaled.gram)[[0, -1]]
    if not least * _MOST_CONDITION_INDEX**2 > most:
        return path.T
    # In these units, single precision can hold every gradient.
    unit = np.abs(moments := scaled.y @ scaled.x).max() or 1.0
    gram, moments = scaled.gram / most, moments / unit
    rough = gram.astype(np.float32)
    l1, l2, least = l1[:, None] / unit, l2[:, None] / most, least / most
    left = np.arange(len(path))
    slopes, change = np.zeros((2, *path.shape))
    for _ in range(_ROUNDS):
        gradient = moments - slopes @ gram
        subgradient = _subgradient(gradient - l2 * slopes, slopes, l1)
        is_done = norms(subgradient) <= _TOLERANCE * (least + l2[:, 0]) * norms(slopes)
        path[left[is_done]] = slopes[is_done]
        if is_done.all():
            break
        left, l1, l2, slopes, change, gradient = (
            each[~is_done] for each in (left, l1, l2, slopes, change, gradient)
        )
        high, low = np.sqrt(1 + l2), np.sqrt(least + l2)
        rate, momentum = (2 / (high + low)) ** 2, ((high - low) / (high + low)) ** 2
        for _ in range(_STEPS):
            ahead = (1 - rate * l2) * slopes + rate * gradient + momentum * change
            ahead -= np.clip(ahead, -rate * l1, rate * l1)
            change, slopes = ahead - slopes, ahead
            gradient -= change.astype(np.float32) @ rough  # The next round mends its last digits.
    return path.T * (unit / most)


def _subgradient(gradient: Array, slopes: Array, l1: Array) -> Array:
    """The shortest subgradient, which is zero at the minimum."""
    return gradient - np.where(slopes, l1 * np.sign(slopes), np.clip(gradient, -l1, l1))
