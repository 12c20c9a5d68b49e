"""Predictors that are collinear because each rises or falls with time."""

import re
from typing import NamedTuple

import numpy as np

from unknot.collinearity.identities.outcome_formula import unused_variables
from unknot.collinearity.numeric_terms import numeric_terms
from unknot.data.variables import Array
from unknot.formula.syntax import Name
from unknot.models.model import Model, Need
from unknot.models.rows import gather
from unknot.models.samples import MOST_VARIABLES, numeric_among, numeric_predictors

_LEAST_R = 0.8
_FEWEST_PERIODS = 8
_CALENDAR = re.compile(r"trend|year|date", re.I)
_COUNTER = re.compile(r"t|time|trend|period|year|yr|quarter|month|week|day", re.I)


class Trend(NamedTuple):
    time: str
    terms: list[int]
    weakest: float
    """The least |r| of any of them with time."""


def common_trend(model: Model, terms: list[int]) -> Trend | None:
    """Of the first term and most of the others. Only a column of the data can stand for time."""
    design = model.design
    if not (times := _times(model)) or terms[0] not in (parts := numeric_terms(model, terms)):
        return None
    for time in times:
        values = gather(model, [Name(time), *parts.values()], most=600)[1]
        with np.errstate(all="ignore"):
            r = np.abs(np.corrcoef(values.T)[0, 1:])
        r[[len(np.unique(each)) < _FEWEST_PERIODS for each in values.T[1:]]] = 0
        trending = [at for at, each in zip(parts, r, strict=True) if each >= _LEAST_R]
        if terms[0] in trending and 2 * len(trending) > len(terms):
            others = [at for at in trending if not {*design.term_variables[at]} <= {*times}]
            return Trend(time, others, float(r[r >= _LEAST_R].min())) if others else None
    return None


def is_trend(model: Model, term: int) -> bool:
    """Whether a term is made of time alone. Some names say so, in any order of the rows."""
    names = model.design.term_variables[term]
    return all(_CALENDAR.fullmatch(name) or name in _times(model) for name in names)


def _times(model: Model) -> list[str]:
    if model.design.absorbed or not model.has(Need.ROWS):
        return []
    return model.remember("time columns", lambda: _time_columns(model))


def _time_columns(model: Model) -> list[str]:
    unused = numeric_among(model, unused_variables(model)[0][:MOST_VARIABLES])
    names = [*numeric_predictors(model)[:MOST_VARIABLES], *unused]
    if not names:
        return []
    values = gather(model, list(map(Name, names)), most=600)[1]
    return [name for name, each in zip(names, values.T, strict=True) if _is_time(model, name, each)]


def _is_time(model: Model, name: str, values: Array) -> bool:
    """Evenly spaced periods that the rows follow. Only its name tells a counter from an id."""
    if not np.isfinite(values).all() or np.mean(np.diff(values) >= 0) < 0.85:
        return False
    steps = np.diff(np.unique(values))
    if len(steps) < _FEWEST_PERIODS - 1:
        return False
    is_calendar = values.min() > 1700 and values.max() < 2100
    even = np.mean(steps < 1.2 * np.median(steps)) > 0.8 or len(values) < model.n
    is_date = model.source.variable(name).temporal == "date"
    return bool(even and (is_calendar or is_date or _COUNTER.fullmatch(name)))
