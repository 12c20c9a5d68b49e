"""Arrow's dictionary columns with their levels in the stored order, which Polars would lose."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import polars as pl

from unknot import limits
from unknot.data.names import quoted
from unknot.data.source import Source
from unknot.data.variables import Labels, Variable
from unknot.notes import Note

_BRACKETS = {"right": ("(", "]"), "left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}


@dataclass(frozen=True)
class LevelOrder:
    """What the parts of a column, such as its chunks or files, say of its levels."""

    ordered: bool
    """Whether the order was declared to mean something."""
    dictionaries: frozenset[tuple[str, ...]] = frozenset()

    def __or__(self, other: "LevelOrder") -> "LevelOrder":
        return LevelOrder(self.ordered or other.ordered, self.dictionaries | other.dictionaries)

    @cached_property
    def kind(self) -> pl.DataType:
        """An Enum if just one order agrees with every part, and otherwise text."""
        graph = TopologicalSorter[str]()
        for levels in self.dictionaries:
            for at, level in enumerate(levels):
                graph.add(level, *levels[max(at - 1, 0) : at])
        try:
            graph.prepare()
        except CycleError:
            return pl.Categorical()
        merged: list[str] = []
        while len(ready := graph.get_ready()) == 1:
            merged += ready
            graph.done(*ready)
        return pl.Enum(merged) if self.dictionaries and not ready else pl.Categorical()

    def applied(self, name: str, variable: Variable) -> Variable:
        """Ordered levels are not sorted in silence, where their order has been lost."""
        values = variable.values
        if not isinstance(values, Labels):
            return variable
        if values.declared or not self.ordered:
            return replace(variable, values=replace(values, ordered=self.ordered))
        wording = (
            "'{name}' has ordered levels, but the data do not give one order for them: their "
            "parts differ, or it was not saved. Give the order, as in "
            'factor({term}, levels = c("low", "high")).'
        )
        return replace(variable, doubt=Note("lost_order", wording, name=name, term=quoted(name)))


def with_orders(source: Source, orders: Mapping[str, LevelOrder]) -> Source:
    def load(names: Sequence[str]) -> list[Variable]:
        return [
            orders[name].applied(name, variable) if name in orders else variable
            for name, variable in zip(names, source.load(names), strict=True)
        ]

    return replace(source, load=load) if orders else source


def is_dictionary(column: Any) -> bool:
    """Of an Arrow field or array. Polars marks its own, and reads those as they were written."""
    marks = getattr(column, "metadata", None) or ()
    return hasattr(column.type, "index_type") and not any(key.startswith(b"_PL_") for key in marks)


def level_order(field: Any, chunks: Iterable[Any]) -> LevelOrder:
    found = set()
    last = None
    for chunk in chunks:
        if len(chunk.dictionary) > limits.COLUMNS:  # More than a factor may have, as with names.
            return LevelOrder(field.type.ordered)
        if last is None or not chunk.dictionary.equals(last):
            last = chunk.dictionary
            found.add(tuple(_spelt(field, last).drop_nulls().unique(maintain_order=True)))
    return LevelOrder(field.type.ordered, frozenset(found))


def ordered_frame(table: Any) -> tuple[pl.DataFrame, dict[str, LevelOrder]]:
    orders = {
        field.name: level_order(field, column.chunks)
        for field, column in zip(table.schema, table.columns, strict=True)
        if is_dictionary(field)
    }
    return to_polars(table, {name: order.kind for name, order in orders.items()}), orders


def to_polars(table: Any, kinds: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """An Arrow table, with each dictionary column as the kind that is given for it."""
    if not kinds:
        return pl.DataFrame(table)
    return pl.DataFrame(
        _decoded(field, table[at].chunks, kinds[field.name])
        if is_dictionary(field)
        else pl.DataFrame(table.select([at])).to_series()
        for at, field in enumerate(table.schema)
    )


def _decoded(field: Any, chunks: Sequence[Any], kind: pl.DataType) -> pl.Series:
    parts = (
        _spelt(field, each.dictionary).cast(kind).gather(pl.Series(each.indices)) for each in chunks
    )
    return pl.concat([pl.Series(dtype=kind), *parts], rechunk=True).alias(field.name)


def _spelt(field: Any, dictionary: Any) -> pl.Series:
    """Levels as pandas spells them, including the intervals that its `cut` makes."""
    if "string" in str(dictionary.type):
        return pl.Series(dictionary)
    levels = dictionary.to_pylist()
    extension = field.metadata or {}
    closed = getattr(dictionary.type, "closed", None)
    if extension.get(b"ARROW:extension:name") == b"pandas.interval":  # pandas is not loaded
        closed = json.loads(extension[b"ARROW:extension:metadata"])["closed"]
    if closed:
        opening, closing = _BRACKETS[closed]
        levels = [f"{opening}{each['left']}, {each['right']}{closing}" for each in levels]
    return pl.Series([None if each is None else str(each) for each in levels], dtype=pl.String)
