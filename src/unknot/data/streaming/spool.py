"""Columns that are slow to make, as parsed text is, kept in temporary files for later passes."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from unknot import limits
from unknot.data.formats.files import scratch_file
from unknot.data.streaming.pieces import Schema

_Key = tuple[str, pl.DataType]


@dataclass(frozen=True, eq=False)
class Spool:
    """A column that finds no room, or whose file has been cleared away, is made again."""

    make: Callable[[Schema], pl.DataFrame]
    _saved: dict[_Key, tuple[Path, str]] = field(default_factory=dict, init=False)
    """Each column's file, and its name there."""

    def read(self, wanted: Schema) -> pl.DataFrame:
        columns = self._recalled(wanted)
        if new := dict(key for key in wanted.items() if key not in columns):
            frame = self.make(new)
            columns.update(zip(new.items(), frame, strict=True))
            self._save(new, frame)
        return pl.DataFrame([columns[key] for key in wanted.items()])

    def _recalled(self, wanted: Schema) -> dict[_Key, pl.Series]:
        by_file: defaultdict[Path, dict[str, _Key]] = defaultdict(dict)
        for key in wanted.items() & self._saved.keys():
            path, name = self._saved[key]
            by_file[path][name] = key
        columns = {}
        for path, keys in by_file.items():
            with suppress(OSError, pl.exceptions.PolarsError):
                frame = pl.read_ipc(path, columns=list(keys))
                columns.update({key: frame[name] for name, key in keys.items()})
        return columns

    def _save(self, schema: Schema, frame: pl.DataFrame) -> None:
        with suppress(OSError, pl.exceptions.PolarsError):
            if shutil.disk_usage(tempfile.gettempdir()).free > limits.SPARE_DISK:
                frame.write_ipc(path := scratch_file())
                places = ((path, name) for name in frame.columns)
                self._saved.update(zip(schema.items(), places, strict=True))
