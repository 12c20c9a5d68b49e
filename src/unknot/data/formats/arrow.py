"""What only pyarrow can tell of Parquet and Arrow files: the dictionaries of their categories."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from unknot.data.formats.dictionaries import LevelOrder, is_dictionary, level_order, to_polars
from unknot.data.formats.files import Content


def parquet_orders(content: Content) -> dict[str, LevelOrder]:
    """With those that pandas made into folders, such as grade=low, which keep no order."""
    with _opened(content) as file:
        schema = pq.read_schema(file)
        ordered = {
            column["field_name"]: column["metadata"]["ordered"]
            for column in (schema.pandas_metadata or {}).get("columns", ())
            if column["pandas_type"] == "categorical"
        }
        orders = {name: LevelOrder(ordered[name]) for name in ordered.keys() - schema.names}
        # fastparquet writes dictionaries too, but says so only in pandas' metadata.
        text = [each.name for each in schema if each.name in ordered and each.type == pa.string()]
        parquet = pq.ParquetFile(file, read_dictionary=text)
        for field in filter(is_dictionary, parquet.schema_arrow):
            order = level_order(field, _parquet_chunks(parquet, field.name))
            orders[field.name] = order | LevelOrder(ordered.get(field.name, False))
    return orders


def _parquet_chunks(parquet: Any, name: str) -> Iterator[Any]:
    """None if the file has no dictionaries, for pyarrow would make some up, in the rows' order."""
    place = [column.path for column in parquet.schema].index(name)
    groups = [at for at in range(parquet.num_row_groups) if parquet.metadata.row_group(at).num_rows]
    if all(parquet.metadata.row_group(at).column(place).has_dictionary_page for at in groups):
        for at in groups:
            yield from parquet.read_row_group(at, [name]).column(0).chunks


def file_orders(content: Content) -> dict[str, LevelOrder]:
    return {
        field.name: level_order(field, (batch.column(0) for batch in _batches(content, [at])))
        for at, field in enumerate(_schema(content))
        if is_dictionary(field)
    }


def is_misread(schema: Mapping[str, pl.DataType]) -> bool:
    """Once pandas has registered its intervals, pyarrow misreads files with those of `cut`."""
    has_intervals = any("pandas.interval" in str(kind) for kind in schema.values())
    return has_intervals and "pandas.core.arrays.arrow.extension_types" in sys.modules


def file_frames(
    content: Content, kinds: Mapping[str, pl.DataType], size: int
) -> Iterator[pl.DataFrame]:
    """Some columns of an Arrow file. Polars refuses the code that pandas gives a missing level."""
    schema = _schema(content)
    places = sorted(map(schema.get_field_index, kinds))
    empty = pa.Table.from_batches([], schema).select(places)

    def frame(batches: Sequence[Any]) -> pl.DataFrame:
        found = to_polars(pa.Table.from_batches(batches, empty.schema), kinds)
        return pl.DataFrame(found.get_column(name).cast(kind) for name, kind in kinds.items())

    held: list[Any] = []
    rows = 0
    for batch in _batches(content, places):
        for start in range(0, len(batch), size):
            if held and rows + min(size, len(batch) - start) > size:
                yield frame(held)
                held, rows = [], 0
            held.append(batch.slice(start, size))
            rows += len(held[-1])
    yield frame(held)


def stream_table(content: Content) -> Any:
    return pa.ipc.open_stream(content.read()).read_all()


def _schema(content: Content) -> Any:
    with _opened(content) as file:
        return pa.ipc.open_file(file).schema


def _batches(content: Content, places: list[int]) -> Iterator[Any]:
    with _opened(content) as file:
        reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(included_fields=places))
        yield from map(reader.get_batch, range(reader.num_record_batches))


def _opened(content: Content) -> Any:
    """Not mapped, or the values that were read would change with the file."""
    whole = content.whole
    return pa.OSFile(str(whole)) if isinstance(whole, Path) else pa.BufferReader(whole)
