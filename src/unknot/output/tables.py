"""A table for people to read, and its cells as text, the same for every renderer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import groupby
from typing import Any, Literal, NamedTuple

from unknot.output.cells import Figures
from unknot.output.glossary import FORMATS, GLOSSARY, ROUNDED_TOGETHER, Format
from unknot.output.words import exact_percent, visible

Columns = Mapping[str, Any]
"""Equally long lists or arrays, each under its key."""

Role = Literal["plain", "heading", "level", "sublevel", "continued", "summary"]
"""What a row is. A heading is bold and opens a group of rows. A level is indented under the row
that names its variable, and a sublevel under a level. A continued row ends the one above it.
Summaries are ruled off.
"""


def depth(role: Role) -> int:
    """How many times a row is indented."""
    return {"level": 1, "sublevel": 2}.get(role, 0)


@dataclass(frozen=True)
class Column:
    """The values under a key. What is not given here comes from the glossary."""

    key: str
    heading: str | None = None
    format: Format | None = None


@dataclass(frozen=True)
class Interval:
    """The values under two keys, in one cell. By default its heading is like "95% CI"."""

    level: float
    low: str = "ci_low"
    high: str = "ci_high"
    _: KW_ONLY
    heading: str | None = None
    format: Format | None = None


@dataclass(frozen=True)
class Spanner:
    """One heading above several columns."""

    heading: str
    columns: Sequence[str | Column | Interval | None]


@dataclass(frozen=True)
class Table:
    data: Columns
    """A cell that is None is left blank, and one that is text is shown as it is."""
    columns: Sequence[str | Column | Interval | Spanner | None] | None = None
    """What to show, by default every key. A key stands for its `Column`, and None is skipped."""
    _: KW_ONLY
    caption: str = ""
    notes: Sequence[str | None] = ()
    rows: Sequence[int] | None = None
    """The positions of the rows to show, in order, if not all."""
    most: int | None = None
    """Any rows past this many are left out, and a note says so."""
    roles: Sequence[Role] | None = None
    """One for each row of the data, unless all are plain."""
    number: int | None = None
    """A journal table has one. Every format prints it, and a workbook holds the table as shown."""

    @property
    def title(self) -> str:
        return self.caption if self.number is None else f"Table {self.number}. {self.caption}"


class DrawnColumn(NamedTuple):
    heading: str
    cells: list[str]
    numeric: bool
    spanner: str
    centred: bool = False


class DrawnTable(NamedTuple):
    columns: list[DrawnColumn]
    notes: list[str]
    roles: list[Role]


def draw(table: Table, monospace: bool = False) -> DrawnTable:
    """With `monospace`, intervals are padded so that their ends line up."""
    columns = list(_with_spanners(table))
    fields = [field for _, column in columns for field in _fields(column)]
    rows = range(len(table.data[fields[0][0]])) if table.rows is None else table.rows
    shown = rows[: table.most]
    values = {field: [table.data[field[0]][at] for at in shown] for field in fields}
    texts = _formatted(values)
    drawn = []
    for spanner, column in columns:
        first, *others = _fields(column)
        cells = _joined(texts[first], texts[others[0]], monospace) if others else texts[first]
        numeric = bool(others) or _is_numeric(values[first])
        centred = any(isinstance(value, Figures) for value in values[first])
        heading = visible(_heading(column))
        drawn.append(DrawnColumn(heading, cells, numeric or centred, visible(spanner), centred))
    notes = [note for note in table.notes if note]
    if len(shown) < len(rows):
        notes.insert(0, f"Only the first {len(shown):,} of {len(rows):,} are shown.")
    roles: list[Role] = [table.roles[at] if table.roles else "plain" for at in shown]
    return DrawnTable(drawn, notes, roles)


def is_ruled(roles: Sequence[Role], at: int) -> bool:
    """Whether a row has a rule above it."""
    return at > 0 and roles[at] == "summary" != roles[at - 1]


def leads_on(roles: Sequence[Role], at: int) -> bool:
    """Whether a page should not end after a row."""
    if at + 1 == len(roles):
        return False
    here, below = roles[at : at + 2]
    return depth(below) > depth(here) or here in ("heading", "summary") or below == "continued"


def indented(column: DrawnColumn, roles: Sequence[Role], indent: str) -> DrawnColumn:
    """The first column, for a format that can indent only with spaces."""
    cells = zip(column.cells, roles, strict=True)
    return column._replace(cells=[indent * depth(role) + cell for cell, role in cells])


def spans(columns: Sequence[DrawnColumn]) -> list[tuple[str, slice]]:
    """Each run of columns under one spanner or under none. It is empty if there is no spanner."""
    if not any(column.spanner for column in columns):
        return []
    runs = groupby(range(len(columns)), lambda at: columns[at].spanner)
    places = [(spanner, list(run)) for spanner, run in runs]
    return [(spanner, slice(run[0], run[-1] + 1)) for spanner, run in places]


def panels(columns: Sequence[DrawnColumn], widths: Sequence[float], room: float) -> list[list[int]]:
    """The columns of each part. Those that do not fit follow below, beside the first one again.

    The columns under a spanner stay together where they can.
    """
    needs = list(widths)
    for spanner, run in spans(columns):
        if spanner and widths[0] + sum(widths[run]) <= room:
            needs[run.start] = sum(widths[run])
    parts = [[0]]
    for at in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[each] for each in parts[-1]) + needs[at] > room:
            parts.append([0])
        parts[-1].append(at)
    return parts


_Field = tuple[str, Format]
"""A key and the format of its values."""


def _with_spanners(table: Table) -> Iterator[tuple[str, Column | Interval]]:
    for entry in table.data if table.columns is None else table.columns:
        group = entry if isinstance(entry, Spanner) else Spanner("", [entry])
        for column in group.columns:
            if column is None:
                continue
            own = Column(column) if isinstance(column, str) else column
            is_journal_p = table.number and _fields(own)[0][1] == "p"
            yield group.heading, replace(own, format="journal_p") if is_journal_p else own


def _defaults(key: str) -> tuple[str, Format]:
    if key.endswith("_ratio"):  # A family names its own.
        return key.replace("_", " "), "effect"
    return GLOSSARY.get(key, (key, "digits3"))


def _fields(column: Column | Interval) -> list[_Field]:
    keys = [column.low, column.high] if isinstance(column, Interval) else [column.key]
    return [(key, column.format or _defaults(key)[1]) for key in keys]


def _heading(column: Column | Interval) -> str:
    if column.heading is not None:
        return column.heading
    if isinstance(column, Interval):
        return f"{exact_percent(column.level)} CI"
    return _defaults(column.key)[0]


def _is_number(value: Any) -> bool:
    return not (value is None or isinstance(value, str | list))


def _is_numeric(values: Sequence[Any]) -> bool:
    """A word among numbers, such as "reference", does not make a column one of text."""
    return any(map(_is_number, values)) or all(value is None for value in values)


def _formatted(values: Mapping[_Field, Sequence[Any]]) -> dict[_Field, list[str]]:
    texts = {field: [_cell(each, field[1]) for each in values[field]] for field in values}
    for format, show in ROUNDED_TOGETHER.items():
        fields = [field for field in values if field[1] == format]
        for at in range(len(values[fields[0]]) if fields else 0):
            known = [field for field in fields if _is_number(values[field][at])]
            row = show([float(values[field][at]) for field in known])
            for field, text in zip(known, row, strict=True):
                texts[field][at] = text
    return texts


def _cell(value: Any, format: Format) -> str:
    if value is None:
        return ""
    return visible(value if isinstance(value, str) else FORMATS[format](value))


def _joined(lows: Sequence[str], highs: Sequence[str], monospace: bool) -> list[str]:
    width = max(map(len, highs), default=0) if monospace else 0
    return [
        low if low == high and low in ("", "–") else f"{low} to {high:>{width}}"
        for low, high in zip(lows, highs, strict=True)
    ]
