"""What `addNA`, `collapse` and `dummies` make of a variable's levels."""

from dataclasses import replace

import numpy as np

from unknot.data.variables import Array, Labels
from unknot.errors import InputError
from unknot.formula.syntax import Call, children, unquoted

NA_LEVEL = "<NA>"
"""The level that `addNA` gives to rows with no value."""
NO_DUMMY = "(none)"
"""The level that `dummies` gives to rows in which all its columns are 0."""


def with_missing_level(labels: Labels) -> Labels:
    """What `addNA` does. The new level stands for no finite number, and so sorts last."""
    if NA_LEVEL not in labels.levels:
        numbers = labels.numbers and (*labels.numbers, np.inf)
        labels = replace(labels, levels=(*labels.levels, NA_LEVEL), numbers=numbers)
    places = np.append(np.arange(len(labels.levels)), labels.levels.index(NA_LEVEL))
    return replace(labels, codes=places[labels.codes])


def collapsed(labels: Labels, merged: list[str], into: str) -> Labels:
    """What `collapse` does: the rows of some levels go to another."""
    places = np.append(np.arange(len(labels.levels)), -1)
    moved = [at for at, level in enumerate(labels.levels) if level in merged]
    if moved and into not in labels.levels:  # A batch of numbers has only its own levels.
        numbers = labels.numbers and (*labels.numbers, _number_or_last(into))
        labels = replace(labels, levels=(*labels.levels, into), numbers=numbers)
    if moved:
        places[moved] = labels.levels.index(into)
    return replace(labels, codes=places[labels.codes])


def _number_or_last(level: str) -> float:
    try:
        return float(level)
    except ValueError:
        return np.inf


def from_dummies(node: Call, columns: Array, rows: Array) -> Labels:
    """What `dummies` does: each row's level is the column that is 1 there, or else NO_DUMMY."""
    missing = ~np.isfinite(columns).all(axis=0)
    wrong = ~missing & (((columns != 0) & (columns != 1)).any(axis=0) | (columns.sum(axis=0) > 1))
    if wrong.any():
        raise InputError(
            f"{node} needs columns of 0 and 1, of which at most one is 1 in any row. "
            f"That is not so in row {rows[wrong.argmax()]:,}."
        )
    codes = np.where(columns.any(axis=0), columns.argmax(axis=0) + 1, 0)
    levels = (NO_DUMMY, *map(unquoted, children(node)))
    return Labels(np.where(missing, -1, codes), levels, declared=True)
