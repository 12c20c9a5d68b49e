"""Fitting a method to some rows: from their summary or, if generalized, by Newton passes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.summary import Summary
from unknot.models.likelihood import Likelihood, maximise
from unknot.models.model import Model
from unknot.models.newton import TOLERANCE, Point, newton
from unknot.models.rows import weighted_by
from unknot.remedy.shrinkage.method import Method
from unknot.remedy.shrinkage.standardized import Scaled, standardize, to_working

_NEAR = 0.05
"""On a path, a Newton step this short (in the linear predictor) is taken without another pass.

What it leaves wrong is about its square. Neighbouring penalties then share one pass.
"""

_PASSES = 30


class Tangent(NamedTuple):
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
    kept: Callable[[Batch], Array] | None = None
    """For part of a generalized model, which rows of a batch are in it."""

    @cached_property
    def scaled(self) -> Scaled:
        return standardize(self.model.design, self.summary)

    def grid(self, method: Method, given: float | None = None) -> Array:
        empty = self._empty if self.model.generalized else None
        return method.grid(empty.scaled if empty else self.scaled, given)

    def path(self, method: Method, settings: Array) -> Array:
        """A column of estimates for each setting, NaN from the first that has no finite fit."""
        if not self.model.generalized:
            return self.scaled.original(method.slopes(self.scaled, settings, None, False))
        path = np.full((len(self.model.design.columns), len(settings)), np.nan)
        tangent, near = self._empty, None
        for at, setting in enumerate(settings):
            if not (tangent and (found := self._newton(method, setting, tangent, near, False))):
                break
            path[:, at], tangent = found
            near = self.scaled.slopes(path[:, at])
        return path

    def fit(self, method: Method, setting: float, near: Array) -> tuple[Array, Scaled] | None:
        """Exact estimates, from some near them, and the columns under the fit's weights."""
        if not self.model.generalized:
            start = self.scaled.slopes(near)
            slopes = method.slopes(self.scaled, np.array([setting]), start, True)
            return self.scaled.original(slopes)[:, 0], self.scaled
        found = self._newton(method, setting, self._tangent(near), None, True)
        return (found[0], found[1].scaled) if found else None

    def _newton(
        self, method: Method, setting: float, tangent: Tangent, near: Array | None, exact: bool
    ) -> tuple[Array, Tangent] | None:
        def point(at: Tangent, near: Array) -> Point[tuple[Tangent, Array]]:
            slopes = method.slopes(at.scaled, np.array([setting]), near, exact)
            step = at.scaled.original(slopes)[:, 0] - at.estimates
            # Under the fit's weights, a step towards infinity would come to look short.
            root = self.summary.root if exact else at.root
            size = np.linalg.norm(root[:, :-1] @ to_working(self.model.design, step) / root[0, 0])
            cost = method.cost(self.scaled, setting, self.scaled.slopes(at.estimates))
            converged = bool(size < (TOLERANCE if exact else _NEAR))
            return Point(at.estimates, 2 * at.kernel - cost, step, converged, (at, slopes[:, 0]))

        first = point(tangent, self.scaled.slopes(tangent.estimates) if near is None else near)
        last = newton(first, lambda to, before: point(self._tangent(to), before.state[1]), _PASSES)
        if not last.converged:
            return None
        tangent, slopes = last.state
        return tangent.scaled.original(slopes[:, None])[:, 0], tangent

    def _tangent(self, estimates: Array) -> Tangent:
        working = to_working(self.model.design, estimates)
        regression, kernel = self._likelihood.expand(working)
        root = regression.summary.root.copy()
        root[:, -1] += root[:, :-1] @ working  # Its outcome was the step's, not the fit's.
        return Tangent(estimates, self.scaled.under(root), root, kernel)

    @cached_property
    def _empty(self) -> Tangent | None:
        """At the fit with no predictor. There is none if these rows all have the same outcome."""
        design, mean = self.model.design, self.summary.means[-1]
        estimates = np.zeros(len(design.columns))
        if design.formula.intercept:
            if mean < 1e-12 or (self.model.family.two_valued and mean > 1 - 1e-12):
                return None
            estimates[0] = self.model.family.link.function(mean)
            if design.formula.offsets:
                estimates = maximise(self._likelihood).regression.working.estimates
        return self._tangent(estimates)

    @cached_property
    def _likelihood(self) -> Likelihood:
        """It solves for the constant alone, since the method solves for the rest."""
        design, source = self.model.design, self.model.source
        if self.kept:
            design, source = weighted_by(self.model, self.kept)
        rows = design.rows(source)
        return Likelihood(design, self.model.family, rows, self.summary, np.array([0]))
