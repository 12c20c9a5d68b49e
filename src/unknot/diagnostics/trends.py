"""Whether an effect in a series is still there beside a trend, and between one row and the next."""

from dataclasses import replace

import numpy as np

from unknot.data.formats.frames import from_mapping
from unknot.data.source import Batch
from unknot.data.variables import Array, Variable
from unknot.diagnostics.row_order import Columns, Series
from unknot.diagnostics.specification import with_columns
from unknot.engine.triangular import norms
from unknot.models.building import fit_formula
from unknot.models.families.linear import LINEAR
from unknot.models.model import Model
from unknot.models.options import HAC
from unknot.models.rows import can_gather
from unknot.models.spec import Spec

_SAMPLE = 5_000
_STEADY = 0.05


def times_of(columns: Columns, series: Series) -> Array:
    """For each of the model's rows: its time or, where that is no number, its place."""
    if series.time and not columns.is_text(series.time):
        return columns.values(series.time)
    return np.argsort(series.order).astype(float)


def correlations_with(columns: Columns, times: Array) -> Array:
    """Of each working column, and lastly of the outcome, in rows that are evenly spread."""
    model = columns.model

    def step(batch: Batch) -> list[Array]:
        block = model.design.code(batch)
        own = times[np.searchsorted(columns.positions, batch.positions[block.used])]
        return [np.column_stack([block.full()[block.used], own])]

    rows = replace(model.rows, most=_SAMPLE * model.source.height // model.n)
    values = np.vstack(rows.run(step))
    values -= values.mean(axis=0)
    lengths = norms(values.T)
    with np.errstate(all="ignore"):
        return np.nan_to_num(values[:, -1] @ values[:, :-1] / (lengths[:-1] * lengths[-1]))


def with_trend(model: Model, columns: Columns, times: Array) -> Model:
    """The trend is its last column."""
    trend = np.full(model.source.height, np.nan)
    trend[columns.positions] = times
    return with_columns(model, (), {"\0trend": lambda batch: Variable(trend[batch.span])})


def in_differences(model: Model, series: Series) -> Model | None:
    """A plain linear model between the changes from one row to the next."""
    design = model.design
    plain = model.family.normal and not (design.formula.weights or design.absorbed)
    if not plain or design.hierarchy.higher or not can_gather(model):
        return None

    def step(batch: Batch) -> list[Array]:
        block = design.code(batch)
        block.outcome[:] -= block.offset
        return [block.full()[block.used, 1:]]

    changes = np.diff(np.vstack(model.rows.run(step))[series.order], axis=0)
    # The steps of a time are equal but for rounding, or the lengths of months.
    changes[:, :-1] *= changes[:, :-1].std(axis=0) > _STEADY * np.abs(changes[:, :-1].mean(axis=0))
    names = [*(f"x{at}" for at in range(changes.shape[1] - 1)), "y"]
    source = from_mapping(dict(zip(names, changes.T, strict=True)))
    spec = Spec(LINEAR, errors=HAC, level=model.spec.level)
    return fit_formula(spec, spec.formula("y ~ .", source), source)
