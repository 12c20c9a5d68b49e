"""A table of data that can be read any number of times, a batch of rows at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar
from unicodedata import normalize

import numpy as np

from unknot.data.options import Options
from unknot.data.panels import Panel, find_panels
from unknot.data.paths import from_here
from unknot.data.snapshots import Snapshot
from unknot.data.variables import Array, Labels, Variable
from unknot.errors import InputError, nearest
from unknot.notes import Note
from unknot.progress import stop_if_cancelled

T = TypeVar("T")
Merge = Callable[[T, T], T]
"""Joins the results of two parts of the rows, given in their order."""

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Stream:
    """Rows that are not in memory: in a large file, or on a cluster."""

    head: "Source"
    """The first rows."""
    run: Callable[[Sequence[str], int, Callable[["Source"], Any], Merge[Any]], Any]
    """Given names, a stride, work to do on each part, and how to merge the results.

    A part is a source in memory, of the named variables in every `stride`-th row.
    """


@dataclass(frozen=True)
class Imputations:
    """Copies of a source in which gaps are filled."""

    observed: "Source"
    completed: tuple["Source", ...]
    counts: Counter[str]
    """How many values of each variable were imputed."""
    rows: int
    """How many rows have any."""
    methods: dict[str, str]
    """How each variable was imputed."""

    def mapped(self, change: Callable[["Source"], "Source"]) -> "Imputations":
        completed = tuple(map(change, self.completed))
        return replace(self, observed=change(self.observed), completed=completed)


@dataclass(frozen=True, eq=False)
class Source:
    """Named variables of equal length. Each is typed when first used, so others may be faulty."""

    names: tuple[str, ...]
    height: int
    load: Callable[[Sequence[str]], Sequence[Variable]] = field(repr=False)
    """Types the named variables. It raises InputError for one that cannot be read at all."""
    path: str = ""
    """As it was typed."""
    files: tuple[Path, ...] = ()
    notes: tuple[Note | str, ...] = ()
    """On how the whole table was read, such as rows that were set aside."""
    pandas: bool = False
    flags: tuple[str, ...] = ()
    """The command-line options that would read the file in the same way."""
    options: Options | None = None
    """The choices with which a file was read."""
    has_rows: bool = True
    """False where only a summary is known, such as a correlation matrix."""
    has_all_columns: bool = True
    """False in a pickled model, which keeps only those that it uses."""
    stream: Stream | None = None
    """If there is one, variables only describe their values, which are seen in its parts."""
    places: range | None = None
    """For a part of a stream, where its rows are in the whole."""
    row_numbers: Array | None = None
    """Where rows are repeated by their counts, the number that each has in the data."""
    snapshot: Snapshot | None = field(default=None, repr=False)
    """For data that were passed in memory."""
    imputations: Imputations | None = field(default=None, repr=False)
    """If there are any, this source holds the first, and a fit to it pools them all."""
    _loaded: dict[str, Variable] = field(default_factory=dict, init=False, repr=False)
    _panels: dict[tuple[str, ...], list[Panel]] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def observed(self) -> "Source":
        return self.imputations.observed if self.imputations else self

    def only(self, names: tuple[str, ...]) -> "Source":
        imputations = self.imputations and self.imputations.mapped(lambda each: each.only(names))
        return replace(self, names=names, imputations=imputations, has_all_columns=False)

    def variables(self, names: Sequence[str]) -> list[Variable]:
        if wanted := [name for name in dict.fromkeys(names) if name not in self._loaded]:
            for name in wanted:
                if self._counts[name] > 1:
                    places = [str(at + 1) for at, other in enumerate(self.names) if other == name]
                    raise InputError(
                        f"Columns {' and '.join(places)} are all named '{name}'. Rename one."
                    )
            self._loaded.update(zip(wanted, self.load(wanted), strict=True))
        return [self._loaded[name] for name in names]

    def variable(self, name: str) -> Variable:
        return self._loaded.get(name) or self.variables([name])[0]

    def check_unchanged(self, names: Sequence[str], threads: int = 1) -> None:
        """To call before reading values that may be shared with the owner of the data."""
        if self.snapshot:
            self.snapshot.check(names, threads)

    def match(self, name: str) -> str | None:
        """The column meant by a name: its own, or the only one that differs by case or spaces."""
        if name in self._counts:
            return name
        fits = self._folded.get(_fold(name), [])
        return fits[0] if len(fits) == 1 else None

    def find(self, name: str) -> str:
        if (found := self.match(name)) is None:
            raise InputError(f"There is no column named '{name}'. {nearest(name, self.names)}")
        return found

    def batches(self, size: int, most: int | None = None) -> Iterator["Batch"]:
        """All the rows or, given `most`, no more than that many, evenly spread."""
        stop_if_cancelled()
        step = self.stride(most)
        count = -(-self.height // (size * step))
        count += count % 2 if count > 1 else 0  # Threads then get equal shares.
        size = -(-self.height // (max(count, 1) * step)) * step
        for start in range(0, self.height, size or 1):
            yield Batch(self, slice(start, min(start + size, self.height), step))

    def over_parts(self, names: Sequence[str], work: Callable[["Source"], T], merge: Merge[T]) -> T:
        """Do some work on each part of the rows. In memory, they are all one part."""
        self.check_unchanged(names)
        return self.stream.run(names, 1, work, merge) if self.stream else work(self)

    def stride(self, most: int | None) -> int:
        return max(1, -(-self.height // most)) if most else 1

    def sample(self, size: int) -> "Batch":
        """A few rows to glance at: evenly spread or, from a stream, among the first."""
        source = self.stream.head if self.stream else self
        return next(source.batches(size, size), source.whole)

    @property
    def whole(self) -> "Batch":
        return Batch(self, slice(0, self.height, 1))

    def panels(self, names: tuple[str, ...]) -> list[Panel]:
        if names not in self._panels:
            self._panels[names] = find_panels([each.values for each in self.variables(names)])
        return self._panels[names]

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the typed columns, since the file or frame will not be there to read.

        Of a stream it holds only their descriptions, which is also all that a cluster needs.
        """
        self.check_unchanged(self.names)
        held: dict[str, Variable | str] = {}
        head = self.stream and self.stream.head
        for name in [each for each in self.names if not head or each in head._loaded]:
            try:
                held[name] = self.variable(name)
            except InputError as error:
                held[name] = str(error)
        state: dict[str, Any] = vars(self) | {
            "load": partial(_recall, held),
            "files": from_here(self.files),
            "snapshot": None,
            "_panels": {},
        }
        if self.stream:
            return state | {"names": tuple(held), "stream": None, "has_rows": False}
        return state

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.names)

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self._counts:
            spellings.setdefault(_fold(name), []).append(name)
        return spellings


@dataclass(frozen=True, eq=False)
class Batch:
    """Some of a source's rows."""

    source: Source
    span: slice

    def __len__(self) -> int:
        return len(range(self.span.start, self.span.stop, self.span.step))

    def __getitem__(self, name: str) -> Array | Labels:
        return self.source.variable(name).values[self.span]

    @property
    def rows(self) -> Array:
        """The number that the user knows each row by. Copies of a counted row share theirs."""
        numbers = self.source.row_numbers
        return self.positions + 1 if numbers is None else numbers[self.span]

    @property
    def positions(self) -> Array:
        """Of each row in the whole source, from 0. Index by these, and never by `rows`."""
        places = (self.source.places or range(self.source.height))[self.span]
        return np.arange(places.start, places.stop, places.step)

    def scattered(self, share: float) -> Array:
        """Marks a share of the rows, evenly, but in step with no cycle such as paired visits."""
        return (self.positions + 1) * _GOLDEN % 1 < share

    def row(self, at: int) -> "Batch":
        start = self.span.start + at * self.span.step
        return Batch(self.source, slice(start, start + 1, 1))

    def panels(self, names: tuple[str, ...]) -> list[tuple[int, Array]]:
        """Numeric variables as few matrices as possible, each with the position of its first."""
        return [
            (panel.start, panel.values[self.span].reshape(len(self), -1))
            for panel in self.source.panels(names)
        ]


def _recall(held: Mapping[str, Variable | str], names: Sequence[str]) -> list[Variable]:
    found = []
    for name in names:
        if isinstance(each := held[name], str):
            raise InputError(each)
        found.append(each)
    return found


def _fold(name: str) -> str:
    return normalize("NFKC", name).strip().casefold()
