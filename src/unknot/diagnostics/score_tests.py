"""Score tests of columns that a joint likelihood lacks, from its own gradient and information."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unknot.data.source import Source
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.models.families.joint import Sample
from unknot.models.model import Model


class ScoreTest(NamedTuple):
    gain: float
    """The statistic, which is about how far the deviance would fall."""
    df: int
    moves: Array
    """About how far the model's coefficients would move, one equation after another."""


def added_column_tests(
    model: Model, wider: Design, source: Source, groups: Sequence[Array]
) -> Iterator[ScoreTest]:
    """`wider` adds columns to the model's. A group, of positions among those, is tested alone."""
    parameters = model.parameters
    assert parameters
    assert model.family.joint
    width, count = len(model.design.columns), model.n_equations
    start = model.family.joint(
        Sample(wider, wider.rows(source), model.counted, parameters.likelihood)
    )
    every = np.arange(len(start.estimates))
    added = every[: count * len(wider.columns)].reshape(count, -1)[:, width:]
    own = np.setdiff1d(every, added)
    estimates = np.zeros(len(every))
    estimates[own] = parameters.fit.working.estimates
    _, gradient, information = start.at(estimates).expand()
    cov_factor = parameters.fit.working.cov_factor
    for group in groups:
        places = added[:, group].ravel()
        whole = information[np.ix_(places, places)]
        whitened = information[np.ix_(places, own)] @ cov_factor
        gain, df, step = score_step(
            whole - whitened @ whitened.T, gradient[places], whole.diagonal()
        )
        moves = -(cov_factor @ (step @ whitened))[: count * width].reshape(count, width)
        yield ScoreTest(gain, df, model.design.centring.to_model(moves.T).T.ravel())


def score_step(new: Array, scores: Array, sizes: Array) -> tuple[float, int, Array]:
    """For added columns: the score statistic, how many of them are new, and their coefficients.

    `new` has their cross-products less what the model explains, and `sizes` their whole squares.
    """
    lengths = np.sqrt(np.where(sizes > 0, sizes, 1))
    values, axes = np.linalg.eigh(new / np.outer(lengths, lengths))
    kept = values > 1e-8
    step = axes[:, kept] @ (scores / lengths @ axes[:, kept] / values[kept]) / lengths
    return float(scores @ step), int(kept.sum()), step


def unexplained(model: Model) -> float:
    """What a fall in deviance is a share of. A partial likelihood's grows with its risk sets."""
    return model.events if model.censored else model.deviance
