"""Confidence bands, from the interval at each point of a curve."""

from dataclasses import replace

import numpy as np

from unknot.data.variables import Array
from unknot.inference.wald import Inference

PROFILED_POINTS = 7


def wald(inference: Inference) -> Inference:
    """With the same errors, and intervals that need no refit."""
    return replace(inference, profile=False)


def band(inference: Inference, rows: Array, shift: float = 0, smooth: bool = True) -> Array:
    """Three rows, on the link scale: the estimates and the two ends of their intervals.

    A profile limit takes several fits. Its distance from the estimate, in standard errors, changes
    slowly along a `smooth` curve, so it is found at a few points and interpolated.
    """
    interpolated = smooth and inference.profile
    table = dict((wald(inference) if interpolated else inference).contrast(rows, shift))
    known = np.flatnonzero(table["std_error"] > 0)
    if interpolated and len(known):
        few = np.unique(known[np.linspace(0, len(known) - 1, PROFILED_POINTS).astype(int)])
        exact = inference.contrast(rows[few], shift)
        for end in ("ci_low", "ci_high"):
            distances = (exact[end] - exact["estimate"]) / exact["std_error"]
            everywhere = np.interp(np.arange(len(rows)), few, distances)
            table[end] = table["estimate"] + everywhere * table["std_error"]
    return np.array([table["estimate"], table["ci_low"], table["ci_high"]])
