"""Clustered errors that correct for each cluster's leverage: CR2 (HC2) and CR3 (HC3).

In whitened columns, with M a cluster's share of the information and s its score, the covariance
is the sum of (I - M)^-p s s' (I - M)^-p. CR2 has p = 1/2 (Bell and McCaffrey, 2002). CR3 has
p = 1, which in least squares is the jackknife that leaves out each cluster in turn.

With weights that vary inside a cluster, sandwich::vcovCL applies (I - H)^-p to the weighted
residuals, where H = Z Z'W. That adds Z'Z g(M) Z'W e to the score, with g(m) = ((1 - m)^-p - 1) / m.
It is followed wherever it exists: not if effects are absorbed, or a cluster has a leverage of 1.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.grouped import GroupSums, group_ranges
from unknot.engine.passes import small_matrices
from unknot.engine.triangular import root_of, squares, svd
from unknot.errors import InputError
from unknot.inference.corrections import is_nested_in
from unknot.inference.covariance import NOTHING, Covariance
from unknot.inference.distributions import Test, chi_squared_test
from unknot.inference.hypotheses import Dropped, hypothesis_of
from unknot.inference.sandwich import require_several, scores_of
from unknot.inference.wald import Inference
from unknot.models.model import Model, Need
from unknot.models.residuals import LEVERAGE_ONE

_MOST_CELLS = 20_000_000
"""Clusters times the square of the coefficients: the numbers that are held."""
_SAMPLE = 20_000
FEW_CLUSTERS = 30
CORRECTED = {"HC2": 0.5, "HC3": 1}
"""The kinds of errors, each with its p."""
_FEWEST_EFFECTIVE = 5
"""Effective clusters below which an uncorrected error is far too small."""


class Leverages(NamedTuple):
    """For each cluster, the eigenvalues and eigenvectors of its M."""

    sizes: Array
    axes: Array

    def applied(self, factors: Array, vectors: Array) -> Array:
        """For each cluster, some rows times its matrix with these eigenvalues."""
        return (vectors @ self.axes * factors[:, None]) @ self.axes.transpose(0, 2, 1)

    def inflation(self, power: float) -> Array:
        """The eigenvalues of (I - M)^-power: 0 where the cluster alone decides the fit."""
        exact = self.sizes >= LEVERAGE_ONE
        return np.where(exact, 0, np.where(exact, 1, 1 - self.sizes) ** -power)


class _ClusterSums(NamedTuple):
    """In whitened columns, of each cluster that is used."""

    scores: Array
    leverages: Leverages
    unweighted: Array | None
    """Z'Z and then Z'W e, if there are weights."""


def why_uncorrectable(model: Model) -> str:
    """Why CR2 and CR3 cannot be had, as a clause. It is empty if they can."""
    clusters, absorbed = model.clusters, model.design.absorbed
    assert clusters
    if model.family.joint:
        return model.why_not(Need.LEVERAGE)
    if clusters.ways:
        groupings = [*clusters.ways, *(cells for _, cells in clusters.intersections)]
        shared = [each for each in groupings if len(each.ids) < model.source.height]
        reasons = (why_uncorrectable(replace(model, clusters=each)) for each in shared)
        return next(filter(None, reasons), "")
    if len(clusters.ids) * model.fit.working.rank**2 > _MOST_CELLS:
        return f"the clusters times the square of the coefficients pass {_MOST_CELLS:,}"
    for factor in absorbed.factors if absorbed else ():
        if not is_nested_in(model, factor, clusters):
            return f"the absorbed {factor.name} cuts across clusters (write it with factor())"
    return ""


def corrected(model: Model) -> Covariance:
    """Tests are t and F in every family, since few clusters are no large sample."""
    scores, leverages, unweighted = _by_cluster(model)
    power = CORRECTED[model.errors]
    blind = leverages.axes.transpose(0, 2, 1)[leverages.sizes >= LEVERAGE_ONE].T
    if unweighted is None or blind.size:
        adjusted = leverages.applied(leverages.inflation(power), scores[:, None])[:, 0]
    else:
        sizes = np.maximum(leverages.sizes, np.finfo(float).tiny)
        excess = np.expm1(-power * np.log1p(-sizes)) / sizes
        added = leverages.applied(excess, unweighted[:, None, :, -1]) @ unweighted[:, :, :-1]
        adjusted = scores + added[:, 0]
    count = len(scores)
    return Covariance(
        model.errors,
        model.pearson_dispersion,
        count - 1,
        root_of(adjusted).T,
        blind if blind.size else None,
        count,
        count - 1,
    )


def _by_cluster(model: Model) -> _ClusterSums:
    clusters, cov_factor = model.clusters, model.fit.working.cov_factor
    assert clusters
    width, design = cov_factor.shape[1], model.design
    weighted = bool(design.formula.weights or not model.family.normal) and not design.absorbed
    shape = (width, (width + 1) * (2 if weighted else 1))

    def step(batch: Batch) -> tuple[Array, Array]:
        block, score, weights = scores_of(model, batch)
        rows = np.flatnonzero(block.used)
        index = clusters.of(batch)[rows]
        rows = rows[np.argsort(index, kind="stable")]
        places, starts = np.unique(np.sort(index), return_index=True)
        whitened = block.full()[rows, :-1] @ cov_factor
        sides = [whitened * weights[rows, None], score[rows]]
        if weighted:
            cases = block.prior[rows] if model.counted else np.ones(len(rows))
            sides += [whitened * cases[:, None], score[rows] * weights[rows] / cases]
        lefts, rights = (np.split(each, starts)[1:] for each in (whitened, np.column_stack(sides)))
        sums = [left.T @ right for left, right in zip(lefts, rights, strict=True)]
        return places, np.reshape(sums, (len(places), *shape))

    def merge(left: tuple[Array, Array], right: tuple[Array, Array]) -> tuple[Array, Array]:
        places = np.union1d(left[0], right[0])
        total = np.zeros((len(places), *shape))
        for own, sums in (left, right):
            total[np.searchsorted(places, own)] += sums
        return places, total

    def find() -> _ClusterSums:
        if reason := why_uncorrectable(model):
            raise InputError(
                f"Clustered HC2 and HC3 errors are not possible, as {reason}. Leave errors out."
            )
        _, sums = replace(model.rows, width=len(model.design.columns)).run(step, merge)
        require_several(clusters, len(sums))
        with small_matrices(width):
            sizes, axes = np.linalg.eigh(np.nan_to_num(sums[:, :, :width]))
        unweighted = sums[:, :, width + 1 :] if weighted else None
        return _ClusterSums(sums[:, :, width], Leverages(np.clip(sizes, 0, 1), axes), unweighted)

    return model.remember("cluster leverages", find)


@dataclass(frozen=True, eq=False)
class SatterthwaiteInference(Inference):
    """CR2, with the degrees of freedom that its estimate has if the model's variance is right.

    A joint test is the approximate Hotelling's T² of Pustejovsky and Tipton (2018).
    """

    def df_of(self, whitened: Array) -> Array | float:
        if not self.df:
            return 0
        return np.array([self._wishart_df(row[None]) for row in whitened])

    def joint_test(self, rows: Array, values: Array | float = 0) -> Test:
        whitened = rows @ self.model.fit.working.cov_factor
        return self._hotelling(super().joint_test(rows, values), whitened)

    def _between(self, fewer: Dropped, more: Dropped) -> Test:
        if np.isnan((test := super()._between(fewer, more)).p_value):
            return test
        cov_factor = self.model.fit.working.cov_factor
        both, rest = (hypothesis_of(self.model, each).rows @ cov_factor for each in (fewer, more))
        both, rest = (np.linalg.qr(each.T).Q.T for each in (both, rest))
        return self._hotelling(test, svd(both - both @ rest.T @ rest)[2][: test.df])

    def _hotelling(self, test: Test, whitened: Array) -> Test:
        if np.isnan(test.p_value):
            return test
        df = self._wishart_df(whitened)
        if not (left := df - test.df + 1) > 0:
            return test._replace(statistic=np.nan, p_value=np.nan)
        return chi_squared_test(test.statistic * test.df * left / df, test.df, left)

    def _wishart_df(self, whitened: Array) -> float:
        """Those of the Wishart matrix that varies as much in all as the estimated covariance.

        For one combination they are Satterthwaite's. With a its adjusted weights in each cluster
        and u = M a, the estimate is a quadratic form in normal errors whose matrix, among the
        clusters, is diag(a'u) - u u'.
        """
        if not (np.isfinite(whitened).all() and whitened.any()):
            return np.nan
        leverages = _by_cluster(self.model).leverages
        basis = np.linalg.qr(whitened.T).Q.T
        a = leverages.applied(leverages.inflation(0.5), basis)
        u = leverages.applied(leverages.sizes, a)
        shared = u @ u.transpose(0, 2, 1)
        own = a @ u.transpose(0, 2, 1) - shared
        traces = np.einsum("gss->g", own)
        if traces.sum() < NOTHING:
            return np.nan
        flat = u.reshape(len(u), -1)
        small = flat @ flat.T if len(u) < flat.shape[1] else flat.T @ flat
        swapped = 0.0
        for at in range(len(basis)):
            products = (u[:, at].T @ flat).reshape(-1, *basis.shape)
            swapped += np.einsum("itj,jti->", products, products)
        within = np.sum(own**2) + traces @ traces
        between = np.sum(small**2) - np.sum(np.einsum("gss->g", shared) ** 2)
        between += swapped - np.sum(shared**2)
        size = len(basis)
        return float(size * (size + 1) * (traces.sum() / size) ** 2 / (within + between))


def thin_columns(model: Model, fewest: float = _FEWEST_EFFECTIVE) -> dict[int, float]:
    """The slopes whose information is worth only a few equal clusters, each with how many.

    A sample of the rows clears most. The clusters' own fixed effects are passed over.
    """
    clusters, whitened = model.clusters, model.fit.cov_factor
    assert clusters

    def measure(columns: Array, most: int | None) -> tuple[Array, Array]:
        weights_of_rows = model.fit.working.cov_factor @ whitened[columns].T

        def step(some: range, batch: Batch) -> GroupSums:
            block, _, weights = scores_of(model, batch)
            parts = weights[:, None] * (block.full()[:, :-1] @ weights_of_rows) ** 2
            return GroupSums.of(some, clusters.of(batch), parts)

        rows = replace(model.rows, width=len(model.design.columns), most=most)
        total, squared = np.zeros((2, len(columns)))
        for some in group_ranges(len(clusters.ids), len(columns)):
            parts = rows.run(partial(step, some)).total
            total, squared = total + parts.sum(axis=0), squared + squares(parts.T)
        with np.errstate(all="ignore"):
            return total**2 / squared, total / squares(whitened[columns])

    def find() -> dict[int, float]:
        design, most = model.design, max(len(clusters.ids) // 2, _FEWEST_EFFECTIVE)
        columns = design.columns_of([term for term, df in enumerate(design.df) if df < most])
        columns = columns[model.estimated[columns]]
        if len(columns) and (stride := model.source.stride(_SAMPLE)) > 1:
            counts, seen = measure(columns, _SAMPLE)
            columns = columns[~((counts > 2 * fewest) & (seen * stride > 0.7))]
        counts = measure(columns, None)[0] if len(columns) else columns
        pairs = zip(columns.tolist(), counts.tolist(), strict=True)
        return {at: count for at, count in pairs if count < fewest}

    return model.remember(("thin columns", fewest), find)
