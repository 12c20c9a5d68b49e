"""Whatever a user passes as data, as a source."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unknot.audience import advice
from unknot.data.formats.columnar import KINDS as COLUMNAR
from unknot.data.formats.columnar import columnar_piece
from unknot.data.formats.files import Content, NoRowsError, fetch, file_title
from unknot.data.formats.folders import Files, find_files, joined, partitioned
from unknot.data.formats.frames import (
    from_array,
    from_arrow,
    from_mapping,
    from_pandas,
    from_polars,
)
from unknot.data.options import SEPARATOR_NAMES, Options, missing_codes
from unknot.data.recoding import column_options, recoded
from unknot.data.source import Source
from unknot.data.streaming.lazy import from_lazy
from unknot.data.streaming.pieces import Piece, from_piece
from unknot.errors import InputError
from unknot.progress import progress

_SUITED = {"sheet": ("workbook",), "sep": ("text",), "header_row": ("text", "workbook")}
"""The options that suit only some formats."""


def open_source(data: Any, like: Source | None = None) -> Source:
    """A path is read with the options of `like`, but for those that locate its own table."""
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        options = like.options if like and like.options else Options()
        return _open(os.fsdecode(data), replace(options, sheet=None, header_row=None), Options())
    if isinstance(data, pl.DataFrame):
        return from_polars(data)
    if isinstance(data, np.ndarray):
        return from_array(data)
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return from_pandas(data)
    if isinstance(data, Mapping):
        return from_mapping(data)
    if isinstance(data, pl.LazyFrame):
        return from_lazy(data)
    if is_spark(data):
        from unknot.data.streaming.spark import from_spark

        return from_spark(data)
    if hasattr(data, "__arrow_c_stream__"):
        import pyarrow as pa  # Slow to import.

        try:
            return from_arrow(pa.RecordBatchReader.from_stream(data).read_all())
        except (pl.exceptions.PolarsError, pa.ArrowException, OSError, TypeError) as error:
            raise InputError(f"Cannot collect this {type(data).__name__}: {error}") from error
    raise InputError(
        f"Cannot analyse a {type(data).__name__}. Pass a data frame, an array or a file's path."
    )


def is_spark(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.") and type(data).__name__ == "DataFrame"


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    missing: Iterable[str | float] | str | float | None = (),
    dates: str | None = None,
    types: Mapping[str, str] | None = None,
    references: Mapping[str, str | float] | None = None,
    order: Mapping[str, Sequence[str | float]] | None = None,
    variable_labels: Mapping[str, str] | None = None,
    missing_in: Mapping[str, Iterable[str | float]] | None = None,
) -> Source:
    """Open a data file as it was saved, to pass to any analysis in place of a data frame.

    Every analysis also takes a path, so call this only to override what is detected. It reads
    CSV, TSV and aligned text, xlsx, xls and ods, SPSS, Stata and SAS, Parquet and Arrow, any of
    them gzipped. Titles, units, totals and footnotes are set aside, and the result says so.

    Args:
        path: The file, a folder or a pattern of CSV or Parquet files, or "-" for standard input.
        sheet: A workbook's sheet, by name or by number from 1.
        sep: The character between cells, "tab", or "space" for runs of spaces.
        decimal: "." or ",". The other is then taken to separate thousands.
        encoding: The name of the text's encoding, such as "cp1251".
        header_row: The line or sheet row that holds the names, from 1; or 0 if none does.
        missing: More values that mean missing, such as 999 or "unknown".
        dates: "dmy" or "mdy", for dates such as 01/02/2024.
        types: A column's type: "category", or "number", which makes any other entry missing.
        references: A column's reference level.
        order: All of a column's levels, lowest first, to make it ordered.
        variable_labels: What a table for a paper calls a column.
        missing_in: Values that mean missing in one column only.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     file = pathlib.Path(folder, "clinic.csv")
        ...     _ = file.write_text("age;weight\\n47;85,4\\n999;94,2\\n")
        ...     data = read(file, missing=[999])
        >>> data.names, data.height
        (('age', 'weight'), 2)
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"read() takes the path of a file, not a {type(path).__name__}.")
    sep = SEPARATOR_NAMES.get(sep.lower(), sep) if isinstance(sep, str) else sep
    columns = column_options(
        types=types,
        references=references,
        order=order,
        variable_labels=variable_labels,
        missing_in=missing_in,
    )
    codes = missing_codes(missing)
    options = Options(sheet, sep, decimal, encoding, header_row, codes, dates, columns)
    return recoded(_open(os.fsdecode(path), options, options), options)


def sheet_names(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """None unless the file is a workbook."""
    if find_files(os.fsdecode(path)) or (content := fetch(os.fsdecode(path))).format != "workbook":
        return ()
    from unknot.data.formats.workbooks import list_sheets

    return list_sheets(content)


def _open(path: str, options: Options, required: Options) -> Source:
    """An option that does not suit the file is passed over, unless it is among those `required`."""
    if found := find_files(path):
        source = from_piece(_joined(found, options, required))
    else:
        source = _read(fetch(path), options, required)
    if not (source.height and source.names):
        raise InputError(f"There are no rows of data in {file_title(path)}.")
    files = tuple(map(Path.absolute, found.wanted if found else [Path(path).expanduser()]))
    return replace(source, path=path, files=files, flags=options.flags, options=options)


def _read(content: Content, options: Options, required: Options) -> Source:
    """Each reader is imported when needed, since its library is slow to load."""
    kind = _format(content, required)
    if kind == "text":
        from unknot.data.formats.delimited import find_layout, read_text
        from unknot.data.streaming.chunks import is_large, text_piece

        layout = find_layout(content, options)
        if is_large(content, layout):
            return from_piece(text_piece(content, layout))
        return read_text(content, layout)
    if kind == "workbook":
        from unknot.data.formats.workbooks import read_workbook

        return read_workbook(content, options)
    if kind in COLUMNAR:
        return from_piece(columnar_piece(content, options))
    from unknot.data.formats.labelled import read_labelled

    return read_labelled(content, options)


def _joined(files: Files, options: Options, required: Options) -> Piece:
    from unknot.data.formats.delimited import find_layout
    from unknot.data.streaming.chunks import text_piece

    pieces: dict[Path, Piece] = {}
    for path in progress(files.wanted, "Opening"):
        try:
            content = fetch(str(path))
            if (kind := _format(content, required)) == "text":
                piece = text_piece(content, find_layout(content, options))
            elif kind in COLUMNAR:
                piece = columnar_piece(content, options)
            else:
                raise InputError(
                    f"Only CSV, Parquet and Arrow files can be joined, not {content.name}."
                )
        except NoRowsError:  # Spark writes a file for a partition with no rows.
            if path == files.wanted[-1] and not pieces:
                raise
            continue
        pieces[path] = partitioned(piece, path.relative_to(files.root))
    return joined(pieces, files.others)


def _format(content: Content, options: Options) -> str:
    kind = content.format
    for option, kinds in _SUITED.items():
        if getattr(options, option) is not None and kind not in kinds:
            typed = f"--{option.replace('_', '-')} ({option}= in Python)"
            plain = "A separator" if option == "sep" else f"A {option.replace('_', ' ')}"
            raise InputError(
                f"{advice(typed, plain=plain)} is for {' and '.join(kinds)} files, and "
                f"{content.name} is not one. Leave it out."
            )
    return kind
