"""The rows that move some estimates most, by one step from their scores. It needs no leverage."""

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.triangular import norms
from unknot.models.model import Model


def largest_dfbetas(model: Model, effects: Array, count: int) -> dict[int, float]:
    """By row, largest first: the most that it moves any sum of coefficients, in standard errors.

    That is R's residuals(type = "dfbeta") of a Cox model, over the model-based error.
    """
    fit, scores_of = model.fit, model.estimator.scores
    assert scores_of
    directions = effects @ fit.cov_factor
    to_moves = fit.working.cov_factor @ (directions / norms(directions)[:, None]).T

    def largest(rows: Array, sizes: Array) -> tuple[Array, Array]:
        kept = np.argsort(-sizes, kind="stable")[:count]
        return rows[kept], sizes[kept]

    def step(batch: Batch) -> tuple[Array, Array]:
        block, score, _ = scores_of(model, batch)
        sizes = np.abs(block.full()[:, :-1] @ to_moves).max(axis=1, initial=0) * np.abs(score)
        return largest(batch.rows[block.used], sizes[block.used])

    def merge(left: tuple[Array, Array], right: tuple[Array, Array]) -> tuple[Array, Array]:
        return largest(*map(np.concatenate, zip(left, right, strict=True)))

    rows, sizes = model.rows.run(step, merge)
    return dict(zip(rows.tolist(), sizes.tolist(), strict=True))
