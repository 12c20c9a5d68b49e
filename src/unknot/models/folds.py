"""Cross-validation: seeded folds, one summary a fold, and the error on the rows held out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unknot.engine.block import Block
from unknot.engine.summary import Summary, Tally, summarise
from unknot.engine.triangular import root_of, squares
from unknot.errors import InputError
from unknot.models.model import Model, linear_likelihood
from unknot.models.rows import reweighted, row_weights
from unknot.models.solved import solve
from unknot.sources.source import Batch
from unknot.sources.variables import Array


@dataclass(frozen=True, eq=False)
class Folds:
    """A split of a model's rows. Models on the same rows get the same split from the same seed."""

    model: Model
    count: int
    numbers: Array
    """For each row of the source, its fold, or -1 if the model does not use it."""

    def training(self, fold: int) -> Model:
        """The model fitted without one fold. A linear one needs no pass over the rows.

        Its summary is that of the other folds, but its source still holds every row.
        """
        model = self.model
        if model.generalized:
            return reweighted(model, row_weights(model) * (self.numbers != fold))
        others = [each.root for at, each in enumerate(self.summaries) if at != fold]
        solved = solve(model.design, Summary(root_of(np.vstack(others))))
        n = model.n - int(np.count_nonzero(self.numbers == fold))
        trained = replace(model, n=n, base=solved, fit=solved)
        return replace(trained, likelihood=linear_likelihood(trained))

    def deviances(self, fold: int, estimates: Array) -> Array:
        """The deviance in one fold's rows, for each column of working coefficients."""
        design, family = self.model.design, self.model.generalized
        if family is None:
            root = self.summaries[fold].root
            return squares((root[:, :-1] @ estimates - root[:, -1:]).T)

        def step(batch: Batch) -> Array:
            block = self._block(fold, batch)
            best, rows = family.best(block.outcome)[block.used], block.full()[block.used]
            predictors = rows[:, :-1] @ estimates
            predictors += np.broadcast_to(block.offset, len(block.used))[block.used, None]
            kernels = family.at(rows[:, -1:], predictors).kernel
            return 2 * block.prior[block.used] @ (best[:, None] - kernels)

        return design.rows(self.model.source).run(step)

    @cached_property
    def summaries(self) -> list[Summary]:
        """Of each fold's own rows, under their given weights."""
        return [self._summary(fold) for fold in range(self.count)]

    def _summary(self, fold: int) -> Summary:
        def code(batch: Batch) -> tuple[Block, Tally]:
            block = self._block(fold, batch)
            block.outcome[:] -= 0 if self.model.generalized else block.offset
            return block.weighted(block.weights), {}

        return summarise(self.model.design.rows(self.model.source), code)[0]

    def _block(self, fold: int, batch: Batch) -> Block:
        block = self.model.design.code(batch)
        return block.keeping(block.used & (self.numbers[batch.span] == fold))


def split(model: Model, folds: int, seed: int) -> Folds:
    """With no fewer folds than rows, each row is a fold."""
    if not (isinstance(folds, int | np.integer) and 2 <= folds <= 10_000):
        raise InputError(f"folds must be a whole number from 2 to 10,000, not {folds!r}.")
    count, numbers = min(int(folds), model.n), np.full(model.source.height, -1, np.int16)
    numbers[row_weights(model) > 0] = generator(seed).permutation(model.n) % count
    return Folds(model, count, numbers)


def generator(seed: int) -> np.random.Generator:
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    return np.random.default_rng(seed)
