"""Robust covariances, as R's sandwich::vcovHC and vcovCL give them. Each takes one pass."""

from dataclasses import replace

import numpy as np

from unknot.diagnose.influence import ALONE, leverage, residuals
from unknot.engine.block import Block
from unknot.engine.summary import Tally, summarise
from unknot.engine.triangular import root_of
from unknot.errors import InputError
from unknot.models.covariance import Covariance, ordinary
from unknot.models.model import Model
from unknot.sources.source import Batch
from unknot.sources.variables import Array, Labels

LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
"""The power of 1 - leverage that each kind divides a squared residual by."""

_Sums = tuple[Array, Array]
"""Some clusters, and a row of sums for each."""


def heteroskedastic(model: Model, kind: str) -> Covariance:
    """Each row has a variance of its own."""
    power, spread = LEVERAGE_POWERS[kind], model.fit.working.spread

    def code(batch: Batch) -> tuple[Block, Tally]:
        found = residuals(model, batch)
        block, variances, blind = found.block, found.weights * found.pearson**2, []
        if power:
            hat = leverage(model, found)
            variances = np.where(hat < ALONE, variances / (1 - hat) ** power, 0)
            if (alone := hat >= ALONE).any():  # Their residuals are 0, whatever their variance.
                blind = [block.full()[alone, :-1] @ spread * np.sqrt(found.weights[alone, None])]
        block.outcome[:] = 0
        return block.weighted(variances), {"blind": blind}

    summary, tally = summarise(model.design.rows(model.source), code)
    correction = model.n / model.df_residual if kind == "HC1" else 1
    root = (summary.root[:, :-1] @ spread).T * correction**0.5
    blind = np.vstack([np.empty((0, model.rank)), *tally["blind"]]).T
    return replace(ordinary(model), root=root, blind=blind, kind=kind)


def clustered(model: Model, kind: str) -> Covariance:
    """Rows of one cluster may be correlated in any way."""
    design, name = model.design, model.design.formula.cluster
    assert name
    values = model.source.variable(name).values
    ids = values.codes if isinstance(values, Labels) else values[:]
    distinct, codes = np.unique(ids, return_inverse=True)

    def step(batch: Batch) -> _Sums:
        from scipy.sparse import csc_array  # Slow to import.

        found = residuals(model, batch)
        present, index = np.unique(codes[batch.span], return_inverse=True)
        layout = found.pearson * np.sqrt(found.weights), index, np.arange(len(index) + 1)
        sums = csc_array(layout, shape=(len(present), len(index))) @ found.block.full()
        sums[:, -1] = np.bincount(index, found.block.used)  # The outcome's place counts the rows.
        return present, sums

    def merge(left: _Sums, right: _Sums) -> _Sums:
        present, sums = left
        if len(present) < len(distinct):
            sums = np.zeros((len(distinct), sums.shape[1]))
            sums[present] = left[1]
        sums[right[0]] += right[1]
        return np.arange(len(distinct)) if sums is not left[1] else present, sums

    sums = replace(design.rows(model.source), width=len(design.columns)).run(step, merge)[1]
    if (count := int(np.count_nonzero(sums[:, -1]))) < 2:
        raise InputError(
            f"'{name}' has one value in all the rows used, but cluster-robust errors need many "
            "clusters. Name the column that tells the patients or sites apart."
        )
    correction = count / (count - 1) * ((model.n - 1) / model.df_residual if kind == "HC1" else 1)
    root = root_of(sums[:, :-1] @ model.fit.working.spread).T * correction**0.5
    df = np.inf if model.generalized else count - 1
    return replace(ordinary(model), root=root, df=df, kind=kind, clusters=count)
