"""Rows that some combination of the predictors fits perfectly, found by linear programming.

A fit that converges proves that there are none, so this runs only for one that does not.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.engine.triangular import norms
from unknot.models.families.family import Family
from unknot.models.likelihood import Likelihood
from unknot.models.regression import solve

_CLEAR = 1e-6  # Margins are in standard deviations.
VIOLATED = 1e-8
_POOL = 8  # Rows that a pass brings, for each that one round adds to the programme.


@dataclass(frozen=True, eq=False)
class Separation:
    family: Family
    directions: tuple[Array, ...] = ()
    """Working coefficients that never go against a row, except one an earlier direction fits."""
    rows: int = 0

    def fits(self, block: DesignBlock) -> Array:
        escape = self.family.distribution.escape(block.outcome)
        perfect = np.zeros(len(escape), bool)
        for direction in self.directions:
            perfect |= escape * block.times(direction) > _CLEAR
        return perfect


class _Pool(NamedTuple):
    """Some rows, in a sparse matrix, each signed so that no direction may go against it."""

    rows: Any
    margins: Array


def find_separation(likelihood: Likelihood) -> Separation:
    """The largest set of rows that can be fitted perfectly, which may be empty."""
    axes = _axes(likelihood)
    found = Separation(likelihood.family)
    total = _remaining(likelihood, found)[1]
    while (direction := _direction(likelihood, found, axes, total @ axes)) is not None:
        wider = replace(found, directions=(*found.directions, direction))
        rows, total = _remaining(likelihood, wider)
        if rows == found.rows:
            break
        found = replace(wider, rows=rows)
    return found


def pure_levels(likelihood: Likelihood) -> Separation:
    """The levels of large factors whose rows all escape one way, found with no programme."""
    offered = np.isin(np.arange(len(likelihood.design.columns)), likelihood.columns)

    def step(batch: Batch) -> dict[tuple[int, ...], Array]:
        block = likelihood.block(batch)
        values = likelihood.family.distribution.escape(block.outcome) * block.used, block.used
        return {
            tuple(strip.places.tolist()): np.array(
                [np.bincount(strip.index, each, len(strip.places) + 1) for each in values]
            )
            for strip in block.strips
            if strip.values is None
        }

    direction = np.zeros(len(offered))
    for columns, (escapes, counts) in likelihood.rows.run(step).items():
        ways, places = np.sign(escapes) * (abs(escapes) == counts), [0, *columns]
        direction[places[1:]] += ways[:-1] * offered[places[1:]]
        if offered[places].all():  # The reference level is the constant less the others.
            direction[places] += ways[-1] * np.append(1, -np.ones(len(columns)))
    found = Separation(likelihood.family, (direction,))
    return replace(found, rows=_remaining(likelihood, found)[0] if direction.any() else 0)


def _axes(likelihood: Likelihood) -> Any:
    """Directions of unit size, uncorrelated but for those of large factors, which stay sparse."""
    from scipy.sparse import csc_array, diags_array, hstack

    design, base, columns = likelihood.design, likelihood.base, likelihood.columns
    dense = np.isin(columns, design.coder.places)
    cov_factor = solve(design, base, columns[dense]).working.cov_factor
    lengths = norms(base.root[:, :-1].T)
    own = diags_array(1 / np.where(lengths > 0, lengths, np.inf), format="csc")
    return hstack([csc_array(cov_factor), own[:, columns[~dense]]]) * base.weight**0.5


def _remaining(likelihood: Likelihood, found: Separation) -> tuple[int, Array]:
    """How many rows are fitted perfectly, and the sum of the others, each the way it could go."""

    def step(batch: Batch) -> tuple[int, Array]:
        block = likelihood.block(batch)
        perfect = found.fits(block)
        escape = likelihood.family.distribution.escape(block.outcome) * ~perfect
        count = block.prior @ perfect if likelihood.counted else np.count_nonzero(perfect)
        return int(count), block.against(escape[:, None])[:, 0]

    return likelihood.rows.run(step)


def _direction(likelihood: Likelihood, found: Separation, axes: Any, total: Array) -> Array | None:
    """Maximise the remaining rows' total margin, adding rows as constraints only when violated.

    Each pass brings a pool of the rows nearest to violation, which serves for many programmes.
    """
    from scipy.sparse import csr_array, vstack

    if np.abs(total).sum() < _CLEAR:
        return None
    most = 100 + 2 * len(total)
    best = np.sign(total)
    constraints = csr_array((0, len(total)))
    rows = replace(likelihood.rows, most=_POOL * most)  # Even rows rule out most directions.
    while True:
        pool = _nearest(replace(likelihood, rows=rows), found, axes @ best, _POOL * most)
        candidates = pool.rows @ axes
        if rows is likelihood.rows and (candidates @ best).min(initial=0) >= -VIOLATED:
            return axes @ best
        rows = likelihood.rows
        while len(worst := _least(candidates @ best, most, -VIOLATED)):
            constraints = vstack([constraints, candidates[worst]], format="csr")
            if (solved := _programme(total, constraints)) is None:
                return None
            best = solved


def _programme(total: Array, constraints: Any) -> Array | None:
    from scipy.optimize import linprog  # Slow to import.

    best = linprog(
        -total / np.abs(total).max(),
        A_ub=-constraints,
        b_ub=np.zeros(constraints.shape[0]),
        bounds=(-1, 1),
        options={"primal_feasibility_tolerance": VIOLATED / 10},
    ).x
    failed = best is None or total @ best < _CLEAR or (constraints @ best).min() < -VIOLATED
    return None if failed else best


def _nearest(likelihood: Likelihood, found: Separation, direction: Array, most: int) -> _Pool:
    """The remaining rows with the least margins along a direction."""
    from scipy.sparse import vstack

    def step(batch: Batch) -> _Pool:
        block = likelihood.block(batch)
        escape = likelihood.family.distribution.escape(block.outcome)
        along = block.times(direction)
        signs = np.where(escape == 0, -np.sign(along), escape)
        margins = np.where(block.used & ~found.fits(block), signs * along, np.inf)
        chosen = _least(margins, most)
        return _Pool(block.sparse(chosen, signs[chosen]), margins[chosen])

    def merge(left: _Pool, right: _Pool) -> _Pool:
        margins = np.append(left.margins, right.margins)
        chosen = _least(margins, most)
        return _Pool(vstack([left.rows, right.rows], format="csr")[chosen], margins[chosen])

    return likelihood.rows.run(step, merge)


def _least(margins: Array, most: int, below: float = np.inf) -> Array:
    """Where the smallest are. Equal margins are mostly those of equal rows, so one will do."""
    order = np.argsort(margins)[: np.count_nonzero(margins < below)]
    return order[np.diff(margins[order], prepend=-np.inf) > 0][:most]
