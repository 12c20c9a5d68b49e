"""The columns that '.' should not bring into a model."""

import re
from collections.abc import Iterable, Sequence
from operator import and_

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Census, Labels, gaps
from unknot.formula.syntax import Name, Node, call

_ROW_LABEL = re.compile(r"(?i:(.*[ _.])?id|row[ _.]?names?|index|unnamed: 0)|.*[a-z]I[Dd]")


def unusable(names: tuple[str, ...], source: Source) -> tuple[set[Node], list[str]]:
    """Of the columns that '.' brings in, those that are empty or label the rows, with notes."""
    left_out: set[Node] = set()
    notes = []
    variables = source.variables(names)
    empty = _empty(names, source) if source.height and source.has_rows else set()
    for name, variable in zip(names, variables, strict=True):
        values = variable.values
        if name in empty:
            left_out.add(Name(name))
            notes.append(f"'.' leaves out '{name}', which has no values.")
        elif not isinstance(values, Labels):
            if _ROW_LABEL.fullmatch(name):
                notes.append(f"'{name}' is a predictor. If it labels rows, add '- {Name(name)}'.")
        elif not variable.doubt and (census := variable.census or _census(values, source)):
            distinct, filled = census
            if distinct > max(4, filled / 2) or (distinct > 20 and _ROW_LABEL.fullmatch(name)):
                left_out.add(Name(name))
                notes.append(
                    f"'.' leaves out '{name}', which looks like an identifier "
                    f"({distinct:,} different values in {filled:,} rows)."
                )
    return left_out | {call("addNA", each) for each in left_out}, notes


def _census(labels: Labels, source: Source) -> Census | None:
    if len(labels.levels) <= 4 or source.stream:
        return None
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=1)
    return Census(int(np.count_nonzero(counts)), int(counts.sum()))


def _empty(names: Sequence[str], source: Source) -> set[str]:
    def among(names: Iterable[str], batch: Batch) -> set[str]:
        return {name for name in names if gaps(batch[name]).all()}

    if not (suspects := among(names, source.sample(32))):
        return suspects
    return source.over_parts(list(suspects), lambda part: among(suspects, part.whole), and_)
