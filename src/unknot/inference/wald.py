"""Inference from a covariance. Other kinds replace only its tests or its intervals."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from unknot.data.variables import Array
from unknot.inference.covariance import Covariance
from unknot.inference.distributions import Test, chi_squared_test, wald_table
from unknot.inference.hypotheses import Dropped, Hypothesis, hypothesis_of, within
from unknot.inference.profile import profiled, ratio_statistic
from unknot.models.model import Model
from unknot.models.nesting import same_effects

Estimates = Mapping[str, Array]
"""`estimate`, `std_error`, `statistic`, `p_value`, `ci_low` and `ci_high`, on the link scale."""


@dataclass(frozen=True, eq=False)
class Inference:
    """Every error, interval and test of one model. A figure is NaN where the data cannot tell."""

    model: Model
    covariance: Covariance
    level: float
    profile: bool = False

    uses_deviance: ClassVar[bool] = False
    """Whether differences in deviance, and so AIC and BIC, can be trusted to compare fits."""
    chi_squared_name: ClassVar[str] = "Wald"

    @property
    def df(self) -> float:
        """It is 0 for a perfect fit, whose t would be one rounding error over another."""
        model = self.model
        exact = not model.family.fixed_dispersion and model.fits_perfectly()
        return 0 if exact else self.covariance.df

    def df_of(self, whitened: Array) -> Array | float:
        """For each of some combinations, where they have their own."""
        return self.df

    @property
    def intervals(self) -> str:
        if self.profile:
            return "penalized profile" if self.model.unpenalized else "profile"
        return "Wald" if self.covariance.df == np.inf else "t"

    @property
    def test_name(self) -> str:
        return self.chi_squared_name if self.covariance.df == np.inf else "F"

    @property
    def coefficients(self) -> Estimates:
        """One row for each of the design's columns."""
        return self.model.remember(("coefficients", self.level, self.profile), self._coefficients)

    def _coefficients(self) -> Estimates:
        model, centring = self.model, self.model.design.centring
        errors = np.sqrt(self.covariance.variances(model.fit.cov_factor))
        estimates, errors = np.where(model.estimated, [model.fit.estimates, errors], np.nan)
        table = wald_table(estimates, errors, self.df_of(model.fit.cov_factor), self.level)
        if self.profile:
            table |= profiled(model, centring.to_model(np.eye(len(errors))), table, self.level)
        separation = model.separation
        if separation and model.fit.relations.shape[1] == 1 and separation.rows < model.n:
            infinite = np.copysign(np.inf, centring.to_model(separation.directions[0]))
            table["estimate"] = np.where(model.separated, infinite, estimates)
        return table

    def contrast(self, rows: Array, shift: Array | float = 0) -> Estimates:
        """Sums of the working coefficients, one a row.

        A sum can be determined though its coefficients are not, as under an exact dependency.
        """
        model = self.model
        complete = model.separation and model.separation.rows == model.n
        known = np.full(len(rows), model.settled and not complete)
        for working in (model.base.working, model.fit.working):
            if working.relations.size:
                parts = working.involves(rows @ working.relations, rows @ working.cov_factor)
                known &= ~parts.any(axis=1)
        estimates = rows @ model.fit.working.estimates + shift
        estimates, errors = np.where(known, [estimates, self.std_errors(rows)], np.nan)
        df = self.df_of(rows @ model.fit.working.cov_factor)
        table = wald_table(estimates, errors, df, self.level)
        return table | profiled(model, rows, table, self.level) if self.profile else table

    def combination(
        self, weights: Array, columns: Array | None = None, plus: Array | float = 0
    ) -> Estimates:
        """Sums of the model's own coefficients, or of some `columns` of them, one a row."""
        design = self.model.design
        whole = np.zeros((len(weights), len(design.columns)))
        whole[:, slice(None) if columns is None else columns] = weights
        constant = design.centring.constant
        shift = design.outcome_centre * whole[:, list(constant)] @ np.array([*constant.values()])
        if design.outcome is None:  # Only the slopes are known.
            shift[whole[:, 0] != 0] = np.nan
        return self.contrast(design.centring.to_working_weights(whole), shift + plus)

    def std_errors(self, rows: Array) -> Array:
        return np.sqrt(self.covariance.variances(rows @ self.model.fit.working.cov_factor))

    def covariance_factor(self, rows: Array) -> Array:
        """Times its transpose, the covariance of some sums of the working coefficients."""
        return self.covariance.factor(rows @ self.model.fit.working.cov_factor)

    def joint_test(self, rows: Array, values: Array | float = 0) -> Test:
        """That some independent sums of the working coefficients have given values."""
        if self.profile:
            return self._test(ratio_statistic(self.model, rows, values), len(rows))
        return self._test(self._statistic(Hypothesis(rows, values)), len(rows))

    def overall_test(self) -> Test:
        """Against the intercept alone or, where the model has none, against no coefficient."""
        design = self.model.design
        return self._between(Dropped(design, range(len(design.spans)), True), Dropped(design, ()))

    def test(self, terms: Collection[int]) -> Test:
        """Of some terms, in the model without their interactions and higher powers.

        No centring or reference level changes it.
        """
        design = self.model.design
        higher = sorted({*design.hierarchy.with_higher(terms)} - {*terms})
        return self._between(Dropped(design, [*terms, *higher]), Dropped(design, higher))

    def quick_test(self, terms: Collection[int]) -> Test:
        """The same hypothesis, with no refit where that is allowed."""
        return self.test(terms)

    def type_ii_test(self, term: int) -> Test:
        """As car::Anova: in the model without its interactions, but with any higher powers."""
        design = self.model.design
        higher = design.containing[term]
        return self._between(Dropped(design, [term, *higher], True), Dropped(design, higher, True))

    def test_against(self, smaller: Model) -> Test:
        """Of a model that is nested in this one, on the same rows."""
        if self.model.separation or not (self.model.settled and same_effects(self.model, smaller)):
            return self._test(np.nan, self.model.rank - smaller.rank)
        return self.joint_test(*within(self.model, smaller))

    def term_p_values(self) -> Array:
        design = self.model.design
        p_values = self.coefficients["p_value"][design.firsts]
        for term in {*np.flatnonzero(design.df > 1).tolist(), *design.hierarchy.higher}:
            p_values[term] = self.quick_test([term]).p_value
        return p_values

    def _between(self, fewer: Dropped, more: Dropped) -> Test:
        """The test between two submodels, of which the first is nested in the second."""
        model = self.model
        if not model.settled or model.separated[fewer.columns].any():
            return self._test(np.nan, len(fewer.columns) - len(more.columns))
        return self.nested_test(hypothesis_of(model, fewer), hypothesis_of(model, more))

    def nested_test(self, wider: Hypothesis, given: Hypothesis) -> Test:
        """Of what one hypothesis adds to another, which it implies."""
        statistic = self._statistic(wider) - self._statistic(given)
        return self._test(statistic, len(wider.rows) - len(given.rows))

    def _statistic(self, hypothesis: Hypothesis) -> float:
        rows, values = hypothesis
        if not len(rows):
            return 0.0
        if not self.df:
            return np.nan
        working = self.model.fit.working
        used = rows.any(axis=0)
        whitened = rows[:, used] @ working.cov_factor[used]
        with np.errstate(all="ignore"):
            return self.covariance.wald_statistic(whitened, rows @ working.estimates - values)

    def _test(self, chi_squared: float, df: int) -> Test:
        return chi_squared_test(chi_squared, df, self.covariance.df)
