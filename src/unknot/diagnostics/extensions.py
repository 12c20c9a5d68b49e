"""Score tests of parameters that a model holds at zero, under the model's own kind of errors."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.engine.summary import Summary
from unknot.engine.triangular import norms
from unknot.inference.distributions import Test
from unknot.inference.kinds import infer
from unknot.inference.wald import Inference
from unknot.models.joint import as_scores, parameter_design
from unknot.models.model import Model, Scores
from unknot.models.regression import solve

RowScores = Callable[[Batch], tuple[DesignBlock, Array]]
"""Each row's, at a weight of 1."""
_NOTHING = 1e-10
"""A share of a direction's information that is only rounding."""


class Extension(NamedTuple):
    """A likelihood at the model's estimates: its `own` parameters first, then the added ones."""

    own: int
    gradient: Array
    information: Array
    scores: RowScores


class ScoreTests(NamedTuple):
    terms: list[Test]
    overall: Test


def inference_on_sums(model: Model, sums: Array, scores: RowScores) -> Inference:
    """For some sums of scores, whose covariance is the identity if the model is right."""

    def of_rows(_: Model, batch: Batch) -> Scores:
        return as_scores(*scores(batch))

    count = len(sums)
    design, summary = parameter_design(model.design, count), Summary(np.eye(count + 1))
    fit = solve(design, summary, np.arange(count), np.zeros(count + 1)).with_estimates(sums)
    estimator = replace(model.estimator, scores=of_rows)
    return infer(replace(model, fit=fit, estimator=estimator, parameters=None, given=None))


def score_tests(model: Model, extension: Extension, terms: Sequence[Array]) -> ScoreTests:
    """Each of the `terms` has a column of weights on the added parameters for each of its df."""
    own, gradient, information, scores = extension
    axes = _whitening(information[:own, :own], information.diagonal()[:own])
    explained = axes @ (axes.T @ information[:own, own:])
    efficient = information[own:, own:] - information[own:, :own] @ explained
    whitening = _whitening(efficient, information.diagonal()[own:])
    mixing = np.vstack([-explained @ whitening, whitening])
    if not (count := mixing.shape[1]):
        nothing = Test(np.nan, 0, np.inf, np.nan)
        return ScoreTests([nothing] * len(terms), nothing)

    def whitened(batch: Batch) -> tuple[DesignBlock, Array]:
        block, every = scores(batch)
        return block, every @ mixing

    inference = inference_on_sums(model, gradient @ mixing, whitened)
    root, sizes = efficient @ whitening, np.sqrt(information.diagonal()[own:])

    def test(weights: Array) -> Test:
        rows = weights.T @ root
        basis = _whitening(rows @ rows.T, norms(weights.T * sizes) ** 2)
        return inference.joint_test(basis.T @ rows)

    return ScoreTests(list(map(test, terms)), inference.joint_test(np.eye(count)))


def _whitening(information: Array, scales: Array) -> Array:
    """Directions with an information of 1. One that has next to none of its scale is left out."""
    units = 1 / np.sqrt(np.where(scales > 0, scales, np.inf))
    sizes, axes = np.linalg.eigh(information * np.outer(units, units))
    return units[:, None] * axes[:, sizes > _NOTHING] / np.sqrt(sizes[sizes > _NOTHING])


def slopes_of(model: Model) -> Array:
    """The working columns that have a coefficient, short of the constant."""
    return np.flatnonzero(model.fit.working.kept[1:]) + 1


def term_weights(model: Model) -> list[Array]:
    """For each term, its columns as they are written, as sums of those `slopes_of` the model."""
    design, slopes = model.design, slopes_of(model)
    written = design.centring.model_root(np.eye(len(design.columns)))[slopes]
    return [written[:, np.intersect1d(span, slopes)] for span in design.spans]
