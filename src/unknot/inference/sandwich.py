"""Robust covariances, as R's sandwich::vcovHC and vcovCL give them. Each takes one pass."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.cells.precision import refuse_rounded
from unknot.data.source import Batch
from unknot.data.variables import Array, Labels
from unknot.diagnostics.influence import LEVERAGE_ONE, leverage, residuals
from unknot.engine.block import DesignBlock
from unknot.engine.summary import Sums, summarise
from unknot.engine.triangular import root_of
from unknot.errors import InputError
from unknot.inference.covariance import Covariance, ordinary
from unknot.models.model import Model

LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
"""The power of 1 - leverage that each kind divides a squared residual by."""


class _Clusters(NamedTuple):
    places: dict[object, int]
    sums: Array
    """A row for each cluster, and perhaps some spare ones."""


def heteroskedastic(model: Model, kind: str) -> Covariance:
    """Each row has a variance of its own."""
    power, cov_factor = LEVERAGE_POWERS[kind], model.fit.working.cov_factor

    def code(batch: Batch) -> tuple[DesignBlock, Sums]:
        found = residuals(model, batch)
        block, variances, blind = found.block, found.weights * found.pearson**2, []
        if power:
            hat = leverage(model, found)
            variances = np.where(hat < LEVERAGE_ONE, variances / (1 - hat) ** power, 0)
            if (
                alone := hat >= LEVERAGE_ONE
            ).any():  # Their residuals are 0, whatever their variance.
                blind = [
                    block.full()[alone, :-1] @ cov_factor * np.sqrt(found.weights[alone, None])
                ]
        block.outcome[:] = 0
        return block.weighted(variances), {"blind": blind}

    summary, sums = summarise(model.design.rows(model.source), code)
    correction = model.n / model.df_residual if kind == "HC1" else 1
    root = (summary.root[:, :-1] @ cov_factor).T * correction**0.5
    blind = np.vstack([np.empty((0, model.rank)), *sums["blind"]]).T
    return replace(ordinary(model), root=root, blind=blind, kind=kind)


def clustered(model: Model, kind: str) -> Covariance:
    """Rows of one cluster may be correlated in any way."""
    design, name = model.design, model.design.formula.cluster
    assert name

    def step(batch: Batch) -> _Clusters:
        from scipy.sparse import csc_array  # Slow to import.

        found = residuals(model, batch)
        used = found.block.used
        named, index = _clusters_of(name, batch, used)
        scores = (found.pearson * np.sqrt(found.weights))[used]
        layout = scores, index, np.append(0, np.cumsum(used))
        sums = csc_array(layout, shape=(len(named), len(used))) @ found.block.full()
        return _Clusters({key: at for at, key in enumerate(named)}, sums[:, :-1])

    found = replace(design.rows(model.source), width=len(design.columns)).run(step, _absorb)
    if (count := len(found.places)) < 2:
        raise InputError(
            f"'{name}' has one value in all the rows used, but cluster-robust errors need many "
            "clusters. Name the column that tells the patients or sites apart."
        )
    correction = count / (count - 1) * ((model.n - 1) / model.df_residual if kind == "HC1" else 1)
    root = root_of(found.sums[:count] @ model.fit.working.cov_factor).T * correction**0.5
    df = np.inf if model.generalized else count - 1
    return replace(ordinary(model), root=root, df=df, kind=kind, clusters=count)


def _clusters_of(name: str, batch: Batch, used: Array) -> tuple[list[object], Array]:
    """The clusters of the rows used, and each of those rows' place among them."""
    if isinstance(ids := batch.source.variable(name).values, Labels):
        present, index = np.unique(ids.codes[batch.span][used], return_inverse=True)
        return [ids.levels[at] for at in present], index
    present, index = np.unique(stored(ids, batch.span).values[used], return_inverse=True)
    refuse_rounded(f"'{name}'", present)
    return present.tolist(), index


def _absorb(left: _Clusters, right: _Clusters) -> _Clusters:
    """The left is overwritten, and grows by doubling, so a merge costs only what is added."""
    places, sums = left
    rows = [places.setdefault(key, len(places)) for key in right.places]
    if len(places) > len(sums):
        sums = np.pad(sums, ((0, len(places)), (0, 0)))
    sums[rows] += right.sums[: len(rows)]
    return _Clusters(places, sums)
