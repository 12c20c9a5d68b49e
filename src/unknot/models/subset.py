"""The rows that the option `subset` picks, as a column that every row of a model must have."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.cells.precision import Masked
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Labels, Variable, gaps, truths
from unknot.design.screening import OUTSIDE_SUBSET
from unknot.errors import InputError
from unknot.formula.condition import holds, read_condition
from unknot.formula.syntax import Node, names_in
from unknot.models.cases import cases_in
from unknot.models.spec import Spec


def marked(source: Source, subset: str | None) -> Source:
    """The source with a column `OUTSIDE_SUBSET`, which is missing outside the subset.

    It is not among the names, so no formula or search finds it. It is made from the data as they
    are now, so no row crosses over when its values are later perturbed or imputed.
    """
    if subset is None:
        return source
    if not source.has_rows:
        raise InputError("A subset needs the rows themselves. Pass the data.")
    if OUTSIDE_SUBSET in source.names:
        raise InputError("A pickled model holds only the rows of its subset. Pass the data.")
    condition = read_condition(subset, source)
    columns = {OUTSIDE_SUBSET: partial(_mark, condition)}
    source.check_unchanged(names := names_in(condition))
    return replace(overlaid(source, names, columns), names=source.names)


def _mark(condition: Node, batch: Batch) -> Variable:
    inside = holds(condition, batch)
    variables = batch.source.variables(names_in(condition))
    return Variable(truths(inside, ~inside), notes=sum((each.notes for each in variables), ()))


def blank_outside(source: Source, names: Sequence[str], spec: Spec, counts: str | None) -> Source:
    """Some variables without their values in rows outside the subset, or with a count of 0."""
    marks = [] if spec.subset is None else [OUTSIDE_SUBSET]

    def blanked(name: str, batch: Batch) -> Variable:
        outside = cases_in(batch, counts) == 0
        return _blanked(name, batch, outside | gaps(batch[OUTSIDE_SUBSET]) if marks else outside)

    needs = [*marks, *([counts] if counts else [])]
    if not needs:
        return source
    return overlaid(source, needs, {name: partial(blanked, name) for name in names})


def withheld(source: Source, names: Sequence[str]) -> Source:
    """A `marked` source in memory, where some variables keep no trace of the rows outside."""
    return overlaid(source, [OUTSIDE_SUBSET], {name: partial(_erased, name) for name in names})


def _blanked(name: str, batch: Batch, outside: Array) -> Variable:
    variable = batch.source.variable(name)
    if isinstance(values := variable.values, Labels):
        codes = np.where(outside, -1, values.codes[batch.span].astype(np.int32))
        return replace(variable, values=replace(values, codes=codes))
    kept = np.where(outside, 0, stored(values, batch.span).values)
    return replace(variable, values=Masked(kept, outside | np.isnan(values[batch.span])))


def _erased(name: str, batch: Batch) -> Variable:
    variable = _blanked(name, batch, gaps(batch[OUTSIDE_SUBSET]))
    if not isinstance(labels := variable.values, Labels) or labels.declared:
        return variable
    used, codes = np.unique(np.append(labels.codes, -1), return_inverse=True)
    levels = tuple(labels.levels[at] for at in used[1:])
    numbers = labels.numbers and tuple(labels.numbers[at] for at in used[1:])
    return replace(variable, values=Labels(codes[:-1].astype(np.int32) - 1, levels, numbers))
