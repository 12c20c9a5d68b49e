"""Each variable by itself, on all the rows where it has a value."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.dot import unusable
from unknot.sources.dates import date_note, duration_note
from unknot.sources.source import Batch, Source
from unknot.sources.variables import Array, Labels

FIGURES = ("mean", "sd", "min", "q1", "median", "q3", "max")
_MOST_COUNTED = 10
"""A number with no more values than this, all whole, gets frequencies as well."""


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    kind: str
    n: int | None
    """The rows with a value. It is unknown for a column that cannot be read."""
    values: Array = field(default_factory=lambda: np.empty(0))
    """The different finite numbers, rising; or, for labels, the positions of those that occur."""
    counts: Array = field(default_factory=lambda: np.empty(0, int))
    labels: tuple[str, ...] = ()
    figures: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    description: str = ""

    @cached_property
    def counted(self) -> bool:
        """Whether its frequencies are worth a table."""
        few = self.kind == "discrete" and len(self.values) <= _MOST_COUNTED
        return few or self.kind in ("binary", "categorical", "constant")

    @property
    def measured(self) -> bool:
        return self.kind in ("continuous", "discrete")


def profile(source: Source, name: str) -> Profile:
    """Never an error: a column that cannot be used says why in its notes."""
    try:
        variable = source.variable(name)
    except InputError as error:
        return Profile(name, "faulty", None, notes=(str(error),))
    figures: dict[str, float] = {}
    labels: tuple[str, ...] = ()
    if isinstance(variable.values, Labels):
        values, counts = _count_labels(source, name, variable.values)
        n, labels = int(counts.sum()), tuple(variable.values.levels[at] for at in values)
    else:
        n, ordered = _ordered(source, name)
        values, counts = _runs(ordered)
        figures = _figures(ordered) if len(ordered) else {}
    kind = _kind(source, name, values) if n else "empty"
    notes = (*variable.notes, *[variable.doubt] * bool(variable.doubt))
    return Profile(name, kind, n, values, counts, labels, figures, notes, variable.label)


def _count_labels(source: Source, name: str, labels: Labels) -> tuple[Array, Array]:
    def step(batch: Batch) -> Array:
        return np.bincount(labels.codes[batch.span].astype(int) + 1, minlength=size)[1:]

    size = len(labels.levels) + 1
    counts = Rows(source, 1).run(step)
    present = np.flatnonzero(counts)
    if not labels.declared:
        present = np.array(sorted(present.tolist(), key=labels.levels.__getitem__), int)
    return present, counts[present]


def _ordered(source: Source, name: str) -> tuple[int, Array]:
    """How many rows have a value, and the finite values in order, which exact quartiles need."""
    ordered = np.array(source.variable(name).values[:], dtype=float)
    ordered.sort()
    first = np.searchsorted(ordered, -np.inf, "right")
    last, n = np.searchsorted(ordered, [np.inf, np.nan])
    return int(n), ordered[first:last]


def _runs(ordered: Array) -> tuple[Array, Array]:
    if (fresh := ordered[1:] != ordered[:-1]).all():
        return ordered, np.broadcast_to(1, len(ordered))
    starts = np.flatnonzero(np.append(True, fresh))
    return ordered[starts], np.diff(starts, append=len(ordered))


def _figures(ordered: Array) -> dict[str, float]:
    places = np.linspace(0, len(ordered) - 1, 5)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    with np.errstate(all="ignore"):
        quartiles = below + (above - below) * (places % 1)
        centred = ordered - quartiles[2]
        centred -= (shift := centred.mean())
        mean = quartiles[2] + shift
        deviation = np.sqrt(np.einsum("i,i", centred, centred) / (len(ordered) - 1))
    return dict(zip(FIGURES, [mean, deviation, *quartiles], strict=True))


def _kind(source: Source, name: str, values: Array) -> str:
    variable = source.variable(name)
    if variable.doubt:
        return "faulty"
    for kind, note in (("date", date_note), ("time", duration_note)):
        if note(name) in variable.notes:
            return kind
    if len(values) in (1, 2):
        return "constant" if len(values) == 1 else "binary"
    whole = all((each == np.floor(each)).all() for each in (values[:100], values))
    if whole and unusable((name,), source)[1]:
        return "identifier"
    if isinstance(variable.values, Labels):
        return "categorical"
    return "discrete" if whole and len(values) <= 2 * _MOST_COUNTED else "continuous"
