"""Some of a model's rows as a small source in memory, on which other models are cheap to try."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array, Labels, Variable
from unknot.formula.syntax import Name
from unknot.models.model import Model
from unknot.models.rows import picked, rows_for

MOST_ROWS = 5_000


def excerpt(model: Model, names: Sequence[str]) -> Source:
    """Some variables in all the model's rows or, of many, in about MOST_ROWS evenly spread."""

    def step(batch: Batch) -> list[list[Array | Labels]]:
        used = picked(model, batch)
        return [[batch[name][used] for name in names]]

    most = MOST_ROWS * model.source.height // model.n
    pieces = replace(rows_for(model, [*map(Name, names)]), most=most).run(step)
    columns = [_joined(each) for each in zip(*pieces, strict=True)]
    variables = dict(zip(names, map(Variable, columns), strict=True))
    height = len(columns[0].codes if isinstance(columns[0], Labels) else columns[0])
    return Source(tuple(variables), height, lambda wanted: [variables[each] for each in wanted])


def _joined(pieces: Sequence[Array | Labels]) -> Array | Labels:
    values = np.concatenate([each.codes if isinstance(each, Labels) else each for each in pieces])
    return replace(pieces[0], codes=values) if isinstance(pieces[0], Labels) else values
