"""Large text files at Polars' speed, for as long as they are regular."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import polars as pl

from unknot.sources.cells import MISSING
from unknot.sources.files import Content
from unknot.sources.grids import Grid
from unknot.sources.heading import Heading
from unknot.sources.numerals import Habits
from unknot.sources.options import Options
from unknot.sources.variables import Array

_is_plain = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?").fullmatch


def read_in_bulk(
    content: Content, heading: Heading, options: Options, table: Habits
) -> tuple[Grid, Array] | None:
    """The cells and how many each row had, or None if the file must be read row by row."""
    # Polars misreads old Mac line ends and Ctrl-Z, and accepts a file cut off inside quotes.
    last_line = content.tail(2**18).rstrip().rpartition(b"\n")[2]
    if (
        re.search(rb"\r[^\n]|\x1a", content.head[: 2**18] + b"\n" + last_line)
        or last_line.count(b'"') % 2
    ):
        return None
    # A late surprise in a column that began with plain numbers means reading all as text.
    plain = _plain_columns(heading, options, table)
    for numeric in [plain, {}] if plain else [{}]:
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                content.whole,
                has_header=False,
                separator=table.sep,
                skip_lines=heading.sample[0].line - 1,
                schema={
                    str(at): pl.Float64 if at in numeric else pl.String
                    for at in range(len(heading.names))
                },
                null_values={str(at): gap for at, gap in numeric.items() if gap} or None,
                glob=False,
            )
            return _measured(frame, content, heading.sample[0].line, table.sep)
    return None


def _plain_columns(heading: Heading, options: Options, table: Habits) -> dict[int, str]:
    """The columns whose numbers Polars reads as we would, each with its spelling of missing."""
    if table.evident(options) != ".":
        return {}
    columns, gaps = [], {}
    for at in range(len(heading.names)):
        cells = {row.cell(at) for row in heading.sample}
        if (values := cells - MISSING) and all(map(_is_plain, values)):
            columns.append(at)
            if spelt := (cells & MISSING) - {""}:
                gaps[at] = min(spelt)
    commonest = Counter([*gaps.values(), "NA"]).most_common(1)[0][0]
    return {at: gaps.get(at, commonest) for at in columns}


def _measured(
    frame: pl.DataFrame, content: Content, first: int, sep: str
) -> tuple[Grid, Array] | None:
    """Polars pads short and empty lines in silence, so look again at those that end in a gap."""
    lines, widths = np.arange(first, first + frame.height), np.full(frame.height, frame.width)
    last = frame.to_series(frame.width - 1)
    gaps = last.str.strip_chars().fill_null("") == "" if last.dtype == pl.String else last.is_null()
    if not gaps.any():
        return Grid(frame, lines, lines[:0], "line"), widths
    text = pl.read_lines(content.whole, glob=False).to_series()[first - 1 :]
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
    return Grid(kept, lines[~empty], lines[empty], "line"), widths[~empty]
