"""Rubin's rules, as R's mice::pool and mice::D1 apply them, over any kind of errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import norms, root_of, svd
from unknot.inference.distributions import Test, chi_squared_test, wald_table
from unknot.inference.hypotheses import Dropped, Hypothesis, hypothesis_of
from unknot.inference.wald import Estimates, Inference
from unknot.models.model import Model


class _Pooled(NamedTuple):
    estimates: Array
    errors: Array
    df: Array
    fmi: Array
    share: Array
    """Of the variance, that between the imputations: lambda, in mice."""


@dataclass(frozen=True, eq=False)
class PooledInference(Inference):
    """Each estimate has degrees of freedom of its own. `df` is the least of any coefficient."""

    parts: Sequence[Inference] = ()
    """One for each completed copy of the data."""

    def information(self) -> dict[str, Array]:
        """Each coefficient's degrees of freedom, and its fraction of missing information."""
        pooled = self._of_coefficients()
        return {"df": pooled.df, "fmi": pooled.fmi}

    def shares_between(self) -> Array:
        """The share of each coefficient's variance that is due to gaps. Few df do not add to it."""
        return self._of_coefficients().share

    def _coefficients(self) -> Estimates:
        return self._table(self._of_coefficients())

    def contrast(self, rows: Array, shift: Array | float = 0) -> Estimates:
        return self._table(self._of_sums(rows, shift))

    def _table(self, pooled: _Pooled) -> Estimates:
        return wald_table(pooled.estimates, pooled.errors, pooled.df, self.level)

    def _of_coefficients(self) -> _Pooled:
        first = self.parts[0]
        complete_df = finite_df(first, first.df_of(first.model.fit.cov_factor))
        return rubin([each.coefficients for each in self.parts], complete_df)

    def _of_sums(self, rows: Array, shift: Array | float) -> _Pooled:
        first = self.parts[0]
        complete_df = finite_df(first, first.df_of(rows @ first.model.fit.working.cov_factor))
        return rubin([each.contrast(rows, shift) for each in self.parts], complete_df)

    def joint_test(self, rows: Array, values: Array | float = 0) -> Test:
        """The D1 test of Li, Raghunathan and Rubin. For one sum it is that sum's own t, squared."""
        size, first = len(rows), self.parts[0]
        untested = Test(np.nan, size, self.df, np.nan)
        if not (size and self.df):
            return untested
        if size == 1:
            (estimate,), (error,), (df,), *_ = self._of_sums(rows, -values)
            return chi_squared_test((estimate / error) ** 2, 1, df) if error > 0 else untested
        tests = [each.joint_test(rows, values) for each in self.parts]
        if np.isnan([each.p_value for each in tests]).any():
            return untested
        within = self._within(rows)
        units = norms(within)
        axes, sizes, _ = svd(within / units[:, None])
        estimates = np.array([rows @ each.model.fit.working.estimates for each in self.parts])
        whitened = (estimates - values) / units @ axes / sizes
        count = len(whitened)
        increase = (1 + 1 / count) * whitened.var(axis=0, ddof=1).mean()
        statistic = (whitened.mean(axis=0) ** 2).sum() / (1 + increase)
        if wald := Inference.joint_test(first, rows, values).statistic:
            statistic *= tests[0].statistic / wald  # Any correction for few clusters.
        df = _reiter(increase, size, count, finite_df(first, tests[0].df_residual))
        return chi_squared_test(statistic, size, df)

    def _between(self, fewer: Dropped, more: Dropped) -> Test:
        model = self.model
        infinite = any(each.separated[fewer.columns].any() for each in model.completed)
        if infinite or not model.settled:
            return self._test(np.nan, len(fewer.columns) - len(more.columns))
        return self.nested_test(hypothesis_of(model, fewer), hypothesis_of(model, more))

    def nested_test(self, wider: Hypothesis, given: Hypothesis) -> Test:
        both, rest = wider.rows, given.rows
        if len(rest):  # As in car::Anova, the sums that are uncorrelated with those left untested.
            # One factor serves both, since two that are made apart need not share a basis.
            whole = self._within(both)
            if not np.isfinite(whole).all():
                return self._test(np.nan, len(both) - len(rest))
            units = norms(whole)[:, None]
            crossed = whole / units @ (np.linalg.lstsq(both.T, rest.T)[0].T @ whole).T
            both = np.linalg.qr(crossed, mode="complete").Q[:, len(rest) :].T @ (both / units)
        return self.joint_test(both)

    def _within(self, rows: Array) -> Array:
        """Times its transpose, the mean covariance of some sums within the completed copies."""
        factors = [each.covariance_factor(rows) for each in self.parts]
        return np.hstack(factors) / np.sqrt(len(factors))


def pool(model: Model, parts: Sequence[Inference]) -> PooledInference:
    first = parts[0].covariance
    inference = PooledInference(model, first, model.spec.level, parts=parts)
    df = np.fmin.reduce(inference.information()["df"], initial=finite_df(parts[0], parts[0].df))
    estimates = np.array([each.model.fit.working.estimates for each in parts])
    count = len(parts)
    between = (estimates - estimates.mean(axis=0)).T * np.sqrt((1 + 1 / count) / (count - 1))
    total = np.hstack([inference._within(np.eye(len(between))), between])
    columns = model.fit.summary.root[:, :-1]
    basis = columns @ model.fit.working.cov_factor  # It is orthonormal.
    root = root_of((columns @ total).T @ basis).T
    covariance = replace(first, dispersion=model.dispersion, df=float(df), root=root)
    covariance = replace(covariance, blind=None, negative=None, repair=None)
    return replace(inference, covariance=covariance)


def finite_df(part: Inference, df: Any) -> Any:
    """The df with nothing missing. As in mice, they are finite in every family."""
    model, clusters = part.model, part.covariance.clusters
    rows = max(model.df_residual - (model.n - model.sample_size), 1)
    return np.where(df < np.inf, df, clusters - 1 if clusters else rows)


def rubin(tables: Sequence[Estimates], complete_df: Any) -> _Pooled:
    count = len(tables)
    estimates = np.array([each["estimate"] for each in tables])
    within = np.mean([each["std_error"] ** 2 for each in tables], axis=0)
    with np.errstate(all="ignore"):
        between = (1 + 1 / count) * estimates.var(axis=0, ddof=1)
        total = within + between
        share = np.where(total == 0, 0, between / total)
        df = _barnard_rubin(share, count - 1, complete_df)
        fmi = share + (1 - share) * 2 / (df + 3)
        return _Pooled(estimates.mean(axis=0), np.sqrt(total), df, fmi, share)


def _barnard_rubin(share: Array, between_df: float, complete_df: Any) -> Array:
    """From the share of the variance that lies between the imputations."""
    observed = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - share)
    return between_df * observed / (between_df + share**2 * observed)


def _reiter(increase: float, size: int, count: int, complete_df: float) -> float:
    """The denominator df of D1 (Reiter, 2007) or, where that has no value, Barnard and Rubin's."""
    between_df = size * (count - 1)
    observed = (complete_df + 1) / (complete_df + 3) * complete_df
    a = increase * between_df / max(between_df - 2, 1)
    c1, c2 = observed - 2 * (1 + a), observed - 4 * (1 + a)
    if between_df <= 4 or c2 <= 0:
        return float(_barnard_rubin(np.array(increase / (1 + increase)), between_df, complete_df))
    terms = (
        c1 / ((1 + a) ** 2 * c2)
        + 8 * c1 / ((1 + a) * c2**2)
        + 4 / ((1 + a) * c2)
        + 4 / (c2 * c1)
        + 16 * c1 / c2**3
        + 8 / c2**2
    )
    return float(4 + 1 / (1 / c2 + a**2 * terms / (between_df - 4)))
