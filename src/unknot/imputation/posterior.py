"""Draws of the coefficients of a multinomial model, and of the model of the outcome."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.imputation.table import Table
from unknot.models.families.family import Check

_PRIOR_PRECISION = 1 / 2.5**2
"""Of a standardized coefficient. It keeps one finite under separation, or for a rare level."""
_ITERATIONS = 50


class Expansion(NamedTuple):
    log_likelihood: float
    gradient: Array
    information: Array


class Posterior(NamedTuple):
    """Its normal approximation."""

    mode: Array
    root: Array
    """The upper factor of its precision."""

    def draw(self, random: np.random.Generator, dispersion: float = 1) -> Array:
        noise = random.standard_normal(self.mode.size) * np.sqrt(dispersion)
        return self.mode + np.linalg.solve(self.root, noise).reshape(self.mode.shape)


def _posterior(expand: Callable[[Array], Expansion], start: Array, unit: float = 1) -> Posterior:
    """By Newton's method, until a step is within the noise of a draw. `unit` is the dispersion."""
    prior = np.full(start.shape, _PRIOR_PRECISION * unit)
    prior[..., 0] *= 1e-4
    best, point, step = -np.inf, start, np.zeros(start.shape)
    root = np.eye(start.size)
    for _ in range(_ITERATIONS):
        trial = point + step
        found = expand(trial)
        if not (value := found.log_likelihood - (prior * trial**2).sum() / 2) > best:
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
    others, size = len(counts) - 1, predictors.shape[1]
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
    return _posterior(expand, start)


class OutcomeModel:
    """The model of the analysis, with the study design as further predictors."""

    def __init__(self, table: Table) -> None:
        family, block = table.model.family, table.block
        self._family = family
        self._weights = np.ones(len(block.outcome)) if table.precision is None else table.precision
        self._outcome = block.outcome
        self._offset = np.broadcast_to(block.offset, len(block.outcome))
        self._mode = np.zeros(table.predictors)
        self._dispersion = 1.0
        if family.normal:  # In units that the prior suits.
            free = self._outcome - self._offset
            self._outcome = (free - free.mean()) / (free.std() or 1)
            self._offset = np.zeros(len(free))
            self._weights = self._weights / self._weights.mean()
        else:
            self._mode[0] = family.link.function(self._outcome.mean()) - self._offset.mean()
        self.coefficients = self._mode
        """As last drawn."""

    def redraw(self, predictors: Array, random: np.random.Generator) -> None:
        family, distribution = self._family, self._family.distribution

        def expand(coefficients: Array) -> Expansion:
            linear = predictors @ coefficients + self._offset
            score, information = distribution.derivatives(self._outcome, linear)
            scaled = predictors * np.sqrt(self._weights * information)[:, None]
            total = float(self._weights @ distribution.kernel(self._outcome, linear))
            return Expansion(total, (self._weights * score) @ predictors, scaled.T @ scaled)

        posterior = _posterior(expand, self._mode, min(self._dispersion, 1))
        self._mode = posterior.mode
        linear = predictors @ self._mode + self._offset
        score, information = distribution.derivatives(self._outcome, linear)
        pearson = self._weights @ (score**2 / information)
        df = max(len(predictors) - predictors.shape[1], 1)
        if not family.fixed_dispersion:
            self._dispersion = max(pearson / random.chisquare(df), 1e-10)
        elif Check.OVERDISPERSION in family.checks:  # Such counts tell less than the family says.
            self._dispersion = max(pearson / df, 1)
        self.coefficients = posterior.draw(random, self._dispersion)

    def log_likelihoods(self, rows: Array, linear: Array) -> Array:
        """Of some rows' outcomes, under each of several linear predictors, one a column."""
        outcome, offset = self._outcome[rows, None], self._offset[rows, None]
        kernels = self._family.distribution.kernel(outcome, linear + offset)
        return kernels * (self._weights[rows, None] / self._dispersion)
