"""Whatever a user passes as data, as a source."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from unknot.errors import InputError
from unknot.sources.files import Content, fetch
from unknot.sources.frames import from_array, from_mapping, from_pandas, from_polars
from unknot.sources.options import SEPARATOR_NAMES, Options, missing_codes
from unknot.sources.source import Source


def open_source(data: Any) -> Source:
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        return read(data)
    if isinstance(data, pl.DataFrame):
        return from_polars(data)
    if isinstance(data, np.ndarray):
        return from_array(data)
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return from_pandas(data)
    if isinstance(data, Mapping):
        return from_mapping(data)
    if isinstance(data, pl.LazyFrame) or hasattr(data, "__arrow_c_stream__"):
        try:
            frame = data.collect() if isinstance(data, pl.LazyFrame) else pl.DataFrame(data)
        except (pl.exceptions.PolarsError, OSError, TypeError, ValueError, ImportError) as error:
            raise InputError(f"Cannot collect this {type(data).__name__}: {error}") from error
        return from_polars(frame)
    raise InputError(
        f"Cannot analyse a {type(data).__name__}. Pass a data frame, an array or a file's path."
    )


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
) -> Source:
    """Open a data file as it was saved, to pass to any analysis in place of a data frame.

    Every analysis also takes a path, so call this only to override what is detected. It reads
    CSV, TSV and aligned text, xlsx, xls and ods, SPSS, Stata and SAS, Parquet and Arrow, any of
    them gzipped. Titles, units, totals and footnotes are set aside, and the result says so.

    Args:
        path: The file, or "-" for standard input.
        sheet: A workbook's sheet, by name or by number from 1.
        sep: The character between cells, "tab", or "space" for runs of spaces.
        decimal: "." or ",". The other is then taken to separate thousands.
        encoding: The name of the text's encoding, such as "cp1251".
        header_row: The line or sheet row that holds the names, from 1; or 0 if none does.
        missing: More values that mean missing, such as 999 or "unknown".
        dates: "dmy" or "mdy", for dates such as 01/02/2024.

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
    options = Options(sheet, sep, decimal, encoding, header_row, missing_codes(missing), dates)
    content = fetch(os.fsdecode(path))
    source = _read(content, options)
    if not (source.height and source.names):
        raise InputError(f"There are no rows of data in {content.name}.")
    return replace(source, path=os.fsdecode(path), flags=options.flags)


def _read(content: Content, options: Options) -> Source:
    """Each reader is imported when needed, since its library is slow to load."""
    kind = content.format
    for option, kinds in {
        "sheet": ("workbook",),
        "sep": ("text",),
        "header_row": ("text", "workbook"),
    }.items():
        if getattr(options, option) is not None and kind not in kinds:
            raise InputError(
                f"--{option.replace('_', '-')} ({option}= in Python) is for "
                f"{' and '.join(kinds)} files, and {content.name} is not one. Leave it out."
            )
    if kind == "text":
        from unknot.sources.delimited import read_text

        return read_text(content, options)
    if kind == "workbook":
        from unknot.sources.workbooks import read_workbook

        return read_workbook(content, options)
    if kind in ("parquet", "arrow", "arrow stream"):
        from unknot.sources.columnar import read_columnar

        return read_columnar(content, options)
    from unknot.sources.labelled import read_labelled

    return read_labelled(content, options)
