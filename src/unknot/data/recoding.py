"""Columns with the type, the order of levels and the label that the user chose for them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from unknot import limits
from unknot.data.cells.numerals import NUMERAL, Notation
from unknot.data.cells.precision import EXACT
from unknot.data.cells.types import typed
from unknot.data.options import ColumnOptions, Options, missing_codes
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Labels, Variable
from unknot.errors import InputError, nearest
from unknot.notes import Note

NUMBER = "number"
TYPES = (NUMBER, "category")

_ON_TYPE = ("mixed_levels", "nominal", "text_as_levels", "text_as_numbers", "value_labels")
"""Notes on a guess, which a chosen type settles."""


def column_options(**given: Mapping[str, Any] | None) -> tuple[ColumnOptions, ...]:
    """From keywords of `read`, each by column."""
    by_name: dict[str, dict[str, Any]] = {}
    for keyword, values in given.items():
        for name, value in (values or {}).items():
            takes_several = ColumnOptions._field_defaults[keyword] == ()
            spelt = missing_codes(value) if takes_several else str(value)
            by_name.setdefault(name, {})[keyword] = spelt
    columns = tuple(ColumnOptions(name, **own) for name, own in by_name.items())
    for each in columns:
        if each.types not in (None, *TYPES):
            raise InputError(f"There is no type '{each.types}'. {nearest(each.types or '', TYPES)}")
        if each.types == NUMBER and (each.references is not None or each.order):
            raise InputError(f"'{each.name}' cannot be a number and also have levels.")
    return columns


def recoded(source: Source, options: Options) -> Source:
    """Each column is changed when it is first used, as it is typed then."""
    known = set(source.names)
    for name, *_ in options.columns:
        if name not in known:
            raise InputError(f"There is no column named '{name}'. {nearest(name, source.names)}")
    distinct = cache(partial(_distinct, source))
    changes = {each.name: partial(_changed, each, options, distinct) for each in options.columns}
    return overlaid(source, (), changes) if changes else source


def _changed(
    wanted: ColumnOptions, options: Options, distinct: Callable[[str], Array], batch: Batch
) -> Variable:
    name = wanted.name
    variable = batch.source.variable(wanted.name)
    if wanted.variable_labels is not None:
        variable = replace(variable, label=wanted.variable_labels)
    has_levels = wanted.references is not None or wanted.order
    if not (wanted.types or has_levels):
        return variable
    notes = tuple(note for note in variable.notes if note.code not in _ON_TYPE)
    variable = replace(variable, notes=notes, doubt=None)
    if wanted.types == NUMBER:
        return _as_numbers(name, variable, options.of(name))
    if not isinstance(labels := variable.values, Labels):
        labels = _as_labels(labels[:], distinct(name))
    if not labels.levels:
        raise InputError(f"'{name}' has no values, and so no categories.")
    if wanted.order:
        labels = replace(_leading(name, labels, wanted.order), ordered=True)
        if unlisted := labels.levels[len(set(wanted.order)) :]:
            raise InputError(f"The order of '{name}' leaves out its level '{unlisted[0]}'.")
    if wanted.references is not None:
        labels = _leading(name, labels, (wanted.references,))
    return replace(variable, values=labels, parse=None, temporal=None)


def _as_numbers(name: str, variable: Variable, options: Options) -> Variable:
    if not isinstance(labels := variable.values, Labels):
        return variable
    if labels.numbers is not None:
        return replace(variable, values=np.array([*labels.numbers, np.nan])[labels.codes])
    levels = pl.Series(labels.levels, dtype=pl.String).str.strip_chars()
    is_number = levels.str.contains(NUMERAL)
    # As in a file of semicolons, where a cell such as 1.234 is asked about and never guessed at.
    read = typed(name, levels.filter(is_number), Notation(options, sep=";"))
    if not is_number.any() or isinstance(read.values, Labels):
        raise InputError(
            f"'{name}' cannot be read as numbers: it holds text such as '{levels[0]}'."
        )
    numbers = np.full(len(levels) + 1, np.nan)
    numbers[is_number.arg_true()] = read.values[:]
    others = [f"'{each[:30]}'" for each in levels.filter(~is_number)[:4]]
    wording = "'{name}' was read as numbers, and any other entry as missing"
    wording += ", such as {others}." if others else "."
    note = Note("read_as_numbers", wording, name=name, others=", ".join(others))
    changed = replace(variable, values=numbers[labels.codes], parse=read.parse, cardinality=None)
    return changed.noting(note)


def _distinct(source: Source, name: str) -> Array:
    """The numbers in all the rows, so that every part of a stream has the same levels."""

    def within_limit(*found: Array) -> Array:
        values = np.unique(np.concatenate(found))
        if len(values := values[~np.isnan(values)]) > limits.COLUMNS:
            raise InputError(
                f"'{name}' has over {limits.COLUMNS:,} different numbers, too many for categories."
            )
        return values

    values = source.over_parts(
        [name], lambda part: within_limit(np.asarray(part.whole[name])), within_limit
    )
    if (abs(values) >= EXACT).any():
        raise InputError(f"'{name}' has numbers too large to be told apart as categories.")
    return values


def _as_labels(values: Array, distinct: Array) -> Labels:
    codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values)).astype(np.int32)
    # Each in the fewest digits that tell it apart at its own precision. Adding 0 unsigns a zero.
    levels = tuple(str(value + 0).removesuffix(".0") for value in distinct)
    return Labels(codes, levels, tuple(map(float, distinct)), declared=True)


def _leading(name: str, labels: Labels, first: tuple[str, ...]) -> Labels:
    """With these levels first, and the others in the order that they had."""
    places = {level: at for at, level in enumerate(labels.levels)}
    first = tuple(each if each in places else each.removesuffix(".0") for each in first)
    for level in first:
        if level not in places:
            raise InputError(f"'{name}' has no level '{level}'. {nearest(level, labels.levels)}")
    levels = tuple(dict.fromkeys([*first, *labels.model_levels]))
    if levels == labels.levels:
        return replace(labels, declared=True)
    codes = np.append(np.argsort([places[level] for level in levels]), -1).astype(np.int32)
    # Without any numbers that they stood for, by which a model would sort them.
    return Labels(codes[labels.codes], levels, declared=True)
