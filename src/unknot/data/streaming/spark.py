"""A Spark DataFrame as a table. Executors do the work, and send back only its results."""

import pickle
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from unknot.data.cells.declared import Typing
from unknot.data.source import Merge, Source
from unknot.data.streaming.tables import HEAD, Work, from_table
from unknot.errors import InputError

T = TypeVar("T")

_RESULTS = "place long, rows long, result binary"
_MOST_RESULTS = 32
"""Results that reach the driver. With more partitions, the cluster first merges neighbours."""

_ID = "monotonically_increasing_id()"
_IDS = 2**33
"""An id is the partition's number times this, plus the row's place in the partition."""

_PACKED = {"double", "integer", "short", "byte"}
"""A long or a decimal would lose digits as a double, and a float would gain some."""

_UNSTEADY = (
    "This DataFrame gives different rows each time it is run. Save it as Parquet and read that, "
    "or pass df.localCheckpoint()."
)

_UNCACHED = (
    "This DataFrame was unpersisted after it was analysed, so its rows may no longer be the same. "
    "Analyse it again, or keep it cached for as long as its results are in use."
)


def from_spark(frame: Any) -> Source:
    if hasattr(type(frame), "to_spark"):  # Spark's imitation of pandas
        if coded := [name for name, kind in frame.dtypes.items() if kind.name == "category"]:
            raise InputError(
                f"Spark holds only the codes of the category column '{coded[0]}'. Make it text."
            )
        frame = frame.to_spark()
    if frame.isStreaming:
        raise InputError("A streaming DataFrame has no end. Save it as a table, and pass that.")
    names = tuple(frame.columns)
    kinds = tuple(each.dataType.typeName() for each in frame.schema)
    with _cluster():
        # A query that is run again may give other rows, or the same ones in another order.
        cached = frame if frame.storageLevel.useDisk else None
        frame = frame.toDF(*(f"c{at}" for at in range(len(names))))  # No user's text enters SQL.
        if cached is None:
            frame = frame.localCheckpoint(eager=False)
        counts = dict(frame.selectExpr(f"{_ID} div {_IDS} as p").groupBy("p").count().collect())
    starts = accumulate((counts.get(at, 0) for at in range(max(counts, default=0) + 1)), initial=0)
    return from_table(_Table(frame, names, kinds, tuple(starts), cached), Typing())


@dataclass(frozen=True, eq=False)
class _Table:
    frame: Any
    names: tuple[str, ...]
    kinds: tuple[str, ...]
    starts: tuple[int, ...]
    """The place of each partition's first row, and then the number of rows."""
    cached: Any
    """The user's frame, if it is their cache that fixes the rows, and no checkpoint of ours."""

    @property
    def height(self) -> int:
        return self.starts[-1]

    def head(self, names: Sequence[str]) -> pl.DataFrame:
        rows, columns = self._select(names)
        with _cluster():
            return _unpacked(rows.limit(HEAD).toArrow(), columns)

    def run(self, names: Sequence[str], stride: int, work: Work[T], merge: Merge[T]) -> T:
        rows, columns = self._select(names)
        if stride > 1:  # Here, so that rows that are not wanted never cross into Python.
            starts = ", ".join(f"{start}L" for start in self.starts)
            rows = rows.filter(f"(array({starts})[id div {_IDS}] + id % {_IDS}) % {stride} = 0")
        task = partial(_task, columns, self.starts, stride, work, merge)
        with _cluster():
            results = rows.mapInArrow(task, _RESULTS)
            if len(self.starts) > _MOST_RESULTS + 1:
                groups = results.groupBy(
                    (results["place"] * _MOST_RESULTS / self.height).cast("int")
                )
                results = groups.applyInArrow(lambda table: _regroup(merge, table), _RESULTS)
            _, count, result = _folded(map(tuple, results.collect()), merge)
        if isinstance(result, InputError):
            raise result
        if count != len(range(0, self.height, stride)):
            raise InputError(_UNSTEADY)
        return cast(T, result)

    def _select(self, names: Sequence[str]) -> tuple[Any, "_Columns"]:
        """Numbers cross into Python almost twice as fast in one array as in a column each."""
        with _cluster():
            if self.cached is not None and not self.cached.storageLevel.useDisk:
                raise InputError(_UNCACHED)
        places = {name: at for at, name in enumerate(self.names)}
        columns = {f"c{places[name]}": self.kinds[places[name]] in _PACKED for name in names}
        packed = ", ".join(f"double({name})" for name in columns if columns[name])
        selected = [name for name in columns if not columns[name]]
        if packed:
            selected.append(f"array({packed}) as numbers")
        return self.frame.selectExpr(f"{_ID} as id", *selected), columns


_Columns = Mapping[str, bool]
"""The columns of a pass, each with whether it travels in the array of numbers."""


def _unpacked(rows: Any, columns: _Columns) -> pl.DataFrame:
    packed = [name for name in columns if columns[name]]
    found = pl.DataFrame(rows.select([name for name in columns if not columns[name]])).to_dict()
    if packed:
        values = np.asarray(pc.list_flatten(rows["numbers"])).reshape(-1, len(packed))
        found |= zip(packed, map(pl.Series, packed, values.T.copy()), strict=True)
    return pl.DataFrame([found[name] for name in columns])


_Result = tuple[int, int, Any]
"""The place of some rows, their number, and what the work gave or the error that it raised."""


def _task(
    columns: _Columns,
    starts: Sequence[int],
    stride: int,
    work: Any,
    merge: Any,
    batches: Iterable[Any],
) -> Iterator[Any]:
    def result(batch: Any) -> _Result:
        partition, row = divmod(batch["id"][0].as_py(), _IDS)
        first = starts[min(partition, len(starts) - 1)] + row
        places = range(first, first + len(batch) * stride, stride)
        try:
            return first, len(batch), work(_unpacked(batch, columns), places)
        except InputError as error:
            return first, len(batch), error

    results = map(result, filter(len, batches))
    if first := next(results, None):
        yield _as_batch(reduce(partial(_merge_results, merge), results, first))


def _merge_results(merge: Any, left: _Result, right: _Result) -> _Result:
    """The earliest error wins."""
    errors = [each[2] for each in (left, right) if isinstance(each[2], InputError)]
    try:
        return left[0], left[1] + right[1], errors[0] if errors else merge(left[2], right[2])
    except InputError as error:
        return left[0], left[1] + right[1], error


def _folded(packed: Iterable[_Result], merge: Any) -> _Result:
    results = ((place, rows, pickle.loads(result)) for place, rows, result in sorted(packed))
    return reduce(partial(_merge_results, merge), results, next(results, (0, 0, None)))


def _regroup(merge: Any, table: Any) -> Any:
    packed = zip(*(table[name].to_pylist() for name in ("place", "rows", "result")), strict=True)
    return pa.Table.from_batches([_as_batch(_folded(packed, merge))])


def _as_batch(result: _Result) -> Any:
    place, rows, value = result
    return pa.record_batch({"place": [place], "rows": [rows], "result": [pickle.dumps(value)]})


@contextmanager
def _cluster() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        if absent := re.search(r"No module named '(\w+)", str(error)):
            raise InputError(
                f"The executors cannot import {absent[1]}. Install unknot[spark] on each of them."
            ) from None
        lines = str(error).strip().splitlines()
        causes = [line for line in lines if re.match(r"\W*[\w.]+(Error|Exception): ", line)]
        reason = (causes or lines)[0].strip(": ")[:300]
        raise InputError(f"Spark could not run this DataFrame: {reason}") from error
