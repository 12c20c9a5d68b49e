"""Finding the fixed effects of a design on some rows, in one pass."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from unknot import limits
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import require_room
from unknot.data.variables import Array
from unknot.design.absorbed import Absorbed, AbsorbedFactor
from unknot.design.design import Design
from unknot.engine.fixed_effects import cross, cross_products, without_singletons
from unknot.engine.grouped import GroupSums
from unknot.engine.rank import EXACT_VIF
from unknot.engine.triangular import norms
from unknot.errors import InputError
from unknot.formula.syntax import names_in
from unknot.formula.terms import Formula, Term
from unknot.models.clusters import crossed, find_clusters
from unknot.models.families.family import Family

_OUTCOME_ROUNDING = 1e-9
"""What taking out the effects may leave in an outcome that they explain, as a share of it."""


class _Grouping(NamedTuple):
    name: str
    of: Callable[[Batch], Array]
    size: int


def require_linear(formula: Formula, family: Family) -> None:
    if formula.absorbed and not family.normal:
        terms = (":".join(f"factor({part})" for part in each.parts) for each in formula.absorbed)
        binary = ", or set family to linear for a linear probability model"
        raise InputError(
            f"Only a linear model can absorb fixed effects, and this one is {family.title}. "
            f"Write + {' + '.join(terms)} in place of the | and what follows it"
            f"{binary if family.two_valued else ''}."
        )


def absorb(design: Design, source: Source, weighted: bool = True) -> Design:
    """The design that codes these rows within its formula's fixed effects, if it has any."""
    if not design.formula.absorbed:
        return design
    design = design.unabsorbed
    way_out = "Take the group means out of the variables first, or pass a sample of the groups."
    require_room(source, len(design.formula.absorbed) + 1, "Absorbing fixed effects", way_out)
    groupings = [_grouping(term, source) for term in design.formula.absorbed]
    groupings.sort(key=lambda each: -each.size)
    sizes = [each.size for each in groupings]
    _check_size(sum(sizes), len(design.columns))

    def step(batch: Batch) -> tuple[Any, ...]:
        block = design.code(batch)
        block.outcome[:] -= block.offset
        weights = block.weights if weighted else None
        plain = block.full()
        values = plain if weights is None else plain * weights[:, None]
        levels = [each.of(batch).astype(np.intp) for each in groupings]
        used = slice(None) if block.used.all() else block.used
        return (
            tuple(GroupSums(*each, values) for each in zip(sizes, levels, strict=True)),
            np.einsum("ij,ij->j", plain, values),
            tuple([each[used]] for each in levels),
            [] if weights is None else [weights[used]],
        )

    rows = replace(design.rows(source), width=len(design.columns))
    grouped, squares, parts, weights = rows.run(step)
    levels = [np.concatenate(each) for each in parts]
    if not (len(levels[0]) and np.isfinite(squares).all()):  # The main pass says what is wrong.
        return design
    sums = [each.total for each in grouped]
    crossing = cross(levels, sizes, np.concatenate(weights) if weights else None)
    counts = without_singletons(levels, sizes)
    factors = tuple(
        AbsorbedFactor(each.name, each.of, int(np.count_nonzero(total[:, 0])), count)
        for each, total, count in zip(groupings, sums, counts, strict=True)
    )
    if crossing.rank == len(levels[0]):
        raise InputError(
            f"The fixed effects of {' and '.join(each.name for each in factors)} fit every row "
            "by themselves. After the | come columns that group the rows, such as a firm or a year."
        )
    weight = float(sums[0][:, 0].sum())
    means = sums[0].sum(axis=0) / weight
    sums = [each - each[:, :1] * means for each in sums]
    effects = crossing.effects(sums, np.sqrt(squares))
    between = _root(cross_products(sums, effects))
    singletons = len(levels[0]) - int(counts[0].sum())
    by_column = tuple(map(np.asfortranarray, effects))
    counted = 1 + singletons + sum(int(np.count_nonzero(each)) - 1 for each in counts)
    leaves_df = counted + len(design.columns) <= len(levels[0])
    redundant = max(counted - crossing.rank, 0) if leaves_df else 0
    absorbed = Absorbed(factors, crossing, singletons, by_column, between, weight, redundant)
    # A column is absorbed whole if it would be beside the dummies, so its full spread counts.
    shares = np.append(np.full(len(design.columns), EXACT_VIF**-0.5), _OUTCOME_ROUNDING)
    grain = np.maximum(design.grain, shares * norms(between.T) / weight**0.5)
    return replace(design, absorbed=absorbed, grain=grain)


def _root(gram: Array) -> Array:
    lengths = np.sqrt(np.abs(gram.diagonal()))
    scale = np.where(lengths > 0, lengths, 1)
    sizes, axes = np.linalg.eigh(gram / scale / scale[:, None])
    return (axes * np.sqrt(np.maximum(sizes, 0))).T * lengths


def _check_size(levels: int, columns: int) -> None:
    if levels * columns > limits.ABSORBED_EFFECTS:
        raise InputError(
            f"Absorbing {levels:,} levels from {columns:,} columns takes more than "
            f"{limits.ABSORBED_EFFECTS:,} effects, which is the limit. Use fewer terms, or move a "
            "large factor after the |."
        )


def _grouping(term: Term, source: Source) -> _Grouping:
    names = names_in(*term.parts)
    columns = (find_clusters(name, source) for name in names)
    found = reduce(lambda outer, inner: crossed(outer, inner, source), columns)
    return _Grouping(" × ".join(names), found.of, max(len(found.ids), 1))
