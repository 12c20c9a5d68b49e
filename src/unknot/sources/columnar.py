"""Parquet and Arrow files, of which only the columns in use are read."""

import re
from collections.abc import Sequence

import polars as pl

from unknot.sources.cells import typed
from unknot.sources.files import Content, damage
from unknot.sources.heading import tidy_name
from unknot.sources.numerals import Habits
from unknot.sources.options import Options
from unknot.sources.source import Source
from unknot.sources.variables import Variable

KINDS = {"parquet": "a Parquet file", "arrow": "an Arrow file", "arrow stream": "an Arrow stream"}


def read_columnar(content: Content, options: Options) -> Source:
    kind = content.format
    with damage(content.name, KINDS[kind]):
        if kind == "parquet":
            table = pl.scan_parquet(content.whole, glob=False, hive_partitioning=False)
        elif kind == "arrow":
            table = pl.scan_ipc(content.whole, glob=False, hive_partitioning=False)
        else:
            table = pl.read_ipc_stream(content.read()).lazy()
        stored = table.collect_schema().names()
        # Polars would read a name such as ^x$ or * as a pattern.
        table = table.rename({name: str(at) for at, name in enumerate(stored)})
        height = table.select(pl.len()).collect().item()
    kept = [name for name in stored if not re.fullmatch(r"__index_level_\d+__", name)]
    notes = ("The index that pandas saved was set aside.",) if kept != stored else ()
    known = tuple(map(tidy_name, kept))
    places = {name: at for at, name in enumerate(map(tidy_name, stored))}

    def load(names: Sequence[str]) -> list[Variable]:
        with damage(content.name, KINDS[kind]):
            frame = table.select([str(places[name]) for name in names]).collect()
        return [
            typed(name, column, options, Habits())
            for name, column in zip(names, frame, strict=True)
        ]

    return Source(known, height, load, notes=notes)
