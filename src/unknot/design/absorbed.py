"""Absorbed fixed effects: what they take from each column, so that blocks are coded within them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.engine.fixed_effects import Crossing, cross_products
from unknot.engine.grouped import GroupSums


class AbsorbedFactor(NamedTuple):
    name: str
    of: Callable[[Batch], Array]
    """Each row's level. A row that is not used has any."""
    levels: int
    """How many of them the model's rows have."""
    counts: Array
    """The rows in each, short of singletons."""


@dataclass(frozen=True, eq=False)
class Absorbed:
    """A column keeps its mean, so the constant stays in the model and stands for the mean effect.

    The outcome's effects go into the offset, so that fitted values hold them.
    """

    factors: tuple[AbsorbedFactor, ...]
    """The one with the most levels first."""
    crossing: Crossing
    singletons: int
    """The rows that have an effect to themselves, and so say nothing of any slope."""
    effects: tuple[Array, ...]
    """For each factor, each level's effect on each working column and on the outcome."""
    between: Array
    """A root of the cross-products that the effects take from those columns."""
    weight: float
    redundant: int
    """The levels of nested or unconnected factors that add no rank. As in fixest, they cost df."""

    @property
    def df(self) -> int:
        """What they add to the rank of a model that has an intercept."""
        return self.crossing.rank - 1

    @property
    def has_leverage(self) -> bool:
        return self.crossing.has_leverage

    def levels(self, batch: Batch) -> list[Array]:
        return [factor.of(batch).astype(np.intp) for factor in self.factors]

    def within(self, block: DesignBlock, batch: Batch) -> DesignBlock:
        """To spare a copy, the block is overwritten."""
        dense = block.full()
        levels = self.levels(batch)
        offset = np.zeros(len(dense)) + block.offset
        for effects, index in zip(self.effects, levels, strict=True):
            for at in range(1, dense.shape[1] - 1):
                dense[:, at] -= effects[:, at].take(index, mode="clip")
            offset += effects[:, -1].take(index, mode="clip")
        places = np.arange(dense.shape[1])
        leverage = partial(self._leverage, levels)
        return DesignBlock(dense, places, (), block.used, block.weights, offset, leverage)

    def _leverage(self, levels: Sequence[Array]) -> Array:
        return self.crossing.leverage(levels) - 1 / self.weight

    def hat(self, levels: Sequence[Array]) -> Array:
        """What they add to the hat matrix of a few rows of weight 1."""
        return self.crossing.hat(levels) - 1 / self.weight

    def sums(self, batch: Batch, weighted: Array) -> tuple[GroupSums, ...]:
        """Of other columns, each times the rows' weights, for `explained`."""
        sizes, levels = self.crossing.sizes, self.levels(batch)
        return tuple(GroupSums(*each, weighted) for each in zip(sizes, levels, strict=True))

    def explained(self, sums: Sequence[GroupSums], squares: Array) -> Array:
        """Of those columns' cross-products, what the effects explain beyond the constant."""
        totals = [each.total for each in sums]
        whole = totals[0].sum(axis=0)
        effects = self.crossing.effects(totals, np.sqrt(squares))
        return cross_products(totals, effects) - np.outer(whole, whole) / self.weight

    def is_singleton(self, batch: Batch) -> Array:
        return np.any([factor.counts[factor.of(batch)] == 0 for factor in self.factors], axis=0)

    def recombined(self, combine: Callable[[Array], Array]) -> "Absorbed":
        """For other columns, which a linear function makes of these."""
        effects = tuple(np.asfortranarray(combine(each)) for each in self.effects)
        return replace(self, effects=effects, between=combine(self.between))
