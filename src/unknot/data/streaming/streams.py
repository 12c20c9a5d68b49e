"""Sources whose rows are not in memory, and columns laid over any source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, cast

from unknot import limits
from unknot.data.source import Batch, Source, Stream
from unknot.data.variables import Array, Labels, Variable
from unknot.errors import InputError


class Absent:
    """Stands in for values that only a pass can see, or that nobody has."""

    def __getitem__(self, rows: slice) -> NoReturn:
        raise InputError("This needs the rows themselves, and only their summary is at hand.")


def described(head: Source, names: Sequence[str]) -> list[Variable]:
    """The variables of a stream's first rows, without their values."""

    def absent(values: Any) -> Any:
        is_labels = isinstance(values, Labels)
        return replace(values, codes=cast(Array, Absent())) if is_labels else Absent()

    return [replace(each, values=absent(each.values)) for each in head.variables(names)]


def overlaid(
    source: Source, needs: Sequence[str], columns: Mapping[str, Callable[[Batch], Variable]]
) -> Source:
    """A source with some variables replaced or added, each made from those that it `needs`."""
    names = source.names + tuple(name for name in columns if name not in source.names)
    if (stream := source.stream) is None:

        def load(wanted: Sequence[str]) -> list[Variable]:
            source.variables([name for name in wanted if name not in columns])
            return [
                columns[n](source.whole) if n in columns else source.variable(n) for n in wanted
            ]

        again = partial(overlaid, needs=needs, columns=columns)
        imputations = source.imputations and source.imputations.mapped(again)
        return replace(source, names=names, load=load, imputations=imputations)

    def run(names: Sequence[str], stride: int, work: Callable[[Source], Any], merge: Any) -> Any:
        own = list(dict.fromkeys([*needs, *(name for name in names if name in source.names)]))
        return stream.run(own, stride, lambda part: work(overlaid(part, needs, columns)), merge)

    head = overlaid(stream.head, needs, columns)
    return replace(source, names=names, load=partial(described, head), stream=Stream(head, run))


def room(source: Source, width: int) -> float:
    """The share of the rows for which so many values may be held at once."""
    return min(limits.CELLS_HELD / (source.height * max(width, 1)), 1) if source.stream else 1


def from_sample(taken: int, total: int) -> str:
    """The end of a sentence on figures for which there was only so much room."""
    return (
        f"come from an even sample of {taken:,} of {total:,} rows, since the data are not in "
        "memory. The other figures use every row."
    )


def require_room(source: Source, width: int, purpose: str, way_out: str) -> None:
    """For work that keeps so many values for every row."""
    if source.stream and source.height > (most := limits.CELLS_FOR_ROWS // width):
        raise InputError(
            f"{purpose} would hold values for each of {source.height:,} rows in memory, and the "
            f"limit is {most:,} rows. {way_out}"
        )
