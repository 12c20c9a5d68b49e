"""Large text files at Polars' speed, for as long as they are regular."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import polars as pl

from unknot.data.cells.numerals import Notation
from unknot.data.cells.precision import are_long_integers
from unknot.data.cells.types import MISSING, is_filled
from unknot.data.formats.files import Content
from unknot.data.formats.grids import Grid
from unknot.data.formats.header import Header

_is_plain = re.compile(r"[-+]?([0-9]{1,15}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?").fullmatch
LONE_RETURN = re.compile(rb"\r[^\n]")


def read_in_bulk(
    content: Content, header: Header, notation: Notation, as_text: Mapping[int, bool] | None
) -> Grid | None:
    """None if the file must be read row by row."""
    # Polars misreads old Mac line ends and Ctrl-Z, and accepts a file cut off inside quotes.
    last_line = content.tail(2**18).rstrip().rpartition(b"\n")[2]
    ends = content.head[: 2**18] + b"\n" + last_line
    if LONE_RETURN.search(ends) or b"\x1a" in ends or last_line.count(b'"') % 2:
        return None
    width = len(header.names)
    above = max(header.sample[0].line - 1 - content.before, 0)
    plain = _plain_columns(header, notation)
    plain = {at: gap for at, gap in plain.items() if not (as_text and as_text.get(at))}
    comma = notation.decimal == ","
    # Told of a decimal comma, Polars still takes a point for one, so 1.234 would be misread.
    if comma and (notation.sep == "," or b"." in content.read().split(b"\n", above)[-1]):
        plain = {}

    def read(numeric: Mapping[int, str]) -> pl.DataFrame:
        return pl.read_csv(
            content.whole,
            has_header=False,
            separator=notation.sep,
            skip_lines=above,
            schema={str(at): pl.Float64 if at in numeric else pl.String for at in range(width)},
            columns=sorted({*as_text, width - 1}) if as_text else None,
            null_values={str(at): gap for at, gap in numeric.items() if gap} or None,
            decimal_comma=comma and bool(numeric),
            glob=False,
        )

    # A late surprise in a column that began with plain numbers means reading all as text.
    for numeric in [plain, {}] if plain else [{}]:
        with suppress(pl.exceptions.PolarsError):
            frame = read(numeric)
            # Only their text has every digit of these.
            if not as_text and (long := {at for at in numeric if are_long_integers(frame[:, at])}):
                frame = read({at: gap for at, gap in numeric.items() if at not in long})
            return _measured(frame, content, above, width, notation.sep)
    return None


def _plain_columns(header: Header, notation: Notation) -> dict[int, str]:
    """The columns whose numbers Polars reads as we would, each with its spelling of missing."""
    if not (mark := notation.decimal):
        return {}
    columns = []
    gaps = {}
    for at in range(len(header.names)):
        cells = {row.cell(at) for row in header.sample}
        values = cells - MISSING
        if values and all(_is_plain(each.replace(mark, ".")) for each in values):
            columns.append(at)
            if spelt := (cells & MISSING) - {""}:
                gaps[at] = min(spelt)
    commonest = Counter([*gaps.values(), "NA"]).most_common(1)[0][0]
    return {at: gaps.get(at, commonest) for at in columns}


def _measured(
    frame: pl.DataFrame, content: Content, above: int, width: int, sep: str
) -> Grid | None:
    """Polars pads short and empty lines in silence, so look again at those that end in a gap."""
    lines = np.arange(frame.height) + content.before + above + 1
    widths = np.full(frame.height, width)
    gaps = ~is_filled(frame.to_series(frame.width - 1))
    if not gaps.any():
        return Grid(frame, lines, lines[:0], widths)
    text = pl.read_lines(content.whole, glob=False).to_series()[above:]
    if len(text) != frame.height:  # some cell holds a line break
        return None
    rows = gaps.arg_true().to_numpy()
    suspects = text.gather(rows)
    unquoted = suspects.str.replace_all('"[^"]*"', "")
    widths[rows] = unquoted.str.count_matches(sep, literal=True).to_numpy() + 1
    empty = np.zeros(frame.height, dtype=bool)
    between = pl.escape_regex(sep)
    blank = rf'^\s*("\s*")?\s*({between}\s*("\s*")?\s*)*$'
    empty[rows] = suspects.str.contains(blank).to_numpy()
    kept = frame.filter(~empty) if empty.any() else frame
    return Grid(kept, lines[~empty], lines[empty], widths[~empty])
