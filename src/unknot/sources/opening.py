"""Whatever a user passes as data, as a source."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unknot.errors import InputError
from unknot.sources.frames import from_array, from_pandas, from_polars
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
    if isinstance(data, Mapping) or hasattr(data, "__arrow_c_stream__"):
        return from_polars(pl.DataFrame(data, strict=False))
    raise InputError(
        f"Cannot analyse a {type(data).__name__}. Pass a data frame, an array or a file's path."
    )


def read(path: str | os.PathLike[str]) -> Source:
    """Open a data file."""
    if Path(path).suffix == ".parquet":
        return from_polars(pl.read_parquet(Path(path), glob=False))
    return from_polars(pl.read_csv(Path(path), glob=False, infer_schema_length=None))
