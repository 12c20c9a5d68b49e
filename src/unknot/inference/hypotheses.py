"""A submodel, stated as restrictions on the coefficients of the model that holds it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.engine.rank import regress
from unknot.engine.summary import Summary
from unknot.engine.triangular import root_of
from unknot.models.model import Model
from unknot.models.nesting import embedding


class Hypothesis(NamedTuple):
    """That some independent sums of the working coefficients, one a row, have some values."""

    rows: Array
    values: Array | float = 0


@dataclass(frozen=True, eq=False)
class Dropped:
    """Some terms left out of a design."""

    design: Design
    terms: Collection[int]
    as_written: bool = False
    """Whether the model's own columns go. If not, the centred ones do, and an intercept stays."""

    @cached_property
    def columns(self) -> Array:
        return self.design.columns_of(self.terms)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it just sets working coefficients to zero.

        It does not for x as written beside I(x^2), whose centred square still holds some of x.
        """
        centring = self.design.centring
        dropped = set(self.columns.tolist())
        if not dropped.isdisjoint(centring.constant):
            return False
        return not self.as_written or all(
            dropped.issuperset(holders[amounts != 0].tolist())
            for at, holders, amounts in centring.additions
            if at in dropped
        )


def hypothesis_of(model: Model, dropped: Dropped) -> Hypothesis:
    design, columns = model.design, dropped.columns
    if dropped.is_plain and model.base.estimable[columns].all():
        columns = columns[model.fit.working.kept[columns]]
        rows = np.zeros((len(columns), len(design.columns)))
        rows[np.arange(len(columns)), columns] = 1
        return Hypothesis(rows)
    root = model.fit.root if dropped.as_written else model.fit.summary.root
    rest = np.setdiff1d(design.fitted, columns)
    if design.centring.constant and not dropped.as_written:
        rest = np.union1d(rest, [0])
    kept = regress(Summary(root_of(root)), rest, model.fit.noise).kept if len(rest) else slice(0)
    return _spanned_by(model, root[:, rest[kept]])


def within(model: Model, smaller: Model) -> Hypothesis:
    """That the model is no more than another, which is nested in it."""
    weights = embedding(smaller, model)
    assert weights is not None
    columns = model.fit.summary.root[:, :-1] @ weights
    return _spanned_by(model, columns[:, :-1], columns[:, -1])


def _spanned_by(model: Model, columns: Array, offset: Array | float = 0) -> Hypothesis:
    """That the linear predictor is an offset plus a sum of independent columns of the summary."""
    own = model.fit.summary.root[:, :-1]
    basis = own @ model.fit.working.cov_factor  # It is orthonormal.
    others = np.linalg.qr(basis.T @ columns, mode="complete").Q[:, columns.shape[1] :]
    across = (basis @ others).T
    return Hypothesis(across @ own, across @ (offset - model.design.outcome_centre * own[:, 0]))
