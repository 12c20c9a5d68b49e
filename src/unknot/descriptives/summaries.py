"""Each variable by itself, on all the rows where it has a value."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unknot.data.cells.precision import as_written
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import from_sample, room
from unknot.data.variables import Array, Labels
from unknot.descriptives.value_counts import ValueCounts, value_counts
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.dot import is_identifier
from unknot.formula.syntax import level_name
from unknot.notes import Note
from unknot.output.words import plain

FIGURES = ("mean", "sd", "min", "q1", "median", "q3", "max")
QUARTERS = np.array([0.25, 0.5, 0.75])
_MOST_COUNTED = 10
"""A number with no more values than this, all whole, gets frequencies as well."""


@dataclass(frozen=True, eq=False)
class VariableSummary:
    name: str
    kind: str
    n: int | None
    """The rows with a value. It is unknown for a column that cannot be read."""
    finite: int = 0
    values: Array = field(default_factory=lambda: np.empty(0))
    """The different finite numbers, rising; or, for labels, the positions of those that occur."""
    counts: Array = field(default_factory=lambda: np.empty(0, int))
    distinct: int | None = None
    """Unknown for streamed data with very many values, of which `values` then has only some."""
    labels: tuple[str, ...] = ()
    figures: dict[str, float] = field(default_factory=dict)
    notes: tuple[Note | str, ...] = ()
    description: str = ""
    totals: Array | None = None
    """The weight at each of the values, if the summary is weighted."""

    @property
    def shares(self) -> Array:
        amounts = self.counts if self.totals is None else self.totals
        return amounts / (amounts.sum() or np.nan)

    @cached_property
    def counted(self) -> bool:
        """Whether its frequencies are worth a table."""
        few = self.kind == "discrete" and len(self.values) <= _MOST_COUNTED
        return few or self.kind in ("binary", "categorical", "constant")

    def spelt(self, at: int) -> str:
        """One of the values, with every digit of what may be an identifier."""
        if self.labels:
            return self.labels[at]
        value = self.values[at]
        return level_name(value) if abs(value) >= 1e15 else plain(float(value))

    @property
    def measured(self) -> bool:
        return self.kind in ("continuous", "discrete")


def summarise_variables(
    source: Source, names: Sequence[str]
) -> tuple[dict[str, VariableSummary], list[str]]:
    """With notes on how they were made. A column that cannot be used says why in its own notes."""
    with suppress(InputError):  # Together spares a file many readings. A fault is reported below.
        source.variables(names)
    faulty = {}
    for name in names:
        try:
            source.variable(name)
        except InputError as error:
            faulty[name] = VariableSummary(name, "faulty", None, notes=(str(error),))
    counted = value_counts(source, [name for name in names if name not in faulty])
    partial = [name for name, each in counted.items() if not each.whole and len(each.values)]
    quartiles, notes = _sample_quartiles(source, partial) if partial else ({}, [])
    found = faulty | {
        name: _summary(source, name, each, quartiles.get(name)) for name, each in counted.items()
    }
    return {name: found[name] for name in names}, notes


def _summary(
    source: Source, name: str, counted: ValueCounts, quartiles: Array | None
) -> VariableSummary:
    variable = source.variable(name)
    values, counts = counted.values, counted.counts
    figures: dict[str, float] = {}
    labels: tuple[str, ...] = ()
    if isinstance(coded := variable.values, Labels):
        if not coded.declared:
            order = sorted(range(len(values)), key=lambda at: coded.levels[values[at]])
            values, counts = values[order], counts[order]
        labels = tuple(coded.levels[at] for at in values)
    elif counted.finite:
        with np.errstate(all="ignore"):
            deviation = counted.length / np.sqrt(counted.finite - 1)
            middle = quartiles_of(values, counts) if quartiles is None else quartiles
        least, greatest = as_written(values[[0, -1]])
        ordered = [counted.mean, deviation, least, *middle, greatest]
        figures = dict(zip(FIGURES, ordered, strict=True))
    kind = _kind(source, name, values) if counted.n else "empty"
    distinct = len(values) if counted.whole else None
    notes = (*variable.notes, variable.doubt) if variable.doubt else variable.notes
    return VariableSummary(
        name,
        kind,
        counted.n,
        counted.finite,
        values,
        counts,
        distinct,
        labels,
        figures,
        notes,
        variable.label,
    )


def quartiles_of(values: Array, counts: Array) -> Array:
    """As R's default, which interpolates between the two nearest rows."""
    passed = np.cumsum(counts)
    places = (passed[-1] - 1) * QUARTERS
    nearest = np.searchsorted(passed, [np.floor(places), np.ceil(places)], "right")
    below, above = (as_written(values[each]) for each in nearest)
    return below + (above - below) * (places % 1)


def _sample_quartiles(source: Source, names: list[str]) -> tuple[dict[str, Array], list[str]]:
    share = room(source, len(names))

    def step(batch: Batch) -> list[Array]:
        picked = batch.scattered(share)
        return [np.array([batch[name][picked] for name in names], float)]

    sample = np.hstack(Rows(source, tuple(names), len(names)).run(step))
    columns = (each[np.isfinite(each)] for each in sample)
    found = [np.quantile(each, QUARTERS) if len(each) else QUARTERS * np.nan for each in columns]
    how = from_sample(sample.shape[1], source.height)
    notes = [f"For variables with very many values, quartiles {how}"] if share < 1 else []
    return dict(zip(names, found, strict=True)), notes


def _kind(source: Source, name: str, values: Array) -> str:
    variable = source.variable(name)
    if variable.doubt:
        return "faulty"
    if variable.temporal:
        return variable.temporal
    if len(values) in (1, 2):
        return "constant" if len(values) == 1 else "binary"
    whole = all((each == np.floor(each)).all() for each in (values[:100], values))
    if whole and is_identifier(name, source):
        return "identifier"
    if isinstance(variable.values, Labels):
        return "categorical"
    return "discrete" if whole and len(values) <= 2 * _MOST_COUNTED else "continuous"
