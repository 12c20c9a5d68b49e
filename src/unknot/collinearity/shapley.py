"""Shapley values: what each player adds, averaged over the orders in which they can enter.

A player may have to follow others, as an interaction follows its parts. The average is then over
the orders that allow for it, each with the same weight.
"""

from collections.abc import Sequence
from math import factorial

import numpy as np

from unknot.data.variables import Array

Precedence = Sequence[Sequence[int]]
"""For each player, all that must enter before it, directly or not."""

_SWEEPS = 300
"""Of the sampler of orders. A formula's hierarchy is shallow, and is mixed within a few dozen."""


def admissible(before: Precedence) -> Array:
    """By bit mask, whether a subset has all that must enter before its members."""
    masks = np.arange(2 ** len(before))
    allowed = np.ones(len(masks), bool)
    for player, earlier in enumerate(before):
        if needed := sum(1 << other for other in earlier):
            allowed &= (masks >> player & 1 == 0) | (masks & needed == needed)
    return allowed


def shapley_values(worth: Array, before: Precedence) -> Array:
    """From the worth of every admissible subset, by bit mask."""
    ways_in, ways_on = _order_counts(before)
    values = np.empty(len(before))
    for player in range(len(before)):
        without, added = _halves(worth, player)
        orders = _halves(ways_in, player)[0] * _halves(ways_on, player)[1]
        values[player] = (orders * (added - without)).sum() / orders.sum()
    return values


def _halves(table: Array, player: int) -> Array:
    """A view of a table by bit mask: the subsets without a player, and the same ones with it."""
    return table.reshape(-1, 2, 1 << player).swapaxes(0, 1)


def _order_counts(before: Precedence) -> tuple[Array, Array]:
    """For each subset, the admissible orders of its members, and those of the other players."""
    count = len(before)
    sizes = np.zeros(1, np.uint8)
    for _ in range(count):
        sizes = np.append(sizes, sizes + 1)
    if not any(before):
        ways = np.array([float(factorial(size)) for size in range(count + 1)])[sizes]
        return ways, ways[::-1]
    allowed = admissible(before)
    return _chains(allowed, sizes), _chains(allowed[::-1], sizes)[::-1]


def _chains(allowed: Array, sizes: Array) -> Array:
    """The ways to reach each subset by adding one player at a time, through those allowed."""
    ways = np.zeros(len(allowed))
    ways[0] = 1
    for size in range(1, sizes[-1] + 1):
        masks = np.flatnonzero(allowed & (sizes == size))
        # Taking away a player who is not in leaves the subset itself, which has no ways yet.
        ways[masks] = sum(ways[masks & ~(1 << player)] for player in range(sizes[-1]))
    return ways


def random_orders(before: Precedence, pairs: int, random: np.random.Generator) -> Array:
    """Admissible orders, a row each. The second half mirrors the first, which cancels much error.

    Each player gets a uniform time of entry. The times of those that are bound to each other are
    drawn by Gibbs sampling, and have no mirror image.
    """
    times = random.random((len(before), pairs))
    times = np.hstack([times, 1 - times])
    after: list[list[int]] = [[] for _ in before]
    for player, earlier in enumerate(before):
        for other in earlier:
            after[other].append(player)
    bound = [player for player in range(len(before)) if before[player] or after[player]]
    for player in bound:
        times[player] = len(before[player]) / len(before)
    for player in bound * _SWEEPS:
        earliest = times[list(before[player])].max(axis=0, initial=0)
        latest = times[after[player]].min(axis=0, initial=1)
        times[player] = earliest + (latest - earliest) * random.random(2 * pairs)
    return np.argsort(times.T, axis=1)


def sampled_values(added: Array) -> tuple[Array, Array]:
    """From what each player adds in each of `random_orders`: the values and their errors."""
    pairs = added.reshape(2, -1, added.shape[1]).mean(axis=0)
    return pairs.mean(axis=0), pairs.std(axis=0, ddof=1) / np.sqrt(len(pairs))
