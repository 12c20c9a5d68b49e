"""The rows that the option `subset` picks, as a column that every row of a model must have."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Labels, Variable, gaps, truths
from unknot.design.screening import OUTSIDE_SUBSET
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.condition import holds, read_condition
from unknot.formula.syntax import Node, names_in


def marked(source: Source, subset: str | None) -> Source:
    """The source with a column `OUTSIDE_SUBSET`, which is missing outside the subset.

    It is not among the names, so no formula or search finds it. It is made from the data as they
    are now, so no row crosses over when its values are later perturbed or imputed.
    """
    if subset is None:
        return source
    if not source.has_rows:
        raise InputError("A subset needs the rows themselves. Pass the data.")
    condition = read_condition(subset, source)
    columns = {OUTSIDE_SUBSET: partial(_mark, condition)}
    source.check_unchanged(names := names_in(condition))
    return replace(overlaid(source, names, columns), names=source.names)


def _mark(condition: Node, batch: Batch) -> Variable:
    inside = holds(condition, batch)
    variables = batch.source.variables(names_in(condition))
    return Variable(truths(inside, ~inside), notes=sum((each.notes for each in variables), ()))


def count_inside(source: Source) -> int:
    """Of a source that is `marked`."""
    rows = Rows(source, (OUTSIDE_SUBSET,), 1)
    return int(rows.run(lambda batch: np.count_nonzero(~gaps(batch[OUTSIDE_SUBSET]))))


def blank_outside(source: Source, names: Sequence[str]) -> Source:
    """A `marked` source, in which some variables have no values outside the subset."""
    return overlaid(source, [OUTSIDE_SUBSET], {name: partial(_blanked, name) for name in names})


def _blanked(name: str, batch: Batch) -> Variable:
    variable = batch.source.variable(name)
    outside = gaps(batch[OUTSIDE_SUBSET])
    if isinstance(values := variable.values, Labels):
        codes = np.where(outside, -1, values.codes[batch.span].astype(np.int32))
        return replace(variable, values=replace(values, codes=codes))
    missing = outside | np.isnan(values[batch.span])
    return replace(variable, values=replace(stored(values, batch.span), missing=missing))
