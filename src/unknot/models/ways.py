"""How the option `cluster` is written: one way of clustering or several, each of some columns."""

import re
from collections.abc import Iterable

from unknot.audience import advice
from unknot.data.names import quoted
from unknot.data.source import Source
from unknot.errors import InputError

_MOST_WAYS = 4
_COLUMN_OF_WAY = re.compile(r"`((?:\\.|[^`\\])*)`(?=:|$)|([^:]+)")


def columns_in(way: str) -> list[str]:
    """The columns whose combinations are one way of clustering, as in site:id."""
    found = _COLUMN_OF_WAY.findall(way)
    return [plain or re.sub(r"\\(.)", r"\1", inside) for inside, plain in found] or [way]


def way_of(columns: Iterable[str]) -> str:
    return ":".join(name if columns_in(name) == [name] else quoted(name) for name in columns)


def one_or_several(ways: Iterable[str]) -> str | tuple[str, ...] | None:
    if len(given := list(ways)) > _MOST_WAYS:
        raise InputError(
            f"cluster must be the name of a column, or a list of at most {_MOST_WAYS} names. Add "
            "the ids to the data."
        )
    distinct = tuple(dict.fromkeys(given))
    return distinct[0] if len(distinct) == 1 else distinct or None


def bound_way(way: str, source: Source) -> str:
    """With its columns spelt as the data spell them."""
    if name := source.match(way):
        return way_of([name])
    if len(several := re.split("[,+]", way)) > 1 and all(map(source.match, several)):
        how = advice("repeat --cluster or, in Python, give a list", plain="choose each column")
        raise InputError(f"There is no column named '{way}'. To cluster in several ways, {how}.")
    return way_of(map(source.find, columns_in(way)))
