"""Draws of a model's coefficients, and the multinomial model that imputes a factor."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.models.families.joint import Expansion

_PRIOR_PRECISION = 1 / 2.5**2
"""Of a standardized coefficient. It keeps one finite under separation, or for a rare level."""
_ITERATIONS = 50


class Posterior(NamedTuple):
    """Its normal approximation."""

    mode: Array
    root: Array
    """The upper factor of its precision."""

    def draw(self, random: np.random.Generator, dispersion: float = 1) -> Array:
        noise = random.standard_normal(self.mode.size) * np.sqrt(dispersion)
        return self.mode + np.linalg.solve(self.root, noise).reshape(self.mode.shape)


def posterior_of(
    expand: Callable[[Array], Expansion], start: Array, unit: float = 1, free: Array | int = 0
) -> Posterior:
    """By Newton's method, until a step is within the noise of a draw. `unit` is the dispersion.

    The prior leaves the `free` parameters, which are intercepts, nearly alone.
    """
    prior = np.full(start.shape, _PRIOR_PRECISION * unit)
    prior[..., free] *= 1e-4
    best = -np.inf
    point = start
    step = np.zeros(start.shape)
    root = np.eye(start.size)
    for _ in range(_ITERATIONS):
        trial = point + step
        found = expand(trial)
        if not (value := found.objective - (prior * trial**2).sum() / 2) > best:
            step = step / 2
            continue
        best, point = value, trial
        precision = found.information + np.diag(prior.ravel() + 1e-12 * found.information.max())
        root = np.linalg.cholesky(precision, upper=True)
        gradient = (found.gradient - prior * point).ravel()
        step = np.linalg.solve(precision, gradient).reshape(start.shape)
        if gradient @ step.ravel() < start.size * unit / 4:
            break
    return Posterior(point + step, root)


def log_probabilities(coefficients: Array, predictors: Array) -> Array:
    """A row for each class, of which the first is the reference."""
    logits = np.vstack([np.zeros(len(predictors)), coefficients @ predictors.T])
    logits -= logits.max(axis=0)
    return logits - np.log(np.exp(logits).sum(axis=0))


def class_posterior(predictors: Array, classes: Array, start: Array | None) -> Posterior:
    """Of a multinomial model, with a row of coefficients for each class but the first."""
    counts = np.bincount(classes)
    others = len(counts) - 1
    size = predictors.shape[1]
    members = classes == np.arange(others + 1)[:, None]

    def expand(coefficients: Array) -> Expansion:
        logs = log_probabilities(coefficients, predictors)
        shares = np.exp(logs[1:])
        information = np.empty((others, size, others, size))
        for one, other in combinations_with_replacement(range(others), 2):
            same = one == other
            weights = shares[one] * (1 - shares[one] if same else shares[other])
            scaled = predictors * np.sqrt(weights)[:, None]
            crossed = scaled.T @ scaled * (1 if same else -1)
            information[one, :, other] = information[other, :, one] = crossed
        gradient = (members[1:] - shares) @ predictors
        return Expansion(np.vdot(logs, members), gradient, information.reshape(others * size, -1))

    if start is None:
        start = np.zeros((others, size))
        start[:, 0] = np.log(counts[1:] / counts[0])
    return posterior_of(expand, start)
