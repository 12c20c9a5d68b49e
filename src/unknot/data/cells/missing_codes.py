"""Codes for missing values that match nothing in a file, and so were probably mistyped."""

from collections.abc import Iterable, Sequence

import polars as pl

from unknot.data.cells import numerals
from unknot.data.cells.numerals import Notation
from unknot.data.cells.types import is_among
from unknot.data.options import code_number, unclear_comma
from unknot.notes import Note


def unmatched_notes(
    codes: Sequence[str], columns: Iterable[pl.Series], notation: Notation
) -> list[Note]:
    notes = []
    for code in unmatched(codes, columns, notation):
        # Where decimals are points, 99,9 may have been meant as 99.9, or as 99 and 9.
        if _is_comma_number(code) and not notation.has_decimal_commas:
            raise unclear_comma(code)
        # NA,unknown is looked for both whole and in its parts.
        parts = {part.strip() for part in code.split(",")}
        if not ("," in code and parts <= set(notation.options.missing)):
            wording = "The missing code '{code}' matches no cell."
            notes.append(Note("unmatched_code", wording, code=code))
    return notes


def unmatched(codes: Sequence[str], columns: Iterable[pl.Series], notation: Notation) -> list[str]:
    """Columns are read only until every code has been seen."""
    left = list(codes)
    for column in columns if left else ():
        if not (left := _absent(left, column, notation.has_decimal_commas)):
            break
    return left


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


def _is_comma_number(code: str) -> bool:
    return "," in code and code_number(code) is not None
