"""One batch of rows to one block of working columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array, Labels
from unknot.design.columns import Base, Column
from unknot.design.factors import Factor
from unknot.engine.block import Strip
from unknot.formula.evaluate import Learnt, numbers
from unknot.formula.syntax import Name

_MOST_DUMMIES = 3
"""Up to this many columns, dummies are quicker than grouped sums."""

_MOST_STRIPS = 8
"""Each pair of strips costs a cross-tabulation, so past this many only wide ones are worth it."""

_FINITE: WeakKeyDictionary["Coder", WeakSet[Source]] = WeakKeyDictionary()
"""Kept apart, so that a coder holds no data and can be pickled without them."""


@dataclass(frozen=True, eq=False)
class _Group:
    """Columns that differ only in their cell."""

    places: Array
    factors: tuple[Factor, ...]
    slots: Array
    """For each combination of levels, which of the columns is its own."""
    powers: tuple[tuple[Base, int, float], ...]
    """Each base with its power and the centre to take from it."""


@dataclass(frozen=True, eq=False)
class Coder:
    """A plan, made once. Plain variables come first in the dense part, to be copied together."""

    plain: tuple[str, ...]
    plain_centres: Array
    computed: tuple[_Group, ...]
    grouped: tuple[_Group, ...]
    places: Array

    def is_finite_in(self, source: Source) -> bool:
        return source in _FINITE.get(self, ())

    def note_finite_in(self, source: Source) -> None:
        """That a pass found no gap in any row, so that later ones need not look."""
        _FINITE.setdefault(self, WeakSet()).add(source)

    def code(
        self, batch: Batch, codes: Mapping[Factor, Array], learnt: Learnt
    ) -> tuple[Array, list[Strip]]:
        """The dense columns, the last left for the outcome, and the strips."""
        panels = batch.panels(self.plain)
        by_row = bool(panels) and panels[0][1].strides[1] < panels[0][1].strides[0]
        by_row = by_row and 2 * panels[0][1].shape[1] > len(self.places)
        dense = np.empty((len(batch), len(self.places)), order="C" if by_row else "F")
        dense[:, 0] = 1
        for start, panel in panels:
            stop = start + panel.shape[1]
            np.subtract(panel, self.plain_centres[start:stop], out=dense[:, start + 1 : stop + 1])

        evaluated: dict[object, Array] = {}

        def power_of(base: Base, power: int, centre: float) -> Array:
            if base.node not in evaluated:
                evaluated[base.node] = numbers(base.node, batch, learnt)
            if (base, centre) not in evaluated:
                whole = evaluated[base.node]
                values = whole if whole.ndim == 1 else whole[:, base.column]
                evaluated[base, centre] = values - centre
            return evaluated[base, centre] ** power if power > 1 else evaluated[base, centre]

        def strip(group: _Group) -> Strip:
            values = None
            for each in group.powers:
                values = power_of(*each) if values is None else values * power_of(*each)
            cell: Array | int = 0
            for factor in group.factors:
                cell = cell * len(factor.levels) + codes[factor].astype(np.intp)
            return Strip(group.places, group.slots.take(cell, mode="clip"), values)

        at = len(self.plain) + 1
        for each in map(strip, self.computed):
            for slot in range(len(each.places)):
                values = 1.0 if each.values is None else each.values
                np.multiply(each.index == slot, values, out=dense[:, at])
                at += 1
        return dense, [strip(group) for group in self.grouped]


def plan(
    columns: Sequence[Column],
    centred: Sequence[frozenset[Base]],
    centres: Mapping[Base, float],
    source: Source,
) -> Coder:
    plain: dict[int, tuple[str, float]] = {}
    alike: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    for at, column in enumerate(columns[1:], 1):
        if name := _plain_variable(column, source):
            plain[at] = name, centres[Base(Name(name))] if centred[at] else 0.0
        else:
            factors = frozenset(factor for factor, _ in column.cell)
            alike[column.term, factors, column.powers, centred[at]].append(at)
    groups = [_group(places, columns, centred[places[0]], centres) for places in alike.values()]
    sizes = [len(group.places) for group in groups if len(group.places) > _MOST_DUMMIES]
    narrowest = _MOST_DUMMIES + 1 if len(sizes) <= _MOST_STRIPS else 12
    if sum(sizes) < 16:  # Too little to gain, beside the time to import sparse matrices.
        narrowest = 16
    computed = tuple(group for group in groups if len(group.places) < narrowest)
    places = [0, *plain, *(at for group in computed for at in group.places), len(columns)]
    return Coder(
        tuple(name for name, _ in plain.values()),
        np.array([centre for _, centre in plain.values()]),
        computed,
        tuple(group for group in groups if len(group.places) >= narrowest),
        np.array(places),
    )


def _plain_variable(column: Column, source: Source) -> str | None:
    """The numeric variable that a column simply is, if it is one."""
    if len(column.powers) == 1 and not column.cell:
        (((node, _), power),) = column.powers
        if power == 1 and isinstance(node, Name):
            return None if isinstance(source.variable(node.name).values, Labels) else node.name
    return None


def _group(
    places: list[int],
    columns: Sequence[Column],
    centred: frozenset[Base],
    centres: Mapping[Base, float],
) -> _Group:
    first = columns[places[0]]
    factors = tuple(factor for factor, _ in first.cell)
    slots = np.full(prod(len(factor.levels) for factor in factors), len(places))
    for slot, at in enumerate(places):
        levels = dict(columns[at].cell)
        cell = 0
        for factor in factors:
            cell = cell * len(factor.levels) + levels[factor]
        slots[cell] = slot
    powers = tuple(
        (base, power, centres[base] if base in centred else 0.0)
        for base, power in sorted(first.powers, key=str)  # Products then round alike in every run.
    )
    return _Group(np.array(places), factors, slots, powers)
