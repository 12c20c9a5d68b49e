"""A source in which each row is there as many times as a column of counts says."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.cells.precision import Masked
from unknot.data.source import Source
from unknot.data.variables import Array, Labels, Variable


def repeated(source: Source, counts: Array) -> Source:
    """Of a source in memory. A copy has the number of its row, and is made when first used."""
    places = np.repeat(np.arange(source.height), counts)

    def load(names: Sequence[str]) -> list[Variable]:
        source.check_unchanged(names)
        return [_taken(each, places) for each in source.variables(names)]

    return replace(source, height=len(places), load=load, row_numbers=places + 1)


def _taken(variable: Variable, places: Array) -> Variable:
    if isinstance(values := variable.values, Labels):
        return replace(variable, values=values[places])
    exact = stored(values, slice(None))
    if exact.values.dtype.kind == "f":
        return replace(variable, values=exact.values[places])
    return replace(variable, values=Masked(exact.values[places], exact.missing[places]))
