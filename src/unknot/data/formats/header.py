"""Where a table starts: its header, among titles above and units below."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, pairwise
from statistics import median_high
from typing import NamedTuple
from unicodedata import normalize

from unknot.audience import advice
from unknot.data.cells.dates import is_date
from unknot.data.cells.numerals import is_numeral
from unknot.data.cells.types import MISSING
from unknot.data.formats.files import NoRowsError
from unknot.data.options import Options
from unknot.data.questions import way_out, whether_names
from unknot.errors import InputError
from unknot.notes import Note

_UNIT = re.compile(
    r"[(\[].+[)\]]|[%$€£°].*|:?[-=–—]+:?|(?!n/[ad]$)[\w^*µ ]+/[\w^ /]+"
    r"|[kcdmµμunp]?(?:g|m|l|s|mol|pa|hz|w|j|v|cal)\^?[23²³]?"
    r"|(?:year|yr|month|week|day|hour|hr|minute|min|second|sec|unit|point|lb|dollar|euro)s?"
    r"|mm ?hg|bpm|mp[gh]|hp|ft|in|h|y|iu|ppm|usd|eur|gbp|count|score|percent|index",
    re.IGNORECASE,
)


class Row(NamedTuple):
    line: int
    """Its line in the file or row in the sheet, from 1."""
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def cell(self, at: int) -> str:
        return self.cells[at] if at < len(self.cells) else ""

    def place(self, unit: str) -> str:
        return f"{unit.capitalize()} {self.line:,}"

    def __str__(self) -> str:
        text = ", ".join(self.filled[:30]).replace("\n", " ")
        return f"'{text[:57]}...'" if len(text) > 60 else f"'{text}'"


@dataclass(frozen=True)
class Header:
    names: list[str]
    """One for each cell of the header, empty where the cell is."""
    sample: list[Row]
    """The first rows of data."""
    notes: tuple[Note, ...]
    file: str
    unit: str
    """What the format calls a row: a line or a sheet row."""

    @cached_property
    def numeric(self) -> list[int]:
        return [at for at in numeric_columns(self.sample) if at < len(self.names)]


def find_header(rows: Iterable[Row], options: Options, file: str, unit: str) -> Header:
    given = options.header_row
    top = first_rows(dropwhile(lambda row: row.line < (given or 0), iter(rows)))
    if given and not (top and top[0].line == given):
        raise InputError(f"The header cannot be {unit} {given:,} of {file}: nothing is there.")
    if not top:
        raise NoRowsError(f"There is no data in {file}: it is empty.")
    if given == 0:
        return Header([f"x{at + 1}" for at in range(usual_width(top))], top, (), file, unit)

    numeric = numeric_columns(top[max(1, len(top) // 2) :])
    at = 0 if given else _header_row(top, numeric)
    header, *sample = top[at:]
    place = f"{unit} {header.line}"
    notes = []
    if at:
        above = f"{unit} {top[0].line} above was" if at == 1 else f"{at} {unit}s above were"
        wording = "The header is {place}; {above} set aside[: {cells}]."
        notes.append(Note("title", wording, place=place, above=above, cells=str(top[0])))
    if not given and numeric and _is_data(header, numeric):
        question = whether_names(place, header.line)
        if not _are_numbered([header.cell(each) for each in numeric]):
            none = advice("pass --header-row 0", plain="set it to 0")
            raise InputError(
                f"There seem to be no column names in {file}: {place} has {header}. "
                f"If those are names, {way_out('header_row', header.line)}; if there are none, "
                f"{none} to call the columns x1, x2 and so on.",
                question,
            )
        wording = "The numbers in {place} were taken as column names. If they are data, {way_out}."
        hint = way_out("header_row", 0)
        notes.append(Note("numeric_names", wording, place=place, way_out=hint, question=question))
    if len(sample) > 1 and _is_units(sample[0], sample[1:], numeric):
        notes.append(set_aside(sample.pop(0), unit, "units"))
    if not sample:
        raise NoRowsError(f"There are no rows of data in {file}, only the header {header}.")
    return Header([tidy_name(cell) for cell in header.cells], sample, tuple(notes), file, unit)


def set_aside(row: Row, unit: str, kind: str) -> Note:
    wording = "{place} was set aside as {kind}[: {cells}]."
    return Note("set_aside", wording, place=row.place(unit), kind=kind, cells=str(row))


def tidy_name(name: str) -> str:
    return normalize("NFC", " ".join(name.replace("\ufeff", "").split()))


def first_rows(rows: Iterator[Row]) -> list[Row]:
    """Enough rows that are not empty to judge the layout by, with their cells trimmed."""
    top: list[Row] = []
    for line, cells in rows:
        if any(trimmed := [cell.strip() for cell in cells]):
            top.append(Row(line, trimmed))
            if len(top) >= max(30, min(200, 20_000 // len(cells))):
                break
    return top


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def numeric_columns(rows: list[Row]) -> list[int]:
    """The columns that mostly hold numbers."""
    wide = [row for row in rows if len(row.filled) > 1][:20] or rows[:20]
    votes: Counter[int] = Counter()
    for row in wide:
        for at, cell in enumerate(row.cells):
            if cell not in MISSING:
                votes[at] += 1 if is_numeral(cell) else -1
    return sorted(at for at, vote in votes.items() if vote > 0)


def _header_row(rows: list[Row], numeric: list[int]) -> int:
    """The first row about as wide as the data, unless one with more names comes before the data."""
    typical = median_high(len(row.filled) for row in rows[len(rows) // 2 :])
    least = min(typical, max(2, typical // 2 + 1))
    best = next(at for at, row in enumerate(rows) if _breadth(row) >= least)
    width = usual_width(rows[len(rows) // 2 :])
    for at in range(best + 1, min(best + 20, len(rows) - 1) if numeric else 0):
        row = rows[at]
        if any(is_numeral(row.cell(each)) for each in numeric):
            if len(row.cells) == width and (len(row.filled) > 2 or typical <= 2):
                break  # this is data, whereas two cells may be a key and its value
        elif not any(cell in MISSING or is_date(cell) for cell in row.filled):
            above = rows[at - 1]
            after_gap = row.line > above.line + 1 + "".join(above.cells).count("\n")
            if _supersedes(row, rows[best], width, after_gap):
                best = at
    return best


def _supersedes(row: Row, held: Row, width: int, after_gap: bool) -> bool:
    """Whether a row of words is a likelier header than one above it."""
    gain = _variety(row) - _variety(held)
    # A title that was split at its own spaces or commas has any number of cells.
    fitter = len(row.filled) == width and (
        len(held.filled) > width or any(is_numeral(cell) or is_date(cell) for cell in held.filled)
    )
    if 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in row.filled) >= len(row.filled):
        return after_gap and (fitter or gain > 0)
    return fitter or gain + after_gap > 0


def _breadth(row: Row) -> int:
    return len(row.filled) + (not row.cells[0] and all(row.cells[1:]))  # R's unnamed first column


def _variety(row: Row) -> int:
    return len({row.cells[0], *row.filled})


def _is_data(row: Row, numeric: list[int]) -> bool:
    cells = [row.cell(at) for at in numeric if row.cell(at) not in MISSING]
    return bool(cells) and all(map(is_numeral, cells))


def _are_numbered(names: list[str]) -> bool:
    """Whether numbers run as names do: years, wavelengths, or pandas' 0, 1, 2."""
    try:
        numbers = [float(name) for name in names if name]
    except ValueError:
        return False
    steps = {after - before for before, after in pairwise(numbers)}
    if not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return False
    years = all(each.is_integer() and 1800 <= each <= 2100 for each in numbers)
    return years or len(numbers) >= 8 or (numbers[0] == 0 and steps == {1})


def _is_units(row: Row, below: list[Row], numeric: list[int]) -> bool:
    """Words above the numbers, that cannot be a first record with stray entries."""
    if any(is_numeral(cell) or is_date(cell) or cell[0] in "<>≤≥" for cell in row.filled):
        return False
    words = {row.cell(at) for at in numeric} - MISSING
    others = set(range(len(row.cells))) - set(numeric)
    text = [at for at in others if row.cells[at]]
    if any(row.cells[at] == each.cell(at) for at in text for each in below):
        return False
    dashes = {"-", "–", "—"}  # they mark a column with no unit, but a missing value too
    if words <= dashes:
        return bool(words) and all(row.cells[at] in dashes for at in text)
    return any(map(_UNIT.fullmatch, words - dashes)) or len(words - dashes) >= (3 if text else 2)
