"""The columns that '.' should not bring into a model."""

import re
from collections.abc import Iterable, Sequence
from operator import and_

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Cardinality, Labels, gaps
from unknot.formula.syntax import Name, Node, call
from unknot.notes import Note

_ROW_LABEL = re.compile(r"(?i:(.*[ _.])?id|row[ _.]?names?|index|unnamed: 0)|.*[a-z]I[Dd]")


def unusable(names: tuple[str, ...], source: Source) -> tuple[set[Node], list[Note]]:
    """Of the columns that '.' brings in, those that are empty or label the rows, with notes."""
    left_out: set[Node] = set()
    notes = []
    source.variables(names)
    empty = _empty(names, source) if source.height and source.has_rows else set()
    for name in names:
        if name in empty:
            left_out.add(Name(name))
            notes.append(Note("empty", "'.' leaves out '{name}', which has no values.", name=name))
        elif not is_identifier(name, source):
            continue
        elif counts := _cardinality(name, source):
            left_out.add(Name(name))
            wording = (
                "'.' leaves out '{name}', which looks like an identifier "
                "({distinct:,} different values in {filled:,} rows)."
            )
            notes.append(Note("identifier", wording, name=name, **counts._asdict()))
        else:
            wording = "'{name}' is a predictor. If it labels rows, add '- {term}'."
            notes.append(Note("possible_identifier", wording, name=name, term=str(Name(name))))
    return left_out | {call("addNA", each) for each in left_out}, notes


def is_identifier(name: str, source: Source) -> bool:
    """Whether a column seems to label the rows. Numbers can show that only by their name."""
    variable = source.variable(name)
    is_named_so = bool(_ROW_LABEL.fullmatch(name))
    if not isinstance(variable.values, Labels):
        return is_named_so
    if variable.doubt or not (counts := _cardinality(name, source)):
        return False
    return counts.distinct > max(4, counts.filled / 2) or (counts.distinct > 20 and is_named_so)


def _cardinality(name: str, source: Source) -> Cardinality | None:
    """None for numbers, and for labels that are not worth counting or not at hand."""
    variable = source.variable(name)
    labels = variable.values
    if variable.cardinality or source.stream or not isinstance(labels, Labels):
        return variable.cardinality
    if len(labels.levels) <= 4:
        return None
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=1)
    return Cardinality(int(np.count_nonzero(counts)), int(counts.sum()))


def _empty(names: Sequence[str], source: Source) -> set[str]:
    def among(names: Iterable[str], batch: Batch) -> set[str]:
        return {name for name in names if gaps(batch[name]).all()}

    if not (suspects := among(names, source.sample(32))):
        return suspects
    return source.over_parts(list(suspects), lambda part: among(suspects, part.whole), and_)
