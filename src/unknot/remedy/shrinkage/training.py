"""Fitting a method to some rows: from their summary, or else by Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.summary import Summary
from unknot.engine.triangular import root_of
from unknot.models.families.family import Check
from unknot.models.families.joint import JointLikelihood
from unknot.models.likelihood import Likelihood, maximise
from unknot.models.log_likelihoods import likelihood_of
from unknot.models.model import Model
from unknot.models.newton import TOLERANCE, Point, newton
from unknot.models.rows import weighted_by
from unknot.remedy.shrinkage.method import Method, NoSlopes
from unknot.remedy.shrinkage.standardized import Scaled, standardize, to_working

_NEAR = 0.05
"""On a path, a Newton step this short (in the linear predictor) is taken without another pass.

What it leaves wrong is about its square. Neighbouring penalties then share one pass.
"""

_PASSES = 30

_NO_INFORMATION = 1e-14
"""As a share of the most in any direction. It is then only rounding."""


class Quadratic(NamedTuple):
    """The least-squares problem that stands in for the deviance near some coefficients."""

    estimates: Array
    scaled: Scaled
    root: Array
    kernel: float


@dataclass(frozen=True, eq=False)
class Training:
    """Some or all of a model's rows. Estimates are in original units, a row a design column."""

    model: Model
    summary: Summary
    keep: tuple[int, ...] = ()
    """The terms that are not penalized."""
    chosen: Callable[[Batch], Array] | None = None
    """Which rows of a batch are among them, if not all."""

    @cached_property
    def scaled(self) -> Scaled:
        return standardize(self.model.design, self.summary, self.keep)

    @property
    def has_null_fit(self) -> bool:
        """Whether what is not penalized has finite estimates, without which no penalty helps."""
        return not self.model.estimator.iterative or self._null is not None

    def grid(self, method: Method, given: float | None = None) -> Array:
        null = self._null if self.model.estimator.iterative else None
        return method.grid(null.scaled if null else self.scaled, given)

    def path(self, method: Method, settings: Array) -> Array:
        """A column of estimates for each setting, NaN from the first that has no finite fit."""
        if not self.model.estimator.iterative:
            return self.scaled.original(method.slopes(self.scaled, settings, None, False))
        path = np.full((len(self.model.design.columns), len(settings)), np.nan)
        local, near = self._null, None
        for at, setting in enumerate(settings):
            if not (local and (found := self._newton(method, setting, local, near, False))):
                break
            path[:, at], local = found
            near = self.scaled.slopes(path[:, at])
        return path

    def fit(self, method: Method, setting: float, near: Array) -> tuple[Array, Scaled] | None:
        """Exact estimates, from some near them, and the columns under the fit's weights."""
        if not self.model.estimator.iterative:
            start = self.scaled.slopes(near)
            slopes = method.slopes(self.scaled, np.array([setting]), start, True)
            return self.scaled.original(slopes)[:, 0], self.scaled
        found = self._newton(method, setting, self._quadratic(near), None, True)
        glm = self.model.family.glm
        if found and glm and glm.observed:  # VIFs use the expected information.
            return found[0], self._quadratic(found[0], expected=True).scaled
        return (found[0], found[1].scaled) if found else None

    def _newton(
        self, method: Method, setting: float, local: Quadratic, near: Array | None, exact: bool
    ) -> tuple[Array, Quadratic] | None:
        def point(at: Quadratic, near: Array) -> Point[tuple[Quadratic, Array]]:
            slopes = method.slopes(at.scaled, np.array([setting]), near, exact)
            step = at.scaled.original(slopes)[:, 0] - at.estimates
            # Under the fit's weights, a step towards infinity would come to look short.
            root = self.summary.root if exact else at.root
            size = np.linalg.norm(root[:, :-1] @ to_working(self.model.design, step) / root[0, 0])
            cost = method.cost(at.scaled, setting, self.scaled.slopes(at.estimates))
            converged = bool(size < (TOLERANCE if exact else _NEAR))
            return Point(at.estimates, 2 * at.kernel - cost, step, converged, (at, slopes[:, 0]))

        first = point(local, self.scaled.slopes(local.estimates) if near is None else near)
        last = newton(first, lambda to, old: point(self._quadratic(to), old.state[1]), _PASSES)
        if not last.converged:
            return None
        local, slopes = last.state
        return local.scaled.original(slopes[:, None])[:, 0], local

    def _quadratic(self, estimates: Array, expected: bool = False) -> Quadratic:
        working = to_working(self.model.design, estimates)
        if self.model.family.joint:
            kernel, gradient, information = self._joint.at(working).expand()
            root = self._root(gradient, information)
        else:
            regression, kernel = self._likelihood.expand(working, expected)
            root = regression.summary.root.copy()
        root[:, -1] += root[:, :-1] @ working  # Its outcome was the step's, not the fit's.
        return Quadratic(estimates, self.scaled.under(root), root, kernel)

    def _root(self, gradient: Array, information: Array) -> Array:
        """Of a regression whose solution is Newton's step, and which keeps every exact relation."""
        columns, axes = self.summary.root[:, :-1], self.scaled.regression.working.cov_factor
        sizes, turned = np.linalg.eigh(axes.T @ np.nan_to_num(information) @ axes)
        informed = sizes > _NO_INFORMATION * sizes[-1]
        lengths, directions = np.sqrt(sizes[informed]), axes @ turned[:, informed]
        rows = (columns @ directions * lengths).T @ columns
        return root_of(np.column_stack([rows, gradient @ directions / lengths]))

    @cached_property
    def _null(self) -> Quadratic | None:
        """At the fit that an infinite penalty gives, if that is finite."""
        local = self._intercept_only()
        if not (local and self.keep):
            return local
        found = self._newton(NoSlopes(), 0, local, None, exact=self.chosen is None)
        return self._quadratic(found[0]) if found else None

    def _intercept_only(self) -> Quadratic | None:
        """There is no such fit if these rows all have the same outcome."""
        design, mean = self.model.design, self.summary.means[-1]
        estimates = np.zeros(len(design.columns))
        if self.model.censored:  # The baseline hazard takes the intercept's place.
            return self._quadratic(estimates) if mean > 1e-12 else None
        if design.formula.intercept:
            extreme = min(mean, 1 - mean) if self.model.family.two_valued else mean
            if self.model.checks(Check.SEPARATION) and extreme < 1e-12:
                return None
            estimates[0] = self.model.family.link.function(mean)
            if design.formula.offsets:
                estimates = maximise(self._likelihood).regression.working.estimates
        return self._quadratic(estimates)

    @cached_property
    def _joint(self) -> JointLikelihood:
        return likelihood_of(self.model, self.chosen)

    @cached_property
    def _likelihood(self) -> Likelihood:
        """It solves for the constant alone, since the method solves for the rest."""
        design, source = self.model.design, self.model.source
        if self.chosen:
            design, source = weighted_by(self.model, self.chosen)
        rows = design.rows(source)
        return Likelihood(design, self.model.family, rows, self.summary, np.array([0]))
