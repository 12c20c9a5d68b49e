"""Codes for missing values that match nothing in a file, and so were probably mistyped."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from unknot.data.cells import numerals
from unknot.data.cells.numerals import Notation
from unknot.data.cells.types import is_among
from unknot.data.options import Options, code_number, unclear_comma
from unknot.data.streaming.pieces import PART_CELLS, Piece
from unknot.notes import Note


def unmatched_notes(columns: Iterable[pl.Series], options: Options, table: Notation) -> list[Note]:
    """Columns are read only until every code has been seen."""
    return notes_on(unmatched(options.missing, columns, options, table), options, table)


def with_codes_checked(piece: Piece, options: Options) -> Piece:
    """For a file of typed columns. Text is checked while it is scanned."""
    size = PART_CELLS // max(len(piece.names), 1)
    columns = (column for frame in piece.read(piece.names, size) for column in frame)
    return replace(piece, notes=(*piece.notes, *unmatched_notes(columns, options, Notation())))


def unmatched(
    codes: Sequence[str], columns: Iterable[pl.Series], options: Options, table: Notation
) -> list[str]:
    left = list(codes)
    for column in columns if left else ():
        if not (left := _absent(left, column, _has_decimal_commas(options, table))):
            break
    return left


def notes_on(absent: Sequence[str], options: Options, table: Notation) -> list[Note]:
    """Where decimals are points, 99,9 may have been meant as 99.9, or as 99 and 9."""
    for code in absent:
        if _is_comma_number(code) and not _has_decimal_commas(options, table):
            raise unclear_comma(code)
    # NA,unknown is looked for both whole and in its parts.
    listed = [code for code in absent if not _is_list(code, options)]
    wording = "The missing code '{code}' matches no cell."
    return [Note("unmatched_code", wording, code=code) for code in listed]


def _absent(codes: list[str], column: pl.Series, commas: bool) -> list[str]:
    if column.dtype.is_numeric():
        readings = [column]
    elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = column.unique().cast(pl.String).str.strip_chars()
        lowered = text.str.to_lowercase()
        codes = [code for code in codes if not (lowered == code.lower()).any()]
        figures = numerals.bare(text if codes else text.clear())
        readings = [
            numerals.with_all_digits(figures, numerals.parse(figures, mark)) for mark in ".,"
        ]
    else:
        return codes

    def is_found(code: str) -> bool:
        number = code_number(code)
        if number is None or (_is_comma_number(code) and not commas):
            return False
        return any(is_among(numbers, [number]).any() for numbers in readings)

    return [code for code in codes if not is_found(code)]


def _has_decimal_commas(options: Options, table: Notation) -> bool:
    if options.decimal:
        return options.decimal == ","
    return "," in table.decimals or (table.sep == ";" and not table.decimals)


def _is_comma_number(code: str) -> bool:
    return "," in code and code_number(code) is not None


def _is_list(code: str, options: Options) -> bool:
    return "," in code and all(part.strip() in options.missing for part in code.split(","))
