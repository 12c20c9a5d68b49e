"""The columns that '.' should not bring into a model."""

import re

import numpy as np

from unknot.formula.syntax import Name, Node
from unknot.sources.source import Source
from unknot.sources.variables import Array, Labels

_ROW_LABEL = re.compile(r"(?i:(.*[ _.])?id|row[ _.]?names?|index|unnamed: 0)|.*[a-z]I[Dd]")


def unusable(names: tuple[str, ...], source: Source) -> tuple[set[Node], list[str]]:
    """Of the columns that '.' brings in, those that are empty or label the rows, with notes."""
    left_out: set[Node] = set()
    notes = []
    sample = source.sample(32).span
    for name, variable in zip(names, source.variables(names), strict=True):
        values = variable.values
        if source.height and source.has_rows and _is_empty(values[sample]) and _is_empty(values[:]):
            left_out.add(Name(name))
            notes.append(f"'.' leaves out '{name}', which has no values.")
        elif not isinstance(values, Labels):
            if _ROW_LABEL.fullmatch(name):
                notes.append(f"'{name}' is a predictor. If it labels rows, add '- {Name(name)}'.")
        elif len(values.levels) > 4 and not variable.doubt:
            counts = np.bincount(values.codes[values.codes >= 0], minlength=1)
            distinct = np.count_nonzero(counts)
            if distinct > max(4, counts.sum() / 2) or (
                distinct > 20 and _ROW_LABEL.fullmatch(name)
            ):
                left_out.add(Name(name))
                notes.append(
                    f"'.' leaves out '{name}', which looks like an identifier "
                    f"({distinct:,} different values in {counts.sum():,} rows)."
                )
    return left_out, notes


def _is_empty(values: Array | Labels) -> bool:
    return bool((values.codes < 0 if isinstance(values, Labels) else np.isnan(values)).all())
