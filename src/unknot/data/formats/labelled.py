"""SPSS, Stata and SAS files, whose variables and values carry labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl
import pyreadstat

from unknot.audience import advice
from unknot.data.cells.missing_codes import unmatched_notes
from unknot.data.cells.numerals import Notation
from unknot.data.formats.date_formats import temporal
from unknot.data.formats.files import Content, damage, password_error
from unknot.data.formats.spss_weight import weight_notes
from unknot.data.formats.value_labels import labelled_variable, measures
from unknot.data.options import Options
from unknot.data.questions import way_out, which_encoding
from unknot.data.source import Source
from unknot.data.variables import Variable
from unknot.errors import InputError

KINDS = {
    "sav": ("SPSS", "an SPSS file"),
    "por": ("SPSS", "an SPSS file"),
    "dta": ("Stata", "a Stata file"),
    "sas7bdat": ("SAS", "a SAS file"),
    "xport": ("SAS", "a SAS transport file"),
}
_COLUMNS_AT_ONCE = 200


def read_labelled(content: Content, options: Options) -> Source:
    if content.head.startswith(b"ENCRYPTED", 8):
        raise password_error(content.name)
    # Columns are read when first used. A file that is all in memory cannot change meanwhile.
    if content.size == len(content.head) or isinstance(content.whole, bytes):
        content = replace(content, whole=content.read(), origin=None)
    unchanged = content.watch()

    about = _read(content, options, None)[1]
    # A transport file states no length, but is made of whole 80-byte records.
    if not about.column_names or (content.format == "xport" and content.size % 80):
        raise InputError(f"Cannot read {content.name}: it is truncated. Save or copy it again.")
    height = about.number_rows or _read(content, options, about.column_names[:1])[0].height
    program = KINDS[content.format][0]
    declared = measures(about.variable_measure, about.variable_value_labels)

    def variable(column: pl.Series) -> Variable:
        name = column.name
        if dates := temporal(column, program, about.original_variable_types[name] or ""):
            return dates
        labels = about.variable_value_labels.get(name, {})
        typed = labelled_variable(column, labels, declared.get(name), options.of(name))
        ranges = about.missing_ranges.get(name, ()) if column.dtype.is_numeric() else ()
        return replace(typed, missing_ranges=tuple((each["lo"], each["hi"]) for each in ranges))

    def load(names: Sequence[str]) -> list[Variable]:
        try:
            frame = _read(content, options, names)[0]
        finally:
            unchanged()
        if frame.height != height:
            raise InputError(
                f"{content.name} is truncated: it has {frame.height:,} of its {height:,} rows. "
                "Save or copy it again."
            )
        descriptions = about.column_names_to_labels
        return [
            replace(variable(frame[name]), label=(descriptions.get(name) or "").strip())
            for name in names
        ]

    notes = unmatched_notes(options.missing, _cells(content, options, about), Notation(options))
    if content.format == "sav":
        notes = [*notes, *weight_notes(content.head, about.original_variable_types)]
    return Source(tuple(about.column_names), height, load, notes=tuple(notes))


def _cells(content: Content, options: Options, about: Any) -> Iterator[pl.Series]:
    """All that a missing code could match: the value labels, and then a few columns at a time."""
    labels = [label for each in about.variable_value_labels.values() for label in each.values()]
    yield pl.Series(labels, dtype=pl.String)
    for start in range(0, len(about.column_names), _COLUMNS_AT_ONCE):
        names = about.column_names[start : start + _COLUMNS_AT_ONCE]
        yield from _read(content, options, names)[0]


def _read(
    content: Content, options: Options, names: Sequence[str] | None
) -> tuple[pl.DataFrame, Any]:
    """Some columns as they are stored or, with no names, only the file's description of itself."""
    kind = content.format
    encoding = {"encoding": options.encoding} if options.encoding and kind != "por" else {}
    # This lists the declared missing codes, but would also leave them among any values read.
    codes = {"user_missing": True} if kind == "sav" and names is None else {}
    with damage(content.name, KINDS[kind][1]):
        try:
            frame, about = getattr(pyreadstat, f"read_{kind}")(
                content.stream(),
                usecols=names and list(names),
                metadataonly=names is None,
                disable_datetime_conversion=True,  # Its own wraps at 24 hours, and skips formats.
                output_format="polars",
                **encoding,
                **codes,
            )
        except (UnicodeError, pyreadstat.ReadstatError) as error:
            if not any(word in str(error) for word in ("codec", "encoding", "character set")):
                raise
            choose = advice(f"{way_out('encoding', 'NAME')} with", plain="choose")
            raise InputError(
                f"The text in {content.name} cannot be decoded. If the file is not damaged, "
                f"{choose} the encoding that it was saved in, such as "
                "cp1252 (Western), cp1251 (Cyrillic) or cp932 (Shift-JIS).",
                which_encoding(None, options.encoding),
            ) from None
    kinds = about.readstat_variable_types
    singles = (each.cast(pl.Float32) for each in frame if kinds[each.name] == "float")
    return frame.with_columns(singles), about
