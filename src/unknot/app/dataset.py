"""An opened file, as the controls need it: what each column holds, and a page of rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

import unknot
from unknot.app.analysis import Keywords
from unknot.app.editing import Draft
from unknot.data.source import Batch, Source
from unknot.data.variables import Labels
from unknot.errors import InputError, Question

Kind = Literal["number", "categories", "date", "unreadable"]


class Remark(NamedTuple):
    text: str
    question: Question | None

    @classmethod
    def of(cls, said: object) -> "Remark":
        """From a note, an error or plain text."""
        return cls(str(said), getattr(said, "question", None))


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    label: str = ""
    levels: tuple[str, ...] = ()
    """The reference first."""
    remarks: tuple[Remark, ...] = ()
    in_doubt: bool = False
    """Whether it cannot go in a model until the user says how to read it."""
    coded: bool = False
    """Whether its levels stand for numbers, as value labels do."""

    def matches(self, search: str) -> bool:
        return search.strip().casefold() in f"{self.name} {self.label}".casefold()


@dataclass(frozen=True, eq=False)
class Dataset:
    source: Source
    columns: dict[str, Column]
    usable: frozenset[str]
    """The columns that could be predictors: not empty, identifiers or in doubt."""
    remarks: tuple[Remark, ...]
    """On the file as a whole."""

    @classmethod
    def read(cls, path: Path, reading: Keywords) -> Self:
        # Reports name the file, and are not to say where an upload was put.
        source = replace(unknot.read(path, **reading), path=path.name)
        with suppress(InputError):  # Together is quicker. A fault is then found by itself.
            source.variables(source.names)
        columns = {name: _column(source, name) for name in source.names}
        others = [name for name, each in columns.items() if each.in_doubt]
        usable = frozenset(Draft.of("~ .", source, others).predictors)
        return cls(source, columns, usable, tuple(map(Remark.of, source.notes)))

    @property
    def viewable(self) -> Source:
        """Of a file too large to hold, only the first rows can be shown."""
        return self.source.stream.head if self.source.stream else self.source

    def cells(self, name: str, rows: range) -> Sequence[str | None]:
        """As they were read, with None for missing."""
        if self.columns[name].kind == "unreadable":
            return ["?"] * len(rows)
        values = Batch(self.viewable, slice(rows.start, rows.stop, 1))[name]
        if isinstance(values, Labels):
            return [values.levels[code] if code >= 0 else None for code in values.codes]
        spelt = _date if self.columns[name].kind == "date" else _number
        return [None if np.isnan(value) else spelt(value) for value in values]


def _column(source: Source, name: str) -> Column:
    try:
        variable = source.variable(name)
    except InputError as error:
        return Column(name, "unreadable", remarks=(Remark.of(error),), in_doubt=True)
    notes = tuple(Remark.of(note) for note in (*variable.notes, variable.doubt) if note)
    label = "" if variable.label == name else variable.label
    if isinstance(values := variable.values, Labels):
        coded = values.numbers is not None
        return Column(
            name, "categories", label, values.model_levels, notes, bool(variable.doubt), coded
        )
    return Column(name, "date" if variable.temporal == "date" else "number", label, (), notes)


def _number(value: Any) -> str:
    if isinstance(value, np.floating) and value and not 1e-4 <= abs(value) < 1e16:
        return f"{value:.6g}"
    return np.format_float_positional(value, 6, trim="-") if value % 1 else str(int(value))


def _date(days: Any) -> str:
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(float(days) * 86_400))
    except OverflowError:
        return _number(days)
    return str(moment).removesuffix(" 00:00:00")
