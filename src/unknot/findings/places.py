"""The coefficients of all a model's equations in one table, in which each has a place.

With one equation, a coefficient's place is its column.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.design.columns import Column
from unknot.inference.kinds import infer
from unknot.inference.wald import Estimates
from unknot.models.equations import category_of, equations
from unknot.models.model import Model


class Effect(NamedTuple):
    """On the link scale."""

    estimate: float
    ci_low: float
    ci_high: float
    p_value: float


def effect_at(table: Estimates, at: int) -> Effect:
    return Effect(*(float(table[key][at]) for key in Effect._fields))


def row_of(table: Estimates, at: int) -> dict[str, float]:
    return {key: float(values[at]) for key, values in table.items()}


def stacked(tables: Iterable[Estimates]) -> Estimates:
    first, *others = tables
    return {key: np.concatenate([each[key] for each in (first, *others)]) for key in first}


def all_coefficients(model: Model) -> Estimates:
    return stacked(infer(each).coefficients for each in equations(model))


def has_finite_slopes(model: Model) -> bool:
    return any(each.estimated[1:].any() for each in equations(model))


def places_of(model: Model, columns: Array | list[int]) -> Array:
    """Those of some columns, one equation after another."""
    starts = np.arange(len(equations(model))) * len(model.design.columns)
    return np.add.outer(starts, np.asarray(columns, int)).ravel()


def equation_at(model: Model, place: int) -> Model:
    return equations(model)[place // len(model.design.columns)]


def column_at(model: Model, place: int) -> Column:
    return model.design.columns[place % len(model.design.columns)]


def label_at(model: Model, place: int, label: str = "") -> str:
    """The column's label, or another, after any category that the equation is about."""
    return labelled(equation_at(model, place), label or column_at(model, place).label)


def labelled(equation: Model, label: str) -> str:
    return f"[{category}] {label}" if (category := category_of(equation)) else label
