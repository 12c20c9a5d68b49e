"""Lines of text as rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from statistics import median_low
from typing import Any

import numpy as np

from unknot.data.cells.numerals import is_numeral
from unknot.data.formats.header import Row
from unknot.errors import InputError

SEPARATORS = "\t;|,"
"""In a tie the earlier wins, since it is less often part of a name or a number."""


def find_separator(lines: list[str]) -> str:
    """The separator that splits the most lines into the same number of cells."""
    sample = list(islice(filter(str.strip, lines), 60))
    scores = {sep: _agreement(sample, sep) for sep in SEPARATORS}
    best = max(scores.values())
    # Spaces are in all sorts of cells, so they count only if some line has nothing else.
    spaced = any(len(line.split()) > 1 and not set(line) & set(SEPARATORS) for line in sample)
    if spaced and (not best or _agreement(sample, " ") > best):
        return " " if 2 * sum(len(line.split()) > 1 for line in sample) > len(sample) else ","
    return max(SEPARATORS, key=scores.__getitem__) if best else ","


def split_rows(
    lines: list[str], sep: str, file: str, before: int = 0, complete: bool = True
) -> Iterator[Row]:
    """Every row, empty ones too. The last of an incomplete list of lines may be cut short."""
    reader = _reader(lines, sep)
    start = 0
    try:
        for cells in reader:
            end = reader.line_num
            if end == len(lines) and not complete:
                return
            # Reading leniently, a quote that is never closed would swallow the rows below it.
            if end > start + 1 or (end == len(lines) and lines[start].count('"') % 2):
                spanned = [re.sub(r'" +', '"', line) for line in lines[start:end]]
                list(_reader(lines[start:end] if sep == " " else spanned, sep, strict=True))
            yield Row(before + start + 1, cells)
            start = end
    except csv.Error:
        raise InputError(
            f"Line {before + start + 1:,} of {file} has a quotation mark that is not closed, or a "
            f"cell of over {csv.field_size_limit():,} characters. Correct it; the file may be "
            "truncated."
        ) from None


def aligned_rows(lines: list[str], file: str) -> list[Row]:
    """Rows split at runs of spaces or, if cells are empty or hold spaces, where columns align."""
    lines = [re.sub("^# ", "  ", lines[0]), *lines[1:]]  # as NumPy writes its header
    rows = list(split_rows(lines, " ", file))
    counts = [len(row.cells) for row in rows if row.cells]
    if len(set(counts)) <= 1 or any('"' in line for line in lines):
        return rows
    table = [line.expandtabs() for line in lines]
    # A title or footnote runs across the gaps between columns, and has no padding of its own.
    padded = [at for at, line in enumerate(table) if "  " in line.rstrip()]
    if 2 * len(padded) < len(counts) or max(map(len, table)) * len(table) > 10**9:
        return rows
    spans = _spans([table[at] for at in padded])
    aligned = []
    for at, line in enumerate(table):
        cells = [line[start:end].strip() for start, end in spans]
        if " ".join(cells).split() != line.split():
            cells = [line.strip()]
        if any(len(words := cell.split()) > 1 and all(map(is_numeral, words)) for cell in cells):
            return rows
        aligned.append(Row(at + 1, cells))
    return aligned if 2 * len(spans) > median_low(counts) else rows


def _spans(lines: list[str]) -> list[list[int]]:
    """Where each column starts and ends, between the gaps that run down all the lines."""
    header, body = np.zeros((2, max(map(len, lines)) + 2), dtype=bool)
    for at, line in enumerate(lines):
        (body if at else header)[1 : len(line) + 1] |= np.array(list(line)) != " "
    spans: list[list[int]] = []
    for start, end in np.flatnonzero(np.diff(header | body)).reshape(-1, 2).tolist():
        # One space also parts the words of a long name, or of cells that are of one length.
        if spans and start - spans[-1][1] == 1:
            left, right = slice(spans[-1][0] + 1, start), slice(start + 1, end + 1)
            if not (header[right].any() and body[left].any()):
                spans[-1][1] = end
                continue
        spans.append([start, end])
    return spans


def _reader(lines: list[str], sep: str, strict: bool = False) -> Any:
    if sep == " ":
        ended = (line.replace("\t", " ").strip() + "\n" for line in lines)
    else:
        ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=sep, skipinitialspace=True, strict=strict)


def _agreement(lines: list[str], sep: str) -> int:
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        widths.update(len(cells) for cells in _reader(lines, sep) if len(cells) > 1)
    return max(widths.values(), default=0)
