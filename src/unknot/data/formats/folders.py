"""A folder of files, or a pattern that matches some, as one table."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from unknot.data.streaming.pieces import Piece, Schema
from unknot.errors import InputError
from unknot.notes import Note

_DATA = re.compile(r"(?i)\.(parquet|pq|arrow|ipc|feather|csv|tsv)(\.(gz|bz2|xz))?$")
_WILDCARD = re.compile(r"[*?[]")
_LOGS = ("_delta_log", ".hoodie")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Files(NamedTuple):
    root: Path
    wanted: list[Path]
    others: list[Path]
    """Those that are passed over."""


def find_files(path: str) -> Files | None:
    """The files in a folder, or those that match a pattern. None if the path is of one file."""
    try:
        given = Path(path).expanduser()
        is_folder = given.is_dir()
    except (OSError, RuntimeError):  # Opening it as a file will give the cause.
        return None
    if path not in ("", "-") and is_folder:
        root, found = given, given.rglob("*")
    elif given.exists() or not _WILDCARD.search(path):
        return None
    else:
        root = next(each for each in given.parents if not _WILDCARD.search(str(each)))
        matches = map(Path, glob.iglob(str(given), recursive=True))  # noqa: PTH207
        found = (inner for each in matches for inner in (each, *each.rglob("*")))
    every = sorted(set(found), key=_in_order)
    for each in every:
        if each.name in _LOGS or each.name.endswith(".metadata.json"):
            raise InputError(
                f"'{path}' is a Delta, Hudi or Iceberg table, whose files include deleted rows. "
                "Pass it as a Spark DataFrame, or as pl.scan_delta(...) or pl.scan_iceberg(...)."
            )
    files = [each for each in every if each.is_file() and not _is_private(each.relative_to(root))]
    wanted = [each for each in files if _ending(each)] or files
    endings = sorted({_ending(each) or each.suffix for each in wanted})
    if not wanted:
        raise InputError(f"There is no file of data in '{path}'. Check the name.")
    if len(endings) > 1:  # One may well be a copy of another.
        raise InputError(
            f"'{path}' has files that end in '{endings[0]}' and in '{endings[1]}'. Choose one "
            f'kind with a pattern, such as "{root.as_posix()}/*{endings[1]}".'
        )
    return Files(root, wanted, sorted({*files} - {*wanted}))


def _ending(file: Path) -> str:
    found = _DATA.search(file.name)
    return found[0].lower() if found else ""


def _is_private(place: Path) -> bool:
    """Spark and Hive keep their own records under names that start with _ or a dot."""
    names = place.parts if not _ending(place) or place.name[0] == "." else place.parts[:-1]
    return any(name.startswith(("_", ".")) and "=" not in name for name in names)


def _in_order(path: Path) -> list[str | int]:
    """So that part-2 comes before part-10."""
    runs = re.split("([0-9]+)", str(path))
    return [int(each) if at % 2 else each for at, each in enumerate(runs)]


def partitioned(piece: Piece, place: Path) -> Piece:
    """With a column for each folder above the file that is named like year=2024."""
    named = (map(unquote, part.split("=", 1)) for part in place.parts[:-1] if "=" in part[1:])
    given = {name: None if cell == _NULL_PARTITION else cell for name, cell in named}
    given = {name: cell for name, cell in given.items() if name not in piece.schema}

    def frames(wanted: Schema, size: int) -> Iterator[pl.DataFrame]:
        own = {name: kind for name, kind in wanted.items() if name not in given}
        first = piece.names[0]
        for frame in piece.frames(own or {first: piece.schema[first]}, size):
            columns = dict(zip(own, frame, strict=False))
            for name in wanted.keys() - own:
                columns[name] = pl.repeat(given[name], len(frame), dtype=pl.String, eager=True)
            yield pl.DataFrame(columns[name].alias(str(at)) for at, name in enumerate(wanted))

    schema = {**piece.schema, **dict.fromkeys(given, pl.String())}
    return replace(piece, names=(*piece.names, *given), schema=schema, frames=frames)


def joined(pieces: Mapping[Path, Piece], others: Sequence[Path]) -> Piece:
    """One below another, with columns matched by name."""
    lead, first = next(iter(pieces.items()))
    every = pieces.values()
    for path, piece in pieces.items():
        if odd := sorted(first.schema.keys() ^ piece.schema.keys()):
            has, lacks = (lead, path) if odd[0] in first.schema else (path, lead)
            raise InputError(
                f"The files do not have the same columns: '{has}' has '{odd[0]}', and '{lacks}' "
                "does not. Name the files that belong together with a pattern, such as "
                '"2024*.csv".'
            )

    def frames(wanted: Schema, size: int) -> Iterator[pl.DataFrame]:
        for piece in every:
            yield from piece.frames(wanted, size)

    notations = [piece.typing.notation for piece in every if piece.typing.notation]
    marks = frozenset().union(*(each.decimals for each in notations))
    typing = replace(first.typing, notation=replace(notations[0], decimals=marks))
    schema = {name: _common({piece.schema[name] for piece in every}) for name in first.schema}
    orders = {
        name: reduce(or_, (piece.orders[name] for piece in every if name in piece.orders))
        for name in {name for piece in every for name in piece.orders} & schema.keys()
    }
    for name, order in orders.items():
        if all(isinstance(piece.schema[name], pl.Enum | pl.Null) for piece in every):
            schema[name] = order.kind
    height = sum(piece.height for piece in every)
    return Piece(first.names, schema, height, frames, tuple(_notes(pieces, others)), typing, orders)


def _notes(pieces: Mapping[Path, Piece], others: Sequence[Path]) -> Iterator[Note]:
    def named(paths: Sequence[Path]) -> str:
        return f"'{paths[0]}'" + (f" and {len(paths) - 1:,} more" if paths[1:] else "")

    if len(pieces) > 1:
        wording = "The rows are those of {count:,} files, in the order of their names."
        yield Note("joined_files", wording, count=len(pieces))
    if others:
        yield Note("unread_files", "Not read[: {files}].", files=named(others))
    holders: dict[Note, list[Path]] = {}
    for path, piece in pieces.items():
        for note in piece.notes:
            holders.setdefault(note, []).append(path)
    for note, paths in holders.items():
        yield Note("in_files", "[In {files}: ]{note}", files=named(paths), note=note)


def _common(kinds: set[pl.DataType]) -> pl.DataType:
    """A column may be whole in one file and not in the next, or hold a word there."""
    kinds = kinds - {pl.Null()} or kinds
    if len(kinds) == 1:
        return kinds.pop()
    if all(kind.is_integer() for kind in kinds):  # A double would round long identifiers.
        return pl.Int128() if kinds & {pl.UInt64(), pl.Int128()} else pl.Int64()
    if pl.Float32() in kinds:  # Only as text is a single-precision 7.1 the same as a double's.
        return pl.String()
    are_numbers = all(kind.is_numeric() or kind == pl.Boolean for kind in kinds)
    return pl.Float64() if are_numbers else pl.String()
