"""A Polars query as a source. It is run once, since a second run could give other rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from unknot import limits
from unknot.data.formats.columnar import scanned_piece
from unknot.data.formats.files import scratch_file
from unknot.data.formats.frames import from_polars
from unknot.data.source import Source
from unknot.data.streaming import pieces
from unknot.errors import InputError

_BATCH_CELLS = 2_000_000


def from_lazy(query: pl.LazyFrame) -> Source:
    """Its rows are held in memory until there are too many, and from then on in temporary files."""
    with _collecting():
        schema = query.collect_schema()
        held = [pl.DataFrame(schema=schema)]
        files: list[Path] = []
        cells = 0
        for batch in query.collect_batches(chunk_size=_BATCH_CELLS // max(len(schema), 1)):
            held.append(batch)
            cells += batch.height * batch.width
            if cells > (pieces.PART_CELLS if files else limits.CELLS_IN_MEMORY):
                files.append(_saved(held))
                held = [batch.clear()]
                cells = 0
        if not files:
            return from_polars(pl.concat(held))
        files.append(_saved(held))
    saved = pl.scan_parquet(files, glob=False, hive_partitioning=False)
    return pieces.from_piece(scanned_piece(saved, partial(_collecting, files), str))


def _saved(batches: Sequence[pl.DataFrame]) -> Path:
    pl.concat(batches).write_parquet(path := scratch_file(), compression="lz4", statistics=False)
    return path


@contextmanager
def _collecting(files: Sequence[Path] = ()) -> Iterator[None]:
    """`files` are only held, so that they last as long as the source."""
    try:
        yield
    except InputError:
        raise
    except (pl.exceptions.PolarsError, OSError, TypeError, ValueError, ImportError) as error:
        raise InputError(f"Cannot collect this LazyFrame: {error}") from error
