"""A change against its baseline, and against the mean of both visits, which is Oldham's test."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Variable
from unknot.errors import InputError
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name, Node
from unknot.formula.terms import Formula, Term
from unknot.inference.distributions import critical
from unknot.inference.kinds import infer
from unknot.models.fitting import design_for, fit_design
from unknot.models.model import Model
from unknot.models.rows import rows_for, usable

_CHANGE, _BASELINE, _MEAN = "\0change", "\0baseline", "\0mean"
"""No real column has such a name."""


class Correlation(NamedTuple):
    """Pearson's r, tested as a slope under the model's kind of errors."""

    r: float
    statistic: float
    df: float
    p_value: float
    ci_low: float
    ci_high: float


class Oldham(NamedTuple):
    change_vs_baseline: Correlation
    oldham: Correlation


def oldham(
    model: Model, nodes: Sequence[Node], visits: Callable[[Array], tuple[Array, Array]]
) -> Oldham | None:
    """`visits` turns the nodes' values into baseline and change. None if one is ever undefined."""

    def variable(name: str, batch: Batch) -> Variable:
        with np.errstate(all="ignore"):
            given = np.column_stack([numbers(node, batch, model.design.learnt) for node in nodes])
            baseline, change = visits(given)
            values = {_CHANGE: change, _BASELINE: baseline, _MEAN: baseline + change / 2}[name]
        return Variable(np.where(usable(model, batch) & np.isfinite(values), values, np.nan))

    made = {name: partial(variable, name) for name in (_CHANGE, _BASELINE, _MEAN)}
    source = overlaid(model.source, rows_for(model, nodes).names, made)
    try:
        fits = [_change_on(name, model, source) for name in (_BASELINE, _MEAN)]
    except InputError:
        return None
    return Oldham(*map(_correlation, fits)) if all(fit.n == model.n for fit in fits) else None


def _change_on(name: str, model: Model, source: Source) -> Model:
    spec = model.spec.linear
    formula = Formula(Name(_CHANGE), (Term((Name(name),)),))
    return fit_design(spec, design_for(spec, formula, source), source, model)


def _correlation(fit: Model) -> Correlation:
    """Fisher's interval assumes independent normal rows, so robust errors leave it out."""
    inference = infer(fit)
    slope = {key: values[1] for key, values in inference.coefficients.items()}
    with np.errstate(all="ignore"):
        r = np.clip(slope["estimate"] * np.divide(*fit.base.deviations[1:]), -1, 1)
        margin = np.nan if fit.spec.robust else critical(fit.spec.level, np.inf)
        low, high = np.tanh(np.arctanh(r) + np.array([-margin, margin]) / np.sqrt(fit.n - 3))
    return Correlation(r, slope["statistic"], inference.df, slope["p_value"], low, high)
